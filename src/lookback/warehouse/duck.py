"""DuckDB, set up the same way wherever files are read without Spark."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from lookback.errors import LookbackError
from lookback.warehouse.sql import duckdb_path
from lookback.workspace import Workspace
from lookback.workspace.files import scratch

MIB_PER_THREAD, MIB_PER_COLUMN = 208, 16
GROUPS_PER_THREAD = 8  # row groups, which a sort and a writer hold whole


@contextmanager
def connect(workspace: Workspace) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in UTC that keeps to a fifth of the memory, and spills inside the workspace."""
    with scratch(workspace.data) as spill:
        config = {"temp_directory": str(spill)}
        with duckdb.connect(config={**config, "autoinstall_known_extensions": False}) as connection:
            # DuckDB's own limit is four fifths of what the machine, the container or the batch job has.
            [(own_limit,)] = connection.execute("select current_setting('memory_limit')").fetchall()
            amount, unit = own_limit.split()
            connection.execute(f"set memory_limit = '{float(amount) / 4} {unit}'")
            connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
            try:
                yield connection
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                cause = str(error).partition("\n")[0]
                raise LookbackError(f"{cause}\nCheck the free disk space, and run the command again.") from error


def spill_early(connection: duckdb.DuckDBPyConnection, parquet: Sequence[Path]) -> None:
    """Keep to what the threads need for these files' rows, if that is less. Typed rows spill at little cost in time."""
    [(threads, limit, columns, largest_group)] = connection.execute(
        f"""select current_setting('threads'), parse_formatted_bytes(current_setting('memory_limit')),
            max(row_group_num_columns), max(row_group_bytes)
        from parquet_metadata([{", ".join(map(duckdb_path, parquet))}])"""
    ).fetchall()
    per_thread = (MIB_PER_THREAD + MIB_PER_COLUMN * columns) * 2**20 + GROUPS_PER_THREAD * largest_group
    connection.execute(f"set memory_limit = '{min(threads * per_thread, limit)} B'")
