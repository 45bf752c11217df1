"""Connections to the engine."""

from typing import TYPE_CHECKING, Any

from lookback.engine import catalog, process
from lookback.errors import LookbackError
from lookback.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

_sessions: dict[tuple[int, str], Any] = {}


def session(workspace: Workspace | None = None) -> "SparkSession":
    """This program's Spark session on the workspace's engine, which is started if need be."""
    workspace = workspace or Workspace.find()
    engine = process.start(workspace)
    address = engine.connect_port, process.token(workspace)
    if address not in _sessions or _sessions[address].is_stopped:
        _sessions[address] = _connect(*address)
    return _sessions[address]


def _connect(port: int, token: str) -> "SparkSession":
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client.retries import DefaultPolicy

    # The client sends a token without TLS only to a host that is spelt "localhost".
    spark = SparkSession.builder.remote(f"sc://localhost:{port}/;token={token}").create()
    # The default policy waits ten minutes for an engine that has gone.
    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    return spark


def require_alive(spark: "SparkSession") -> None:
    """Tells a statement that failed from an engine that has gone."""
    from pyspark.errors import PySparkException

    try:
        spark.range(1).collect()
    except PySparkException as error:
        raise LookbackError("The engine stopped in the middle of the work. Run the command again.") from error


def read_table(workspace: Workspace, model: str) -> "pd.DataFrame":
    """The whole of a dbt model that is small by design."""
    spark = session(workspace)
    if not spark.catalog.tableExists(model):
        raise LookbackError(f"The dbt model {model} has not been built. Run `lookback build`.")
    return spark.table(model).toArrow().to_pandas()


def register_raw(workspace: Workspace, *tables: str) -> None:
    """Make the files of these raw tables known to Spark and to dbt."""
    engine = process.start(workspace)
    catalog.register(workspace, engine.thrift_port, process.token(workspace), tables)
    catalog.tell_dbt(workspace)
