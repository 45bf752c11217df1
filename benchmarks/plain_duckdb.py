"""The baseline for the whole path: a DuckDB script that builds the weekly grid of the features that `add` writes.

Sliding frames over the grid would be slow. So it keeps running totals for the weeks with events alone, and a window is
the difference of two of those rows, found by their numbers. Customers go in batches, which bounds the memory.
Days are counted from 1970 in UTC, and weeks from the Sunday before that.
"""

import math
import os
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import pairwise
from pathlib import Path

import duckdb
import pandas as pd

WINDOWS = {"": 1, "_4w": 4, "_13w": 13, "_26w": 26, "_52w": 52}
EDGES = (0, *WINDOWS.values())  # weeks before the stamp
RATIOS = {"aov": ("sales", "orders"), "aur": ("sales", "units"), "upt": ("units", "orders")}
SPLIT_VALUES = 10
LINES_AT_A_TIME = 150_000
MILLION = 10**6  # amounts are added as whole millionths, so that a window which nets to nothing is exactly 0
ONLINE = "online.db"


@dataclass(frozen=True)
class Log:
    """Parquet files in the layout of a staging model."""

    files: str
    key: str
    lines: int
    has_order_id: bool
    measures: dict[str, str]  # each one's value on a line
    in_millionths: set[str]
    parts: list[str]  # the measures that split the first

    @classmethod
    def of(cls, folder: Path, key: str) -> "Log":
        files = f"{folder}/*.parquet"
        rows = duckdb.read_parquet(files)
        measures = {"sales": f"cast(amount * {MILLION} as bigint)"} if "amount" in rows.columns else {}
        measures["orders"] = "cast(active as int)"
        if "quantity" in rows.columns:
            measures["units"] = f"cast(quantity * {MILLION} as bigint)"
        whole = next(iter(measures.values()))
        parts = {}
        for column in sorted(set(rows.columns) - {key, "order_id", "amount", "quantity", "event_time"}):
            counts = rows.filter(f'"{column}" is not null and "{key}" is not null').aggregate(f'"{column}", count(*)')
            values = [str(value) for value, _ in counts.order("2 desc, 1").limit(SPLIT_VALUES).fetchall()]
            literals = [str(duckdb.ConstantExpression(value)) for value in values]
            for value, literal in zip(values, literals, strict=True):
                suffix = re.sub("[^a-z0-9]+", "_", value.lower()).strip("_")
                parts[f"{column}_{suffix}"] = f'if("{column}" = {literal}, {whole}, 0)'
            parts[f"{column}_other"] = f'if("{column}" in ({", ".join(literals)}), 0, {whole})'
        return cls(
            files=files,
            key=key,
            lines=len(rows),
            has_order_id="order_id" in rows.columns,
            measures=measures | parts,
            in_millionths={"sales", "units", *(parts if "sales" in measures else ())},
            parts=list(parts),
        )

    @property
    def counted(self) -> list[str]:
        return [*self.measures, "purchase_flag", "active_days"]


def build(log: Log, folder: Path, *, last_stamp: date) -> None:
    """Write the grid as Parquet, and its last week to SQLite."""
    (folder / "grid").mkdir(parents=True)
    end_day = (last_stamp - date(1970, 1, 1)).days
    end_week = (end_day + 4) // 7
    cores = os.cpu_count() or 1
    batches = cores * math.ceil(log.lines / LINES_AT_A_TIME / cores)
    with _connect(folder) as connection, closing(sqlite3.connect(folder / ONLINE)) as online:
        online.executescript("pragma journal_mode = off; pragma synchronous = off; pragma cache_size = -1000000")
        connection.execute(f"""
            create table lines as
            select
                * rename ("{log.key}" as id),
                cast(floor(epoch(event_time) / 86400) as int) as day,
                {"coalesce(amount > 0, false)" if "sales" in log.measures else "true"} as active,
                hash("{log.key}") % {batches} as batch
            from read_parquet('{log.files}')
            where "{log.key}" is not null and day < {end_day}
            order by batch
        """)
        # The optimizer cannot see how far `unnest` multiplies rows, and would hash the grid in place of the totals.
        connection.execute("set disabled_optimizers = 'join_order,build_side_probe_side'")
        write = partial(_write_batch, connection, log=log, folder=folder, end_week=end_week)
        with ThreadPoolExecutor(cores) as pool:  # a batch is too few rows for DuckDB to divide among the cores
            for latest in pool.map(write, range(batches)):
                _put_online(online, latest.drop(columns="event_timestamp").set_index(log.key))


def _write_batch(
    database: duckdb.DuckDBPyConnection, batch: int, *, log: Log, folder: Path, end_week: int
) -> pd.DataFrame:
    """Write a batch's part of the grid, and return its last week."""
    with database.cursor() as connection:
        connection.execute(f"create temporary table totals as {_totals(log, batch, end_week)}")
        connection.execute(f"create temporary table calendars as {_calendars()}")
        every_week = ", ".join(f"unnest(numbers[{53 - edge}:{-1 - edge}]) as number_{edge}" for edge in EDGES)
        grid = _features(log, f"unnest(range(first_week, {end_week})) as week, {every_week}")
        # Without dictionaries the files are a third larger, and take a quarter less time.
        connection.execute(f"copy ({grid}) to '{folder}/grid/{batch}.parquet' (dictionary_size_limit 0)")
        last_week = ", ".join(f"numbers[{-1 - edge}] as number_{edge}" for edge in EDGES)
        return connection.sql(_features(log, f"{end_week - 1} as week, {last_week}")).df()


