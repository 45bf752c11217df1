"""Stretches of days on which the input has no events."""

from datetime import datetime

import numpy as np
import pandas as pd

SHORTEST_DAYS = 7
TIMES_THE_USUAL_SPACING = 3


def holes(events_per_day: pd.Series) -> list[tuple[datetime, datetime]]:
    """The first and last day of each. Weekends, and the pauses between monthly bills, are not holes."""
    busy = np.flatnonzero(events_per_day.to_numpy() > 0)
    if len(busy) < 2:
        return []
    shortest = max(SHORTEST_DAYS, TIMES_THE_USUAL_SPACING * np.median(np.diff(busy)))
    edges = np.concatenate([[-1], busy, [len(events_per_day)]])
    days = events_per_day.index
    return [(days[edges[at] + 1], days[edges[at + 1] - 1]) for at in np.flatnonzero(np.diff(edges) - 1 >= shortest)]
