"""A source's rows as a series of exports: what is stored, and then each file of a command in turn.

All of them stand in the view `exported`, where `__export` is a row's place in that series and `__row` tells the rows
of one export apart. So files are judged in the same way whether they come in one command or in several.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lookback import sources
from lookback.loading.raw import Draft, Upload
from lookback.sql import DUCKDB, duckdb_path

STORED = -1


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

    @classmethod
    def open(cls, upload: Upload, draft: Draft, stored: Path | None) -> "Exports":
        connection, renames = upload.connection, draft.renames
        described = {
            number: (part.name, [DUCKDB.name(renames[header]) for header in part.headers if header in renames])
            for number, part in enumerate(upload.parts)
        }
        rows = "from usable"
        if stored:
            table = f"read_parquet({duckdb_path(stored)}, hive_partitioning = false)"
            described[STORED] = ("the stored rows", list(map(DUCKDB.name, connection.sql(f"from {table}").columns)))
            numbered = f"select *, {STORED} as __export, file_row_number as __row from {table}"
            rows = f"({numbered}) union all by name ({rows})"
        connection.execute(f"create view exported as {rows}")

        time = DUCKDB.name(sources.time_column(draft.record) or "")
        extent = f"count(*), epoch_us(min({time})), epoch_us(max({time}))"
        spans = f"select __export, {extent} from exported group by 1 order by 1"
        series = [Export(number, *described[number], *span) for number, *span in connection.execute(spans).fetchall()]
        return cls(connection, draft.record, series)

    @cached_property
    def headers(self) -> dict[str, str]:
        """What the user calls each column."""
        return {DUCKDB.name(column): header for header, column in self.record["renames"].items()}

    @property
    def time(self) -> str:
        return self.typed("timestamp")[0]

    @property
    def key(self) -> list[str]:
        return [DUCKDB.name(self.record["renames"][header]) for header in self.record["row_key"]]

    def typed(self, *kinds: str) -> list[str]:
        """The columns of these kinds that say what happened.

        One that only filters rows, such as a status, can move on from export to export, and is not among them.
        """
        filters = self.record.get("filter_columns", ())
        return [
            DUCKDB.name(self.record["renames"][header])
            for header, kind in self.record["kinds"].items()
            if kind in kinds and header not in filters
        ]

    def named(self, number: int) -> Export:
        return next(export for export in self.series if export.number == number)
