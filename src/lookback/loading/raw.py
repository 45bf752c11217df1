"""Turning a file into a raw table: checked, typed and stored as Parquet, with unusable rows kept apart."""

import os
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from duckdb import DuckDBPyConnection

from lookback import engine
from lookback.errors import LookbackError
from lookback.loading import faults, names
from lookback.loading.feeds.fetch import Fetch
from lookback.loading.formats import reading
from lookback.loading.storage import exclusion, storing, unusable
from lookback.loading.values import columns, decimals, instants
from lookback.loading.values.columns import Spelling
from lookback.progress import console
from lookback.warehouse import duck
from lookback.warehouse.sql import DUCKDB
from lookback.workspace import Workspace, generations, raw_manifest
from lookback.workspace.files import scratch
from lookback.workspace.forgotten import Forgotten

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
    forgotten: Forgotten

    @property
    def path(self) -> Path:
        """What messages call it."""
        return self.paths[0] if len(self.paths) == 1 else Path(os.path.commonpath([*map(Path.resolve, self.paths)]))

    def column(self, wanted: str) -> str:
        return names.find_column(wanted, self.types, self.path)

    def set_aside(self) -> str:
        """Give `file` another name, for a query of `with_rows` to read, and return that."""
        name = f"file_{uuid.uuid4().hex}"
        is_view = self.connection.execute("from duckdb_views() where view_name = 'file'").fetchall()
        self.connection.execute(f"alter {'view' if is_view else 'table'} file rename to {name}")
        return name

    def with_rows(self, query: str) -> "Upload":
        """The upload with these rows as `file`, which was set aside. Every part has the columns that they bring."""
        self.connection.execute(f"create view file as {query}")
        types = reading.column_types(self.connection, "file")
        del types["__export"]
        brought = [header for header in types if header not in self.types]
        parts = [
            replace(part, headers=[header for header in types if header in part.headers or header in brought])
            for part in self.parts
        ]
        return replace(self, types=types, parts=parts)


@dataclass(frozen=True)
class Draft:
    """A raw table that is ready to publish. Its new rows are also the view `typed` of the upload's connection."""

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
    workspace: Workspace,
    paths: Sequence[Path],
    spelling: Spelling,
    only: Collection[str] | None = None,
    *,
    fetch: Fetch | None = None,
) -> Iterator[Upload]:
    if spelling.timezone and spelling.timezone not in available_timezones():
        raise LookbackError(f"There is no time zone {spelling.timezone!r}. Name one such as Europe/Berlin.")
    with duck.connect(workspace) as connection, scratch(workspace.data) as folder:
        connection.execute(f"set timezone = {DUCKDB.text(spelling.timezone or 'UTC')}")
        types, parts = reading.read(connection, paths, folder, spelling, only)
        names.require_few(types, paths[0])
        if fetch and fetch.is_typed:
            duck.spill_early(connection, paths)
        yield Upload(paths, types, parts, spelling, connection, folder, Forgotten.read(workspace))


