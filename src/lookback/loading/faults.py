"""Why a row cannot be used, and how many such rows are too many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading.values import columns

MAX_UNUSABLE_SHARE = 0.01
# So long a silence between a few early rows and all the rest marks a placeholder, such as 1900-01-01. Late ones stay
# in the table, where lookback.warehouse.completeness keeps them from counting.
PLACEHOLDER_GAP = timedelta(days=10 * 365)
MAX_PLACEHOLDER_SHARE = 0.1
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
    connection: DuckDBPyConnection, header: str, slot: str, kind: str, first_day: date | None
) -> Iterator[Fault]:
    """A row needs its time and its label. Other values may be blank, but not unreadable.

    `first_day` is that of the rows that these will join.
    """
    if kind == "timestamp":
        yield Fault(header, f"no readable date in {header!r}", f"{slot} is null", CURES[kind])
        if earliest := first_day - PLACEHOLDER_GAP if first_day else _first_usual_day(connection, slot):
            reason = f"a date in {header!r} far from the rest (before {earliest})"
            yield Fault(header, reason, f"cast({slot} as date) < '{earliest}'", "Mend it.")
    elif kind == "label":
        yield Fault(header, f"no readable label in {header!r}", f"{slot} is null", CURES[kind])
    elif kind in CURES:
        unreadable = f"{slot} is null and {columns.filled(header)} is not null"
        what = "number" if kind == "decimal" else kind
        yield Fault(header, f"an unreadable {what} in {header!r}", unreadable, CURES[kind])


def _first_usual_day(connection: DuckDBPyConnection, slot: str) -> date | None:
    """The first day after the placeholders, if there are any."""
    days = connection.execute(
        f"""select day, sum(rows) over (order by day) / sum(rows) over () as share
        from (select cast({slot} as date) as day, count(*) as rows from parsed group by 1)
        where year(day) between 1 and 9999
        order by day"""
    ).fetchall()
    after_gaps = [
        later
        for (earlier, share), (later, _) in pairwise(days)
        if later - earlier > PLACEHOLDER_GAP and share <= MAX_PLACEHOLDER_SHARE
    ]
    return max(after_gaps, default=None)


def count(
    connection: DuckDBPyConnection, path: Path, faults: Sequence[Fault], rows_at_origin: int
) -> tuple[int, list[str]]:
    """The number of usable rows, and a line on each kind of the others. Too many of those stop the load.

    A few rows of a database are judged as a share of all its `rows_at_origin`, as the same ones come with every fetch.
    """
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
    if total - usable > MAX_UNUSABLE_SHARE * max(total, rows_at_origin):
        causes = "\n".join(f"{note} {cure}" for note, cure in zip(notes, cures, strict=True))
        raise LookbackError(
            f"{path.name} was not loaded, as over {MAX_UNUSABLE_SHARE:.0%} of it is unusable.\n{causes}"
        )
    return usable, notes
