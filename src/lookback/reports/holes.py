"""Stretches of days on which the input has no events."""

from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from lookback.modelling.splits import Horizon

SHORTEST_DAYS = 7
TIMES_THE_USUAL_SPACING = 3


def holes(events_per_day: pd.Series) -> list[tuple[datetime, datetime]]:
    """The first and last day of each hole. Weekends, and the pauses between monthly bills, are not holes."""
    busy = np.flatnonzero(events_per_day.to_numpy() > 0)
    if len(busy) < 2:
        return []
    shortest = max(SHORTEST_DAYS, TIMES_THE_USUAL_SPACING * np.median(np.diff(busy)))
    edges = np.concatenate([[-1], busy, [len(events_per_day)]])
    days = events_per_day.index
    return [(days[edges[at] + 1], days[edges[at + 1] - 1]) for at in np.flatnonzero(np.diff(edges) - 1 >= shortest)]


def observed(stamps: Iterable[datetime], horizon: Horizon, events_per_day: pd.Series) -> list[datetime]:
    """The stamps, less those whose horizon lies mostly in a hole, as their labels describe only the hole."""
    spans = [(first.date(), last.date() + timedelta(days=1)) for first, last in holes(events_per_day)]

    def is_observed(stamp: datetime) -> bool:
        start, end = stamp.date(), horizon.end(stamp).date()
        empty_days = sum(max((min(end, after) - max(start, first)).days, 0) for first, after in spans)
        return empty_days <= (end - start).days / 2

    return list(filter(is_observed, stamps)) if spans else list(stamps)
