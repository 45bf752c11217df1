"""From a loaded file to training rows in pandas and everyone online, beside a DuckDB script."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import datasets, plain_duckdb
from benchmarks.datasets import Dataset
from benchmarks.measuring import Comparison, Outcome, checksums, measure, run_steps, timed, with_total
from benchmarks.tables import Table
from benchmarks.workspaces import new_workspace
from lookback import engine
from lookback.workspace import Workspace


def compare(folder: Path, dataset: Dataset, *, rows: int, baseline: bool) -> Iterator[Comparison]:
    """The script runs once the engine has stopped. It is handed the staged rows as Parquet."""
    events = folder / "events"
    with new_workspace(folder / "lookback") as workspace:
        datasets.load(workspace, dataset)
        built = measure(run_steps, workspace, {"build": ["build"]}, uses_engine=True)
        table = Table.of(workspace, dataset)
        questions = _questions(table, rows)
        retrieved = measure(_retrieve, workspace, table, questions, uses_engine=True)
        if baseline:
            with engine.session(workspace) as spark:
                spark.table(dataset.events).write.parquet(str(events))
    figures = with_total(built.figures | retrieved.figures)
    ours = Outcome(figures, retrieved.answer, max(built.peak_mib, retrieved.peak_mib))
    theirs = measure(_script, Workspace(folder / "duckdb"), table, questions, events) if baseline else None
    yield Comparison(f"{rows:,} training rows and everyone online", ours, "plain DuckDB", theirs)


def _questions(table: Table, rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            table.key: random.choice(table.customers, rows),
            "event_timestamp": pd.DatetimeIndex(table.sundays)[random.integers(len(table.sundays), size=rows)],
            "weight": 1 + random.random(rows),
        }
    )


def _retrieve(workspace: Workspace, table: Table, questions: pd.DataFrame) -> Outcome:
    figures: dict[str, float] = {}
    with timed(figures, "retrieval"):
        from feast import FeatureStore  # a user waits for this too

        store = FeatureStore(str(workspace.feature_repo))
        rows = store.get_historical_features(questions, table.references).to_df()
    online = store.get_online_features(table.references, {table.key: table.asked}).to_df()
    return Outcome(figures, _answer(table, rows, online))


def _script(place: Workspace, table: Table, questions: pd.DataFrame, events: Path) -> Outcome:
    log = plain_duckdb.Log.of(events, table.key)  # untimed, as `lookback add` picks the values of its splits
    figures: dict[str, float] = {}
    with timed(figures, "build"):
        plain_duckdb.build(log, place.root, last_stamp=table.sundays[-1].date())
    with timed(figures, "retrieval"):
        rows = plain_duckdb.training_rows(log, place.root, questions)
    with closing(sqlite3.connect(place.root / plain_duckdb.ONLINE)) as database:
        marks = ", ".join("?" * len(table.asked))
        online = pd.read_sql(f'select * from latest where "{table.key}" in ({marks})', database, params=table.asked)
    return Outcome(with_total(figures), _answer(table, rows, online.set_index(table.key).reindex(table.asked)))


def _answer(table: Table, rows: pd.DataFrame, online: pd.DataFrame) -> dict[str, float]:
    answer = checksums(rows, table.features, rows["weight"].to_numpy())
    if table.last_stamp == table.sundays[-1]:  # otherwise Lookback has a later day online than the script has
        sums = checksums(online, table.features, np.arange(1, len(online) + 1))
        answer |= {f"online {name}": total for name, total in sums.items()}
    return answer
