"""What the values of a column look like, counted over all its rows. That decides the column's type."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

from lookback.loading import names
from lookback.loading.raw import Upload
from lookback.loading.values import columns
from lookback.warehouse.sql import DUCKDB

MAX_UNREADABLE_SHARE = 0.05
FEW_ROWS = 2  # so many may be unreadable in a short file too
FEWEST_CODES = 3  # so many different values like 85123A among numbers are no typing errors
ID_HEADER = re.compile(
    r"id_.*|(.*_)?(id|uuid|guid|key|code|zip|zipcode|postcode|postalcode|sku|isbn|ean|upc|phone)|"
    r"(.*_)?(account|card|client|customer|invoice|member|order|phone|product|serial|store|user)_?(id|no|nr|num|number)"
)
COUNT_OR_FLAG_HEADER = re.compile(r"(has|is|n|num|number)_.*")


class Shape(StrEnum):
    WHOLE = auto()
    CODE = auto()  # digits that a number would change
    POINT_OR_THOUSANDS = auto()
    POINT = auto()
    COMMA_OR_THOUSANDS = auto()
    COMMA = auto()
    ISO_DAY = auto()
    ISO_TIME = auto()
    ISO_TIME_WITH_OFFSET = auto()
    BOOLEAN = auto()
    UNKNOWN = auto()  # a word that stands where a number or a date is not known
    OTHER_DATE = auto()
    LETTERS_AND_DIGITS = auto()
    OTHER_NUMBER = auto()
    BLANK = auto()
    TEXT = auto()


_CLOCK = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d+)?)?"
_CURRENCY = r"(\pL{0,3}\p{Sc}|\pL{1,4}\.?)?"
# A value has the first shape that fits it. The OTHER ones are loose, and only say which reader to try.
PATTERNS = {
    Shape.WHOLE: r"-?(0|[1-9]\d{0,14})|\+\d{1,6}",
    Shape.CODE: r"[-+]?\d+",
    Shape.POINT_OR_THOUSANDS: r"[-+]?[1-9]\d{0,2}\.\d{3}",
    Shape.POINT: r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]\d+)",
    Shape.COMMA_OR_THOUSANDS: r"[-+]?[1-9]\d{0,2},\d{3}",
    Shape.COMMA: r"[-+]?\d+,\d+",
    Shape.ISO_DAY: r"\d{4}-\d\d-\d\d([ T]00:00:00)?",
    Shape.ISO_TIME: _CLOCK,
    Shape.ISO_TIME_WITH_OFFSET: _CLOCK + r"(Z|[-+]\d\d(:\d\d)?)",
    Shape.BOOLEAN: r"(?i)true|false|t|f|yes|no|y|n",
    Shape.UNKNOWN: r"(?i)unknown|missing|not available|n\.a\.|[-?.]+",
    Shape.OTHER_DATE: r"(\d{1,4}[-/.] ?\d\d?[-/.] ?(\d\d|\d{4})|\d{4}[-/.]\d\d?[-/.]\d)([ T,_].*)?|"
    r"(\pL+,? )?(\d\d?\pL*\.?[- /](de )?\pL{3,10}\.?,?[- /](de )?|\pL{3,10}\.? +\d\d?\pL*,? )\d\d.{0,30}",
    Shape.LETTERS_AND_DIGITS: r"[A-Za-z]+\d[A-Za-z\d]*|\d+[A-Za-z][A-Za-z\d]*",
    Shape.OTHER_NUMBER: rf"[-+(\x{{2212}} ]*{_CURRENCY}[-( \p{{Zs}}]*\d[\d.,'\x{{2019}}\p{{Zs}}]*{_CURRENCY}[-) ]*",
}
POINTS = (Shape.POINT, Shape.POINT_OR_THOUSANDS)
COMMAS = (Shape.COMMA, Shape.COMMA_OR_THOUSANDS)
NUMBERS = (Shape.WHOLE, *POINTS, *COMMAS, Shape.OTHER_NUMBER)
ISO_DATES = (Shape.ISO_DAY, Shape.ISO_TIME, Shape.ISO_TIME_WITH_OFFSET)
DATES = (*ISO_DATES, Shape.OTHER_DATE)


@dataclass(frozen=True)
class Values:
    """A count of a column's values that have one shape."""

    rows: int
    distinct: int
    examples: list[str]  # the least ones
    are_padded: bool


@dataclass(frozen=True)
class Profile:
    header: str
    shapes: Mapping[Shape, Values]

    def rows(self, *shapes: Shape) -> int:
        return sum(self.shapes[shape].rows for shape in shapes if shape in self.shapes)

    def others(self, shapes: Collection[Shape]) -> list[Shape]:
        """The shapes that it has besides these and blanks."""
        return [shape for shape in self.shapes if shape not in (*shapes, Shape.BLANK)]

    @property
    def known_rows(self) -> int:
        return self.rows(*self.others([Shape.UNKNOWN]))

    @property
    def is_padded(self) -> bool:
        return any(values.are_padded for values in self.shapes.values())

    @property
    def blank_marks(self) -> list[str]:
        return self.shapes[Shape.BLANK].examples if Shape.BLANK in self.shapes else []

    def is_mostly(self, shapes: Collection[Shape]) -> bool:
        return self.rows(*shapes) > self.known_rows / 2

    def is_enough(self, readable: int) -> bool:
        """Whether a type that reads so many of the rows is the column's."""
        unreadable = self.known_rows - readable
        return readable > 2 * unreadable and unreadable <= max(FEW_ROWS, MAX_UNREADABLE_SHARE * self.known_rows)

    @property
    def is_boolean(self) -> bool:
        """One word that is no yes or no, such as "No phone service", makes a category of it."""
        if Shape.BOOLEAN not in self.shapes or self.others([Shape.BOOLEAN]):
            return False
        initials = {word.lower() for word in self.shapes[Shape.BOOLEAN].examples if len(word) == 1}
        return not initials or initials in ({"t", "f"}, {"y", "n"})  # F alone may be a sex, and N a region

    @property
    def has_codes(self) -> bool:
        mixed = self.shapes.get(Shape.LETTERS_AND_DIGITS)
        return Shape.CODE in self.shapes or (mixed is not None and mixed.distinct >= FEWEST_CODES)


def profile(upload: Upload, header: str) -> Profile:
    value = columns.text("value")
    cases = " ".join(
        f"when regexp_full_match(trimmed, {DUCKDB.text(pattern)}) then '{shape}'" for shape, pattern in PATTERNS.items()
    )
    found = upload.connection.execute(
        f"""select
            case {cases} when trimmed is null or lower(trimmed) in {columns.BLANKS} then '{Shape.BLANK}'
                else '{Shape.TEXT}' end,
            sum(rows), count(*), min(coalesce(trimmed, ''), 20), bool_or(trimmed is distinct from value)
        from (
            select *, {value} as trimmed
            from (select {columns.verbatim(header)} as value, count(*) as rows from file group by 1)
            where value is not null
        )
        group by 1 order by 1"""
    ).fetchall()
    return Profile(header, {Shape(shape): Values(*counts) for shape, *counts in found})


def names_an_id(header: str) -> bool:
    """Whether a header names an id or a code, as store_id, ZipCode and CLIENTNUM do."""
    words = names.plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", names.as_written(header)))
    return bool(ID_HEADER.fullmatch(words)) and not COUNT_OR_FLAG_HEADER.fullmatch(words)
