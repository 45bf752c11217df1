"""Erasing forgotten entities from the raw tables, with their lookups and their unusable rows."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading import joins
from lookback.loading.storage import exclusion, storing
from lookback.loading.storage.stored import Stored
from lookback.warehouse import duck
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import Workspace, generations, sources
from lookback.workspace.files import scratch
from lookback.workspace.forgotten import Forgotten


def require_rows_to_stay(workspace: Workspace, forgotten: Forgotten) -> None:
    """A source with no rows has no columns either, and would stop every build."""
    for table in sources.raw_tables(workspace):
        with duck.connect(workspace) as connection:
            stored = Stored.open(connection, sources.raw_folder(workspace, table))
            if stored.manifest.rows and _mark(stored, table, forgotten) == stored.manifest.rows:
                raise LookbackError(
                    f"All rows of {table} are theirs, so nothing was erased. Take it away with `lookback remove`, and "
                    "run this again."
                )


def erase(workspace: Workspace, forgotten: Forgotten) -> dict[str, int]:
    """Publish each table anew if it holds any of them, and return how many rows each lost."""
    lost = {}
    for table in sources.raw_tables(workspace):
        with duck.connect(workspace) as connection, scratch(workspace.data) as temporary:
            stored, draft = Stored.open(connection, sources.raw_folder(workspace, table)), temporary / table
            rows = _mark(stored, table, forgotten) if stored.manifest.rows else 0
            if rows:
                _write_without_marked(stored, draft)
            else:
                generations.share(stored.folder, draft)
            if rows := rows + _erase_beside_rows(connection, forgotten, table, stored=stored, draft=draft):
                link = workspace.raw / table
                generations.switch(link, draft.replace(generations.reserve(link)))
                lost[table] = rows
    return lost


def _mark(stored: Stored, table: str, forgotten: Forgotten) -> int:
    """Make the table `replaced` of their rows, and count those."""
    connection, renames = stored.connection, stored.manifest.record["renames"]
    keys = {renames[header]: key for header, key in forgotten.keys_in(table, renames).items()}
    connection.execute(f"create view stored_rows as {stored.rows(stored.manifest.files)}")
    theirs = exclusion.condition(connection, forgotten, "stored_rows", keys)
    return connection.execute(f"create table replaced as from stored_rows where {theirs}").fetchall()[0][0]


def _write_without_marked(stored: Stored, draft: Path) -> None:
    """Of a table of events, only the files that lose a row are written again."""
    connection, manifest = stored.connection, stored.manifest
    draft.mkdir()
    if sources.time_column(manifest.record):
        connection.execute("create view typed as select * exclude (__row) from replaced limit 0")
        storing.extend(stored, draft, manifest.record, distinct_events=manifest.distinct_events, keeps_unusable=False)
    else:
        rest = "select * exclude (__row) from stored_rows anti join replaced using (__row) order by __row"
        connection.execute(f"create view typed as {rest}")
        storing.create(connection, draft, manifest.record, "from typed")
    for path in stored.folder.glob("_*.parquet"):
        generations.share(path, draft / path.name)


def _erase_beside_rows(
    connection: DuckDBPyConnection, forgotten: Forgotten, table: str, *, stored: Stored, draft: Path
) -> int:
    record = stored.manifest.record
    rows = joins.erase_forgotten(connection, forgotten, table, joins.stored(record, draft))
    known = forgotten.keys_in(table, record["renames"])
    for path in draft.glob("_unusable*.parquet"):
        # They have the headers of the file that they came from, which may be spelt in another way.
        headers = connection.sql(f"from {duckdb_files([path])}").columns
        found = {header: known.get(header) or forgotten.key_in(table, header) for header in headers}
        reason = DUCKDB.name("why_unusable")
        broken = f"(starts_with({reason}, 'broken JSON') and {exclusion.in_broken_line(forgotten, reason)})"
        keys = {header: key for header, key in found.items() if key}
        rows += exclusion.erase(connection, forgotten, path, keys, also=broken)
    return rows
