"""Turning a file into a raw table: checked, typed and stored as Parquet, with unusable rows kept apart."""

import json
import os
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback import duck, engine, sources
from lookback.errors import LookbackError
from lookback.loading import columns, faults, names, reading
from lookback.loading.columns import Spelling
from lookback.sql import DUCKDB
from lookback.workspace import Workspace

MAX_COLUMNS = 2000
UNUSABLE = "_unusable.parquet"
SPARK_READS = ("VARCHAR", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE")

Words = Mapping[str, Mapping[str, int]]
NO_WORDS: Words = {}


@dataclass(frozen=True)
class Upload:
    """One or more open files. Their rows are the table `file` of the connection."""

    paths: Sequence[Path]
    types: dict[str, str]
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
    """A raw table that is ready to publish. Its usable rows are also the view `typed` of the upload's connection."""

    name: str
    folder: Path
    rows: int
    notes: tuple[str, ...]

    def summary(self) -> str:
        return "\n  ".join([f"Loaded {self.rows:,} rows into raw.{self.name}.", *self.notes])


@contextmanager
def open_files(
    workspace: Workspace, paths: Sequence[Path], spelling: Spelling, only: Collection[str] | None = None
) -> Iterator[Upload]:
    with duck.connect(workspace) as connection, tempfile.TemporaryDirectory(dir=workspace.data, prefix=".load-") as tmp:
        types = reading.read(connection, paths, Path(tmp), spelling.encoding, only)
        if len(types) > MAX_COLUMNS:
            raise LookbackError(f"{paths[0]} has {len(types):,} columns. Export at most {MAX_COLUMNS:,}.")
        yield Upload(paths, types, spelling, connection, Path(tmp))


def prepare(
    upload: Upload, table: str, kinds: Mapping[str, str], renames: Mapping[str, str], words: Words = NO_WORDS
) -> Draft:
    """Keep the columns in `renames`, and type those in `kinds`. `words` says how a flag is spelt, if not yes or no."""
    connection = upload.connection
    # The typed values stand beside the file's own, under names that no header is likely to have.
    slots = {header: f"__typed_{i}" for i, header in enumerate(kinds)}
    typed = "".join(f", {value} as {slots[header]}" for header, value in _typed_values(upload, kinds, words).items())
    any_value = ", ".join(map(columns.text, upload.types))
    connection.execute(f"create table parsed as select * {typed} from file where coalesce({any_value}) is not null")

    checks = [
        fault for header, kind in kinds.items() for fault in faults.possible(connection, header, slots[header], kind)
    ]
    reason = "".join(f" when {fault.condition} then {DUCKDB.text(fault.reason)}" for fault in checks)
    connection.execute(f"create view judged as select *, case when false then '' {reason} end as __fault from parsed")
    rows, notes = faults.count(connection, upload.path, checks)

    folder = upload.scratch / table
    folder.mkdir()
    if notes:
        _write_unusable(upload, renames, folder / UNUSABLE)
        notes.append(f"They are left out, and kept in data/raw/{table}/{UNUSABLE}.")
    stored = {header: slots.get(header, DUCKDB.name(header)) for header in upload.types if header in renames}
    for header in (header for header, kind in kinds.items() if kind == "decimal"):
        stored[header] = f"cast({slots[header]} as {columns.narrowest_decimal(connection, 'parsed', slots[header])})"
    for header in stored.keys() - slots.keys():
        if not upload.types[header].startswith(SPARK_READS):
            stored[header] = f"cast({stored[header]} as varchar)"
    select = ", ".join(f"{value} as {DUCKDB.name(renames[header])}" for header, value in stored.items())
    connection.execute(f"create view typed as select {select} from judged where __fault is null")
    record = {"format_version": sources.FORMAT_VERSION, "bytes": sum(path.stat().st_size for path in upload.paths)}
    footer = f"kv_metadata {{{sources.RECORD_KEY}: {DUCKDB.text(json.dumps(record))}}}"
    connection.execute(f"copy typed to {DUCKDB.text(str(folder / sources.ROWS))} (format parquet, {footer})")
    return Draft(table, folder, rows, tuple(notes))


def publish(workspace: Workspace, drafts: Sequence[Draft]) -> None:
    """Replace the raw tables of these names."""
    engine.start(workspace)  # first, so that an engine that cannot start leaves the tables as they were
    for draft in drafts:
        folder = workspace.raw / draft.name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / UNUSABLE).unlink(missing_ok=True)
        for file in sorted(draft.folder.iterdir()):
            file.replace(folder / file.name)
    engine.register_raw(workspace, *(draft.name for draft in drafts))


def _typed_values(upload: Upload, kinds: Mapping[str, str], words: Words) -> dict[str, str]:
    spelt = [header for header, kind in kinds.items() if kind == "decimal" and upload.types[header] == "VARCHAR"]
    mark = upload.spelling.decimal or columns.decimal_mark(upload.connection, spelt)

    def value(header: str) -> str:
        match kinds[header]:
            case "id":
                return columns.identifier(header)
            case "flag" | "label":
                return columns.flag(header, words.get(header, columns.YES_OR_NO))
            case "timestamp" | "date":
                return columns.instant(upload.connection, header, upload.types[header], upload.spelling.date_order)
            case "decimal":
                return columns.number(header, mark if header in spelt else "point")
        return columns.text(header)

    return {header: value(header) for header in kinds}


def _write_unusable(upload: Upload, kept: Collection[str], path: Path) -> None:
    """Parquet keeps the text exactly, and no spreadsheet runs it. Spark skips files whose names start with _."""
    own = ", ".join(map(DUCKDB.name, kept))
    rows = f"""select __fault as why_unusable, {own} from judged where __fault is not null union all by name
        select format('broken JSON in {{}} line {{}}: {{}}', file, line, text) as why_unusable from broken"""
    upload.connection.execute(f"copy ({rows}) to {DUCKDB.text(str(path))} (format parquet)")
