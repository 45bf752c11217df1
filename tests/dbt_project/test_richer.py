"""The features beyond window totals against brute force, with a composite key and in a zone that changes its clocks."""

import math
import statistics
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from dbt_project import oracle, seeded
from lookback.warehouse import dbt
from lookback.warehouse.totals import stored

pytestmark = pytest.mark.slow
ZONE = ZoneInfo("America/New_York")
TIERS = [
    (f"c{i}", datetime(2020, month, 5, hour, tzinfo=UTC), f"tier {month}")
    for i, hour in enumerate((0, 4, 5, 6) * 5)  # the week closes at 05:00 UTC on 5 January
    for month in (1, 3)
]
MODEL = """{{ rolling_features(
    'rich_events', entity=['who', 'shop'], time='at', grain='week', windows=[4], timezone='America/New_York',
    active='amount > 0', step='day',
    measures={'sales': 'sum(amount)', 'units': 'sum(quantity)', 'a_sales': "sum(amount) filter (where kind = 'A')",
        'pairs': 'count(distinct kind, quantity)',
        'orders': 'count_once(nullif(`order`, 0)) filter (where amount > 0)'},
    splits={'of': {'measure': 'orders', 'by': 'kind', 'values': ['A']}},
    lifetime=['sales'], rates=['units'], daily_rates=['sales'],
    lags={'sales': [1, 3]}, slopes=['sales', 'pairs'], decays={'sales': [2]},
    decayed_rates={'sales': [1], 'orders': [4], 'active_days': [26]}, year_ago={'sales': 48},
    gap_spread=true, last_purchase={'last_sales': 'sales', 'last_orders': 'orders'},
    since={'return': 'amount < 0'}, latest={'last_kind': 'kind'},
    statistics={
        'least': 'min(amount)', 'most': 'max(amount)', 'typical': 'mean(amount)', 'spread': 'variance(amount)',
        'opening': 'first(amount)', 'closing': 'last(amount)', 'kinds': 'distinct(kind)',
        'middle': 'percentile(quantity, 0.5)', 'usual': 'mode(quantity)',
        'most_a': "max(amount) filter (where kind = 'A')",
    },
    attributes=[{'from': 'rich_tiers', 'entity': ['customer', 'shop'], 'columns': ['tier'], 'valid_from': 'since'}],
    derived={'margin': 'sales_4w / units_4w', 'is_gold': "tier = 'tier 3' and margin > 10"},
) }}"""
APPROXIMATE = MODEL.replace("'distinct(kind)'", "'approx_distinct(kind)'").replace(" step='day',", "")


def local(instant):
    return instant.replace(tzinfo=UTC).astimezone(ZONE).replace(tzinfo=None)


def orders_begun(own, seen, is_counted):
    """Order 0 stands for a missing id."""
    purchases = sorted((event for event in own if event.buys and is_counted(event)), key=lambda event: event.at)
    first = {event.order if event.order != "0" else id(event): event for event in reversed(purchases)}
    return sum(event in seen for event in first.values())


def expected_habits(own, stamp):
    past = oracle.within(own, date.min, stamp)
    days = {day: oracle.within(past, day, day + oracle.DAY) for day in sorted({event.at.date() for event in past})}
    purchases = {day: bought for day, seen in days.items() if (bought := [event for event in seen if event.buys])}
    gaps = [(later - earlier).days for earlier, later in pairwise(purchases)]
    last = purchases[max(purchases)] if purchases else None

    def orders(seen):
        return orders_begun(own, seen, lambda event: True)

    def decayed(amount, weeks):
        keeps = 0.5 ** (1 / (7 * weeks))
        return sum(float(amount(seen)) * (1 - keeps) * keeps ** ((stamp - day).days - 1) for day, seen in days.items())

    return {
        "sales_decayed_rate_1w": decayed(oracle.money, 1),
        "orders_decayed_rate_4w": decayed(orders, 4),
        "active_days_decayed_rate_26w": decayed(lambda seen: any(event.buys for event in seen), 26),
        "gap_stddev_days": statistics.stdev(gaps) if len(gaps) > 1 else None,
        "last_sales": last and oracle.money(last),
        "last_orders": last and orders(last),
        "sales_year_ago": oracle.money(oracle.within(own, stamp - 364 * oracle.DAY, stamp - 28 * oracle.DAY)),
    }


