"""Turning a file into a raw table: checked, typed and stored as Parquet, with unusable rows kept apart."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback import duck, engine
from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.loading import columns, faults, names, reading
from lookback.loading.columns import Spelling
from lookback.sql import DUCKDB
from lookback.workspace import Workspace

MAX_COLUMNS = 2000
UNUSABLE = "_unusable.parquet"
SPARK_READS = ("VARCHAR", "BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE")


@dataclass(frozen=True)
class Upload:
    """An open file. Its rows are the table `file` of the connection."""

    path: Path
    types: dict[str, str]
    spelling: Spelling
    connection: DuckDBPyConnection
    scratch: Path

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
def open_file(workspace: Workspace, path: Path, spelling: Spelling) -> Iterator[Upload]:
    with duck.connect(workspace) as connection, tempfile.TemporaryDirectory(dir=workspace.data, prefix=".load-") as tmp:
        types = reading.read(connection, path, Path(tmp), spelling.encoding)
        if len(types) > MAX_COLUMNS:
            raise LookbackError(f"{path} has {len(types):,} columns. Export at most {MAX_COLUMNS:,}.")
        yield Upload(path, types, spelling, connection, Path(tmp))


def prepare(upload: Upload, table: str, kinds: Mapping[str, str], renames: Mapping[str, str]) -> Draft:
    """Type the columns named in `kinds` (id, timestamp, decimal or string), and keep the others as they are."""
    connection = upload.connection
    # The typed values stand beside the file's own, under names that no header is likely to have.
    slots = {header: f"__typed_{i}" for i, header in enumerate(kinds)}
    typed = "".join(f", {value} as {slots[header]}" for header, value in _typed_values(upload, kinds).items())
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
        _write_unusable(upload, folder / UNUSABLE)
        notes.append(f"They are left out, and kept in data/raw/{table}/{UNUSABLE}.")
    stored = {header: slots.get(header, DUCKDB.name(header)) for header in upload.types}
    for header in (header for header, kind in kinds.items() if kind == "decimal"):
        stored[header] = f"cast({slots[header]} as {columns.narrowest_decimal(connection, 'parsed', slots[header])})"
    for header in stored.keys() - slots.keys():
        if not upload.types[header].startswith(SPARK_READS):
            stored[header] = f"cast({stored[header]} as varchar)"
    select = ", ".join(f"{value} as {DUCKDB.name(renames[header])}" for header, value in stored.items())
    connection.execute(f"create view typed as select {select} from judged where __fault is null")
    connection.execute(f"copy typed to {DUCKDB.text(str(folder / 'rows.parquet'))} (format parquet)")
    return Draft(table, folder, rows, tuple(notes))


def publish(workspace: Workspace, drafts: Sequence[Draft]) -> None:
    """Replace the raw tables of these names."""
    engine.start(workspace)  # first, so that an engine that cannot start leaves the tables as they were
    for draft in drafts:
        with replacing(workspace.raw / draft.name) as folder:
            shutil.move(draft.folder, folder)
    engine.register_raw(workspace, *(draft.name for draft in drafts))


def _typed_values(upload: Upload, kinds: Mapping[str, str]) -> dict[str, str]:
    spelt = [header for header, kind in kinds.items() if kind == "decimal" and upload.types[header] == "VARCHAR"]
    mark = upload.spelling.decimal or columns.decimal_mark(upload.connection, spelt)

    def value(header: str) -> str:
        match kinds[header]:
            case "id":
                return columns.identifier(header)
            case "timestamp":
                return columns.instant(upload.connection, header, upload.types[header], upload.spelling.date_order)
            case "decimal":
                return columns.number(header, mark if header in spelt else "point")
        return columns.text(header)

    return {header: value(header) for header in kinds}


def _write_unusable(upload: Upload, path: Path) -> None:
    """Parquet keeps the text exactly, and no spreadsheet runs it. Spark skips files whose names start with _."""
    own = ", ".join(map(DUCKDB.name, upload.types))
    rows = f"select __fault as why_unusable, {own} from judged where __fault is not null"
    upload.connection.execute(f"copy ({rows}) to {DUCKDB.text(str(path))} (format parquet)")
