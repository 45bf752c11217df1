"""Connections to the engine."""

from typing import TYPE_CHECKING, Any

from lookback.engine import process, settings
from lookback.errors import LookbackError
from lookback.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

_sessions: dict[str, Any] = {}


def session(workspace: Workspace | None = None) -> "SparkSession":
    """This program's Spark session on the workspace's engine, which is started if need be."""
    url = process.reach(workspace or Workspace.find()).connect
    if url not in _sessions or _sessions[url].is_stopped:
        _sessions[url] = _connect(url)
    return _sessions[url]


def _connect(url: str) -> "SparkSession":
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client.retries import DefaultPolicy

    spark = SparkSession.builder.remote(url).create()
    # The default policy waits ten minutes for an engine that has gone.
    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    for name, value in settings.SESSION.items():
        spark.conf.set(name, value)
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
