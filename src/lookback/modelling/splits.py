"""Reference dates and their split by time, and the split of keys by a hash."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.periods import Grain

MOST_HELD_OUT_DATES = 3
ABOUT_FOUR_WEEKS = {Grain.DAY: 28, Grain.WEEK: 4, Grain.MONTH: 1}


@dataclass(frozen=True)
class Horizon:
    """How far a label looks forward."""

    periods: int
    grain: Grain

    def __post_init__(self) -> None:
        if self.periods < 1:
            raise LookbackError(f"The horizon is a number of {self.grain}s, 1 or more, not {self.periods}.")

    def end(self, stamp: datetime) -> datetime:
        """The instant at which the label of a row with this stamp is known."""
        try:
            return (stamp + pd.DateOffset(**{f"{self.grain}s": self.periods})).to_pydatetime()
        except (OverflowError, ValueError):
            raise LookbackError(f"A horizon of {self} runs off the calendar. Choose a shorter one.") from None

    def __str__(self) -> str:
        return f"{self.periods} {self.grain}{'s' if self.periods > 1 else ''}"


@dataclass(frozen=True)
class TimeSplit:
    """Every label of one part is known by the first stamp of the next."""

    train: tuple[datetime, ...]
    validation: tuple[datetime, ...]
    test: tuple[datetime, ...]
    before_test: tuple[datetime, ...]  # train, validation and the dates in the gap between them

    @property
    def stamps(self) -> tuple[datetime, ...]:
        return self.before_test + self.test


def month_ends(stamps: Iterable[datetime]) -> list[datetime]:
    """The stamp of the last period that ends in each month. A period's last day is the day before its stamp."""
    return list({f"{stamp - timedelta(days=1):%Y-%m}": stamp for stamp in sorted(stamps)}.values())


def split_by_time(dates: Iterable[datetime], horizon: Horizon, complete_before: datetime) -> TimeSplit:
    """Of the dates whose labels are known, hold out the last quarter for the test and a fifth for validation.

    Each gets three dates at most, and fewer where the gaps would leave less to train on than to validate on.
    """

    def known_by(instant: datetime) -> tuple[datetime, ...]:
        return tuple(date for date in ordered if horizon.end(date) <= instant)

    def sizes(share: float) -> range:
        return range(min(MOST_HELD_OUT_DATES, max(1, round(len(labelled) * share))), 0, -1)

    ordered = sorted(dates)
    labelled = known_by(complete_before)
    for test_size, validation_size in product(sizes(1 / 4), sizes(1 / 5)) if labelled else ():
        test = labelled[-test_size:]
        before_test = known_by(test[0])
        validation = before_test[-validation_size:]
        if validation and len(train := known_by(validation[0])) >= len(validation):
            return TimeSplit(train, validation, test, before_test)
    raise LookbackError(
        f"There is too little history for a horizon of {horizon}. Training, validation and test each need a reference "
        f"date followed by a whole horizon of its own, and the data, complete before {complete_before:%Y-%m-%d}, has "
        f"{len(labelled)} with a known outcome. Load a longer history, or choose a shorter --horizon."
    )


def hold_out_latest(
    dates: Iterable[datetime], horizon: Horizon, complete_before: datetime, most_training_dates: int
) -> TimeSplit:
    """The last quarter of the dates whose labels are known, three at most, is the test. There is no validation."""
    labelled = [date for date in sorted(dates) if horizon.end(date) <= complete_before]
    for size in range(min(MOST_HELD_OUT_DATES, max(1, len(labelled) // 4)), 0, -1):
        test = tuple(labelled[-size:])
        if train := tuple(date for date in labelled if horizon.end(date) <= test[0])[-most_training_dates:]:
            return TimeSplit(train, (), test, train)
    raise LookbackError(
        f"There is too little history for a horizon of {horizon}. Training and test each need a reference date "
        f"followed by a whole horizon of its own, and the data, complete before {complete_before:%Y-%m-%d}, has "
        f"{len(labelled)} with a known outcome. Load a longer history, or choose a shorter --horizon."
    )


def hash_parts(keys: np.ndarray, parts: int, purpose: str) -> np.ndarray:
    """A number under `parts` for each key. It depends on the key and the purpose alone."""
    return pd.util.hash_array(np.array([f"{purpose} {key}" for key in keys], dtype=object)) % parts
