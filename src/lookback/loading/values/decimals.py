"""SQL for columns of numbers as people spell them. It gives null for a value that cannot be read."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from babel import Locale, UnknownLocaleError
from babel.core import get_global
from babel.numbers import get_currency_symbol, get_territory_currencies, list_currencies
from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading.values import columns
from lookback.warehouse.sql import DUCKDB

MAX_DECIMALS = 9
SPACING = r"[\p{Zs}\p{Cf}'\x{2019}]"
AFFIX = r"[^-+\d.,() ]+"
MOST_AFFIXES = 100
# Spaces, like the other mark, may only part the digits in threes, or in twos as in India.
DIGITS = {
    "point": r"([1-9]\d{0,2}([, ]\d{2,3})*[, ]\d{3}|\d*)(\.\d*)?([eE][-+]?\d+)?",
    "comma": r"([1-9]\d{0,2}([. ]\d{3})+|\d*)(,\d*)?([eE][-+]?\d+)?",
}
NUMBER = {mark: rf"[-+( ¤]*{digits}[-) ¤]*" for mark, digits in DIGITS.items()}


@dataclass(frozen=True)
class Style:
    """How a file writes its numbers. The mark is None if nothing shows it, and then it makes no difference."""

    mark: str | None = None
    currencies: tuple[str, ...] = ()

    def sql(self, column: str) -> str:
        """Exact to MAX_DECIMALS places, and below 10**18."""
        return widened(self.plain(column))

    def plain(self, column: str) -> str:
        """The number as text that a cast reads. Accountants' (5) and 5- are -5, and their lone dash is 0."""
        grouping, point = (".", ",") if self.mark == "comma" else (",", ".")
        marked = _marked(columns.filled(column), self.currencies)
        bare = f"replace(regexp_replace({marked}, '[ ¤{grouping}]', '', 'g'), '{point}', '.')"
        simple = rf"-?\d+(\{point}\d+)?"
        return rf"""case
            {columns.when_plain(column, simple)} replace({columns.verbatim(column)}, ',', '.')
            when regexp_full_match({marked}, '{NUMBER[self.mark or "point"]}')
                then regexp_replace(regexp_replace({bare}, '^-$', '0'), '^\((.+)\)$|^(.+)-$', '-\1\2')
        end"""


def widened(value: str) -> str:
    """With room for any number that is stored, and for products of those."""
    return f"try_cast({value} as decimal({18 + MAX_DECIMALS}, {MAX_DECIMALS}))"


def of_typed(column: str, kind: str) -> str:
    """SQL for a column that is not text. An exact type of few digits needs no reading, and is quicker to work with."""
    if kind in ("TINYINT", "SMALLINT", "INTEGER"):
        return f"cast({DUCKDB.name(column)} as decimal(18, 0))"
    declared = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", kind)
    if declared and int(declared[1]) <= 18 and int(declared[2]) <= MAX_DECIMALS:
        return f"cast({DUCKDB.name(column)} as decimal(18, {declared[2]}))"
    return Style().sql(column)


def style(
    connection: DuckDBPyConnection, headers: Sequence[str], *, mark: str | None, usual: str | None, table: str = "file"
) -> Style:
    """The style of these text columns. Unless `mark` is given, it comes from the values that have one reading."""
    if not headers:
        return Style(mark or usual)
    distinct = " union all ".join(
        f"select {DUCKDB.text(header)} as header, {columns.filled('value')} as value "
        f"from (select distinct {DUCKDB.name(header)} as value from {table})"
        for header in headers
    )
    connection.execute(f"create or replace temporary table __numbers as {distinct}")
    currencies = _currencies(connection)
    return Style(mark or _decimal_mark(connection, currencies, usual), currencies)


