"""Connections to the engine."""

from functools import cache
from typing import TYPE_CHECKING

from lookback.engine import catalog, process
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def session(workspace: Workspace | None = None) -> "SparkSession":
    """This program's Spark session on the workspace's engine, which is started if need be."""
    workspace = workspace or Workspace.find()
    engine = process.start(workspace)
    return _connect(engine.connect_port, process.token(workspace))


@cache
def _connect(port: int, token: str) -> "SparkSession":
    from pyspark.sql import SparkSession

    # The client sends a token without TLS only to a host that is spelt "localhost".
    spark = SparkSession.builder.remote(f"sc://localhost:{port}/;token={token}").create()
    # The default policy waits ten minutes for an engine that has gone.
    from pyspark.sql.connect.client.retries import DefaultPolicy

    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    return spark


def register_raw(workspace: Workspace, *tables: str) -> None:
    """Make the files of these raw tables known to Spark and to dbt."""
    engine = process.start(workspace)
    catalog.register(workspace, engine.thrift_port, process.token(workspace), tables)
    catalog.tell_dbt(workspace)