def expected_row(who, own, stamp):
    def week(ago):
        return oracle.within(own, oracle.moved(stamp, -ago - 1, "week"), oracle.moved(stamp, -ago, "week"))

    def days_since(events, pick):
        return (stamp - pick(event.at.date() for event in events)).days if events else None

    past = oracle.within(own, date.min, stamp)
    sales = [float(oracle.money(week(ago))) for ago in range(30)]
    pairs = [len({(event.kind, event.quantity) for event in week(ago) if event.kind}) for ago in range(4)]
    tenure = days_since([event for event in past if event.buys], min)
    closes = datetime(stamp.year, stamp.month, stamp.day, tzinfo=ZONE)
    tiers = [tier for customer, since, tier in TIERS if (customer, "0") == who and since < closes]
    row = expected_habits(own, stamp) | {
        "event_timestamp": closes,
        "sales_lifetime": oracle.money(past),
        "units_per_day_lifetime": oracle.over(sum(event.quantity for event in past), tenure),
        "sales_per_day_lifetime": oracle.over(oracle.money(past), days_since(past, min)),
        "sales_lag_1w": sales[1],
        "sales_lag_3w": sales[3],
        "sales_slope_4w": np.polyfit(range(4), sales[3::-1], 1)[0],
        "pairs_slope_4w": np.polyfit(range(4), pairs[::-1], 1)[0],
        "sales_decayed_2w": sum(sale * 0.5 ** (ago / 2) for ago, sale in enumerate(sales)),
        "days_since_return": days_since([event for event in past if (event.amount or 0) < 0], max),
        "last_kind": max(((event.at, event.kind) for event in past if event.kind), default=[None])[-1],
        "tier": tiers[-1] if tiers else None,
    }
    for span, end in ((1, ""), (4, "_4w")):
        seen = [event for ago in range(span) for event in week(ago)]
        amounts = [float(m) for _, m in sorted((event.at, event.amount) for event in seen if event.amount is not None)]
        of_a = [event.amount for event in seen if event.kind == "A" and event.amount is not None]
        units, kinds = sorted(event.quantity for event in seen), {event.kind for event in seen} - {None}
        values = {
            "a_sales": sum(of_a),
            "units_per_day": oracle.over(sum(units), tenure and min(tenure, 7 * span)),
            "sales_per_day": oracle.over(oracle.money(seen), min(days_since(past, min), 7 * span)),
            "least": min(amounts, default=None),
            "most": max(amounts, default=None),
            "typical": statistics.mean(amounts) if amounts else None,
            "spread": statistics.variance(amounts) if len(amounts) > 1 else None,
            "opening": amounts[0] if amounts else None,
            "closing": amounts[-1] if amounts else None,
            "kinds": len(kinds),
            "pairs": sum(pairs[:span]),
            "orders": orders_begun(own, seen, lambda event: True),
            "of_a": orders_begun(own, seen, lambda event: event.kind == "A"),
            "of_other": orders_begun(own, seen, lambda event: event.kind != "A"),
            "middle": units[math.ceil(len(units) / 2) - 1] if units else None,
            "usual": Counter(units).most_common(1)[0][0] if units else None,
            "most_a": max(of_a, default=None),
        }
        row |= {name + end: value for name, value in values.items()}
    margin = row["margin"] = oracle.over(oracle.money(seen), sum(units))
    conditions = row["tier"] and row["tier"] == "tier 3", None if margin is None else margin > 10
    return row | {"is_gold": False if False in conditions else None if None in conditions else True}


@pytest.fixture(scope="module")
def built(workspace, spark, scratch_models):
    events = seeded.frame(spark).where("who is null or who != 'huge'").selectExpr("*", "int(`order`) % 2 as shop")
    events.write.saveAsTable("rich_events")
    tiers = spark.createDataFrame(TIERS, "customer string, since timestamp, tier string").selectExpr("*", "0 as shop")
    tiers.write.saveAsTable("rich_tiers")
    with scratch_models(rich=MODEL, approximate=APPROXIMATE):
        dbt.run(workspace, "run", "--select", "scratch")


@cache
def expected_rows():
    keyed = [
        replace(event, who=event.who and (event.who, str(int(event.order) % 2)), at=local(event.at))
        for event in seeded.EVENTS
        if event.who != "huge"
    ]
    return {(who, stamp): expected_row(who, own, stamp) for who, stamp, own, _ in oracle.grid(keyed, "day")}


def assert_equal_to_brute_force(table, expected):
    found = {((row["who"], row["shop"]), row["period_end"] + oracle.DAY): row for row in table.to_pylist()}
    assert found.keys() == expected.keys()
    for key, row in expected.items():
        for name, value in row.items():
            if isinstance(value, str | datetime | None):
                assert found[key][name] == value, (key, name)
            else:
                assert math.isclose(found[key][name], value, rel_tol=1e-9, abs_tol=1e-9), (key, name)


def test_every_kind_of_feature_equals_brute_force_in_spark(built, spark):
    assert_equal_to_brute_force(spark.table("rich").toArrow(), expected_rows())


def test_every_kind_of_feature_equals_brute_force_in_duckdb(built, workspace):
    assert_equal_to_brute_force(seeded.by_duckdb(workspace, "rich"), expected_rows())


def test_an_estimate_that_is_sparks_own_is_left_to_the_engine(built, workspace, spark):
    assert stored.behind(workspace, "default", "approximate").state.duckdb_sql is None
    sundays = {key: row for key, row in expected_rows().items() if key[1].isoweekday() == 7}
    assert_equal_to_brute_force(spark.table("approximate").toArrow(), sundays)
