"""The macros against the oracle. Each entity is one seeded case, so that a single dbt run checks them all."""

import random
from dataclasses import astuple
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from features import oracle
from features.oracle import Event
from lookback import dbt

KINDS = {"a": "A", "odd": "it's \\ ${env:HOME} %s; --"}
WINDOWS = {"day": [2, 7, 30], "week": [4, 13], "month": [3]}
HORIZONS = [1, 3]
FIRST, LAST = datetime(2019, 11, 20), datetime(2020, 4, 14)  # a year's end and a leap day; ends in mid-period
EDGES = [datetime(2019, 12, 1), datetime(2020, 1, 1), datetime(2020, 1, 5), datetime(2020, 2, 29), datetime(2020, 3, 1)]
CUT = date(2020, 3, 1)  # a stamp at all three grains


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


def model(macro, events, grain, more):
    return f"{{{{ {macro}({events!r}, entity='who', time='at', grain='{grain}', active='amount > 0', {more}) }}}}"


def feature_model(events, grain, more=""):
    return model(
        "rolling_features",
        events,
        grain,
        f"""windows={WINDOWS[grain]},
        measures={{'sales': 'sum(amount)', 'orders': 'count(distinct `order`)', 'units': 'sum(quantity)'}},
        splits={{'kind': {{'measure': 'sales', 'by': 'kind', 'values': {KINDS!r}}}}},
        ratios={{'aov': ['sales', 'orders'], 'aur': ['sales', 'units']}}, {more}""",
    )


@pytest.fixture(scope="module")
def table(workspace, spark, scratch_models):
    rows = [
        (who, at.replace(tzinfo=UTC), None if m is None else Decimal(m), *rest)
        for who, at, m, *rest in map(astuple, EVENTS)
    ]
    schema = "who string, at timestamp, amount decimal(24, 6), quantity int, `order` string, kind string"
    spark.createDataFrame(rows, schema).write.saveAsTable("seeded")
    # Also in another order and in other partitions, which must not matter either.
    spark.table("seeded").where(f"at < '{CUT}'").repartition(3, "order").write.saveAsTable("seeded_cut")
    models = {"month_ends": feature_model("seeded", "week", "history='month_ends'")}
    for grain in WINDOWS:
        models[f"all_{grain}"] = feature_model("seeded", grain)
        models[f"cut_{grain}"] = feature_model("seeded_cut", grain)
        labels = f"horizons={HORIZONS}, measures={{'sales': 'sum(amount)'}}"
        models[f"labels_{grain}"] = model("forward_labels", "seeded", grain, labels)
    with scratch_models(**models):
        dbt.run(workspace, "run", "--select", "scratch")

    def read(name):
        found = spark.table(name).drop("stamp_month").toArrow().to_pylist()
        assert all(row["event_timestamp"].time() == datetime.min.time() for row in found)
        keyed = {(row.pop("who"), row.pop("event_timestamp").date()): row for row in found}
        assert len(keyed) == len(found)
        return keyed

    return read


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


@pytest.mark.parametrize("grain", WINDOWS)
def test_features_equal_the_oracles(table, grain):
    assert_same(table(f"all_{grain}"), oracle.features(EVENTS, grain, WINDOWS[grain], KINDS))


@pytest.mark.parametrize("grain", WINDOWS)
def test_labels_equal_the_oracles(table, grain):
    assert_same(table(f"labels_{grain}"), oracle.labels(EVENTS, grain, HORIZONS))


@pytest.mark.parametrize("grain", WINDOWS)
def test_deleting_events_from_a_stamp_onward_changes_no_row_up_to_it(table, grain):
    before = {key: row for key, row in table(f"all_{grain}").items() if key[1] <= CUT}
    assert max(stamp for _, stamp in before) == CUT
    assert table(f"cut_{grain}") == before


def test_a_purchase_that_a_return_cancels_is_still_a_purchase(table):
    row = table("all_week")["cancels", date(2020, 1, 12)]
    assert (row["sales"], row["purchase_flag"], row["aur"]) == (0, 1, None)
    assert table("all_week")["only returns", date(2020, 1, 12)]["recency_days"] is None


def test_cents_survive_a_huge_value(table):
    assert table("all_week")["huge", date(2020, 3, 15)]["sales_13w"] == 0.07


def test_month_end_history_is_those_rows_of_the_whole(table):
    saturdays = [date(2019, 11, 30), date(2019, 12, 28), date(2020, 1, 25), date(2020, 2, 29), date(2020, 3, 28)]
    kept = {*saturdays, date(2020, 4, 11)}
    assert table("month_ends") == {key: row for key, row in table("all_week").items() if row["period_end"] in kept}
