"""Reference dates and their split by time, and the split of keys by a hash."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.warehouse.periods import Grain

TEST_SHARE, VALIDATION_SHARE = 1 / 4, 1 / 5
MOST_HELD_OUT_DATES = 3
ABOUT_FOUR_WEEKS = {Grain.DAY: 28, Grain.WEEK: 4, Grain.MONTH: 1}
DAYS = {Grain.DAY: 1, Grain.WEEK: 7, Grain.MONTH: 365.25 / 12}
LONGEST_DAYS = 100 * 366


class TooLittleHistoryError(LookbackError):
    """The dates cannot be split."""


@dataclass(frozen=True)
class Horizon:
    """How far a label looks forward."""

    periods: int
    grain: Grain

    def __post_init__(self) -> None:
        if self.periods < 1:
            raise LookbackError(f"The horizon is a number of {self.grain}s, 1 or more, not {self.periods}.")
        if self.days > LONGEST_DAYS:
            raise LookbackError(f"A horizon of {self} runs off the calendar. Choose a shorter one.")

    @classmethod
    def parse(cls, text: str) -> "Horizon":
        """Read 30d, 8w or 3m, or the same in words."""
        found = re.fullmatch(r"\s*(\d{1,9})\s*(d(?:ays?)?|w(?:eeks?)?|m(?:onths?)?)\s*", str(text).lower())
        if not found:
            raise LookbackError(f"{text!r} is no horizon. Write days, weeks or months, such as 30d, 8w or 3m.")
        return cls(int(found[1]), next(grain for grain in Grain if grain[0] == found[2][0]))

    @property
    def days(self) -> float:
        return self.periods * DAYS[self.grain]

    @property
    def suffix(self) -> str:
        return self.grain.suffix(self.periods)

    @property
    def in_words(self) -> str:
        """As it follows "the next" or "the last": "4 weeks", but "month"."""
        return str(self if self.periods > 1 else self.grain)

    def ends(self, stamps: pd.DatetimeIndex, times: int = 1) -> pd.DatetimeIndex:
        """The instants at which the labels of rows with these stamps are known, by the clock of their time zone."""
        clock = stamps.tz_localize(None) + pd.DateOffset(**{f"{self.grain}s": self.periods * times})
        return clock.tz_localize(stamps.tz, ambiguous=False, nonexistent="shift_forward")

    def end(self, stamp: datetime) -> datetime:
        return self.ends(pd.DatetimeIndex([stamp]))[0].to_pydatetime()

    def known_by(self, dates: Sequence[datetime], instant: datetime) -> tuple[datetime, ...]:
        """Those of the dates whose horizon is over at an instant."""
        if not dates:
            return ()
        is_known = self.ends(pd.DatetimeIndex(dates)) <= instant
        return tuple(date for date, known in zip(dates, is_known, strict=True) if known)

    def __str__(self) -> str:
        return f"{self.periods} {self.grain}{'s' if self.periods > 1 else ''}"


@dataclass(frozen=True)
class TimeSplit:
    """Every label of one part is known by the first stamp of the next."""

    horizon: Horizon
    dates: tuple[datetime, ...]  # all that have rows, those in the gaps between the parts too
    validation: tuple[datetime, ...]  # none, where folds of the training rows take its place
    test: tuple[datetime, ...]

    @property
    def before_test(self) -> tuple[datetime, ...]:
        return self.horizon.known_by(self.dates, self.test[0])

    @property
    def train(self) -> tuple[datetime, ...]:
        return self.horizon.known_by(self.dates, (self.validation or self.test)[0])

    def with_dates(self, more: Iterable[datetime]) -> "TimeSplit":
        """The split with further dates to learn from."""
        return replace(self, dates=tuple(sorted({*self.dates, *more})))


def month_ends(stamps: Iterable[datetime]) -> list[datetime]:
    """The stamp of the last period that ends in each month. A period's last day is the day before its stamp."""
    return list({f"{stamp - timedelta(days=1):%Y-%m}": stamp for stamp in sorted(stamps)}.values())


