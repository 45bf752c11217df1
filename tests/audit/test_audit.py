"""The audit catches what is planted, and passes what is sound."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from lookback.audit import drift
from lookback.modelling.reference import Reference, stability_index
from lookback.modelling.suspects import suspects
from lookback.store import materialize
from lookback.store.repo import open_store
from modelling import made_up

VIEW = "{{ config(meta={'feature_view': {'entities': ['customer_id']}}) }}\n"
OWN = "over (partition by customer_id order by event_timestamp)"
PLANTED = {
    "peeking": f"""{VIEW}
        select customer_id, event_timestamp, f.sales, lag(f.sales) {OWN} as sound, lead(f.sales) {OWN} as next_sales,
            max(f.sales) over (partition by customer_id) as best_ever, purchase_flag_next_4w as joined_label
        from {{{{ ref('shop_features') }}}} as f
        join {{{{ ref('shop_labels') }}}} as l using (customer_id, event_timestamp)""",
    "early": f"""{VIEW}
        select customer_id, event_timestamp - interval 1 day as event_timestamp, sales
        from {{{{ ref('shop_features') }}}}""",
    "unchecked": VIEW + "-- {{ ref('shop_features') }}\nselect customer_id, event_timestamp, sales from shop_features",
}


def findings(workspace, check):
    return json.loads((workspace.reports / "audit" / "metrics.json").read_text())[check]


@pytest.mark.slow
def test_planted_leaks_are_named_and_the_real_tables_stay(workspace, spark, cli, shop, scratch_models):
    with scratch_models(**PLANTED):
        cli("build").ok()
        before = sorted(workspace.warehouse.rglob("*.parquet"))
        views = [f"--view={name}" for name in ("shop_features", *PLANTED)]
        assert "found 3 faults" in cli("audit", "--only", "leakage", "--cuts", 1, *views).refusal()
    found = {finding["text"].split()[0]: finding for finding in findings(workspace, "leakage")}
    assert found["shop_features"]["verdict"] == "ok"
    assert "reads shop_features" in found["unchecked"]["text"]
    leaks = {
        name: pd.read_csv(workspace.reports / "audit" / "tables" / f"leaks_{name}.csv") for name in ("peeking", "early")
    }
    assert set(leaks["peeking"]["column"]) == {"next_sales", "best_ever", "joined_label"}
    assert (leaks["peeking"]["in_the_table"] != leaks["peeking"]["from_cut_sources"]).all()
    assert set(leaks["early"]["column"]) == {"(whole row)"}
    assert sorted(workspace.warehouse.rglob("*.parquet")) == before
    assert not spark.catalog.databaseExists("scratch")
    cli("build").ok()


def test_online_values_that_differ_are_counted(workspace, cli, trained):
    cli("audit", "--only", "online", "--view", "shop_features").ok()
    assert [finding["verdict"] for finding in findings(workspace, "online")] == ["ok", "ok"]

    store = open_store(workspace)
    view, online = store.get_feature_view("shop_features"), store.provider.online_store
    [batch] = materialize._latest(store.config, view, None, None)
    rows = batch.to_pandas()
    rows.loc[:2, "sales_13w"] += 1000
    rows.loc[3:4, "__stamp"] -= timedelta(weeks=1)
    online.write_batches(store.config, view, [batch.from_pandas(rows[:-1], batch.schema)], replace=True)
    try:
        assert "3 mismatched, 1 missing, 2 stale" in cli("audit", "--only", "online", "--view", view.name).refusal()
    finally:
        materialize.publish(store, view)


def test_drift_and_the_outcomes_of_a_past_list(workspace, cli, trained):
    tested = pd.read_csv(workspace.reports / trained / "tables" / "test_predictions.csv", dtype={"customer_id": str})
    day, rows = next(iter(tested.groupby(pd.to_datetime(tested["as_of"]))))
    shutil.rmtree(folder := workspace.scores / trained, ignore_errors=True)
    folder.mkdir(parents=True)
    rows[["customer_id", "probability"]].assign(as_of=day, version=1).to_parquet(folder / f"{day:%Y-%m-%d}.parquet")

    cli("audit", "--only", "drift", "--view", "shop_features").ok()
    tables = workspace.reports / "audit" / "tables"
    reported = json.loads((workspace.reports / trained / "metrics.json").read_text())["test"]["roc_auc_by_date"]
    assert pd.read_csv(tables / f"outcomes_{trained}.csv")["roc_auc"].item() == pytest.approx(
        reported[f"{day:%Y-%m-%d}"]
    )
    psi = pd.read_csv(tables / f"drift_{trained}.csv").set_index("feature")["psi"]
    assert psi["tenure_days"] > drift.LARGE_SHIFT > psi["sales"]


def test_a_list_whose_outcomes_are_all_alike_is_not_called_ok(workspace, cli, trained):
    tested = pd.read_csv(workspace.reports / trained / "tables" / "test_predictions.csv", dtype={"customer_id": str})
    rows = tested[tested["bought"] == 0].assign(as_of=pd.to_datetime(tested["as_of"]), version=1)
    shutil.rmtree(folder := workspace.scores / trained, ignore_errors=True)
    folder.mkdir(parents=True)
    rows[["customer_id", "probability", "as_of", "version"]].to_parquet(folder / "2020-01-01.parquet")

    output = cli("audit", "--only", "drift", "--view", "shop_features").ok().output
    shutil.rmtree(folder)
    assert findings(workspace, "drift")[-1]["verdict"] == "skipped"
    assert "1 could not run. Not looked at: leakage, online." in output
    assert "nan" not in output


def test_the_stability_index_of_a_known_shift():
    before = np.arange(1000.0)[:, None]
    reference = Reference.of(before, before[:, 0])
    now = np.concatenate([before, before[:100].repeat(10, axis=0)])  # the first tenth becomes 55%
    expected = 0.45 * np.log(5.5) + 9 * 0.05 * np.log(2)
    assert stability_index(reference.shares[0], reference.shares_of(now, now[:, 0])[0]) == pytest.approx(expected)


def test_a_sudden_drop_in_the_input():
    events = pd.Series(100, pd.date_range("2021-01-01", periods=84, tz=UTC))
    assert drift.drops(events) == []
    events.iloc[-7:] = 40
    assert drift.drops(events) == [datetime(2021, 3, 19, tzinfo=UTC)]


def test_training_flags_a_feature_that_holds_the_label():
    frame = made_up.frame()
    assert suspects(made_up.rows(frame)) == {}
    planted = frame.assign(money=-frame["spent"], never=frame["signal"].where(frame["bought"] == 1))
    assert set(suspects(made_up.rows(planted))) == {"money", "never"}
