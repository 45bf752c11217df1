"""What the text of a column means: SQL for ids, instants and numbers as people spell them.

Each expression gives null for a value that it cannot read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.sql import DUCKDB

BLANKS = "('', 'na', 'n/a', '#n/a', 'null', 'nan', 'nat', 'none', '\\n')"
MAX_DECIMALS = 9

NUMERIC_DATE = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d{2})\b"
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%z", " %H:%M:%S %z")
NAMED_MONTHS = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
NUMBER = {
    "point": r"[-+]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][-+]?\d+)?",
    "comma": r"[-+]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?",
}


@dataclass(frozen=True)
class Spelling:
    """What the user says of a file, where the file itself may leave it open."""

    encoding: str | None = None
    date_order: str | None = None
    decimal: str | None = None


def text(column: str) -> str:
    return f"nullif(trim(cast({DUCKDB.name(column)} as varchar), ' \t\u00a0'), '')"


def filled(column: str) -> str:
    """The text, or null where it is one of the usual marks for "no value"."""
    return f"if(lower({text(column)}) in {BLANKS}, null, {text(column)})"


def identifier(column: str) -> str:
    """Ids are text. 17850.0 has been through a float and is 17850; 1.78E+11 has lost digits and is nobody."""
    value = filled(column)
    whole = rf"regexp_replace({value}, '^(\d+)[.,]0{{1,2}}$', '\1')"
    rounded = rf"regexp_full_match({value}, '\d([.,]\d+)?[eE]\+\d+')"
    return f"case when not contains({value}, '.') and not contains({value}, ',') then {value} when not {rounded} then {whole} end"


def instant(connection: DuckDBPyConnection, column: str, kind: str, date_order: str | None) -> str:
    """A time without an offset is taken as UTC."""
    if kind.startswith(("TIMESTAMP", "DATE")):
        return f"if(isfinite({DUCKDB.name(column)}), cast({DUCKDB.name(column)} as timestamptz), null)"
    value = filled(column)
    numeric = "%m %d" if (date_order or _date_order(connection, column)) == "month-first" else "%d %m"
    dates = (f"{numeric} %y", f"{numeric} %Y", "%Y %m %d", *NAMED_MONTHS)
    formats = [date + clock for date in dates for clock in CLOCKS]
    spaced = rf"regexp_replace({value}, '^(\w+)[-/., ]+(\w+)[-/., ]+(\d+),?', '\1 \2 \3')"
    return rf"""coalesce(
        if(regexp_matches({value}, '^\d{{4}}[-/]'), try_cast({value} as timestamptz), null),
        case
            when regexp_full_match({value}, '\d{{8}}') then try_strptime({value}, '%Y%m%d')
            when regexp_full_match({value}, '\d{{9,10}}(\.\d+)?') then to_timestamp(try_cast({value} as double))
            when regexp_full_match({value}, '\d{{12,13}}') then to_timestamp(try_cast({value} as double) / 1000)
            else try_strptime({spaced}, {formats})
        end
    )"""


def _date_order(connection: DuckDBPyConnection, column: str) -> str:
    parts = f"""
        select value, cast(regexp_extract(value, '{NUMERIC_DATE}', 1) as int) as first,
            cast(regexp_extract(value, '{NUMERIC_DATE}', 2) as int) as second
        from (select distinct {filled(column)} as value from file where regexp_matches(value, '{NUMERIC_DATE}'))"""
    [(day_first, month_first, either)] = connection.execute(
        f"""select min(value) filter (first between 13 and 31 and second <= 12),
            min(value) filter (second between 13 and 31 and first <= 12),
            min(value) filter (first != second and greatest(first, second) <= 12)
        from ({parts})"""
    ).fetchall()
    if day_first and month_first:
        raise LookbackError(f"{column!r} mixes day-first ({day_first}) and month-first ({month_first}) dates. Use one.")
    if either and not (day_first or month_first):
        raise LookbackError(
            f"The dates in {column!r}, such as {either}, can be read in two ways. "
            "Say which with --date-order day-first or --date-order month-first."
        )
    return "month-first" if month_first else "day-first"


def _digits(column: str) -> str:
    """Without currency and spacing, and with accountants' (5) and 5- as -5."""
    bare = rf"regexp_replace(replace({filled(column)}, '−', '-'), '[\p{{Sc}}\p{{Zs}}''’]|^[A-Z]{{3}}\b|\b[A-Z]{{3}}$', '', 'g')"  # noqa: RUF001
    return rf"regexp_replace({bare}, '^\((.+)\)$|^(.+)-$', '-\1\2')"


def decimal_mark(connection: DuckDBPyConnection, columns: Sequence[str]) -> str:
    """The file's decimal mark, from the values of these text columns that can be read in one way only."""
    if not columns:
        return "point"
    values = " union ".join(
        f"select {_digits(column)} as value from (select distinct {DUCKDB.name(column)} from file)"
        for column in columns
    )
    point, comma = (f"regexp_full_match(value, '{pattern}')" for pattern in NUMBER.values())
    [(points, commas, either)] = connection.execute(
        f"""select count(*) filter ({point} and not {comma}), count(*) filter ({comma} and not {point}),
            min(value) filter ({point} and {comma} and regexp_matches(value, '[.,]'))
        from ({values})"""
    ).fetchall()
    if either and points == commas:
        raise LookbackError(
            f"Numbers such as {either} can be read in two ways. "
            "Say which mark starts the decimals with --decimal point or --decimal comma."
        )
    return "comma" if commas > points else "point"


def number(column: str, mark: str) -> str:
    """Exact to MAX_DECIMALS places, and below 10**18."""
    grouping, point = (",", ".") if mark == "point" else (".", ",")
    plain = f"replace(replace({_digits(column)}, '{grouping}', ''), '{point}', '.')"
    value = f"""case
        when regexp_full_match({text(column)}, '-?\\d+(\\{point}\\d+)?') then replace({text(column)}, ',', '.')
        when regexp_full_match({_digits(column)}, '{NUMBER[mark]}') then {plain}
    end"""
    return f"try_cast({value} as decimal({18 + MAX_DECIMALS}, {MAX_DECIMALS}))"


def narrowest_decimal(connection: DuckDBPyConnection, table: str, column: str) -> str:
    """Spark adds decimals of up to 18 digits many times faster than wider ones."""
    [(whole, places)] = connection.execute(
        f"""select max(length(split_part(digits, '.', 1))), max(length(rtrim(split_part(digits, '.', 2), '0')))
        from (select cast(abs(value) as varchar) as digits from (select distinct {DUCKDB.name(column)} as value from {table}))"""
    ).fetchall()
    return f"decimal({max(18, (whole or 0) + (places or 0))}, {places or 0})"
