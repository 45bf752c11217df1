"""Turning a file into a raw table: checked, typed and stored as Parquet, with unusable rows kept apart."""

import json
import os
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from duckdb import DuckDBPyConnection

from lookback import duck, engine, sources
from lookback.errors import LookbackError
from lookback.files import scratch
from lookback.loading import columns, decimals, faults, instants, names, reading
from lookback.loading.columns import Spelling
from lookback.sql import DUCKDB
from lookback.workspace import Workspace

UNUSABLE = "_unusable.parquet"
SPARK_READS = ("VARCHAR", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE")

Words = Mapping[str, Mapping[str, int]]
NO_WORDS: Words = {}


@dataclass(frozen=True)
class Upload:
    """One or more open files. Their rows are the table `file` of the connection."""

    paths: Sequence[Path]
    types: dict[str, str]
    parts: Sequence[reading.Part]
    spelling: Spelling
    connection: DuckDBPyConnection
    scratch: Path

    @property
    def path(self) -> Path:
        """What messages call it."""
        return self.paths[0] if len(self.paths) == 1 else Path(os.path.commonpath([*map(Path.resolve, self.paths)]))

    def column(self, wanted: str) -> str:
        return names.find_column(wanted, self.types, self.path)


@dataclass(frozen=True)
class Draft:
    """A raw table that is ready to publish. Its rows are also the view `typed` of the upload's connection."""

    name: str
    folder: Path
    rows: int
    notes: tuple[str, ...]
    record: dict[str, Any]  # what `sources.record` will say of it
    renames: Mapping[str, str]  # the stored name of each of the upload's columns that is kept

    def summary(self) -> str:
        return "\n  ".join([f"Loaded {self.rows:,} rows into raw.{self.name}.", *self.notes])


@contextmanager
def open_files(
    workspace: Workspace, paths: Sequence[Path], spelling: Spelling, only: Collection[str] | None = None
) -> Iterator[Upload]:
    if spelling.timezone and spelling.timezone not in available_timezones():
        raise LookbackError(f"There is no time zone {spelling.timezone!r}. Name one such as Europe/Berlin.")
    with duck.connect(workspace) as connection, scratch(workspace.data) as folder:
        connection.execute(f"set timezone = {DUCKDB.text(spelling.timezone or 'UTC')}")
        types, parts = reading.read(connection, paths, folder, spelling, only)
        names.require_few(types, paths[0])
        yield Upload(paths, types, parts, spelling, connection, folder)


def check(
    upload: Upload,
    table: str,
    kinds: Mapping[str, str],
    renames: Mapping[str, str],
    words: Words = NO_WORDS,
    *,
    first_day: date | None = None,
) -> Draft:
    """Keep the columns in `renames`, and type those in `kinds`. `words` says how a flag is spelt, if not yes or no.

    `first_day` is that of the rows that these will join. The draft has no file until `write` gives it one.
    """
    connection = upload.connection
    for part in upload.parts:
        for header in (*kinds, *upload.spelling.time_parts):
            names.find_column(header, part.headers, Path(part.name))
    # The typed values stand beside the file's own, under names that no header is likely to have.
    slots = {header: f"__typed_{i}" for i, header in enumerate(kinds)}
    values, spelling = _typed_values(upload, kinds, words)
    typed = "".join(f", {value} as {slots[header]}" for header, value in values.items())
    any_value = ", ".join(map(columns.text, upload.types))
    connection.execute(f"create table parsed as select * {typed} from file where coalesce({any_value}) is not null")

    checks = [
        fault
        for header, kind in kinds.items()
        for fault in faults.possible(connection, header, slots[header], kind, first_day)
    ]
    reason = "".join(f" when {fault.condition} then {DUCKDB.text(fault.reason)}" for fault in checks)
    fault = f"case when false then '' {reason} end"
    connection.execute(f"create view judged as select *, rowid as __row, {fault} as __fault from parsed")
    rows, notes = faults.count(connection, upload.path, checks)

    folder = upload.scratch / table
    folder.mkdir()
    if notes:
        _write_unusable(upload, renames, folder / UNUSABLE)
        notes.append(f"They are left out, and kept in data/raw/{table}/{UNUSABLE}.")
    stored = {header: slots.get(header, DUCKDB.name(header)) for header in upload.types if header in renames}
    for header in stored.keys() - slots.keys():
        if not upload.types[header].startswith(SPARK_READS):
            stored[header] = f"cast({stored[header]} as varchar)"
    select = ", ".join(f"{value} as {DUCKDB.name(renames[header])}" for header, value in stored.items())
    connection.execute(
        f"""create view usable as select {select}, __export, __row from judged where __fault is null;
        create view typed as select * exclude (__export, __row) from usable"""
    )
    record = {
        "format_version": sources.FORMAT_VERSION,
        "bytes": sum(path.stat().st_size for path in upload.paths),
        "kinds": kinds,
        "renames": renames,
        "row_key": [],
        "spelling": spelling,
        "sheet": upload.spelling.sheet,
    }
    return Draft(table, folder, rows, tuple(notes), record, renames)


def prepare(upload: Upload, table: str, kinds: Mapping[str, str], renames: Mapping[str, str]) -> Draft:
    """Check the upload, and write all its usable rows."""
    return write(upload.connection, check(upload, table, kinds, renames), "from typed")


def write(connection: DuckDBPyConnection, draft: Draft, rows: str) -> Draft:
    renames = draft.record["renames"]
    numbers = [DUCKDB.name(renames[header]) for header, kind in draft.record["kinds"].items() if kind == "decimal"]
    narrowed = [
        f"cast({number} as {decimals.narrowest_decimal(connection, 'typed', number)}) as {number}" for number in numbers
    ]
    if narrowed:
        rows = f"select * replace ({', '.join(narrowed)}) from ({rows})"
    footer = f"kv_metadata {{{sources.RECORD_KEY}: {DUCKDB.text(json.dumps(draft.record))}}}"
    connection.execute(f"copy ({rows}) to {DUCKDB.text(str(draft.folder / sources.ROWS))} (format parquet, {footer})")
    return draft


def publish(workspace: Workspace, drafts: Sequence[Draft], *, adding: bool = False) -> None:
    """Replace the raw tables of these names. When `adding`, the unusable rows of earlier files stay."""
    engine.reach(workspace)  # first, so that an engine that cannot start leaves the tables as they were
    for draft in drafts:
        folder = workspace.raw / draft.name
        folder.mkdir(parents=True, exist_ok=True)
        if not adding:
            for earlier in folder.glob("_unusable*"):
                earlier.unlink()
        elif (folder / UNUSABLE).exists() and (draft.folder / UNUSABLE).exists():
            (folder / UNUSABLE).rename(folder / f"_unusable_{uuid.uuid4().hex[:8]}.parquet")
        for file in sorted(draft.folder.iterdir()):
            file.replace(folder / file.name)
    engine.announce(workspace)


def _typed_values(upload: Upload, kinds: Mapping[str, str], words: Words) -> tuple[dict[str, str], dict[str, Any]]:
    """SQL for each column, and the spelling that later files are likely to share."""
    spelling, connection = upload.spelling, upload.connection
    spelt = [header for header, kind in kinds.items() if kind == "decimal" and upload.types[header] == "VARCHAR"]
    style = decimals.style(connection, spelt, mark=spelling.decimal, usual=spelling.usual_decimal)
    time_parts = list(map(upload.column, spelling.time_parts))
    times = {
        header: instants.read(
            connection,
            [header, *time_parts] if kind == "timestamp" else [header],
            kind=upload.types[header],
            spelling=spelling,
        )
        for header, kind in kinds.items()
        if kind in ("timestamp", "date")
    }

    def value(header: str) -> str:
        match kinds[header]:
            case "id":
                return columns.identifier(header, upload.types[header])
            case "flag" | "label":
                return columns.flag(header, words.get(header, columns.YES_OR_NO))
            case "timestamp" | "date":
                return times[header].sql
            case "decimal":
                return (style if header in spelt else decimals.Style()).sql(header)
        return columns.text(header)

    usual = {
        "usual_decimal": style.mark,
        "usual_date_order": next((time.date_order for time in times.values() if time.date_order), None),
        "usual_columns": spelling.columns or spelling.usual_columns,
        "timezone": spelling.timezone,
        "time_parts": spelling.time_parts,
        "times_in_utc": spelling.times_in_utc,
    }
    return {header: value(header) for header in kinds}, usual


def _write_unusable(upload: Upload, kept: Collection[str], path: Path) -> None:
    """Parquet keeps the text exactly, and no spreadsheet runs it. Spark skips files whose names start with _."""
    own = ", ".join(map(DUCKDB.name, kept))
    rows = f"""select __fault as why_unusable, {own} from judged where __fault is not null union all by name
        select format('broken JSON in {{}} line {{}}: {{}}', file, line, text) as why_unusable from broken"""
    upload.connection.execute(f"copy ({rows}) to {DUCKDB.text(str(path))} (format parquet)")
