"""A source's rows as a series of exports: what is stored, and then each file of a command in turn.

The view `exported` has the files' rows, and the stored rows that they could repeat. `__export` is a row's place in that
series and `__row` tells the rows of one export apart. So files are judged in the same way whether they come in one
command or in several.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.loading.raw import Draft, Upload
from lookback.loading.storage import summaries
from lookback.loading.storage.stored import Stored
from lookback.warehouse.sql import DUCKDB
from lookback.workspace import sources

STORED = -1
MINUTE, DAY = 60 * 10**6, 86_400 * 10**6  # in microseconds


@dataclass(frozen=True)
class Export:
    number: int
    name: str
    columns: Collection[str]
    rows: int
    first: int  # in microseconds since 1970, as a placeholder can lie past the end of Python's calendar
    last: int


@dataclass(frozen=True)
class Exports:
    """Columns are named as they are stored, and quoted for SQL."""

    connection: DuckDBPyConnection
    record: Mapping[str, Any]
    series: list[Export]
    stored: Stored | None

    @classmethod
    def open(cls, upload: Upload, draft: Draft, stored: Stored | None) -> "Exports":
        connection, renames = upload.connection, draft.renames
        described = {
            number: (part.name, [DUCKDB.name(renames[header]) for header in part.headers if header in renames])
            for number, part in enumerate(upload.parts)
        }
        time = DUCKDB.name(sources.time_column(draft.record) or "")
        extent = f"count(*), epoch_us(min({time})), epoch_us(max({time}))"
        spans = f"select __export, {extent} from usable group by 1 order by 1"
        series = [Export(number, *described[number], *span) for number, *span in connection.execute(spans).fetchall()]

        rows = "from usable"
        if stored:
            if draft.record["row_key"]:
                near = stored.rows(stored.files_with_keys_of("usable"))
            else:
                first = min((export.first for export in series), default=stored.last)
                last = max((export.last for export in series), default=stored.last)
                near = stored.rows_between(first - DAY, last + DAY)
            rows = f"(select *, {STORED} as __export from ({near})) union all by name ({rows})"
            columns, count = list(map(DUCKDB.name, stored.manifest.columns)), stored.manifest.rows
            series.insert(0, Export(STORED, "the stored rows", columns, count, stored.first, stored.last))
        connection.execute(f"create view exported as {rows}")
        return cls(connection, draft.record, series, stored)

    @cached_property
    def headers(self) -> dict[str, str]:
        """What the user calls each stored column, by its name without quotes."""
        return {column: header for header, column in self.record["renames"].items()}

    @property
    def time(self) -> str:
        return self.typed("timestamp")[0]

    @property
    def key(self) -> list[str]:
        return [DUCKDB.name(self.record["renames"][header]) for header in self.record["row_key"]]

    def typed(self, *kinds: str) -> list[str]:
        return list(map(DUCKDB.name, summaries.typed_columns(self.record, *kinds)))

    def named(self, number: int) -> Export:
        return next(export for export in self.series if export.number == number)
