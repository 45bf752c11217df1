"""Feast stores over the one feature table, each with our plug-ins or with Feast's own at their best settings."""

import socket
import subprocess
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

import yaml
from feast import Entity, FeatureStore, FeatureView, ValueType

from benchmarks.datasets import Dataset
from lookback import engine
from lookback.history import History
from lookback.store.readers import column, fastest_reader
from lookback.store.repo import open_store
from lookback.workspace import Workspace

FEATURES = 100
VIEW = "hundred"


@dataclass(frozen=True)
class Table:
    """What the benchmarks need to know of the feature table."""

    dataset: Dataset
    features: list[str]
    stamps: list[datetime]
    customers: list[str]

    @classmethod
    def of(cls, workspace: Workspace, dataset: Dataset) -> "Table":
        history = History.open(workspace, dataset.name)
        with fastest_reader(workspace, [history.table.source]) as reader:
            ids = column(reader, f"select distinct customer_id from {reader.source(history.table.source)} order by 1")
        features = history.features[:FEATURES]
        return cls(dataset, features, history.stamps(), ids)

    @property
    def references(self) -> list[str]:
        return [f"{VIEW}:{name}" for name in self.features]


def make(
    workspace: Workspace,
    table: Table,
    name: str,
    *,
    stock: bool,
    online: dict[str, str] | None = None,
    ttl_days: int = 0,
) -> FeatureStore:
    """A repository in the workspace's data, whose one view has the first hundred features."""
    warnings.simplefilter("ignore")
    config = yaml.safe_load((workspace.feature_repo / "feature_store.yaml").read_text())
    config["registry"]["path"] = "registry.db"
    config["online_store"] |= {"location": "online.db"}
    if stock:
        engine.session(workspace)  # Feast takes the active session, so it runs on the same warm engine
        config |= {
            "registry": {"path": "registry.db", "cache_ttl_seconds": 0},
            "offline_store": {"type": "spark"},
            "batch_engine": "local",
            "online_store": {"type": "sqlite", "path": "online.db"},
            "materialization": {"pull_latest_features": True, "online_write_batch_size": 10_000},
        }
    if online:
        config["online_store"] = online
    folder = workspace.data / "stores" / name
    folder.mkdir(parents=True)
    (folder / "feature_store.yaml").write_text(yaml.safe_dump(config))

    whole = open_store(workspace).get_feature_view(table.dataset.view)
    customer = Entity(name="customer_id", value_type=ValueType.STRING)
    fields = [*whole.entity_columns, *(field for field in whole.features if field.name in table.features)]
    view = FeatureView(
        name=VIEW, entities=[customer], schema=fields, source=whole.batch_source, ttl=timedelta(ttl_days)
    )
    store = FeatureStore(str(folder))
    store.apply([customer, view])
    return store


def reopen(workspace: Workspace, name: str) -> FeatureStore:
    return FeatureStore(str(workspace.data / "stores" / name))


@contextmanager
def listening(command: list[str], cwd: object) -> Iterator[int]:
    """Run a server on loopback, with a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, str(port)], cwd=str(cwd), stdout=subprocess.DEVNULL) as server:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if server.poll() is not None:
                    raise RuntimeError(f"{command[0]} did not start")
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()
