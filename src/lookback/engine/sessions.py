"""Connections to the engine."""

import socket
from typing import TYPE_CHECKING, Any
from urllib.parse import urlparse

from lookback.engine import process, settings
from lookback.errors import LookbackError
from lookback.warehouse.sql import SPARK
from lookback.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import SparkSession

CONNECT_PORT = 15002  # Spark's default

_sessions: dict[tuple[str, str], Any] = {}


def session(workspace: Workspace | None = None) -> "SparkSession":
    """A Spark session on the workspace's engine, which is started if it is not running.

    The raw tables are in the schema `raw`, and the dbt models in the current schema.

    Args:
        workspace: By default, the workspace that holds the current folder.

    Examples:
        >>> from lookback import engine
        >>> spark = engine.session()
        >>> spark.sql("select count(distinct household_id) from raw.grocery").first()[0]
        2469
    """
    workspace = workspace or Workspace.find()
    place = process.reach(workspace).connect, workspace.schema
    _close_orphans(but=place)
    if place not in _sessions or _sessions[place].is_stopped:
        _sessions[place] = _connect(*place)
    return _sessions[place]


def _close_orphans(but: tuple[str, str]) -> None:
    """PySpark asks the program's first session for settings, and fails if that one's engine has since stopped."""
    for place, spark in list(_sessions.items()):
        if place != but and not _listens(place[0]):
            spark.release_session_on_close = False
            spark.stop()
            _sessions.pop(place, None)


def _listens(url: str) -> bool:
    address = urlparse(url)
    try:
        socket.create_connection((address.hostname, address.port or CONNECT_PORT), timeout=5).close()
    except OSError:
        return False
    return True


def _connect(url: str, schema: str) -> "SparkSession":
    from pyspark.sql import SparkSession
    from pyspark.sql.connect.client.retries import DefaultPolicy

    spark = SparkSession.builder.remote(url).create()
    # The default policy waits ten minutes for an engine that has gone.
    spark.client.set_retry_policies([DefaultPolicy(max_retries=3)])
    for name, value in settings.SESSION.items():
        spark.conf.set(name, value)
    if schema != "default":
        spark.sql(f"create schema if not exists {SPARK.name(schema)}")
        spark.sql(f"use {SPARK.name(schema)}")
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
