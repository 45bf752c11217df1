"""The raw table that a load adds to, read only as far as the new rows call for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.loading.formats.reading import column_types
from lookback.loading.storage import summaries
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import raw_manifest, sources
from lookback.workspace.raw_manifest import Manifest, RowFile


@dataclass(frozen=True)
class Stored:
    """Times are in microseconds since 1970."""

    connection: DuckDBPyConnection
    folder: Path
    manifest: Manifest

    @classmethod
    def open(cls, connection: DuckDBPyConnection, folder: Path) -> "Stored":
        manifest = raw_manifest.read(folder)
        if manifest.format_version == 1:
            path = folder / raw_manifest.FORMAT_1_FILE
            rows = f"from {duckdb_files([path])}"
            manifest = replace(
                manifest,
                columns=column_types(connection, rows),
                files=[summaries.summarize(connection, path, manifest.record)],
                distinct_events=summaries.are_distinct_events(connection, manifest.record, rows),
            )
        return cls(connection, folder, manifest)

    @property
    def time(self) -> str:
        return DUCKDB.name(sources.time_column(self.manifest.record) or "")

    @property
    def first(self) -> int:
        return min(file.first for file in self.manifest.files if file.first is not None)

    @property
    def last(self) -> int:
        return max(file.last for file in self.manifest.files if file.last is not None)

    def first_day(self) -> date:
        """The day of the earliest row, in the connection's time zone."""
        return self.connection.execute(f"select make_timestamptz({self.first})::date").fetchall()[0][0]

    def totals(self, column: str) -> dict[str, float]:
        by_file = [file.totals[column] for file in self.manifest.files]
        return {name: sum(totals[name] for totals in by_file) for name in by_file[0]}

    def rows(self, files: Sequence[RowFile]) -> str:
        """A query for the rows of these files. `__row` tells a row apart from all others of the table."""
        if not files:
            return f"{self.rows(self.manifest.files[:1])} limit 0"
        if not {"file_index", "file_row_number"} & self.manifest.columns.keys():
            starts = [self.row_numbers[file.name].start for file in files]
            table = duckdb_files(self.folder / file.name for file in files)
            return f"select *, {starts}[file_index::bigint + 1] + file_row_number as __row from {table}"
        # The user's column hides DuckDB's own of that name.
        return " union all ".join(
            f"select *, {self.row_numbers[file.name].start - 1} + row_number() over () as __row "
            f"from {duckdb_files([self.folder / file.name])}"
            for file in files
        )

    @cached_property
    def row_numbers(self) -> dict[str, range]:
        """The values of `__row` in each file."""
        ends = accumulate(file.rows for file in self.manifest.files)
        return {file.name: range(end - file.rows, end) for file, end in zip(self.manifest.files, ends, strict=True)}

    def files_between(self, opens: int, closes: int) -> list[RowFile]:
        return [file for file in self.manifest.files if (file.last or 0) >= opens and (file.first or 0) <= closes]

    def rows_between(self, opens: int, closes: int) -> str:
        between = f"{self.time} between make_timestamptz({opens}) and make_timestamptz({closes})"
        return f"from ({self.rows(self.files_between(opens, closes))}) where {between}"

    def files_with_keys_of(self, table: str) -> list[RowFile]:
        """The stored files that may hold a row with the same row key as one in this table."""
        record = self.manifest.record
        time_is_in_key = any(record["kinds"][header] == "timestamp" for header in record["row_key"])
        columns = list(self.manifest.files[0].key_ranges)
        keys = [f"{summaries.key_order(column)} as key_{place}" for place, column in enumerate(columns)]
        tests = []
        for file in self.manifest.files:
            conditions = [f"instant between {file.first} and {file.last}" if time_is_in_key else "true"]
            for place, column in enumerate(columns):
                least, greatest = (f"decode(unhex('{end.encode().hex()}'))" for end in file.key_ranges[column])
                conditions.append(f"key_{place} between {least} and {greatest}")
            tests.append(f"bool_or({' and '.join(conditions)})")
        select = ", ".join([f"epoch_us({self.time}) as instant", *keys])
        [found] = self.connection.execute(f"select {', '.join(tests)} from (select {select} from {table})").fetchall()
        return [file for file, may_hold in zip(self.manifest.files, found, strict=True) if may_hold]