def _marked(value: str, currencies: Collection[str]) -> str:
    """With one kind of space and of minus, and ¤ for the currency."""
    spaced = f"regexp_replace(translate({value}, '\N{MINUS SIGN}\N{EN DASH}', '--'), {DUCKDB.text(SPACING)}, ' ', 'g')"
    # The point of "kr. 5" or "5 kr." belongs to the currency, but that of "$.50" does not.
    longest_first = sorted(currencies, key=len, reverse=True)
    signs = [re.escape(sign) + (r"\.?" if sign[-1].isalpha() else "") for sign in longest_first]
    return f"regexp_replace({spaced}, {DUCKDB.text('|'.join(signs))}, '¤', 'g')" if currencies else spaced


def _currencies(connection: DuckDBPyConnection) -> tuple[str, ...]:
    """The signs and codes beside the numbers. They are not stored, so those of a column must be of one currency."""
    affixes = connection.execute(
        rf"""select header, list(distinct affix order by affix)[:{MOST_AFFIXES}] from (
            select header, unnest(regexp_extract_all({_marked("value", ())}, '{AFFIX}')) as affix
            from __numbers where not regexp_full_match(value, '[-+\d.,eE]+')
        ) group by header order by header"""
    ).fetchall()
    found: list[str] = []
    for header, texts in affixes:
        meanings = {text: codes for text in texts if (codes := _codes(text))}
        if meanings and not set.intersection(*meanings.values()):
            raise LookbackError(
                f"The numbers in {header!r} are in several currencies ({', '.join(meanings)}), which cannot be added "
                "up. Export them in one."
            )
        found += meanings
    return tuple(dict.fromkeys(found))


def _codes(sign: str) -> set[str]:
    """The currencies that this may stand for. A lone letter is none, as 5K and 5M are not five of anything."""
    if sign in list_currencies():
        return {sign}
    if (len(sign) == 1 and sign.isalpha() and sign.isascii()) or sign == "¢":
        return set()
    is_symbol = unicodedata.category(sign[-1]) == "Sc" and re.fullmatch(r"[A-Z]{0,3}", sign[:-1])
    return _codes_by_sign().get(sign.lower(), list_currencies() if is_symbol else set())


@cache
def _codes_by_sign() -> dict[str, set[str]]:
    """Each currency as it is written in English, and where it is legal tender."""
    codes, english = defaultdict(set), Locale("en")
    for territory in get_global("territory_currencies"):
        with suppress(UnknownLocaleError, ValueError):
            for code in get_territory_currencies(territory):
                codes[get_currency_symbol(code, english).lower()].add(code)
                codes[code.lower()].add(code)
                codes[get_currency_symbol(code, Locale.parse(f"und_{territory}")).lower().rstrip(".")].add(code)
    return dict(codes)


def _decimal_mark(connection: DuckDBPyConnection, currencies: Collection[str], usual: str | None) -> str | None:
    point, comma = (f"regexp_full_match(marked, '{pattern}')" for pattern in NUMBER.values())
    [(points, commas, either)] = connection.execute(
        f"""select count(*) filter ({point} and not {comma}), count(*) filter ({comma} and not {point}),
            min(value) filter ({point} and {comma} and regexp_matches(marked, '[.,]'))
        from (select distinct value, {_marked("value", currencies)} as marked from __numbers)"""
    ).fetchall()
    if either and points == commas and not usual:
        raise LookbackError(
            f"Numbers such as {either} can be read in two ways. "
            "Say which mark starts the decimals with --decimal point or --decimal comma."
        )
    return commoner_mark(points=points, commas=commas) or usual


def commoner_mark(*, points: int, commas: int) -> str | None:
    """The decimal mark that more values show, or None if as many show either."""
    if points == commas:
        return None
    return "point" if points > commas else "comma"


def narrowest_decimal(connection: DuckDBPyConnection, table: str, column: str) -> str:
    """Spark adds decimals of up to 18 digits many times faster than wider ones."""
    values = f"select distinct {column} as value from {table}"
    [(whole, places)] = connection.execute(
        f"""select max(length(split_part(digits, '.', 1))), max(length(rtrim(split_part(digits, '.', 2), '0')))
        from (select cast(abs(value) as varchar) as digits from ({values}))"""
    ).fetchall()
    return f"DECIMAL({max(18, (whole or 0) + (places or 0))},{places or 0})"  # as DuckDB describes it
