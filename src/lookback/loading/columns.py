"""What the text of a column means: SQL for ids, instants and numbers as people spell them.

Each expression gives null for a value that it cannot read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.sql import DUCKDB

BLANKS = "('', 'na', 'n/a', '#n/a', 'null', 'nan', 'nat', 'none', '\\n')"
MAX_DECIMALS = 9
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "t", "1"), 1) | dict.fromkeys(("no", "n", "false", "f", "0"), 0)

ISO_WITHOUT_OFFSET = r"\d{4}-\d\d-\d\d([ T][\d:.]+)?"
MILLISECONDS = r"\d{13}(\.0)?"
THREE_PARTS = r"^(\w+)[-/., ]+(\w+)[-/., ]+(\d+)"
NUMERIC_DATE = r"^(\d{1,2})[-/. ]+(\d{1,2})[-/. ]+(\d{4}|\d{2})\b"
# No offsets here: with %z among the formats, DuckDB reads 31 February as a day in March.
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
NAMED_MONTHS = ("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
DECORATION = r"[\p{Sc}\p{Zs}'\x{2019}]|^[A-Z]{3}\b|\b[A-Z]{3}$"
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
    timezone: str | None = None
    sheet: str | None = None
    usual_date_order: str | None = None  # what earlier files of the source had
    usual_decimal: str | None = None


def _verbatim(column: str) -> str:
    return f"cast({DUCKDB.name(column)} as varchar)"


def _when_plain(column: str, pattern: str) -> str:
    """The first branch of a CASE. It spares most values all the cleaning, which is most of the time of a load."""
    return f"when regexp_full_match({_verbatim(column)}, '{pattern}') then"


def text(column: str) -> str:
    return f"nullif(trim({_verbatim(column)}, ' \t\u00a0'), '')"


def filled(column: str) -> str:
    """The text, or null where it is one of the usual marks for "no value"."""
    return f"if(lower({text(column)}) in {BLANKS}, null, {text(column)})"


def identifier(column: str) -> str:
    """Ids are text. 17850.0 has been through a float and is 17850; 1.78E+11 has lost digits and is nobody."""
    value = filled(column)
    whole = rf"regexp_replace({value}, '^(\d+)[.,]0{{1,2}}$', '\1')"
    rounded = rf"regexp_full_match({value}, '\d([.,]\d+)?[eE]\+\d+')"
    plain = _when_plain(column, r"\d+")
    return f"case {plain} {_verbatim(column)} when not {rounded} then {whole} end"


def flag(column: str, words: Mapping[str, int]) -> str:
    """1 or 0."""
    cases = " ".join(f"when {DUCKDB.text(str(word).lower())} then {int(value)}" for word, value in words.items())
    return f"cast(case lower({identifier(column)}) {cases} end as integer)"


def instant(column: str, kind: str, order: str | None, zone: str | None = None) -> str:
    """A time without an offset is in the connection's time zone, which is `zone` or else UTC."""
    if kind.startswith(("TIMESTAMP", "DATE")):
        moment = f"cast({DUCKDB.name(column)} as timestamptz)"
        return f"if(year({moment}) between 1 and 9999, {moment}, null)"
    value = filled(column)
    numeric = "%m %d" if order == "month-first" else "%d %m"
    spaced = rf"regexp_replace({value}, '{THREE_PARTS},?', '\1 \2 \3')"
    naive = f"try_cast({_verbatim(column)} as timestamp)"
    iso = f"cast({naive} as timestamptz)" if zone else f"make_timestamptz(epoch_us({naive}))"  # which is far quicker

    def parsed(*dates: str) -> str:
        return f"try_strptime({spaced}, {[date + clock for date in dates for clock in CLOCKS]})"

    # The shape picks the formats, as strptime would also find a day, a month and a year in 2020-02-30.
    return rf"""case
        {_when_plain(column, ISO_WITHOUT_OFFSET)} {iso}
        {_when_plain(column, MILLISECONDS)} make_timestamptz(1000 * cast(left({_verbatim(column)}, 13) as bigint))
        when regexp_matches({value}, '^\d{{4}}[-/.]\d\d?[-/.]\d')
            then coalesce(try_cast({value} as timestamptz), {parsed("%Y %m %d")})
        when regexp_matches({value}, '{NUMERIC_DATE}') then {parsed(f"{numeric} %y", f"{numeric} %Y")}
        when regexp_matches({value}, '{THREE_PARTS}') then {parsed(*NAMED_MONTHS)}
        when regexp_full_match({value}, '\d{{8}}') then try_strptime({value}, '%Y%m%d')
        when regexp_full_match({value}, '\d{{9,10}}(\.\d+)?') then to_timestamp(try_cast({value} as double))
        when regexp_full_match({value}, '\d{{12,13}}(\.\d+)?') then to_timestamp(try_cast({value} as double) / 1000)
    end"""


