"""What every feed does, and what it brings."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError

if TYPE_CHECKING:
    import pyarrow as pa

ROWS_PER_GROUP = 122_880  # DuckDB reads each group on one thread


class Covers(Enum):
    """Which stored rows give way to the fetched ones."""

    EXPORTS = auto()  # those that they repeat, as for any later file
    KEYS = auto()  # those with the same row key
    PERIOD = auto()  # those from `since` on, or else from the first fetched row on
    EVERYTHING = auto()


@dataclass(frozen=True)
class Fetch:
    feed: "Feed"  # as it stands once these rows are stored
    paths: list[Path]
    covers: Covers
    is_whole: bool = True  # it has every row of the feed
    is_typed: bool = True  # it is Parquet that the feed wrote, and not the user's own files
    since: date | None = None
    primary_key: tuple[str, ...] = ()
    rows_at_origin: int = 0  # of a database, fetched or not


@dataclass(frozen=True)
class Feed:
    """Its fields are kept in the source's record, except those whose names start with an underscore."""

    address: str

    @property
    def title(self) -> str:
        return self.address

    def fetch(self, folder: Path, *, whole: bool, deleting: bool = False) -> Fetch:
        """Bring what is new, or the `whole`. With `deleting`, stored rows that the feed no longer has are to go."""
        raise NotImplementedError

    def settled(self, fetch: Fetch, connection: DuckDBPyConnection, record: Mapping[str, Any], rows: int) -> "Feed":
        """The feed once the source has this record and so many rows."""
        return self

    def is_in_step(self, fetch: Fetch, rows: int) -> bool:
        """Whether a source of so many rows has all that this fetch left out."""
        return True

    def notes(self) -> list[str]:
        """What `add` says of later loads."""
        return []

    def record(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return {"feed": {"kind": type(self).__name__, "title": self.title, "state": state}}


def library(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise LookbackError(f"That needs {module}. Install Lookback with the `{extra}` extra.") from error


def save(batches: "pa.RecordBatchReader", path: Path) -> int:
    """Write them as Parquet, a row group at a time, and return the number of rows."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    waiting: list[pa.RecordBatch] = []
    rows = written = 0
    with pq.ParquetWriter(path, batches.schema, use_dictionary=False, write_statistics=False) as file:
        for batch in batches:
            waiting.append(batch)
            rows += len(batch)
            if rows - written >= ROWS_PER_GROUP:
                file.write_table(pa.Table.from_batches(waiting))
                waiting, written = [], rows
        file.write_table(pa.Table.from_batches(waiting, batches.schema))
    return rows
