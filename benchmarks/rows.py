"""The rows of the table: the data that each one needs, and what it compares."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from benchmarks import building, builds, datasets, online, retrieval, scoring, tables, training_rows, waits
from benchmarks.datasets import ONLINE_RETAIL_COLUMNS, Dataset, Shape
from benchmarks.measuring import Comparison
from benchmarks.workspaces import lookback, new_workspace


class Row(StrEnum):
    DBT_RUN = "dbt-run"
    RETRIEVAL = "retrieval"
    NO_TTL = "no-ttl"
    WAITS = "waits"
    ONLINE = "online"
    SCORING = "scoring"
    TRAINING_ROWS = "training-rows"
    BUILD = "build"
    NIGHTLY = "nightly"
    LONG_HISTORY = "long-history"
    WARM_BUILD = "warm-build"
    SCALE = "scale"


# These share one workspace, which has the shipped retail dataset unless a log is given.
STORE_ROWS = (Row.DBT_RUN, Row.RETRIEVAL, Row.NO_TTL, Row.WAITS, Row.ONLINE, Row.SCORING)
SHAPES = dict.fromkeys(STORE_ROWS, Shape(60_000)) | {
    Row.TRAINING_ROWS: Shape(600_000),
    Row.BUILD: Shape(150_000),
    Row.NIGHTLY: Shape(150_000),
    Row.LONG_HISTORY: Shape(150_000, weeks=520, churn=False),
    Row.WARM_BUILD: Shape(1000),
    Row.SCALE: Shape(1_000_000, orders_per_year=19.8),  # 30M lines
}


@dataclass(frozen=True)
class Options:
    log: Dataset | None  # in place of a simulated store
    baseline: bool
    outside_command: str | None
    nights: int
    shorter_weeks: int
    training_rows: int


def of_the_store(rows: list[Row], folder: Path, shape: Shape, options: Options) -> Iterator[Comparison]:
    dataset = options.log or datasets.simulated_retail(folder, shape)
    with new_workspace(folder / "lookback") as workspace:
        if Row.DBT_RUN in rows:
            has_script = dataset.options in ((), ONLINE_RETAIL_COLUMNS)  # the PySpark script reads no other layout
            baseline = options.baseline and has_script
            yield from building.compare(workspace, dataset, baseline=baseline, outside=options.outside_command)
        else:
            datasets.load(workspace, dataset)
        if rows == [Row.DBT_RUN]:
            return
        lookback(workspace, "build")
        table = tables.Table.of(workspace, dataset)
        if options.baseline and {Row.RETRIEVAL, Row.NO_TTL, Row.ONLINE}.intersection(rows):
            tables.write_grid(workspace, dataset)
        comparisons = {
            Row.RETRIEVAL: retrieval.with_ttl,
            Row.NO_TTL: retrieval.without_ttl,
            Row.ONLINE: online.compare,
            Row.WAITS: waits.compare,
            Row.SCORING: scoring.compare,
        }
        for row, compare in comparisons.items():
            if row in rows:
                # `feast serve` needs the stock store that the online row fills.
                yield from compare(workspace, table, options.baseline and (row != Row.SCORING or Row.ONLINE in rows))


def on_its_own(row: Row, folder: Path, shape: Shape, options: Options) -> Iterator[Comparison]:
    if row in (Row.NIGHTLY, Row.LONG_HISTORY):
        shape = replace(shape, weeks=shape.weeks + options.nights)
    dataset, baseline = options.log or datasets.simulated_log(folder, shape), options.baseline
    match row:
        case Row.TRAINING_ROWS:
            yield from training_rows.compare(folder, dataset, rows=options.training_rows, baseline=baseline)
        case Row.BUILD:
            yield from builds.beside_release(folder, dataset, builds.build_and_nights, baseline=baseline)
        case Row.NIGHTLY:
            dataset = datasets.with_nights(dataset, folder / "files", nights=options.nights)
            yield from builds.beside_release(folder, dataset, builds.build_and_nights, baseline=baseline)
        case Row.LONG_HISTORY:
            longer, shorter = datasets.with_nights(dataset, folder / "files", nights=options.nights), None
            if baseline:
                shorter = datasets.with_nights(
                    dataset, folder / "shorter_files", nights=options.nights, history_weeks=options.shorter_weeks
                )
            yield from builds.beside_shorter_history(folder, longer, shorter)
        case Row.WARM_BUILD:
            yield from builds.beside_release(folder, dataset, builds.warm_build, baseline=baseline)
        case Row.SCALE:
            yield from builds.beside_release(
                folder, dataset, builds.build_and_nights, baseline=baseline, release_options=("--month-ends-only",)
            )
