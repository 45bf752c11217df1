"""What the text of a column means: SQL for blanks, ids and flags as people spell them.

Each expression gives null for a value that it cannot read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lookback.warehouse.sql import DUCKDB

BLANKS = "('', 'na', 'n/a', '#n/a', 'null', 'nan', 'nat', 'none', '\\n')"
YES_OR_NO = dict.fromkeys(("yes", "y", "true", "t", "1"), 1) | dict.fromkeys(("no", "n", "false", "f", "0"), 0)

PLAIN_ID = r"\d+|[\w#-]{5,}|[!-~]+@[!-~]+"  # too long for a blank, and with no mark of a float
WHOLE_NUMBERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
FLOATS_EXACT_BELOW = {"FLOAT": 2**24, "DOUBLE": 2**53}
ROUND_NUMBER = r"[1-9](\.[1-9])?e\+(0[5-9]|10)"  # R writes 100000 as 1e+05, because that is shorter


@dataclass(frozen=True)
class Spelling:
    """What the user says of a file, where the file itself may leave it open."""

    encoding: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    sheet: str | None = None
    columns: Sequence[str] = ()  # names for the columns of a file without a header
    time_parts: Sequence[str] = ()  # the columns with the time of day and the zone, where they are apart from the date
    times_in_utc: bool = False  # as the time's header says, whatever `timezone` is
    usual_date_order: str | None = None  # what earlier files of the source had
    usual_decimal: str | None = None
    usual_columns: Sequence[str] = ()
    usual_headers: Sequence[str] = ()


def verbatim(column: str) -> str:
    return f"cast({DUCKDB.name(column)} as varchar)"


def when_plain(column: str, pattern: str) -> str:
    """The first branch of a CASE. It spares most values all the cleaning, which is most of the time of a load."""
    return f"when regexp_full_match({verbatim(column)}, '{pattern}') then"


def text(column: str) -> str:
    return f"nullif(trim({verbatim(column)}, ' \t\u00a0'), '')"


def filled(column: str) -> str:
    """The text, or null where it is one of the usual marks for "no value"."""
    return f"if(lower({text(column)}) in {BLANKS}, null, {text(column)})"


def identifier(column: str, kind: str = "VARCHAR") -> str:
    """Ids are text. 17850.0 has been through a float and is 17850; 1.78E+11 has lost digits and is nobody."""
    if kind in WHOLE_NUMBERS:
        return verbatim(column)
    value = filled(column)
    limit = FLOATS_EXACT_BELOW.get(kind, FLOATS_EXACT_BELOW["DOUBLE"])
    whole = rf"regexp_replace({value}, '[.,]0+$', '')"
    is_decimal = kind.startswith("DECIMAL")
    exact = "true" if is_decimal else f"abs(try_cast({whole} as double)) < {limit}"
    zeros = "0+" if is_decimal else "00?"  # in text, 17.000 may be 17000
    return rf"""case
        {when_plain(column, PLAIN_ID)} {verbatim(column)}
        when regexp_full_match({value}, '\d+[.,]{zeros}') then if({exact}, {whole}, null)
        when regexp_full_match({value}, '{ROUND_NUMBER}') then cast(cast(cast({value} as double) as bigint) as varchar)
        when not regexp_full_match({value}, '-?\d([.,]\d+)?[eE]\+\d+') then {value}
    end"""


def flag(column: str, words: Mapping[str, int]) -> str:
    """1 or 0."""
    cases = " ".join(f"when {DUCKDB.text(str(word).lower())} then {int(value)}" for word, value in words.items())
    return f"cast(case lower({identifier(column)}) {cases} end as integer)"
