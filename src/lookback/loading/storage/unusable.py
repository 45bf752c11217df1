"""The files that keep the rows which a raw table leaves out. Spark and pandas skip names that start with _."""

import uuid
from collections.abc import Collection
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import generations

LATEST = "_unusable.parquet"
MOST_EARLIER_FILES = 16


def write(connection: DuckDBPyConnection, headers: Collection[str], folder: Path) -> None:
    """Parquet keeps the text exactly, and no spreadsheet runs it."""
    own = ", ".join(map(DUCKDB.name, headers))
    rows = f"""select __fault as why_unusable, {own} from judged where __fault is not null union all by name
        select format('broken JSON in {{}} line {{}}: {{}}', file, line, text) as why_unusable from broken"""
    connection.execute(f"copy ({rows}) to {DUCKDB.text(str(folder / LATEST))} (format parquet)")


def carry_over(connection: DuckDBPyConnection, earlier: Path, folder: Path) -> None:
    """Give a table's next generation those of the earlier loads."""
    for path in earlier.glob("_unusable*.parquet"):
        generations.share(path, _free_path(folder) if (folder / path.name).exists() else folder / path.name)
    paths = sorted(folder.glob("_unusable_*.parquet"))
    if len(paths) > MOST_EARLIER_FILES:
        rows = " union all by name ".join(f"select columns(*)::varchar from {duckdb_files([path])}" for path in paths)
        connection.execute(f"copy ({rows}) to {DUCKDB.text(str(_free_path(folder)))} (format parquet)")
        for path in paths:
            path.unlink()


def _free_path(folder: Path) -> Path:
    return folder / f"_unusable_{uuid.uuid4().hex[:8]}.parquet"
