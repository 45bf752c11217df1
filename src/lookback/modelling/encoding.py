"""A feature's values as numbers: the one step between the store and a model's matrix, in training and in serving."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lookback.modelling.categories import UNSEEN

if TYPE_CHECKING:
    import pandas as pd

STAMP = "event_timestamp"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
MICROSECONDS_PER_DAY = DAY / timedelta(microseconds=1)


class DateAs(StrEnum):
    DAY = "day"  # days since 1970, for rows that have no stamp
    AGE = "age"  # days before the row's stamp
    PAST_AGE = "past age"  # the same, and null from the stamp on: an undated table may know what the row could not


@dataclass(frozen=True)
class Encoding:
    """Numbers stay as they are, true is 1, and null is NaN."""

    features: Sequence[str]
    codes: Mapping[str, Mapping[str, int]] = field(default_factory=dict)  # of each known value of each category
    dates: Mapping[str, str] = field(default_factory=dict)

    def of_frame(self, frame: "pd.DataFrame") -> np.ndarray:
        """A frame with dates among its features also has each row's stamp."""
        matrix = np.empty((len(frame), len(self.features)), order="F")
        for column, name in enumerate(self.features):
            values = frame[name]
            if name in self.codes:
                values = values.map(self.codes[name]).astype(float).fillna(UNSEEN).mask(values.isna())
            elif name in self.dates:
                values = _as_number(self.dates[name], _days(values), _days(frame[STAMP]))
            matrix[:, column] = values.astype(float)
        return np.ascontiguousarray(matrix)

    def of_rows(self, rows: Sequence[Sequence[Any]], stamps: Sequence[int | None]) -> np.ndarray:
        """The matrix of the online store's Python values, whose stamps are in microseconds."""
        if self._converted:
            rows = [list(row) for row in rows]
            for row in rows:
                for column, codes in self._converted:
                    if (value := row[column]) is not None:
                        row[column] = day_number(value) if codes is None else codes.get(value, UNSEEN)  # type: ignore[index]
        matrix = np.array(rows, dtype=float).reshape(len(stamps), len(self.features))
        for name, kind in self.dates.items():
            column = self.features.index(name)
            stamp_days = np.array(stamps, dtype=float) / MICROSECONDS_PER_DAY
            matrix[:, column] = _as_number(kind, matrix[:, column], stamp_days)
        return matrix

    def shown(self, feature: str, value: float) -> str:
        """A number of the matrix, for people to read."""
        if math.isnan(value):
            return "unknown"
        if feature in self.codes:
            return "a new value" if value == UNSEEN else self._values[feature][int(value)]
        if self.dates.get(feature) == DateAs.DAY:
            return f"{EPOCH + value * DAY:%Y-%m-%d}"
        if feature in self.dates:
            return f"{value:,.0f} days ago" if value >= 0 else f"in {-value:,.0f} days"
        return (
            f"{value:,.0f}" if abs(value) >= 100 else np.format_float_positional(value, 3, fractional=False, trim="-")
        )

    @cached_property
    def _converted(self) -> list[tuple[int, Mapping[str, int] | None]]:
        return [(self.features.index(name), self.codes.get(name)) for name in (*self.codes, *self.dates)]

    @cached_property
    def _values(self) -> dict[str, dict[int, str]]:
        return {name: {code: value for value, code in codes.items()} for name, codes in self.codes.items()}


def day_number(moment: date) -> float:
    """Days since 1970. A date, or a time without a zone, is in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH) / DAY


def _days(instants: "pd.Series") -> np.ndarray:
    micros = instants.to_numpy(dtype="datetime64[us]")
    return (micros - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def _as_number(kind: str, days: np.ndarray, stamp_days: np.ndarray) -> np.ndarray:
    if kind == DateAs.DAY:
        return days
    age = stamp_days - days
    return np.where(age > 0, age, np.nan) if kind == DateAs.PAST_AGE else age
