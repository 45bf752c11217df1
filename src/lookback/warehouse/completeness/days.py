"""A source's rows by local day. The queries are the same for Spark and DuckDB."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from typing import Any

from lookback.warehouse.completeness import rules

Query = Callable[[str], list[Any]]
Days = dict[str, list[int]]  # for each ISO day, its number of rows and the second of the day of its last one

DAY = "least(cast(moment as date), date '9999-12-31')"  # a zone can push a placeholder off the calendar
SECOND_OF_DAY = "hour(moment) * 3600 + minute(moment) * 60 + second(moment)"


def count(run: Query, moments: str) -> Days:
    """`moments` selects each row's local time as `moment`."""
    by_day = f"select cast(day as string), count(*), max(second) from {_dated(moments)} group by day"
    return {day: [rows, last_second] for day, rows, last_second in sorted(run(by_day))}


def combined(parts: Iterable[Days]) -> Days:
    days: Days = {}
    for part in parts:
        for day, (rows, last_second) in part.items():
            earlier_rows, earlier_second = days.get(day, (0, 0))
            days[day] = [earlier_rows + rows, max(earlier_second, last_second)]
    return dict(sorted(days.items()))


def first_incomplete(days: Mapping[str, list[int]], run: Query, moments_of: Callable[[date, date], str]) -> str | None:
    """`moments_of` gives a query for the moments of at least the days from one to another."""
    if not days:
        return None
    rows = {date.fromisoformat(day): count for day, (count, _) in days.items()}
    last = rules.last_trusted_day(rows)
    compared = rules.days_to_compare(last, min(rows))
    first, (_, last_second) = min(compared, default=last), days[str(last)]
    later_instants = dict(
        run(
            f"""select cast(day as string), count(distinct second) from {_dated(moments_of(first, last))}
            where day between date '{first}' and date '{last}' and second > {last_second}
            group by day"""
        )
    )
    cut_short = rules.is_cut_short(
        rows[last], [rows.get(day, 0) for day in compared], [later_instants.get(str(day), 0) for day in compared]
    )
    return str(last if cut_short or last == date.max else last + timedelta(days=1))


def _dated(moments: str) -> str:
    return f"(select {DAY} as day, {SECOND_OF_DAY} as second from ({moments}) as moments) as dated"
