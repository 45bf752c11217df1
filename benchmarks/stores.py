"""Feast stores: our plug-ins on the workspace's view, or Feast's own at their best settings on its weekly grid."""

import socket
import subprocess
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import yaml
from feast import FeatureStore, FeatureView
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from benchmarks.tables import GRID, Table
from lookback import engine
from lookback.workspace import Workspace


def make(
    workspace: Workspace,
    table: Table,
    name: str,
    *,
    stock: bool,
    online: dict[str, str] | None = None,
    ttl_days: int = 0,
) -> FeatureStore:
    """A repository in the workspace's data, with a copy of the applied view. A stock one needs `write_grid` first."""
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

    applied = FeatureStore(str(workspace.feature_repo))
    view = applied.get_feature_view(table.dataset.view)
    entity = applied.get_entity(view.entities[0])
    if stock:
        grid = SparkSource(
            name=GRID,
            table=GRID,
            timestamp_field="event_timestamp",
            date_partition_column="stamp_month",
            date_partition_column_format="%Y-%m",
        )
        view = FeatureView(name=view.name, entities=[entity], schema=view.schema, source=grid)
    view.ttl = timedelta(ttl_days)
    store = FeatureStore(str(folder))
    store.apply([entity, view])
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
