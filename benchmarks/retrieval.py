"""Point-in-time retrieval."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import pandas as pd
from feast import FeatureStore

from benchmarks import stores
from benchmarks.measuring import Comparison, Outcome, checksums, measure, timed
from benchmarks.tables import Table
from lookback.workspace import Workspace

MANY, FEW = 400_000, 1000


def with_ttl(workspace: Workspace, table: Table, baselines: bool) -> Iterator[Comparison]:
    for work in (_retrieve, _in_spark):
        ours = measure(work, workspace, table, False, 7, uses_engine=True)
        theirs = measure(work, workspace, table, True, 7, uses_engine=True) if baselines else None
        yield Comparison("retrieval, ttl of a week", ours, "stock Spark store", theirs)


def without_ttl(workspace: Workspace, table: Table, baselines: bool) -> Iterator[Comparison]:
    ours = measure(_retrieve, workspace, table, False, 0, uses_engine=True)
    theirs = measure(_retrieve, workspace, table, True, 0, uses_engine=True) if baselines else None
    yield Comparison("retrieval, no ttl", ours, "stock Spark store", theirs)


def _questions(table: Table, rows: int, *, one_date: bool = False) -> pd.DataFrame:
    """Distinct instants, as the stock store merges rows that repeat.

    A daily view agrees with the weekly grid on Sundays alone, so its other days have no weight in the checksums.
    """
    random = np.random.default_rng(0)
    sundays = pd.DatetimeIndex(table.sundays)
    if one_date:
        customers = random.permutation(table.customers)[:rows]
        times = pd.DatetimeIndex([sundays[len(sundays) * 3 // 4] + timedelta(hours=12)] * len(customers))
    else:
        customers = random.choice(table.customers, rows)
        span = int((sundays[-1] - sundays[0]).total_seconds())
        times = sundays[0] + pd.to_timedelta(random.choice(span, rows, replace=False), unit="s")
    weights = 1 + random.random(len(times))
    if table.daily:
        since_sunday = times - sundays[sundays.searchsorted(times, side="right") - 1]
        weights[since_sunday >= timedelta(hours=23)] = 0  # a Sunday is that short when the clocks go forward
    return pd.DataFrame({table.key: customers, "event_timestamp": times, "weight": weights})


def _warm_store(workspace: Workspace, table: Table, name: str, stock: bool, ttl_days: int) -> FeatureStore:
    store = stores.make(workspace, table, f"{name}_{stock}_{ttl_days}", stock=stock, ttl_days=ttl_days)
    first = pd.DataFrame({table.key: table.customers[:10], "event_timestamp": table.sundays[0]})
    store.get_historical_features(first, table.references).to_df()
    return store


def _retrieve(workspace: Workspace, table: Table, stock: bool, ttl_days: int) -> Outcome:
    store = _warm_store(workspace, table, "pandas", stock, ttl_days)
    figures: dict[str, float] = {}
    answer: dict[str, float] = {}
    for name, frame in (
        ("1,000 rows at one date", _questions(table, FEW, one_date=True)),
        ("1,000 rows on random days", _questions(table, FEW)),
        ("400,000 rows", _questions(table, MANY)),
    ):
        with timed(figures, f"{name} to pandas"):
            rows = store.get_historical_features(frame, table.references).to_df()
        sums = checksums(rows, table.features, rows["weight"].to_numpy())
        answer |= {f"{name} {feature}": total for feature, total in sums.items()}
    return Outcome(figures, answer)


def _in_spark(workspace: Workspace, table: Table, stock: bool, ttl_days: int) -> Outcome:
    store, frame = _warm_store(workspace, table, "spark", stock, ttl_days), _questions(table, MANY)
    figures: dict[str, float] = {}
    with timed(figures, "400,000 rows summed in Spark"):
        rows = store.get_historical_features(frame, table.references).to_spark_df()  # type: ignore[attr-defined]
        [sums] = rows.selectExpr(*(f"sum({name} * weight) as {name}" for name in table.features)).collect()
    return Outcome(figures, sums.asDict())
