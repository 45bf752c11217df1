"""What the folder of a raw table says of itself. dbt's process imports this, so it is kept light."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError

FORMAT_VERSION = 2
MANIFEST = "_table.json"
FORMAT_1_FILE = "rows.parquet"  # it has all the rows, and the record in its footer


@dataclass(frozen=True)
class RowFile:
    """A Parquet file that never changes, with what spares a later load from reading it."""

    name: str
    rows: int
    first: int | None = None  # in microseconds since 1970, as a placeholder can lie past the end of Python's calendar
    last: int | None = None
    totals: dict[str, dict[str, float]] = field(default_factory=dict)  # by column
    key_ranges: dict[str, list[str]] = field(default_factory=dict)  # by column of the row key
    plain_ids: dict[str, bool] = field(default_factory=dict)  # whether all of a column's ids are plain numbers


@dataclass(frozen=True)
class Manifest:
    version: str  # new whenever the rows change
    record: dict[str, Any]  # where the rows came from, and how they were read
    columns: dict[str, str]  # the type of each, which is the same in all files
    files: list[RowFile]
    distinct_events: bool = False  # no two rows share their ids and time
    format_version: int = FORMAT_VERSION

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.files)


def find(folder: Path) -> Path | None:
    """The file that describes the table, if the folder holds one. Every load writes it anew."""
    return next((path for path in (folder / MANIFEST, folder / FORMAT_1_FILE) if path.is_file()), None)


def read(folder: Path) -> Manifest:
    if find(folder) == folder / FORMAT_1_FILE:
        return _of_format_1(folder / FORMAT_1_FILE)
    stored = json.loads((folder / MANIFEST).read_text())
    if stored["format_version"] > FORMAT_VERSION:
        raise LookbackError(f"{folder} was written by a later Lookback. Upgrade, or load its files again.")
    return Manifest(**stored | {"files": [RowFile(**file) for file in stored["files"]]})


def write(folder: Path, manifest: Manifest) -> None:
    (folder / MANIFEST).write_text(json.dumps(vars(manifest), default=asdict))


def _of_format_1(path: Path) -> Manifest:
    import pyarrow.parquet as pq

    footer, stat = pq.read_metadata(path), path.stat()
    return Manifest(
        version=f"{stat.st_size}-{stat.st_mtime_ns}",
        record=json.loads(footer.metadata[b"lookback"]),
        columns={column.name: str(column.type) for column in footer.schema.to_arrow_schema()},
        files=[RowFile(path.name, footer.num_rows)],
        format_version=1,
    )
