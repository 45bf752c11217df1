"""Writing the next generation of a raw table: new files for new rows, and links to the files that stay."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.loading.formats.reading import column_types
from lookback.loading.storage import summaries, unusable
from lookback.loading.storage.stored import Stored
from lookback.loading.values import decimals
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import generations, raw_changes, raw_manifest, sources
from lookback.workspace.raw_manifest import Manifest, RowFile

MOST_ROWS_PER_FILE = 500_000  # so many are rewritten to correct one of them
ROWS_PER_GROUP = 65_536  # a filter on the time skips whole row groups
MOST_SMALL_FILES = 16


def create(
    connection: DuckDBPyConnection, folder: Path, record: dict[str, Any], rows: str, *, distinct_events: bool = False
) -> None:
    """Write the rows of this query as a table with no past."""
    columns = _narrowed(connection, record, rows)
    files = _Writer(connection, folder, record, columns).write(rows)
    raw_manifest.write(folder, Manifest(uuid.uuid4().hex, record, columns, files, distinct_events))


def extend(
    stored: Stored, folder: Path, record: dict[str, Any], *, distinct_events: bool, keeps_unusable: bool = True
) -> None:
    """Write the stored table with the rows of `typed`, and without those whose `__row` is in `replaced`."""
    connection, before = stored.connection, stored.manifest
    everything = f"({_remaining(stored, before.files)}) union all by name (from typed)"
    columns = _columns_after(stored, record, everything)
    writer = _Writer(connection, folder, record, columns)
    if columns != before.columns or before.format_version < raw_manifest.FORMAT_VERSION:
        files = writer.write(everything)  # Spark and pandas take the columns of one file for those of all
    else:
        files = writer.merge_small([*_corrected(stored, writer), *writer.write("from typed")])

    is_retyped = any(columns[name] != kind for name, kind in before.columns.items())
    changed = f"select {stored.time} from typed union all select {stored.time} from replaced"
    change = _change(stored, everything if is_retyped else changed)
    raw_changes.write_log(folder, [*raw_changes.logged(stored.folder), *([change] if change else [])])
    if keeps_unusable:
        unusable.carry_over(connection, stored.folder, folder)
    version = uuid.uuid4().hex if change else before.version
    raw_manifest.write(folder, Manifest(version, record, columns, files, distinct_events))


@dataclass(frozen=True)
class _Writer:
    connection: DuckDBPyConnection
    folder: Path
    record: Mapping[str, Any]
    columns: Mapping[str, str]

    def write(self, rows: str) -> list[RowFile]:
        """Write rows in the order of time, as files of equal size whose names are never used again."""
        # The columns go by their places meanwhile, as one of the user's could hide `rowid`.
        names = list(map(DUCKDB.name, self.columns))
        typed = [f"cast({name} as {kind})" for name, kind in zip(names, self.columns.values(), strict=True)]
        placed = ", ".join(f"{value} as __{place}" for place, value in enumerate(typed))
        named = ", ".join(f"__{place} as {name}" for place, name in enumerate(names))
        time = sources.time_column(self.record)
        ordered = f"select {placed} from ({rows})" + (f" order by __{list(self.columns).index(time)}" if time else "")
        [(count,)] = self.connection.execute(f"create table ordered as {ordered}").fetchall()
        parts, batch, files = math.ceil(count / MOST_ROWS_PER_FILE), uuid.uuid4().hex[:16], []
        for part in range(parts):
            path = self.folder / f"rows-{batch}-{part:05}.parquet"
            share = f"rowid >= {count * part // parts} and rowid < {count * (part + 1) // parts}"
            self._copy(f"select {named} from ordered where {share}", path)
            files.append(summaries.summarize(self.connection, path, self.record))
        self.connection.execute("drop table ordered")
        return files

    def _copy(self, rows: str, path: Path) -> None:
        """With statistics, DuckDB would declare a column without blanks as required, and the files would differ."""
        self.connection.execute(
            f"""set disabled_optimizers = 'statistics_propagation';
            copy ({rows}) to {DUCKDB.text(str(path))} (format parquet, row_group_size {ROWS_PER_GROUP});
            reset disabled_optimizers"""
        )

    def merge_small(self, files: list[RowFile]) -> list[RowFile]:
        """A file of half the greatest size is never merged again."""
        small = [file for file in files if file.rows < MOST_ROWS_PER_FILE // 2]
        if len(small) <= MOST_SMALL_FILES:
            return files
        paths = [self.folder / file.name for file in small]
        merged = self.write(f"from {duckdb_files(paths)}")
        for path in paths:
            path.unlink()
        return [*(file for file in files if file not in small), *merged]


def _corrected(stored: Stored, writer: _Writer) -> list[RowFile]:
    """The stored files in the writer's folder. Only one that loses a row is written again."""
    ranges = stored.row_numbers.values()
    losses = ", ".join(f"bool_or(__row >= {numbers.start} and __row < {numbers.stop})" for numbers in ranges)
    [loses_rows] = stored.connection.execute(f"select {losses} from replaced").fetchall()
    files = []
    for file, is_changed in zip(stored.manifest.files, loses_rows, strict=True):
        if is_changed:
            files += writer.write(_remaining(stored, [file]))
        else:
            generations.share(stored.folder / file.name, writer.folder / file.name)
            files.append(file)
    return files


def _remaining(stored: Stored, files: list[RowFile]) -> str:
    return f"select * exclude (__row) from ({stored.rows(files)}) anti join replaced using (__row)"


def _narrowed(connection: DuckDBPyConnection, record: Mapping[str, Any], rows: str) -> dict[str, str]:
    """The type of each column, with no more digits than its numbers have."""
    return column_types(connection, rows) | {
        column: decimals.narrowest_decimal(connection, f"({rows})", DUCKDB.name(column)) for column in _numbers(record)
    }


def _numbers(record: Mapping[str, Any]) -> list[str]:
    return [record["renames"][header] for header, kind in record["kinds"].items() if kind == "decimal"]


def _columns_after(stored: Stored, record: Mapping[str, Any], everything: str) -> dict[str, str]:
    """A column of numbers keeps its type for as long as the new ones fit it."""
    kept = {column: stored.manifest.columns[column] for column in _numbers(record)}
    misfits = [
        f"try_cast({DUCKDB.name(name)} as {kind}) is distinct from {DUCKDB.name(name)}" for name, kind in kept.items()
    ]
    if misfits and stored.connection.execute(f"select 1 from typed where {' or '.join(misfits)} limit 1").fetchall():
        return _narrowed(stored.connection, record, everything)
    return column_types(stored.connection, "typed") | kept


def _change(stored: Stored, rows: str) -> raw_changes.Change | None:
    runs = stored.connection.execute(
        f"""with days as (
            select make_timestamp(epoch_us({stored.time}))::date as day, min(epoch_us({stored.time})) as first
            from ({rows}) group by 1
        )
        select min(first), min(day)::varchar, max(day)::varchar
        from (select *, day - (row_number() over (order by day))::integer as run from days)
        group by run order by 1"""
    ).fetchall()
    return raw_changes.Change(stored.manifest.version, runs[0][0], [days for _, *days in runs]) if runs else None