def date_order(connection: DuckDBPyConnection, column: str, usual: str | None) -> str | None:
    """What the file shows, or else the usual one."""
    may_be = rf"not regexp_matches({_verbatim(column)}, '^\d{{3}}')"  # which spares ISO and epoch times the sorting
    parts = f"""
        select value, cast(regexp_extract(value, '{NUMERIC_DATE}', 1) as int) as first,
            cast(regexp_extract(value, '{NUMERIC_DATE}', 2) as int) as second,
            regexp_extract(value, '{NUMERIC_DATE}', 3) as third
        from (select {filled(column)} as value from (select distinct {DUCKDB.name(column)} from file where {may_be}))
        where regexp_matches(value, '{NUMERIC_DATE}')"""
    [(day_first, month_first, either, year_first)] = connection.execute(
        f"""select min(value) filter (first between 13 and 31 and second <= 12),
            min(value) filter (second between 13 and 31 and first <= 12),
            min(value) filter (first != second and greatest(first, second) <= 12),
            max(length(third)) = 2 and count(distinct third) > 2 * count(distinct first)
        from ({parts})"""
    ).fetchall()
    if year_first:
        raise LookbackError(f"The dates in {column!r} may start with a year of two digits. Write them as 2020-12-31.")
    if day_first and month_first:
        raise LookbackError(f"{column!r} mixes day-first ({day_first}) and month-first ({month_first}) dates. Use one.")
    if either and not (day_first or month_first or usual):
        raise LookbackError(
            f"The dates in {column!r}, such as {either}, can be read in two ways. "
            "Say which with --date-order day-first or --date-order month-first."
        )
    return "month-first" if month_first else "day-first" if day_first else usual


def _digits(column: str) -> str:
    """Without currency and spacing, and with accountants' (5) and 5- as -5."""
    bare = f"regexp_replace(replace({filled(column)}, '\N{MINUS SIGN}', '-'), {DUCKDB.text(DECORATION)}, '', 'g')"
    return rf"regexp_replace({bare}, '^\((.+)\)$|^(.+)-$', '-\1\2')"


def decimal_mark(connection: DuckDBPyConnection, columns: Sequence[str], usual: str | None) -> str | None:
    """The file's decimal mark, from the values of these text columns that can be read in one way only."""
    if not columns:
        return usual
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
    if either and points == commas and not usual:
        raise LookbackError(
            f"Numbers such as {either} can be read in two ways. "
            "Say which mark starts the decimals with --decimal point or --decimal comma."
        )
    return "comma" if commas > points else "point" if points > commas else usual


def number(column: str, mark: str) -> str:
    """Exact to MAX_DECIMALS places, and below 10**18."""
    grouping, point = (",", ".") if mark == "point" else (".", ",")
    plain = f"replace(replace({_digits(column)}, '{grouping}', ''), '{point}', '.')"
    simple = rf"-?\d+(\{point}\d+)?"
    value = f"""case
        {_when_plain(column, simple)} replace({_verbatim(column)}, ',', '.')
        when regexp_full_match({_digits(column)}, '{NUMBER[mark]}') then {plain}
    end"""
    return f"try_cast({value} as decimal({18 + MAX_DECIMALS}, {MAX_DECIMALS}))"


def narrowest_decimal(connection: DuckDBPyConnection, table: str, column: str) -> str:
    """Spark adds decimals of up to 18 digits many times faster than wider ones."""
    values = f"select distinct {column} as value from {table}"
    [(whole, places)] = connection.execute(
        f"""select max(length(split_part(digits, '.', 1))), max(length(rtrim(split_part(digits, '.', 2), '0')))
        from (select cast(abs(value) as varchar) as digits from ({values}))"""
    ).fetchall()
    return f"decimal({max(18, (whole or 0) + (places or 0))}, {places or 0})"
