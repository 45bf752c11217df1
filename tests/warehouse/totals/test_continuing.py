"""A build that continues from stored totals gives the rows of a full one, and continues only where that is sound."""

import csv
import json
from dataclasses import astuple, replace
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest

from dbt_project import seeded
from lookback.warehouse import dbt
from lookback.warehouse.totals import stored

pytestmark = pytest.mark.slow
EVENTS = dict(enumerate(event for event in seeded.seeded_events(7) if event.who not in ("huge", None)))
COLUMNS = ["--entity", "who", "--time", "at", "--amount", "amount", "--quantity", "quantity", "--row-key", "line"]
MODEL = """{{ rolling_features(
    EVENTS, entity='who', time='at', grain='week', step='day', windows=[3], timezone='Asia/Tokyo', active='amount > 0',
    measures={'sales': 'sum(amount)', 'kinds': 'count(distinct kind)', 'orders': 'count_once(`order`)'},
    splits={'of': {'measure': 'orders', 'by': 'kind', 'values': ['A']}}, decays={'sales': [2]},
    since={'return': 'amount < 0'}, latest={'last_kind': 'kind'},
    decayed_rates={'sales': [1], 'orders': [4]}, gap_spread=true, last_purchase={'last_sales': 'sales'},
    statistics={'most': 'max(amount)', 'middle': 'percentile(quantity, 0.5)'},
) }}"""
STAGING = "{{ config(materialized='view') }} select who, at, `order`, kind, quantity, AMOUNT as amount from raw.lines"


def export(path, events):
    with path.open("w", newline="") as file:
        header = "line", "who", "at", "amount", "quantity", "order", "kind"
        csv.writer(file).writerows([header, *((line, *astuple(event)) for line, event in events.items())])
    return path


def dated(start, end):
    return {line: event for line, event in EVENTS.items() if start <= event.at.date() < end}


@pytest.fixture
def build(workspace, scratch_models, forget):
    """Run dbt, and return what it said of the model and the model's rows."""

    def run(as_of, *options, amount="amount"):
        models = {"staged": STAGING.replace("AMOUNT", amount), "continued": MODEL.replace("EVENTS", "ref('staged')")}
        with scratch_models(**models):
            dbt.run(workspace, "run", "--select", "scratch", *options, variables={"as_of": as_of})
        [_, *results] = json.loads(workspace.dbt_results.read_text())["results"]
        rows = seeded.by_duckdb(workspace, "continued").to_pandas()
        return results[-1]["message"], rows.sort_values(["who", "event_timestamp"], ignore_index=True)

    yield run
    forget("lines")


def test_new_late_corrected_and_deleted_rows(workspace, cli, build, tmp_path):
    def load(name, events):
        cli("load", export(tmp_path / name, events), "--into", "lines", "--force").ok()

    def continued(as_of, **options):
        outcome, rows = build(as_of, **options)
        pd.testing.assert_frame_equal(rows, build(as_of, "--full-refresh", **options)[1], check_exact=True)
        return outcome

    first = dated(date.min, date(2020, 3, 20))
    late = dict([next((line, event) for line, event in first.items() if event.at.month == 2)])
    first = {line: event for line, event in first.items() if line not in late}
    cli("add", export(tmp_path / "first.csv", first), "--name", "lines", *COLUMNS).ok()
    assert build("2020-03-20")[0] == "OK"
    assert build("2020-03-20")[0] == "UNCHANGED"

    load("new.csv", dated(date(2020, 3, 20), date(2020, 4, 8)))
    assert continued("2020-04-20") == "FROM 2020-03-01"

    line, event = next((line, event) for line, event in first.items() if event.at.month == 3)
    load("late.csv", late | {line: replace(event, who="newcomer", amount=Decimal("1.25"), at=datetime(2020, 4, 2))})
    assert continued("2020-04-20") == "FROM 2020-01-01"
    assert continued("2020-02-11") == "FROM 2020-01-01"

    # Here a new row changes its customer's old events.
    shared = "amount / count(*) over (partition by who)"
    assert build("2020-04-20", amount=shared)[0] == "OK"
    load("last.csv", dated(date(2020, 4, 8), date.max))
    assert continued("2020-04-20", amount=shared) == "OK"

    cli(
        "add",
        export(tmp_path / "fewer.csv", dated(date(2020, 1, 1), date.max)),
        "--name",
        "lines",
        "--replace",
        *COLUMNS,
    ).ok()
    outcome, rows = build("2020-04-20", amount=shared)
    assert (outcome, rows["period_end"].min()) == ("OK", date(2020, 1, 1))


def test_events_of_many_decades(workspace, spark, scratch_models):
    events = "'(from values (1, date(\\'1950-05-13\\')), (1, date(\\'2023-07-30\\')) as races (who, at) select *)'"
    call = f"{events}, entity='who', time='at', grain='week', step='day', windows=[4], measures={{'n': 'count(*)'}}"
    with scratch_models(decades=f"{{{{ rolling_features({call}) }}}}"):
        dbt.run(workspace, "run", "--select", "decades")
    rows = seeded.by_duckdb(workspace, "decades").sort_by("period_end")
    assert rows["n_4w"].to_pylist() == [1] * 28 + [0] * (len(rows) - 29) + [1]
    assert rows["last_gap_days"][-1].as_py() == len(rows) - 1 == (date(2023, 7, 30) - date(1950, 5, 13)).days
    assert spark.table("decades").where("period_end = '1950-05-20'").select("n", "n_4w").collect() == [(0, 1)]
    assert len(stored.behind(workspace, "default", "decades").parts) == 1