def check(
    upload: Upload,
    table: str,
    kinds: Mapping[str, str],
    renames: Mapping[str, str],
    words: Words = NO_WORDS,
    *,
    first_day: date | None = None,
    readings: Mapping[str, str] | None = None,
    rows_at_origin: int = 0,
) -> Draft:
    """Keep the columns in `renames`, and type those in `kinds`. `words` says how a flag is spelt, if not yes or no.

    `first_day` is that of the rows that these will join. `readings` has SQL to store in place of other columns. The
    draft has no rows on disk yet.
    """
    connection = upload.connection
    for part in upload.parts:
        for header in (*kinds, *upload.spelling.time_parts):
            names.find_column(header, part.headers, Path(part.name))
    # The typed values stand beside the file's own, under names that no header is likely to have.
    slots = {header: f"__typed_{i}" for i, header in enumerate(kinds)}
    values, spelling = _typed_values(upload, kinds, words)
    typed = "".join(f", {value} as {slots[header]}" for header, value in values.items())
    has_a_value = " or ".join(
        f"{columns.text(header) if kind == 'VARCHAR' else DUCKDB.name(header)} is not null"
        for header, kind in upload.types.items()
    )
    wanted = f"({has_a_value}) and not {_leave_out_forgotten(upload, table, renames)}"
    connection.execute(f"create table parsed as select * {typed} from file where {wanted}")

    checks = [
        fault
        for header, kind in kinds.items()
        for fault in faults.possible(connection, header, slots[header], kind, first_day)
    ]
    reason = "".join(f" when {fault.condition} then {DUCKDB.text(fault.reason)}" for fault in checks)
    fault = f"case when false then '' {reason} end"
    row = "row_number() over ()" if "rowid" in map(str.lower, upload.types) else "rowid"  # a column would hide it
    connection.execute(f"create view judged as select *, {row} as __row, {fault} as __fault from parsed")
    rows, notes = faults.count(connection, upload.path, checks, rows_at_origin)

    folder = upload.scratch / table
    folder.mkdir()
    if notes:
        unusable.write(connection, renames, folder)
        notes.append(f"They are left out, and kept in data/raw/{table}/{unusable.LATEST}.")
    stored = {header: slots.get(header, DUCKDB.name(header)) for header in upload.types if header in renames}
    for header in stored.keys() - slots.keys():
        if not upload.types[header].startswith(SPARK_READS):
            stored[header] = f"cast({stored[header]} as varchar)"
    stored |= readings or {}
    select = ", ".join(f"{value} as {DUCKDB.name(renames[header])}" for header, value in stored.items())
    connection.execute(
        f"""create view usable as select {select}, __export, __row from judged where __fault is null;
        create view typed as select * exclude (__export, __row) from usable"""
    )
    record = {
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
    draft = check(upload, table, kinds, renames)
    storing.create(upload.connection, draft.folder, draft.record, "from typed")
    return draft


def publish(workspace: Workspace, drafts: Sequence[Draft]) -> None:
    """Make each draft the current generation of its raw table."""
    engine.reach(workspace)  # first, so that an engine that cannot start leaves the tables as they were
    for draft in drafts:
        link = workspace.raw / draft.name
        generations.switch(link, draft.folder.replace(generations.reserve(link)))
    engine.announce(workspace)


def with_feed(draft: Draft, upload: Upload, fetch: Fetch | None) -> Draft:
    """The written draft, with how far its feed has been fetched. The two are then published in one step."""
    if fetch is None:
        return draft
    feed = fetch.feed.settled(fetch, upload.connection, draft.record, draft.rows)
    _extend_record(draft.folder, feed.record())
    return replace(draft, record=draft.record | feed.record(), notes=(*draft.notes, *feed.notes()))


def amend(workspace: Workspace, name: str, entries: Mapping[str, Any]) -> None:
    """Change a table's record, and none of its rows."""
    link = workspace.raw / name
    folder = generations.reserve(link)
    generations.share(link.resolve(), folder)
    _extend_record(folder, entries)
    generations.switch(link, folder)


def _extend_record(folder: Path, entries: Mapping[str, Any]) -> None:
    manifest = raw_manifest.read(folder)
    (folder / raw_manifest.MANIFEST).unlink()  # another generation may share the file
    raw_manifest.write(folder, replace(manifest, record={**manifest.record, **entries}))


def _leave_out_forgotten(upload: Upload, table: str, renames: Mapping[str, str]) -> str:
    """Return SQL for whether a row of `file` is a forgotten entity's."""
    connection, forgotten = upload.connection, upload.forgotten
    if not (keys := forgotten.keys_in(table, renames)):
        return "false"
    connection.execute(f"delete from broken where {exclusion.in_broken_line(forgotten, 'text')}")
    theirs = exclusion.condition(connection, forgotten, "file", keys)
    [(left_out, rows)] = connection.execute(f"select count(*) filter ({theirs}), count(*) from file").fetchall()
    if left_out:
        console.print(f"Rows of forgotten entities, which are left out: {left_out:,}.")
    if 0 < left_out == rows:
        raise exclusion.OnlyForgottenError(f"{upload.path.name} has no other rows, so nothing was loaded.")
    return theirs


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
                return style.sql(header) if header in spelt else decimals.of_typed(header, upload.types[header])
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
