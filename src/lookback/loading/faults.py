"""Why a row cannot be used, and how many such rows are too many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading import columns

MAX_UNUSABLE_SHARE = 0.01
# So long a silence between a few rows and all the rest marks a placeholder or a typing slip. The limit is tighter at
# the end, because the last day sets the default as-of date, but leaves room for a shop that opens once a year.
STRAY_GAP_DAYS = {"before": 10 * 365, "after": 2 * 365}
MAX_STRAY_SHARE = 0.1
SHOWN_LINES = 10
CURES = {
    "timestamp": "Write dates as 2020-12-31 or 2020-12-31 23:59:59.",
    "date": "Write dates as 2020-12-31 or 2020-12-31 23:59:59.",
    "flag": "Write it as yes or no, true or false, or 1 or 0.",
    "label": "Write it as the publisher does.",
    "decimal": "Write numbers as 1234.56.",
    "id": "Export ids as text, with all their digits.",
}


@dataclass(frozen=True)
class Fault:
    header: str
    reason: str
    condition: str
    cure: str


def possible(
    connection: DuckDBPyConnection, header: str, slot: str, kind: str, beside: tuple[date, date] | None
) -> Iterator[Fault]:
    """A row needs its time and its label. Other values may be blank, but not unreadable.

    `beside` is the first and last day of the rows that these will join.
    """
    if kind == "timestamp":
        yield Fault(header, f"no readable date in {header!r}", f"{slot} is null", CURES[kind])
        if span := _near(*beside) if beside else _usual_days(connection, slot):
            outside = f"cast({slot} as date) not between '{span[0]}' and '{span[1]}'"
            yield Fault(header, f"a date in {header!r} far from the rest ({span[0]} to {span[1]})", outside, "Mend it.")
    elif kind == "label":
        yield Fault(header, f"no readable label in {header!r}", f"{slot} is null", CURES[kind])
    elif kind in CURES:
        unreadable = f"{slot} is null and {columns.filled(header)} is not null"
        what = "number" if kind == "decimal" else kind
        yield Fault(header, f"an unreadable {what} in {header!r}", unreadable, CURES[kind])


def _near(first: date, last: date) -> tuple[date, date]:
    return first - timedelta(STRAY_GAP_DAYS["before"]), last + timedelta(STRAY_GAP_DAYS["after"])


def _usual_days(connection: DuckDBPyConnection, slot: str) -> tuple[date, date] | None:
    """The first and last day once stray dates are left out, if there are any."""
    days = connection.execute(
        f"""select day, sum(rows) over (order by day) / sum(rows) over () as share
        from (select cast({slot} as date) as day, count(*) as rows from parsed where day is not null group by day)
        order by day"""
    ).fetchall()
    first, last = None, None
    for (earlier, share), (later, _) in pairwise(days):
        gap = (later - earlier).days
        if gap > STRAY_GAP_DAYS["before"] and share <= MAX_STRAY_SHARE:
            first = later
        elif gap > STRAY_GAP_DAYS["after"] and 1 - share <= MAX_STRAY_SHARE and last is None:
            last = earlier
    return (first or days[0][0], last or days[-1][0]) if first or last else None


def count(connection: DuckDBPyConnection, path: Path, faults: Sequence[Fault]) -> tuple[int, list[str]]:
    """The number of usable rows, and a line on each kind of the others. Too many of those stop the load."""
    counts = dict(connection.execute("select __fault, count(*) from judged group by all").fetchall())
    [(broken, places)] = connection.execute(
        f"select count(*), list(file || ' line ' || line order by file, line)[:{SHOWN_LINES}] from broken"
    ).fetchall()
    total, usable = sum(counts.values()) + broken, counts.get(None, 0)
    if total == 0:
        raise LookbackError(f"{path} has a header but no rows. Export it again.")
    found = [fault for fault in faults if fault.reason in counts]
    notes = []
    for fault in found:
        [(example,)] = connection.execute(
            f"select {columns.text(fault.header)} from judged where __fault = ? order by 1 nulls last limit 1",
            [fault.reason],
        ).fetchall()
        shown = repr(example[:60]) if example else "a blank"
        notes.append(f"{counts[fault.reason]:,} of {total:,} rows have {fault.reason}, such as {shown}.")
    cures = [fault.cure for fault in found]
    if broken:
        more = " and more" if broken > SHOWN_LINES else ""
        notes.append(f"{broken:,} of {total:,} lines are broken JSON: {', '.join(places)}{more}.")
        cures.append("Mend or remove them.")
    if total - usable > MAX_UNUSABLE_SHARE * total:
        causes = "\n".join(f"{note} {cure}" for note, cure in zip(notes, cures, strict=True))
        raise LookbackError(
            f"{path.name} was not loaded, as over {MAX_UNUSABLE_SHARE:.0%} of it is unusable.\n{causes}"
        )
    return usable, notes
