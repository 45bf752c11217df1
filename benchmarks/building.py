"""Loading, building, and the short waits."""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks import datasets
from benchmarks.datasets import Dataset, command, lookback
from benchmarks.measuring import Comparison, Outcome, measure, mebibytes, timed
from lookback import duck, engine
from lookback.sql import DUCKDB
from lookback.workspace import Workspace

if TYPE_CHECKING:  # importing Feast would count toward the peak memory of a build
    from benchmarks.stores import Table


def compare(workspace: Workspace, dataset: Dataset, baselines: bool, history: str) -> Iterator[Comparison]:
    """Each side starts on a JVM that has run nothing, and neither's start is counted."""
    theirs = measure(_plain_spark, workspace, dataset) if baselines else None
    yield Comparison("engine", measure(_start, workspace))
    yield Comparison("load", measure(_load, workspace, dataset))
    ours = measure(_dbt_run, workspace, dataset, history, baselines, uses_engine=True)
    yield Comparison("features", ours, "plain PySpark", theirs)


def waits(workspace: Workspace, table: "Table", baselines: bool) -> Iterator[Comparison]:
    """These have no baseline."""
    yield Comparison("wait", measure(_waits, workspace, table.dataset, uses_engine=True))


def _start(workspace: Workspace) -> Outcome:
    figures: dict[str, float] = {}
    for name in ("first start", "later start"):
        engine.stop(workspace)
        with timed(figures, name):
            lookback(workspace, "engine", "start")
    return Outcome(figures, {})


def _load(workspace: Workspace, dataset: Dataset) -> Outcome:
    figures: dict[str, float] = {}
    with timed(figures, "files to raw tables"):
        datasets.load(workspace, dataset)
    return Outcome(figures, {})


def _dbt_run(workspace: Workspace, dataset: Dataset, history: str, check: bool) -> Outcome:
    figures: dict[str, float] = {}
    run = command("dbt", "run", *(["--vars", f"history: {history}"] if history != "all" else []))
    for name in ("whole run", "run again on the warm engine")[: 1 + check]:
        with timed(figures, name):
            subprocess.run(run, cwd=workspace.dbt_project, check=True, stdout=sys.stderr)
    folder = workspace.table_folder("default", dataset.view)
    figures["on disk, MiB"] = mebibytes(folder)
    return Outcome(figures, totals(workspace, folder) if check else {})


def _plain_spark(workspace: Workspace, dataset: Dataset) -> Outcome:
    from benchmarks import plain_spark

    figures: dict[str, float] = {}
    folder = workspace.data / "plain_features"
    spark = plain_spark.local_session(workspace.data / "plain_scratch")
    with timed(figures, "whole run"):
        plain_spark.features(*plain_spark.order_lines(spark, dataset)).write.parquet(str(folder))
    spark.stop()
    figures["on disk, MiB"] = mebibytes(folder)
    return Outcome(figures, totals(workspace, folder))


def totals(workspace: Workspace, folder: Path) -> dict[str, float]:
    """A weighted sum of each feature. Ratios over money are left out: in doubles, a total of 0 can be 1e-14."""
    with duck.connect(workspace) as connection:
        rows = connection.sql(f"from read_parquet({DUCKDB.text(f'{folder}/**/*.parquet')})")
        names = [name for name in rows.columns if not re.search("_id|period_end|stamp|_next_|_perc|_over_", name)]
        weight = "((cast(customer_id as bigint) + dayofyear(period_end)) % 7 + 1)"
        [sums] = rows.aggregate(", ".join(f'sum("{name}" * {weight})' for name in names)).fetchall()
    return dict(zip(names, map(float, sums), strict=True))


def _waits(workspace: Workspace, dataset: Dataset) -> Outcome:
    figures: dict[str, float] = {}
    commands = {
        "--help": ["--help"],
        "build, warm engine": ["build"],
        "build with nothing to do": ["build"],
        "train": ["train", "propensity", "--on", dataset.name],
        "score": ["score", f"propensity_{dataset.name}", "--out", "scores.csv"],
    }
    for name, arguments in commands.items():
        with timed(figures, name):
            lookback(workspace, *arguments)
    return Outcome(figures, {})
