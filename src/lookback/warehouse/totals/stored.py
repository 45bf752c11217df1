"""What one generation of a model's running totals holds.

    totals/closed__from=DAY/*.parquet   the rows whose `__next_day` is from DAY up to the next folder's
    calendar/*.parquet                  a row for each stamp
    state.json                          a `State`

A row never changes once its entity has a later one, so a build keeps the folders before the first day that changed.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lookback.errors import LookbackError
from lookback.workspace import Workspace, generations

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

FORMAT_VERSION = 1
SUFFIX = "__totals"
PART = "closed__from"
NO_NEXT_DAY = 9_999_999  # as the macro no_next_day has it
ROW = "__row"  # numbers the rows of `looked_up` in DuckDB, and comes out with their features


@dataclass(frozen=True)
class State:
    """Days are numbered from 1970-01-01."""

    as_of: int
    timezone: str
    definition: str  # a digest of how the totals are summed
    inputs: dict[str, Any] | None  # the raw tables as they were read, or None if anything else was
    view: str  # a digest of how rows are worked out from the totals
    keys: dict[str, str]  # the stored name of each of the model's key columns
    schema: dict[str, str]  # Spark's type of each of the model's columns
    spark_sql: str  # the steps from `asked` and `totals` to the model's rows
    duckdb_sql: str | None  # those from `looked_up` on, if DuckDB is known to compute them alike
    edges: dict[str, list[str]]  # the totals that `duckdb_sql` reads at each edge


@dataclass(frozen=True)
class Totals:
    folder: Path
    state: State
    # Other days for some edges, one for each stamp. With them, stored labels serve for any horizon.
    moved_edges: Mapping[str, "np.ndarray"] = field(default_factory=dict)

    @classmethod
    def current(cls, link: Path) -> "Totals | None":
        if not (folder := generations.current(link)):
            return None
        stored = json.loads((folder / "state.json").read_bytes())
        if stored.pop("format_version") != FORMAT_VERSION:
            raise LookbackError(f"{link} was written by a later Lookback. Upgrade, or delete it and build again.")
        return cls(folder, State(**stored))

    def save(self) -> None:
        (self.folder / "state.json").write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self.state)}))

    @cached_property
    def calendar(self) -> "pa.Table":
        import pyarrow as pa
        import pyarrow.parquet as pq

        files = (self.folder / "calendar").glob("*.parquet")
        calendar = pa.concat_tables(pq.ParquetFile(file).read() for file in files).sort_by("__day").combine_chunks()
        for edge, days in self.moved_edges.items():
            calendar = calendar.drop_columns(f"{edge}__day").append_column(f"{edge}__day", pa.array(days))
        return calendar

    @cached_property
    def parts(self) -> dict[int, Path]:
        return parts_of(self.folder)


def parts_of(generation: Path) -> dict[int, Path]:
    """The folders of the totals by their first day, in order."""
    folders = (generation / "totals").glob(f"{PART}=*")
    return dict(sorted((int(folder.name.partition("=")[2]), folder) for folder in folders))


def first_event_day(generation: Path) -> int | None:
    """From the footers of the last folder, which has every entity's last row."""
    import pyarrow.parquet as pq

    days = []
    for part in list(parts_of(generation).values())[-1:]:
        for footer in map(pq.read_metadata, part.glob("*.parquet")):
            paths = [footer.schema.column(number).path for number in range(footer.num_columns)]
            groups = map(footer.row_group, range(footer.num_row_groups))
            ranges = [group.column(paths.index("__first_event_day")).statistics for group in groups]
            days += [span.min for span in ranges if span.has_min_max]
    return min(days, default=None)


def link_of(workspace: Workspace, schema: str, model: str) -> Path:
    return workspace.table_folder(schema, model + SUFFIX)


def behind(workspace: Workspace, schema: str, model: str) -> Totals | None:
    """The totals that a model is a view of. A table of the same name, however it came there, goes first."""
    if workspace.table_folder(schema, model).exists():
        return None
    return Totals.current(link_of(workspace, schema, model))
