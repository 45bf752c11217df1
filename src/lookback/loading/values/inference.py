"""The types of a static source's columns, from their values, and SQL that reads each column as its type."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

from lookback.errors import LookbackError, listed
from lookback.loading import names
from lookback.loading.raw import Upload
from lookback.loading.values import columns, decimals, instants, shapes
from lookback.loading.values.columns import Spelling
from lookback.loading.values.shapes import Profile, Shape
from lookback.warehouse.sql import DUCKDB

DATE_HEADER = re.compile(r"(.*_)?(date|dob)(_.*)?")
COMPACT_DAY = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d"
FRACTIONS = ("FLOAT", "DOUBLE", "DECIMAL")


class Type(StrEnum):
    WHOLE = "whole number"
    NUMBER = "number"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"
    CODE = "id or code"
    TEXT = "text"


NUMERIC, TEMPORAL = (Type.WHOLE, Type.NUMBER), (Type.DATE, Type.TIMESTAMP)


@dataclass(frozen=True)
class Reading:
    type: Type
    sql: str  # on the table `file`, and null for a value that cannot be read


@dataclass(frozen=True)
class Inferred:
    readings: dict[str, Reading]
    notes: list[str]
    spelling: Spelling  # with the decimal mark and the order of dates that the file showed

    def summary(self) -> list[str]:
        headers = defaultdict(list)
        for header, reading in self.readings.items():
            headers[reading.type].append(header)
        return [
            f"{kind.capitalize()} ({len(headers[kind])}): {listed(headers[kind], 8)}" for kind in Type if headers[kind]
        ]


def infer(upload: Upload, headers: Collection[str], earlier: Mapping[str, Type], *, force: bool = False) -> Inferred:
    """A column keeps its `earlier` type, but whole numbers can become numbers, and dates timestamps.

    If many of its values do not fit that type, the file is refused, unless `force` lets them be blank.
    """
    profiles = {header: shapes.profile(upload, header) for header in headers}
    likely = {header: earlier.get(header) or _likely_type(upload, profiles[header]) for header in headers}
    readings, notes = {}, []
    currencies = {}
    for header in (header for header in headers if likely[header] in NUMERIC):
        try:
            currencies[header] = _currencies(upload, profiles[header])
        except LookbackError:
            if header in earlier:
                raise
            likely[header] = Type.TEXT
            notes.append(f"{header!r} is text, as its numbers are in several currencies.")
    dated = [header for header in headers if likely[header] in TEMPORAL]
    mark = _decimal_mark(upload, [profiles[header] for header in currencies])
    spelling = replace(upload.spelling, usual_decimal=mark, usual_date_order=_date_order(upload, dated))

    for header, profile in profiles.items():
        if likely[header] in NUMERIC:
            own_mark = mark if upload.types[header] == "VARCHAR" else None
            reading = _number(upload, profile, likely[header], decimals.Style(own_mark, currencies[header]))
        elif likely[header] in TEMPORAL:
            reading = _instant(upload, header, likely[header], spelling)
        else:
            reading = _plain(upload, profile, likely[header])
        if reading.type in (Type.CODE, Type.TEXT):
            notes += _notes_on_text(profile) if reading.type == Type.TEXT and header not in earlier else []
        elif unreadable := _unreadable(upload, profile, reading):
            readable, what = unreadable
            if profile.is_enough(readable) or (header in earlier and (force or profile.known_rows - readable < 2)):
                notes.append(f"{header!r} has {what}. They are blank, and their rows are kept.")
            elif header in earlier:
                raise LookbackError(
                    f"{upload.path.name} was not loaded: {header!r} has {what}. Mend them, pass --force to leave "
                    "them blank, or add the source again with --replace."
                )
            else:
                reading = _plain(upload, profile, Type.TEXT)
                notes.append(f"{header!r} is text, as it has {what}.")
        readings[header] = reading
    return Inferred(readings, notes, spelling)


def _likely_type(upload: Upload, profile: Profile) -> Type:
    own = upload.types[profile.header]
    if own == "BOOLEAN" or profile.is_boolean:
        return Type.BOOLEAN
    if own.startswith("TIMESTAMP"):
        return Type.TIMESTAMP
    if profile.is_mostly(shapes.DATES) or _has_compact_days(upload, profile):
        return Type.DATE
    if shapes.names_an_id(profile.header):
        return Type.CODE
    if own.startswith(FRACTIONS) and not own.endswith("]"):
        return Type.NUMBER
    if profile.is_mostly([*shapes.NUMBERS, Shape.CODE]):
        return Type.CODE if profile.has_codes else Type.WHOLE
    return Type.TEXT


def _has_compact_days(upload: Upload, profile: Profile) -> bool:
    """20201231 is a date only where the header says so."""
    if not (DATE_HEADER.fullmatch(names.plain(profile.header)) and profile.is_mostly([Shape.WHOLE])):
        return False
    return profile.is_enough(
        _count(upload, profile.header, f"regexp_full_match({columns.text(profile.header)}, '{COMPACT_DAY}')")
    )


def _currencies(upload: Upload, profile: Profile) -> tuple[str, ...]:
    if not profile.rows(Shape.OTHER_NUMBER):
        return ()
    return decimals.style(upload.connection, [profile.header], mark="point", usual=None).currencies


def _decimal_mark(upload: Upload, profiles: Collection[Profile]) -> str | None:
    """The file's decimal mark. One column that shows it settles it for all."""
    marked = [
        profile.header
        for profile in profiles
        if upload.types[profile.header] == "VARCHAR"
        and profile.rows(*shapes.POINTS, *shapes.COMMAS, Shape.OTHER_NUMBER)
    ]
    return decimals.style(
        upload.connection, marked, mark=upload.spelling.decimal, usual=upload.spelling.usual_decimal
    ).mark


