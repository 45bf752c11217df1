"""The column by which a load asks a database for only its latest rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.warehouse.sql import DUCKDB

DAYS_BACK, NUMBERS_BACK = 7, 10_000
# The database and the source may disagree on where a day ends, each by under a day.
MARGIN = timedelta(days=2)
TIME_OF_CHANGE = re.compile(r"(date|last|row|sys)*(updated?|modified|changed)(at|on|date|time|timestamp|ts|utc)*")
WHOLE_NUMBERS = re.compile(r"U?(TINY|SMALL|BIG)?INT(EGER)?|DECIMAL\(\d+,0\)")


@dataclass(frozen=True)
class Cursor:
    column: str
    reached: str | int  # the latest day that was fetched, or the greatest number
    look_back: int  # in days, or in numbers

    @property
    def since(self) -> date | None:
        """A fetch has every row from this day on, in any time zone."""
        return date.fromisoformat(self.reached) - timedelta(self.look_back) if isinstance(self.reached, str) else None

    @property
    def least(self) -> str:
        """The least value to fetch, as SQL. A bare date compares rightly with dates, times and their ISO text."""
        return f"'{self.since - MARGIN}'" if self.since else str(int(self.reached) - self.look_back)

    def in_words(self) -> str:
        unit = f" day{'' if self.look_back == 1 else 's'}" if self.since else ""
        return f"the rows whose {self.column} is within {self.look_back:,}{unit} of the latest"


def time_of_change(headers: Collection[str]) -> list[str]:
    """The headers that name a time of change, such as updated_at."""
    return [header for header in headers if TIME_OF_CHANGE.fullmatch(names.plain(header).replace("_", ""))]


def reach(connection: DuckDBPyConnection, rows: str, column: str) -> str | int | None:
    """The greatest number or the latest day in a column. A stray date in the future does not count.

    It is None unless the column has whole numbers, dates or ISO text.
    """
    name = DUCKDB.name(column)
    [kind] = map(str, connection.sql(f"select {name} from {rows}").types)
    if WHOLE_NUMBERS.fullmatch(kind):
        return connection.execute(f"select max({name})::hugeint from {rows}").fetchall()[0][0]
    if kind == "VARCHAR":
        other_text = rf"select 1 from {rows} where not regexp_matches({name}, '^\d{{4}}-\d\d-\d\d') limit 1"
        if connection.execute(other_text).fetchall():
            return None
        day = f"try_cast({name}[:10] as date)"
    elif kind.startswith(("TIMESTAMP", "DATE")):
        day = f"make_timestamp(epoch_us({name}))::date"
    else:
        return None
    past = f"{day} between date '1000-01-01' and date '{datetime.now(UTC).date()}'"
    return connection.execute(f"select (max({day}) filter ({past}))::varchar from {rows}").fetchall()[0][0]


def parsed_look_back(text: str | None, *, in_days: bool) -> int:
    if text is None:
        return DAYS_BACK if in_days else NUMBERS_BACK
    found = re.fullmatch(r"(\d{1,4})([dw])" if in_days else r"(\d{1,18})()", text.strip().lower())
    if not found:
        wanted = "days or weeks, such as 3d or 2w" if in_days else "a number, as the cursor is one"
        raise LookbackError(f"--look-back {text!r} cannot be read. Write {wanted}.")
    return int(found[1]) * (7 if found[2] == "w" else 1)
