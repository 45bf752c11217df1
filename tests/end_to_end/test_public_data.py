"""Public files as their publishers ship them."""

import pandas as pd
import pytest

from lookback.loading import raw
from lookback.store.repo import open_store


@pytest.mark.slow
def test_online_retail(workspace, cli, shared_data, forget):
    path = shared_data / "online_retail" / "online_retail_II.csv.gz"
    columns = ["--entity", "Customer ID", "--time", "InvoiceDate", "--amount", "Quantity * Price", "--order", "Invoice"]
    try:
        added = cli("add", path, "--name", "gifts", "--month-ends-only", *columns).ok()
        cli("build").ok()
    finally:
        forget("gifts")
    assert "Loaded 1,044,847 rows" in added.output

    lines = pd.read_csv(path, dtype={"Customer ID": str, "Invoice": str}, parse_dates=["InvoiceDate"])
    stamp = pd.Timestamp("2011-12-09")  # a Friday, on which the file ends at noon
    lines = lines[lines.InvoiceDate < stamp].assign(amount=lambda rows: rows.Quantity * rows.Price)
    in_window = lines.amount.where(lines.InvoiceDate >= stamp - pd.Timedelta(weeks=13), 0)
    sales = in_window.groupby(lines["Customer ID"]).sum()
    last = lines.InvoiceDate.where(lines.amount > 0).groupby(lines["Customer ID"]).max().dt.normalize()

    features = ["gifts_features:sales_13w", "gifts_features:recency_days"]
    found = open_store(workspace).get_online_features(features, {"customer_id": list(sales.index)}).to_df()
    assert list(found.sales_13w) == pytest.approx(list(sales), abs=1e-6)
    assert list(found.recency_days) == pytest.approx(list((stamp - last).dt.days), nan_ok=True)


def test_the_real_tables_of_the_transfer_study_load(cli, shared_data, monkeypatch):
    monkeypatch.setattr(raw, "publish", lambda *_: None)
    said = cli("load", shared_data / "tables").ok().output
    for rows, dataset in {"5,630": "ecommerce_workbook", "14,606": "energy_powerco", "3,150": "telco_iranian"}.items():
        assert f"Loaded {rows} rows into raw.{dataset}" in said


@pytest.mark.slow
def test_samples_that_are_too_thin_build_and_say_why_they_cannot_train(cli, shared_data, forget):
    try:
        cli("load", shared_data / "hm", shared_data / "sparkify").ok()
        cli("build").ok()
        assert "too thin to learn from" in cli("train", "fad").refusal()
        assert "nobody in it cancels" in cli("train", "churn").refusal()
    finally:
        forget("fashion", "sparkify")