def _date_order(upload: Upload, headers: Collection[str]) -> str | None:
    """The order of day and month in the first column that shows one. It also holds for the columns that do not."""
    unsettled = replace(upload.spelling, usual_date_order=None)
    for header in headers:
        with suppress(LookbackError):  # reading the column says it again, unless another column has settled it
            found = instants.read(upload.connection, [header], kind=upload.types[header], spelling=unsettled)
            if found.date_order:
                return found.date_order
    return upload.spelling.usual_date_order


def _number(upload: Upload, profile: Profile, least: Type, style: decimals.Style) -> Reading:
    header = profile.header
    plain = [Shape.WHOLE, Shape.UNKNOWN, *(shapes.POINTS if style.mark != "comma" else ())]
    digits = _filled(profile)
    if profile.others(plain) and not upload.types[header].startswith(FRACTIONS):
        # Here a lone dash is not known, rather than an accountant's 0.
        is_unknown = f"regexp_full_match({digits}, {DUCKDB.text(shapes.PATTERNS[Shape.UNKNOWN])})"
        digits = f"if({is_unknown}, null, {style.plain(header)})"
    number = f"list_filter([try_cast({digits} as double)], lambda number: isfinite(number))[1]"
    if least == Type.NUMBER or _count(upload, header, f"{number} % 1 != 0 or abs({number}) >= 1e15"):
        return Reading(Type.NUMBER, number)
    return Reading(Type.WHOLE, f"cast({number} as bigint)")


def _instant(upload: Upload, header: str, least: Type, spelling: Spelling) -> Reading:
    moment = instants.read(upload.connection, [header], kind=upload.types[header], spelling=spelling).sql
    if least == Type.TIMESTAMP or _count(upload, header, f"cast(cast({moment} as timestamp) as time) != time '00:00'"):
        return Reading(Type.TIMESTAMP, moment)
    return Reading(Type.DATE, f"cast({moment} as date)")


def _plain(upload: Upload, profile: Profile, kind: Type) -> Reading:
    header, value = profile.header, _filled(profile)
    if kind == Type.BOOLEAN:
        word = f"lower({value})" if profile.is_boolean else f"lower({columns.identifier(header)})"
        cases = " ".join(f"when '{spelt}' then {bool(truth)}" for spelt, truth in columns.YES_OR_NO.items())
        return Reading(kind, f"case {word} {cases} end")
    if kind == Type.CODE:
        return Reading(kind, f"coalesce({columns.identifier(header, upload.types[header])}, {value})")
    return Reading(kind, value)


def _filled(profile: Profile) -> str:
    """Cleaning takes most of the time, and most columns need none."""
    needs_cleaning = profile.is_padded or profile.blank_marks
    return columns.filled(profile.header) if needs_cleaning else columns.verbatim(profile.header)


def _unreadable(upload: Upload, profile: Profile, reading: Reading) -> tuple[int, str] | None:
    """If any values cannot be read: how many can, and words for the others."""
    value = _filled(profile)
    [(rows, example)] = upload.connection.execute(
        f"""select sum(__rows), min({value}) from {_distinct(profile.header)}
        where {value} is not null and ({reading.sql}) is null"""
    ).fetchall()
    if not rows:
        return None
    readable = profile.rows(*profile.others([])) - rows
    noun = "number" if reading.type in NUMERIC else reading.type
    return readable, f"no {noun} in {rows:,} of {rows + readable:,} values, such as {example[:60]!r}"


def _notes_on_text(profile: Profile) -> list[str]:
    """NA may be Namibia, and None a plan."""
    words = [mark for mark in profile.blank_marks if mark in ("NA", "None")]
    return [f"In {profile.header!r}, {' and '.join(words)} is read as a blank."] if words and profile.known_rows else []


def _count(upload: Upload, header: str, condition: str) -> int:
    """The number of rows whose value in this column meets the condition."""
    query = f"select coalesce(sum(__rows), 0) from {_distinct(header)} where {condition}"
    return upload.connection.execute(query).fetchall()[0][0]


def _distinct(header: str) -> str:
    """With a limit, DuckDB does not move a condition down to each of the rows."""
    return f"(select {DUCKDB.name(header)}, count(*) as __rows from file group by 1 limit {2**62 - 1})"
