"""The columns of a staging model: their names, and for events the casts of those that no option named.

The raw table has such a column as the file had it. Its cast gives null for what it cannot read, so junk in a later file
stops no build. A column whose spelling Spark would misread stays text.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from lookback.errors import listed
from lookback.loading import names
from lookback.loading.raw import Upload
from lookback.loading.values import decimals, shapes
from lookback.loading.values.shapes import Profile, Shape
from lookback.warehouse.sql import SPARK

ROLES = ("event_time", "amount", "quantity", "order_id", "event_kind")
STAMPS = ("event_timestamp", "period_end", "stamp_month")
# Names that the staging and feature models give to their own columns.
RESERVED = re.compile(
    r"event_time|event_timestamp|period_end|stamp_month|amount|quantity|year|month|weekofyear|overdue|\w+_days|\d.*|"
    r"subscribed|days_since_start|"
    r"event_kind|last_order_sales|(events|cancellations|sales|orders|units|returns|aov|aur|upt|purchase_flag|active_days)"
    r"(_\d.*|_lifetime|_year_ago|_decayed_rate_.*)?|"
    r"age|buyers|channels|curve|sold|gap|gini|peak|total|launch|launch_week|before|after|period"
)
MOST_CHARACTERS = 24_000  # of a select list, as Spark's metastore holds 32,000 of a view
# A typed column is cast too, as one later text file turns it into text in the raw table.
CASTS_OF_TYPES = {
    **dict.fromkeys(("TINYINT", "SMALLINT", "INTEGER", "BIGINT"), "whole number"),
    **dict.fromkeys(("FLOAT", "DOUBLE", "DECIMAL"), "number"),
    "BOOLEAN": "boolean",
    "DATE": "date",
}


@dataclass(frozen=True)
class Cast:
    sql: str  # with {column}, and {zone} for the source's time zone
    reads: tuple[Shape, ...]


# Whole numbers in text are doubles, as the next export may write 3.0 or 3.5, which a cast to bigint would blank.
CASTS = {
    "whole number": Cast("try_cast({column} as bigint)", (Shape.WHOLE, Shape.CODE)),
    "number": Cast("nanvl(try_cast({column} as double), null)", (Shape.WHOLE, *shapes.POINTS)),
    "number with a decimal comma": Cast(
        "nanvl(try_cast(replace({column}, ',', '.') as double), null)", (Shape.WHOLE, *shapes.COMMAS)
    ),
    "boolean": Cast("try_cast({column} as boolean)", (Shape.BOOLEAN,)),
    "date": Cast("try_cast({column} as date)", (Shape.ISO_DAY,)),
    "local time": Cast("to_utc_timestamp(try_cast({column} as timestamp), {zone})", (Shape.ISO_DAY, Shape.ISO_TIME)),
    "time with an offset": Cast("try_cast({column} as timestamp)", (Shape.ISO_TIME_WITH_OFFSET,)),
}


@dataclass(frozen=True)
class Typed:
    sql: dict[str, str]  # Spark's, by header
    casts: dict[str, str]  # the name of each header's cast, if it has one
    notes: list[str]


def key_name(header: str) -> str:
    """The header itself where it is a plain word, and otherwise its plain form: Customer ID is customer_id."""
    key = header if re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", header) else names.plain(header)
    return f"id_{key}" if RESERVED.fullmatch(key.lower()) or key.lower() == "order_id" else key


def column_names(headers: Iterable[str], *, taken: Iterable[str]) -> dict[str, str]:
    """Each header's name in a staging model: its plain form, with _2 after it if that is taken.

    A source's record keeps the result, and `sources.staging_names` reads it.
    """
    return names.distinct_names(headers, [*STAMPS, *map(str.lower, taken)])


def typed(upload: Upload, stored: Mapping[str, str], *, decimal_mark: str | None) -> Typed:
    """`stored` has the raw table's name for each header to be typed. The mark is that of the options' numbers."""
    own_casts = {header: _own_cast(upload, header) for header in stored}
    profiles = {header: shapes.profile(upload, header) for header, cast in own_casts.items() if not cast}
    mark, zone = decimal_mark or _decimal_mark(profiles.values()), SPARK.text(upload.spelling.timezone or "UTC")
    sql, casts, notes, kept_as_text = {}, {}, [], []
    for header, name in stored.items():
        column, profile = SPARK.name(name), profiles.get(header)
        cast = _cast(profile, mark) if profile else own_casts[header]
        text = column if upload.types[header] == "VARCHAR" else f"cast({column} as string)"
        if cast and not (cast == "whole number" and shapes.names_an_id(header)):
            casts[header], sql[header] = cast, CASTS[cast].sql.format(column=column, zone=zone)
            notes += _unreadable(profile, cast) if profile else []
        elif profile:
            sql[header] = _text(profile, text)
            if not _is_code(profile) and (profile.is_mostly(shapes.NUMBERS) or profile.is_mostly(shapes.DATES)):
                kept_as_text.append(repr(header))
        else:
            sql[header] = text
    if kept_as_text:
        notes.append(f"The staging model keeps as text what a plain cast would misread: {listed(kept_as_text, 8)}.")
    return Typed(sql, casts, notes)


def notes_on_later_file(upload: Upload, casts: Mapping[str, str]) -> Iterator[str]:
    """A line on each column with values that its cast will not read."""
    for earlier_header, cast in casts.items():
        for header in names.matching(earlier_header, upload.types)[:1]:
            if _own_cast(upload, header) != cast:
                yield from _unreadable(shapes.profile(upload, header), cast)


def _own_cast(upload: Upload, header: str) -> str | None:
    return CASTS_OF_TYPES.get(re.sub(r"\(.*?\)", "", upload.types[header]))


def _decimal_mark(profiles: Collection[Profile]) -> str | None:
    numeric = [profile for profile in profiles if profile.is_mostly(shapes.NUMBERS) and not _is_code(profile)]
    points, commas = (sum(profile.rows(shape) for profile in numeric) for shape in (Shape.POINT, Shape.COMMA))
    return decimals.commoner_mark(points=points, commas=commas)


def _is_code(profile: Profile) -> bool:
    return profile.has_codes or shapes.names_an_id(profile.header)


def _cast(profile: Profile, mark: str | None) -> str | None:
    """The first cast that reads all of the column's numbers or dates, and nearly all of its values."""
    if profile.is_boolean:
        return "boolean"
    alike: Collection[Shape]
    if profile.is_mostly(shapes.DATES):
        alike, candidates = shapes.DATES, ["date", "local time", "time with an offset"]
    elif _is_code(profile) or (profile.rows(Shape.POINT_OR_THOUSANDS) and mark != "point"):
        return None
    else:
        alike, candidates = shapes.NUMBERS, ["number", *(["number with a decimal comma"] if mark == "comma" else [])]
    fitting = (cast for cast in candidates if profile.rows(*CASTS[cast].reads) == profile.rows(*alike))
    return next(fitting, None) if profile.is_enough(profile.rows(*alike)) else None


def _text(profile: Profile, column: str) -> str:
    """Only what the file has needs cleaning, so most columns stay as they are."""
    if profile.is_padded:
        column = f"trim({column})"
    marks = list(map(SPARK.text, dict.fromkeys(profile.blank_marks)))
    if len(marks) > 1:
        return f"if({column} in ({', '.join(marks)}), null, {column})"
    return f"nullif({column}, {marks[0]})" if marks else column


def _unreadable(profile: Profile, cast: str) -> list[str]:
    if not (others := profile.others(CASTS[cast].reads)):
        return []
    example = profile.shapes[others[0]].examples[0][:60]
    return [
        f"{profile.header!r} has {profile.rows(*others):,} values that are no plain {cast}, such as {example!r}. "
        "They are stored, but the staging model's cast may blank them."
    ]
