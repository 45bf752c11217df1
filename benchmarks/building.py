"""Loading and `dbt run`, beside PySpark scripts."""

import json
import re
import shlex
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb

from benchmarks import datasets, tables
from benchmarks.datasets import Dataset
from benchmarks.measuring import Comparison, Outcome, measure, mebibytes, run_steps, timed
from benchmarks.workspaces import run
from lookback.workspace import Workspace


def compare(workspace: Workspace, dataset: Dataset, *, baseline: bool, outside: str | None) -> Iterator[Comparison]:
    """Each side starts on a JVM that has run nothing, and no side's start is counted."""
    plain = measure(_plain_spark, workspace, dataset) if baseline else None
    theirs = measure(_outside, workspace, dataset, outside) if outside else None
    loading = {"files to raw tables": datasets.load_arguments(dataset)}
    yield Comparison("load", measure(run_steps, workspace, loading, uses_engine=True))
    ours = measure(_dbt_run, workspace, uses_engine=True)
    if theirs:
        yield Comparison("dbt run", ours, "the outside command", theirs)
    if plain:
        ours = replace(ours, answer=totals(tables.write_grid(workspace, dataset)))
    if plain or not theirs:
        yield Comparison("dbt run", ours, "plain PySpark", plain)


def _dbt_run(workspace: Workspace) -> Outcome:
    figures: dict[str, float] = {}
    with timed(figures, "whole run"):
        run(workspace, "dbt", "run", folder=workspace.dbt_project)
    figures["on disk, MiB"] = mebibytes(workspace.data / "warehouse")
    return Outcome(figures, {})


def _plain_spark(workspace: Workspace, dataset: Dataset) -> Outcome:
    from benchmarks import plain_spark

    figures: dict[str, float] = {}
    folder = workspace.data / "plain_features"
    spark = plain_spark.local_session(workspace.data / "plain_scratch")
    with timed(figures, "whole run"):
        plain_spark.features(*plain_spark.order_lines(spark, dataset)).write.parquet(str(folder))
    spark.stop()
    figures["on disk, MiB"] = mebibytes(folder)
    return Outcome(figures, totals(folder))


def _outside(workspace: Workspace, dataset: Dataset, command: str) -> Outcome:
    """The command times itself. Its output has no known layout, so there is no answer to check."""
    line = [*shlex.split(command), str(dataset.files), str(workspace.data / "outside_features")]
    last_line = subprocess.check_output(line, text=True).splitlines()[-1]
    return Outcome({"whole run, s": json.loads(last_line)["features_s"]}, {})


def totals(folder: Path) -> dict[str, float]:
    """A weighted sum of each feature. Ratios over money are left out: in doubles, a total of 0 can be 1e-14."""
    with duckdb.connect() as connection:
        rows = connection.read_parquet(f"{folder}/**/*.parquet")
        names = [name for name in rows.columns if not re.search("_id|period_end|stamp|_next_|_perc|_over_", name)]
        weight = "((cast(customer_id as bigint) + dayofyear(period_end)) % 7 + 1)"
        [sums] = rows.aggregate(", ".join(f'sum("{name}" * {weight})' for name in names)).fetchall()
    return dict(zip(names, map(float, sums), strict=True))
