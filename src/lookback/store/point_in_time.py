"""The point-in-time join, as SQL that Spark and DuckDB both run.

At an instant, an entity's values are those of its latest row stamped at or before it, and no older than the ttl.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from lookback.store import computed
from lookback.store.queries import (
    Table,
    as_served,
    cast,
    rows,
    rows_at,
    running_totals,
    same_key_and_stamp,
    snapshots,
    stamps_in_force,
    tie_breakers,
)
from lookback.store.readers import Reader, SparkReader, column

LAST_INSTANT = timedelta(days=1, microseconds=-1)


@dataclass(frozen=True)
class Join:
    """What a retrieval wants of a table: the frame's column for each key, and the output name of each feature."""

    table: Table
    frame_keys: Mapping[str, str]
    outputs: Mapping[str, str]
    once_created: bool = False  # whether a row counts only from its created time on


def point_in_time(reader: Reader, frame: str, time: str, carried: Sequence[str], joins: Sequence[Join]) -> str:
    """One row for each row of `frame`: its `carried` columns, then the features in force at its `time`.

    `time` and the joins' keys are expressions on the frame, which is called f.
    """
    name = reader.dialect.name
    select, clauses, snapped = [f"f.{name(column)}" for column in carried], [], ""
    for i, join in enumerate(joins):
        table = join.table
        if (table.on_grid or running_totals(reader, table)) and not join.once_created:
            found, match = _on_grid(reader, join, frame, time)
            # A column of its own: as the join's key, Spark would work it out at each comparison of its sort.
            snapped += f", {match} as __stamp_{i}"
            conditions = [f"v{i}.__stamp = f.__stamp_{i}"]
        else:
            found = (_once_created if join.once_created else _off_grid)(reader, join, frame, time)
            conditions = [f"v{i}.__asked = {time}"]
        conditions += [f"v{i}.{name(key)} = {value}" for key, value in join.frame_keys.items()]
        if table.ttl:
            conditions.append(f"v{i}.__stamp >= {time} - interval '{int(table.ttl.total_seconds())}' second")
        clauses.append(f"left join {found} as v{i} on {' and '.join(conditions)}")
        select += [f"v{i}.{name(feature)} as {name(output)}" for feature, output in join.outputs.items()]
    return f"select {', '.join(select)} from (select * {snapped} from {frame} as f) as f {' '.join(clauses)}"


def _on_grid(reader: Reader, join: Join, frame: str, time: str) -> tuple[str, str]:
    """The snapshots that the frame needs, and SQL for the stamp of each of its rows: the join is then on equality."""
    if (totals := running_totals(reader, join.table)) and isinstance(reader, SparkReader):
        keys = {join.table.stored_name(key): f"cast({value} as string)" for key, value in join.frame_keys.items()}
        found, match = computed.asked_in_spark(reader, totals, frame, keys, time)
        return as_served(reader, join.table, found), match
    days = column(reader, f"select distinct cast({time} as date) from {frame} as f where {time} is not null")
    starts = [datetime(day.year, day.month, day.day, tzinfo=UTC) for day in days]
    # In another time zone, a period closes in the course of a UTC day.
    ends = [] if join.table.source.tags.get("timezone", "UTC") == "UTC" else [start + LAST_INSTANT for start in starts]
    needed = stamps_in_force(reader, join.table, starts + ends)

    def search(among: Sequence[datetime], otherwise: str) -> str:
        if not among:
            return otherwise
        middle = len(among) // 2
        stamp = reader.dialect.instant(among[middle])
        later, earlier = search(among[middle + 1 :], stamp), search(among[:middle], otherwise)
        return f"case when {time} >= {stamp} then {later} else {earlier} end"

    found, match = snapshots(reader, join.table, needed), search(needed, cast(reader, "null", "timestamp"))
    if isinstance(reader, SparkReader):  # an outer join shuffles the table, so first drop the rows that nobody asks for
        asked = f"(select {_asked_keys(reader, join)} {match} as __stamp from {frame} as f)"
        found = (
            f"(select * from {found} as r semi join {asked} as w on {same_key_and_stamp(reader, join.table, 'r', 'w')})"
        )
    return found, match


def _asked_keys(reader: Reader, join: Join) -> str:
    return "".join(f"{value} as {reader.dialect.name(key)}, " for key, value in join.frame_keys.items())


def _off_grid(reader: Reader, join: Join, frame: str, time: str) -> str:
    """For a table whose rows have stamps of their own: the row in force for each key and time of the frame."""
    own = _own_keys(reader, join.table)
    stamped = f"select {own} __stamp as __at, __stamp as __candidate from {rows(reader, join.table)} as r"
    swept = _sweep(reader, join, stamped, f"select distinct {_asked_keys(reader, join)} {time} from {frame} as f")
    answers = f"(select {own} __asked, __best as __stamp from {swept} as s)"
    found = rows_at(reader, join.table, f"(select distinct {own} __stamp from {answers} as a)")
    matches = same_key_and_stamp(reader, join.table, "a", "r")
    return f"(select a.__asked, r.* from {answers} as a join {found} as r on {matches})"


def _once_created(reader: Reader, join: Join, frame: str, time: str) -> str:
    """As `_off_grid`, among the rows that were both stamped and created by then."""
    table, own = join.table, _own_keys(reader, join.table)
    order = ", ".join(f"{name} asc nulls first" for name in ["__stamp", *tie_breakers(reader, table)])
    ranked = f"""(
        select *, row_number() over ({_by_entity(reader, table)} order by {order}) as __rank
        from {rows(reader, table)} as r
        where __stamp is not null and __created is not null
    )"""
    known = f"select {own} greatest(__stamp, __created) as __at, __rank as __candidate from {ranked} as r"
    swept = _sweep(reader, join, known, f"select distinct {_asked_keys(reader, join)} {time} from {frame} as f")
    same = "".join(f"a.{key} = r.{key} and " for key in map(reader.dialect.name, table.keys))
    return f"(select a.__asked, r.* from {swept} as a join {ranked} as r on {same} a.__best = r.__rank)"


def _sweep(reader: Reader, join: Join, candidates: str, questions: str) -> str:
    """For each question's keys and instant, the greatest __candidate whose __at is no later.

    The questions are sorted in among the candidates, so the cost never grows with rows times questions.
    """
    return f"""(
        select {_own_keys(reader, join.table)} __at as __asked, __best
        from (
            select *, max(__candidate) over (
                {_by_entity(reader, join.table)} order by __at, __is_question
                rows between unbounded preceding and current row
            ) as __best
            from (
                select *, 0 as __is_question from ({candidates}) as c
                union all
                select *, null, 1 from ({questions}) as q
            ) as merged
            where __at is not null
        ) as swept
        where __is_question = 1
    )"""


def _own_keys(reader: Reader, table: Table) -> str:
    return "".join(f"{reader.dialect.name(key)}, " for key in table.keys)


def _by_entity(reader: Reader, table: Table) -> str:
    return f"partition by {', '.join(map(reader.dialect.name, table.keys))}" if table.keys else ""