def spaced(stamps: Iterable[datetime], days: int) -> list[datetime]:
    """From the latest back, each stamp that is at least so many days before the last one taken."""
    taken: list[datetime] = []
    for stamp in sorted(stamps, reverse=True):
        if not taken or (taken[-1].date() - stamp.date()).days >= days:
            taken.append(stamp)
    return taken[::-1]


def first_held_out(
    stamps: pd.DatetimeIndex, known_at: pd.DatetimeIndex, share: float, most: int | None = None
) -> datetime:
    """The stamp from which rows are held out, of the `most` latest ones.

    The rows from it on are at least `share` of the usable rows: themselves, and those whose labels are known by then.
    """
    starts = stamps.unique().sort_values(ascending=False)[:most]
    later = len(stamps) - stamps.sort_values().searchsorted(starts)
    earlier = known_at.sort_values().searchsorted(starts, side="right")
    too_few = np.count_nonzero(later < share * (later + earlier))
    with_earlier_rows = np.count_nonzero(earlier)
    return starts[max(min(too_few, with_earlier_rows - 1), 0)].to_pydatetime()


def split_by_time(
    stamps: Sequence[datetime] | pd.DatetimeIndex,
    horizon: Horizon,
    *,
    most_dates: int | None = MOST_HELD_OUT_DATES,
    test_from: datetime | None = None,
    validate: bool = True,
) -> TimeSplit:
    """Hold out the last quarter for the test, and the last fifth of what is known by then for validation.

    `stamps` are those with known labels: each once for shares of the dates, or one for each row for shares of the rows.
    A part gets `most_dates` at most, and the test fewer if the gaps would leave nothing to train on.
    """
    index = pd.DatetimeIndex(stamps)
    dates, known_at = tuple(index.unique().sort_values().to_pydatetime()), horizon.ends(index)
    if test_from and dates and test_from > dates[-1]:
        raise LookbackError(
            f"No outcome is known from {test_from:%Y-%m-%d} on. The last date that has one is {dates[-1]:%Y-%m-%d}. "
            "Choose an earlier --test-from."
        )
    test_shares = (TEST_SHARE, 0) if dates else ()  # a share of 0 holds out the last date alone
    for share in test_shares:
        test_start = test_from or first_held_out(index, known_at, share, most_dates)
        split = TimeSplit(horizon, dates, validation=(), test=tuple(date for date in dates if date >= test_start))
        if validate and (known := known_at <= split.test[0]).any():
            start = first_held_out(index[known], known_at[known], VALIDATION_SHARE, most_dates)
            split = replace(split, validation=tuple(date for date in split.before_test if date >= start))
        if split.train:
            return split
    parts = "Training, validation and test" if validate else "Training and test"
    cure = "a later --test-from" if test_from else "a shorter horizon"
    raise TooLittleHistoryError(
        f"There is too little history for a horizon of {horizon}. {parts} each need a reference date followed by a "
        f"whole horizon of its own, and the data has {len(dates)} with a known outcome. "
        f"Load a longer history, or choose {cure}."
    )


def hash_parts(keys: np.ndarray, parts: int, purpose: str) -> np.ndarray:
    """A number under `parts` for each key. It depends on the key and the purpose alone."""
    places, distinct = pd.factorize(keys)
    return (pd.util.hash_array(np.array([f"{purpose} {key}" for key in distinct], dtype=object)) % parts)[places]


def dealt_folds(units: np.ndarray, labels: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. A unit's rows stay together, and units are dealt out by label, so every fold has each kind."""
    unit_of_row, distinct = pd.factorize(units, sort=True)
    has_positive = np.bincount(unit_of_row, labels) > 0
    order = np.lexsort((hash_parts(distinct, 2**32, f"fold {seed}"), has_positive))
    fold_of_unit = np.empty(len(distinct), dtype=int)
    fold_of_unit[order] = np.arange(len(distinct)) % count
    return fold_of_unit[unit_of_row]
