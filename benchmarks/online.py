"""Materializing and online lookups."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from feast import FeatureService

from benchmarks import stores
from benchmarks.measuring import Comparison, Outcome, checksums, latencies, measure, mebibytes, timed
from benchmarks.tables import Table
from lookback.store.online import LookbackOnlineStoreConfig
from lookback.workspace import Workspace


def compare(workspace: Workspace, table: Table, baselines: bool) -> Iterator[Comparison]:
    ours = measure(_materialize, workspace, table, False)
    theirs = measure(_materialize, workspace, table, True, uses_engine=True) if baselines else None
    yield Comparison("materialize", ours, "stock SQLite", theirs)
    ours = measure(_look_up, workspace, table, "sqlite_False")
    theirs = measure(_look_up, workspace, table, "sqlite_True") if baselines else None
    yield Comparison("lookup", ours, "stock SQLite", theirs)
    if baselines:
        with stores.listening(["redis-server", "--bind", "127.0.0.1", "--save", "", "--port"], workspace.data) as port:
            measure(_fill_redis, workspace, table, port)
            theirs = measure(_look_up, workspace, table, "redis_True")
            yield Comparison("lookup", ours, "stock Redis, precomputed", theirs)
            ours = measure(_look_up, workspace, table, "redis_False")
            yield Comparison("lookup on Redis", ours, "stock Redis, precomputed", theirs)


def _materialize(workspace: Workspace, table: Table, stock: bool) -> Outcome:
    store = stores.make(workspace, table, f"sqlite_{stock}", stock=stock)
    figures: dict[str, float] = {}
    with timed(figures, "latest period"):
        store.materialize(table.sundays[-1], table.sundays[-1])
    figures["on disk, MiB"] = mebibytes(Path(store.repo_path), "online.db*")
    rows = store.get_online_features(table.references, {table.key: table.asked[:500]}).to_df()
    return Outcome(figures, checksums(rows, table.features, rows.index.to_numpy()))


def _fill_redis(workspace: Workspace, table: Table, port: int) -> Outcome:
    """The stock store gets only the customers that will be asked for: the rest would only take long to write."""
    ours = {"type": LookbackOnlineStoreConfig().type, "location": f"redis://127.0.0.1:{port}"}
    store = stores.make(workspace, table, "redis_False", stock=False, online=ours)
    store.materialize(table.sundays[-1], table.sundays[-1])
    frame = pd.DataFrame({table.key: table.asked, "event_timestamp": table.sundays[-1]})
    rows = store.get_historical_features(frame, table.references).to_df()

    theirs = {"type": "redis", "connection_string": f"127.0.0.1:{port}"}
    store = stores.make(workspace, table, "redis_True", stock=True, online=theirs)
    view = table.dataset.view
    store.apply([FeatureService(name=view, features=[store.get_feature_view(view)], precompute_online=True)])
    store.write_to_online_store(view, rows)
    store.precompute_feature_service(view)
    return Outcome({}, {})


def _look_up(workspace: Workspace, table: Table, name: str) -> Outcome:
    store = stores.reopen(workspace, name)
    features = store.get_feature_service(table.dataset.view) if name == "redis_True" else table.references
    entities = [{table.key: customer} for customer in table.asked]

    def get(size: int, turn: int) -> dict[str, list[object]]:
        start = turn * size % (len(entities) - size + 1)
        return store.get_online_features(features, entities[start : start + size]).to_dict()

    figures = {f"{size} at a time, median ms": float(np.median(latencies(partial(get, size)))) for size in (1, 100)}
    rows = pd.DataFrame(get(100, 0)).rename(columns=lambda column: column.removeprefix(f"{table.dataset.view}__"))
    return Outcome(figures, checksums(rows, table.features, rows.index.to_numpy()))