def training_rows(log: Log, folder: Path, questions: pd.DataFrame) -> pd.DataFrame:
    with _connect(folder) as connection:
        connection.register("questions", questions)
        return connection.sql(f"""
            select *
            from read_parquet('{folder}/grid/*.parquet')
            right join questions using ("{log.key}", event_timestamp)
        """).df()


def _connect(folder: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"temp_directory": str(folder / "spill"), "preserve_insertion_order": False})
    connection.execute("set timezone = 'UTC'; set enable_progress_bar = false")
    return connection


def _totals(log: Log, batch: int, end_week: int) -> str:
    """Numbered rows of running totals. Row 0 stands for the weeks before a customer's first."""
    on_lines = {name: value for name, value in log.measures.items() if name != "orders" or not log.has_order_id}
    # An order counts once, on the day of its first purchase. A purchase without an id is an order of its own.
    orders = f"""
        union all by name
        select id, min(day) as day, 1 as orders
        from lines where batch = {batch} and active
        group by id, order_id, if(order_id is null, rowid, 0)
    """
    return f"""
        with amounts as (
            select id, day, active, {", ".join(f"{value} as {name}" for name, value in on_lines.items())}
            from lines where batch = {batch}
            {orders if log.has_order_id else ""}
        ),
        weeks as (
            select
                id, (day + 4) // 7 as week,
                {", ".join(f"cast(coalesce(sum({name}), 0) as bigint) as {name}" for name in log.measures)},
                bit_or(if(active, 1 << (day + 4) % 7, 0)) as weekdays
            from amounts group by all
        ),
        purchases as (
            select
                *, sign(weekdays) as purchase_flag, bit_count(weekdays) as active_days,
                7 * week - 4 + cast(floor(log2(nullif(weekdays & -weekdays, 0))) as int) as first_day,
                cast(floor(log2(nullif(weekdays, 0))) as int) as last_weekday,
                7 * week - 4 + last_weekday as last_day,
                7 * week - 4 + cast(floor(log2(nullif(weekdays - (1 << last_weekday), 0))) as int) as day_before_last
            from weeks
        ),
        running as (
            select
                id, week, lead(week, 1, {end_week}) over so_far - week as weeks_valid,
                {", ".join(f"cast(sum({name}) over so_far as bigint) as {name}" for name in log.counted)},
                min(first_day) over so_far as first_day,
                max(last_day) over so_far as last_day,
                coalesce(
                    arg_max_null(day_before_last, last_day) over so_far,
                    (max(last_day, 2) over so_far)[2]
                ) as day_before_last
            from purchases
            window so_far as (partition by id order by week rows unbounded preceding)
        )
        select row_number() over () as number, * from running
        union all by name
        select 0 as number, {", ".join(f"0 as {name}" for name in log.counted)}
    """


def _calendars() -> str:
    """For each customer, the number of the row of totals that holds in each week, from a year before their first."""
    return """
        select
            id, min(week) as first_week,
            repeat([0::bigint], 52) || flatten(list(repeat([number], weeks_valid) order by week)) as numbers
        from totals where number > 0
        group by id
    """


def _features(log: Log, weeks: str) -> str:
    """`weeks` selects from the calendars a week, and the number of the totals at each of its edges."""
    sums = []
    for name in log.counted:
        for suffix, span in WINDOWS.items():
            difference = f"(ago_0.{name} - ago_{span}.{name})"
            sums.append(f"{difference}{f' / {MILLION}' if name in log.in_millionths else ''} as {name}{suffix}")
    whole = next(iter(log.measures))
    quotients = {
        name + suffix: (top + suffix, bottom + suffix)
        for name, (top, bottom) in RATIOS.items()
        if {top, bottom} <= log.measures.keys()
        for suffix in WINDOWS
    }
    quotients |= {f"{part}_26w_perc": (f"{part}_26w", f"{whole}_26w") for part in log.parts}
    quotients |= {
        f"{whole}_{WINDOWS[short]}w_over{long}": (whole + short, whole + long) for short, long in pairwise(WINDOWS)
    }
    quotients["overdue"] = ("recency_days", "mean_gap_days")
    return f"""
        with sums as (
            select
                edges.id as "{log.key}",
                cast(7 * edges.week + 3 as int) as stamp_day,
                {", ".join(sums)},
                ago_0.active_days as active_days_lifetime,
                stamp_day - ago_0.last_day as recency_days,
                stamp_day - ago_0.first_day as tenure_days,
                ago_0.last_day - ago_0.day_before_last as last_gap_days,
                (ago_0.last_day - ago_0.first_day) / nullif(ago_0.active_days - 1, 0) as mean_gap_days
            from (select id, {weeks} from calendars) as edges
            {" ".join(f"join totals as ago_{edge} on ago_{edge}.number = number_{edge}" for edge in EDGES)}
        )
        select
            * exclude (stamp_day),
            to_timestamp(86400.0::double * stamp_day) as event_timestamp,
            {", ".join(f"{top} / nullif({bottom}, 0) as {name}" for name, (top, bottom) in quotients.items())},
            {", ".join(f"{part}(date '1969-12-31' + stamp_day) as {part}" for part in ("year", "month", "weekofyear"))}
        from sums
    """


def _put_online(online: sqlite3.Connection, latest: pd.DataFrame) -> None:
    columns = ", ".join(f"{name} real" for name in latest.columns)
    online.execute(f'create table if not exists latest ("{latest.index.name}" text primary key, {columns})')
    values = latest.to_numpy(dtype=float, na_value=math.nan).tolist()  # SQLite stores NaN as null
    rows = ([key, *row] for key, row in zip(latest.index.tolist(), values, strict=True))
    with online:
        online.executemany(f"insert into latest values (?{', ?' * len(latest.columns)})", rows)
