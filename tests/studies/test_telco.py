"""The five tables and their round trip: on IBM's file where the public data is at hand, and else on a simulated one."""

import json
import os
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

from flipping import unpublished
from lookback.simulate import churn
from lookback.studies import churn as churn_study

pytestmark = pytest.mark.slow
FILE = "WA_Fn-UseC_-Telco-Customer-Churn.csv"


@pytest.fixture(scope="module")
def source(workspace, cli, forget, tmp_path_factory):
    if public := os.environ.get("LOOKBACK_TEST_DATA"):
        folder = Path(public, "churn").resolve()
    else:
        churn.write(folder := tmp_path_factory.mktemp("telco"), 3000, 0, ["telco_ibm"])
    cli("load", folder / FILE).ok()
    yield pd.read_csv(folder / FILE, dtype=str, keep_default_na=False)
    forget("telco_ibm", "churn_telco")
    workspace.options.unlink(missing_ok=True)


@pytest.fixture(scope="module")
def tables(cli, source, tmp_path_factory):
    out = tmp_path_factory.mktemp("tables")
    cli("augment", "--out", out, "--factor", 2, "--format", "csv", "--prefix", "x_", "--as-of", "2020-06-30").ok()
    return out


def test_the_round_trip_returns_every_replica_to_the_cent(spark, source, tables):
    found = spark.table("telco_round_trip").toPandas()
    for name in ("MonthlyCharges", "TotalCharges"):
        source = source.assign(**{name: source[name].map(lambda text: Decimal(text) if text.strip() else None)})
    source = source.astype({"SeniorCitizen": "int32", "tenure": "int32"})
    expected = pd.concat(source.assign(customerID=source["customerID"] + f"-{replica}") for replica in (1, 2))
    pd.testing.assert_frame_equal(*(frame.sort_values("customerID", ignore_index=True) for frame in (found, expected)))


def test_the_files_hold_the_events_by_month_and_are_not_overwritten(cli, source, tables):
    months = sorted((tables / "x_billing_events.csv").glob("month=*"))
    events = pd.concat(
        pd.read_csv(file).assign(month=month.name[6:]) for month in months for file in month.glob("*.csv")
    )
    assert (events["month"] == events["date"].str[:7]).all()
    assert events["date"].max() == "2020-06-30"
    counts = {"AccountCreation": len(source), "Charge": source["tenure"].astype(int).sum()}
    counts["AccountTermination"] = (source["Churn"] == "Yes").sum()
    assert events["kind"].value_counts().to_dict() == {kind: 2 * count for kind, count in counts.items()}
    assert len(list(tables.iterdir())) == 5
    assert "--mode overwrite" in cli("augment", "--out", tables, "--format", "csv", "--prefix", "x_").refusal()


def test_churn_keeps_replicas_apart_and_owns_up_to_its_dates(workspace, cli, tables, monkeypatch):
    monkeypatch.setattr(churn_study, "MOST_ROWS", 15_000)
    assert "dates are synthetic" in cli("train", "churn", "--on", "telco", "--learner", "linear").ok().output
    report = workspace.reports / "churn_telco"
    assert "dates are synthetic" in (report / "report.html").read_text()
    assert json.loads((report / "metrics.json").read_text())["data"]["suspect_features"] == {}

    dataset = churn_study.dataset(churn_study.task(workspace, "telco", horizon=None))
    trained, tested = (
        {key.rpartition("-")[0] for key in rows.entities} for rows in (dataset.before_test, dataset.test_rows)
    )
    assert (len(tested) > 100, trained & tested) == (True, set())
    cli("audit", "--view", "telco_features", "--cuts", 1).ok()


def test_another_horizon_has_the_terminations_of_the_files(cli, tables, monkeypatch):
    events = pd.concat(map(pd.read_csv, tables.glob("x_billing_events.csv/*/*.csv")))
    left = pd.to_datetime(events.query("kind == 'AccountTermination'").set_index("customerID")["date"], utc=True)
    rows = unpublished(
        cli, monkeypatch, "churn", "--on", "telco", "--horizon", 3, "--learner", "linear"
    ).run.dataset.rows
    ends = rows.stamps + pd.DateOffset(months=3)
    assert rows.labels.any()
    assert (rows.labels == (pd.DatetimeIndex(left.reindex(rows.entities)) < ends)).all()
