"""The workspace's Spark process: a Thrift server for dbt and Spark Connect for Feast and MLlib, in one JVM."""

from lookback.engine.process import Engine, running, start, stop
from lookback.engine.sessions import register_raw, session

__all__ = ["Engine", "register_raw", "running", "session", "start", "stop"]
