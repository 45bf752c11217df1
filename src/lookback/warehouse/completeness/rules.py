"""Which of a source's last days cannot be trusted, judged by how the source itself has behaved before.

Each rule asks for strong evidence. A source with a few rows a month gives none, so all its days count.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from itertools import pairwise
from math import sqrt
from statistics import median

RowsByDay = Mapping[date, int]

WEEKS_COMPARED = 8
FEWEST_DAYS_COMPARED = 4
RECENT_ACTIVE_DAYS = 30
MEAN_GAPS_OF_A_SILENCE = 10  # a Poisson process is silent for so long once in 22,000 gaps
LONGEST_SILENCE = timedelta(days=2 * 365)  # leaves room for a shop that opens once a year
DAYS_OF_A_RESTART, DAYS_OF_A_SLOW_RESTART = 5, 28
LEAST_EXPECTED_ROWS = 20
MOST_TRICKLING_DAYS = 366
FEWEST_MISSING_INSTANTS = 4


def last_trusted_day(rows: RowsByDay) -> date:
    """The last day before the stray rows, or else the last of all."""
    days = sorted(rows)
    total, so_far = sum(rows.values()), 0
    for end, day in enumerate(days[:-1], 1):
        so_far += rows[day]
        if so_far <= total / 2:
            continue
        earlier, later, later_share = days[:end], days[end:], 1 - so_far / total
        if _follow_a_silence(rows, earlier, later) or _are_a_trickle(rows, earlier, later, later_share):
            return day
    return days[-1]


def _usual_rows(rows: RowsByDay, earlier: Sequence[date]) -> float:
    return median(rows[day] for day in earlier[-RECENT_ACTIVE_DAYS:])


def _follow_a_silence(rows: RowsByDay, earlier: Sequence[date], later: Sequence[date]) -> bool:
    """As a mistyped month or year does. A business that opens again soon has several ordinary days in a row."""
    silence = later[0] - earlier[-1]
    if silence <= timedelta(days=MEAN_GAPS_OF_A_SILENCE):
        return False
    usual_silence = _longest_usual_silence(earlier)
    if silence <= usual_silence:
        return False
    usual_rows, run = _usual_rows(rows, earlier), [later[0]]
    for before, day in pairwise(later):
        run = [*run, day] if day - before <= usual_silence else [day]
        busy = sum(rows[day] for day in run[-DAYS_OF_A_RESTART:]) >= DAYS_OF_A_RESTART * usual_rows / 4
        if len(run) >= (DAYS_OF_A_RESTART if busy else DAYS_OF_A_SLOW_RESTART):
            return False
    return True


def _longest_usual_silence(days: Sequence[date]) -> timedelta:
    """One long closure says nothing of the next. Two show a season."""
    gaps = [later - earlier for earlier, later in pairwise(days) if days[-1] - later < 2 * LONGEST_SILENCE]
    if len(gaps) < FEWEST_DAYS_COMPARED:
        return LONGEST_SILENCE
    recent = gaps[-RECENT_ACTIVE_DAYS:]
    mean_gap = sum(recent, timedelta()) / len(recent)
    return max(MEAN_GAPS_OF_A_SILENCE * mean_gap, 1.5 * sorted(gaps)[-2])


def _are_a_trickle(rows: RowsByDay, earlier: Sequence[date], later: Sequence[date], later_share: float) -> bool:
    """As orders dated ahead are: no day has half of the usual rows, and together they have under a tenth."""
    if len(later) > MOST_TRICKLING_DAYS or (later_share > 0.01 and len(later) > FEWEST_DAYS_COMPARED):
        return False
    if len(earlier) < FEWEST_DAYS_COMPARED or max(rows[day] for day in later) >= _usual_rows(rows, earlier) / 2:
        return False
    # Rows far ahead would make any quiet day before them look like a part of a trickle.
    near = [day for day in later if day - later[0] < timedelta(days=7)]
    span = (near[-1] - earlier[-1]).days
    expected = 0.0
    for offset in range(1, min(span, 7) + 1):
        weekday = earlier[-1] + timedelta(days=offset)
        times_in_span = (span - offset) // 7 + 1
        expected += times_in_span * median(rows.get(day, 0) for day in days_to_compare(weekday, earlier[0]))
    return expected >= LEAST_EXPECTED_ROWS and sum(rows[day] for day in near) < expected / 10


def days_to_compare(day: date, first: date) -> list[date]:
    """The same weekday in the weeks before or, in a young source, just the days before."""
    for step in (7, 1):
        steps = min(WEEKS_COMPARED, (day - first).days // step)
        if steps >= FEWEST_DAYS_COMPARED:
            break
    return [day - timedelta(days=step * back) for back in range(1, steps + 1)]


def is_cut_short(rows: int, compared_rows: Sequence[int], later_instants: Iterable[int]) -> bool:
    """Whether a day ends before the compared days did, or has clearly fewer rows than any of them.

    `later_instants` has, for each of those days, the number of instants with rows after this day's last time of day.
    """
    if len(compared_rows) < FEWEST_DAYS_COMPARED:
        return False
    lower_quartile = sorted(later_instants)[(len(compared_rows) - 1) // 4]
    fewest = min(compared_rows)
    return lower_quartile >= FEWEST_MISSING_INSTANTS or rows < min(fewest * 2 / 3, fewest - 3 * sqrt(fewest))
