"""Finding a column by its header, where its values bear that out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.raw import Upload
from lookback.loading.values import columns, decimals, instants
from lookback.warehouse.sql import DUCKDB

SAMPLE_ROWS = 1000
MOST_VALUES = 50


@dataclass(frozen=True)
class Guesses:
    upload: Upload

    def named(self, patterns: Sequence[str]) -> Iterator[str]:
        """The headers whose letters and digits, in lower case, match. Those of the first pattern come first."""
        words = {header: names.plain(names.as_written(header)).replace("_", "") for header in self.upload.types}
        found = (header for pattern in patterns for header, word in words.items() if re.fullmatch(pattern, word))
        return iter(dict.fromkeys(found))

    def first(self, patterns: Sequence[str], fits: Callable[[str], object]) -> str:
        """The first such header that fits, or none. One that is written twice is refused."""
        header = next(filter(fits, self.named(patterns)), "")
        return header and self.upload.column(names.as_written(header))

    def ask(self, aggregate: str, rows: str = "file") -> float:
        return self.upload.connection.execute(f"select coalesce({aggregate}, 0) from {rows}").fetchall()[0][0]

    def filled_share(self, header: str) -> float:
        return self.ask(f"count({columns.filled(header)}) / nullif(count(*), 0)")

    def share_like(self, header: str, pattern: str) -> float:
        """The share of the column's filled values that match the pattern."""
        like = f"regexp_full_match({columns.filled(header)}, {DUCKDB.text(pattern)})"
        return self.ask(f"avg(cast({like} as int))", self._sample(header))

    def values(self, header: str) -> set[str]:
        """The column's commonest values, in lower case."""
        query = (
            f"select lower({columns.filled(header)}) from file group by 1 order by count(*) desc limit {MOST_VALUES}"
        )
        return {value for (value,) in self.upload.connection.execute(query).fetchall() if value}

    def number(self, header: str) -> str:
        """SQL for its numbers. Where the decimal mark is in doubt, either will do here."""
        mark = self.upload.spelling.decimal
        return decimals.style(self.upload.connection, [header], mark=mark, usual="point").sql(header)

    def has_numbers(self, header: str) -> bool:
        return self.ask(f"count({self.number(header)}) / nullif(count(*), 0)", self._sample(header)) >= 0.5

    def has_dates(self, header: str) -> bool:
        sample, upload = self._sample(header), self.upload
        try:
            read = instants.read(
                upload.connection, [header], kind=upload.types[header], spelling=upload.spelling, table=sample
            )
        except LookbackError:  # dates with two readings are dates, and the load will ask which
            return True
        return self.ask(f"count({read.sql}) / nullif(count(*), 0)", sample) >= 0.9

    def _sample(self, header: str) -> str:
        return (
            f"(select {DUCKDB.name(header)} from file where {columns.filled(header)} is not null limit {SAMPLE_ROWS})"
        )
