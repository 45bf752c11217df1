"""DuckDB, set up the same way wherever files are read without Spark."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import psutil

from lookback.workspace import Workspace


@contextmanager
def connect(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in UTC that keeps to a fifth of the machine's memory, and spills inside the workspace."""
    workspace.data.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=workspace.data, prefix=".spill-") as spill:
        config = {"temp_directory": spill, "memory_limit": f"{psutil.virtual_memory().total // 5}B"}
        with duckdb.connect(config={**config, "autoinstall_known_extensions": False}) as connection:
            connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
            yield connection
