"""The macros against the oracle. Each entity is one seeded case, so that a single dbt run checks them all."""

from datetime import date, datetime
from functools import cache

import pytest

from dbt_project import oracle
from dbt_project.seeded import EVENTS, KINDS, assert_same, by_duckdb, frame
from lookback.warehouse import dbt

WINDOWS = {"day": [2, 7, 30], "week": [4, 13], "month": [3]}
DAILY = ["week", "month"]
HORIZONS = [1, 3]
CUT = date(2020, 3, 1)  # a stamp at all three grains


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
    frame(spark).write.saveAsTable("seeded")
    # Also in another order and in other partitions, which must not matter either.
    spark.table("seeded").where(f"at < '{CUT}'").repartition(3, "order").write.saveAsTable("seeded_cut")
    models = {"month_ends": feature_model("seeded", "week", "history='month_ends'")}
    for grain in WINDOWS:
        models[f"all_{grain}"] = feature_model("seeded", grain)
        models[f"cut_{grain}"] = feature_model("seeded_cut", grain)
        labels = f"horizons={HORIZONS}, measures={{'sales': 'sum(amount)'}}"
        models[f"labels_{grain}"] = model("forward_labels", "seeded", grain, labels)
        if grain in DAILY:
            models[f"daily_{grain}"] = feature_model("seeded", grain, "step='day'")
            models[f"daily_labels_{grain}"] = model("forward_labels", "seeded", grain, f"{labels}, step='day'")
    models["daily_month_ends"] = feature_model("seeded", "week", "history='month_ends', step='day'")
    models["wrapped"] = f"select * from ({feature_model('seeded', 'week')})"
    models["short_lived"] = "{{ config(materialized='ephemeral') }} select * from seeded"
    models["on_ephemeral"] = "-- A comment.\n" + feature_model("EVENTS", "week").replace(
        "'EVENTS'", "ref('short_lived')"
    )
    with scratch_models(**models):
        dbt.run(workspace, "run", "--select", "scratch")

    return cache(lambda name: keyed(spark.table(name).toArrow()))


def keyed(table):
    found = table.drop_columns("stamp_month").to_pylist()
    assert all(row["event_timestamp"].time() == datetime.min.time() for row in found)
    rows = {(row.pop("who"), row.pop("event_timestamp").date()): row for row in found}
    assert len(rows) == len(found)
    return rows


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


@pytest.mark.parametrize("grain", DAILY)
def test_daily_rows_are_those_of_periods_that_end_on_that_day(table, grain):
    assert_same(table(f"daily_{grain}"), oracle.features(EVENTS, grain, WINDOWS[grain], KINDS, step="day"))
    assert_same(table(f"daily_labels_{grain}"), oracle.labels(EVENTS, grain, HORIZONS, step="day"))
    assert table(f"all_{grain}").items() <= table(f"daily_{grain}").items()


@pytest.mark.parametrize("name", ["all_day", "all_week", "all_month", "daily_week", "daily_month", "daily_month_ends"])
def test_duckdb_works_out_the_very_rows_that_spark_does(workspace, table, name):
    assert keyed(by_duckdb(workspace, name)) == table(name)


@pytest.mark.parametrize(("name", "is_view"), [("wrapped", False), ("on_ephemeral", True)])
def test_sql_around_or_before_the_call_changes_no_row(spark, table, name, is_view):
    assert table(name) == table("all_week")
    assert spark.table(name).dtypes == spark.table("all_week").dtypes
    assert (spark.catalog.getTable(name).tableType == "VIEW") == is_view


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
    daily = {
        key: row for key, row in table("daily_week").items() if row["period_end"] in {*saturdays, date(2020, 4, 14)}
    }
    assert table("daily_month_ends") == daily
