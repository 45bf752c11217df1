"""The workspace's Spark process: a Thrift server for dbt and Spark Connect for Feast and MLlib, in one JVM."""

from lookback.engine.catalog import tell_dbt
from lookback.engine.process import Engine, announce, reach, running, start, stop
from lookback.engine.sessions import read_table, require_alive, session

__all__ = [
    "Engine",
    "announce",
    "reach",
    "read_table",
    "require_alive",
    "running",
    "session",
    "start",
    "stop",
    "tell_dbt",
]
