"""Seeded events, in which each entity is one case, and the comparison of a table with the oracle's rows."""

import random
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from dbt_project.oracle import Event
from lookback.store import computed
from lookback.store.readers import FileReader
from lookback.warehouse import duck
from lookback.warehouse.totals import stored

KINDS = {"a": "A", "odd": "it's \\ ${env:HOME} %s; --"}
FIRST, LAST = datetime(2019, 11, 20), datetime(2020, 4, 14)  # a year's end and a leap day; ends in mid-period
EDGES = [datetime(2019, 12, 1), datetime(2020, 1, 1), datetime(2020, 1, 5), datetime(2020, 2, 29), datetime(2020, 3, 1)]


def seeded_events(seed):
    rng = random.Random(seed)

    def instant():
        if rng.random() < 0.3:
            return rng.choice(EDGES) - timedelta(microseconds=rng.choice([0, 1]))
        return FIRST + (LAST - FIRST) * rng.random()

    events = []
    for who in [None, "007", "7", *(f"c{i}" for i in range(37))]:
        for _ in range(rng.choice([1, 2, 5, 40])):
            amount = rng.choice([None, 0, *[Decimal(rng.randint(-3000, 20_000)) / 100] * 8, Decimal("0.000001")])
            kind = rng.choice([*KINDS.values(), "new", None])
            events.append(
                Event(who, instant(), amount and Decimal(amount), rng.randint(-1, 3), str(rng.randrange(6)), kind)
            )
    return [
        *events,
        Event("cancels", datetime(2020, 1, 6, 9), Decimal("19.99"), 1, "1", "A"),
        Event("cancels", datetime(2020, 1, 6, 17), Decimal("-19.99"), -1, "2", "A"),
        Event("only returns", datetime(2020, 1, 6), Decimal("-5"), -1, "1", "A"),
        Event("huge", FIRST, Decimal("4000000000000000"), 1, "1", "A"),
        Event("huge", datetime(2020, 3, 10), Decimal("0.07"), 1, "2", "A"),
        Event(None, datetime(2020, 2, 29, 12), Decimal(1), 1, "1", "A"),  # so that the cut data is complete to the cut
        Event(None, LAST, Decimal(1), 1, "1", "A"),
    ]


EVENTS = seeded_events(2020)


def frame(spark):
    rows = [
        (who, at.replace(tzinfo=UTC), None if m is None else Decimal(m), *rest)
        for who, at, m, *rest in map(astuple, EVENTS)
    ]
    schema = "who string, at timestamp, amount decimal(24, 6), quantity int, `order` string, kind string"
    return spark.createDataFrame(rows, schema)


def by_duckdb(workspace, model):
    """All the rows of a model, as this process works them out from its running totals."""
    totals = stored.behind(workspace, "default", model)
    assert totals.state.duckdb_sql, "it is left to the engine"
    with duck.connect(workspace) as connection:
        reader = FileReader(workspace, connection)
        return reader.table(f"from {computed.snapshots(reader, totals, computed.stamps(totals))}").drop_columns(
            stored.ROW
        )


def assert_same(actual, expected):
    assert actual.keys() == expected.keys()
    for key, row in expected.items():
        assert actual[key].keys() == row.keys()
        for name, value in row.items():
            if isinstance(value, Decimal) and abs(value) < 10**9:
                assert actual[key][name] == float(value), (key, name)  # the very double that is nearest
            elif isinstance(value, float | Decimal):
                assert actual[key][name] == pytest.approx(float(value), rel=1e-14), (key, name)
            else:
                assert actual[key][name] == value, (key, name)
