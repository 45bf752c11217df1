"""The retail models on their public dataset, against the figures that its author published."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def plain_dbt(workspace, *arguments):
    done = subprocess.run(
        [Path(sys.executable).with_name("dbt"), *arguments], cwd=workspace.dbt_project, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def retail(workspace, spark, cli, shared_data, forget):
    cli("load", shared_data / "retail").ok()
    plain_dbt(workspace, "run", "--select", "retail", "--vars", "as_of: 2020-12-06")
    labels = spark.table("retail_labels").drop("stamp_month")
    rows = spark.table("retail_features").join(labels, ["customer_id", "event_timestamp"], "full").toPandas()
    forget("retail")
    return rows


@pytest.fixture(scope="module")
def published(shared_data):
    return shared_data.parent / "expected" / "rolling_windows"


def comparable(names):
    return [name for name in names if not name.startswith("pay_") and not name.endswith(("_week", "week_end", "_id"))]


def test_the_grid_and_all_published_features_are_there(retail, published):
    features = pd.read_csv(published / "rw_rf_feat_imp.csv")["name"].str.lower()
    assert (len(retail), len(features)) == (95_197, 102)
    assert set(features) <= set(retail.columns)


def test_published_rows(retail, published):
    expected = pd.read_csv(published / "rw_features_qc.csv", dtype={"customer_id": str}).rename(columns=str.lower)
    keys = pd.DataFrame({"customer_id": expected.customer_id, "period_end": pd.to_datetime(expected.week_end).dt.date})
    names = comparable(expected.columns)
    assert len(names) == 74
    np.testing.assert_allclose(keys.merge(retail, how="left")[names].astype(float), expected[names], rtol=1e-12)


def test_published_summary_of_the_modelling_rows(retail, published):
    expected = pd.read_csv(published / "rw_features_summary.csv", header=1, index_col=0).rename(index=str.lower)
    ends = pd.to_datetime(retail.period_end)
    rows = retail[(ends == ends.groupby(ends.dt.to_period("M")).transform("max")) & (ends < "2020-11-14")]
    names = comparable(expected.index)
    assert len(rows) == 20_938
    actual = rows[names].astype(float).agg(["count", "mean", "std", "min", "max"]).T
    np.testing.assert_allclose(actual, expected.loc[names, ["count", "mean", "stddev", "min", "max"]], rtol=1e-9)


def test_payments_add_up_to_sales(retail):
    payments = [f"pay_{kind}_52w" for kind in ("cash", "credit_card", "debit_card", "gift_card", "others", "other")]
    assert (retail[payments].sum(axis=1) == retail.sales_52w).all()


@pytest.mark.slow
def test_plain_dbt_needs_no_flags(workspace, cli, shop_files, forget):
    """On simulated files, so it runs without the public data."""
    cli("load", shop_files).ok()
    try:
        assert "PASS=9 " in plain_dbt(workspace, "build", "--select", "+retail_features", "+retail_labels")
        plain_dbt(workspace, "docs", "generate")
        assert "sales_26w_over_52w" in (workspace.dbt_project / "target" / "catalog.json").read_text()
    finally:
        forget("retail")
    assert "retail" not in plain_dbt(workspace, "list", "--resource-type", "model")
