"""Builds, training, scoring and the audit all go by each source's own date."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from lookback.errors import LookbackError
from lookback.modelling.learners import BOOSTED_TREES, FOREST
from lookback.scoring.online import Scorer
from lookback.store.repo import open_store

pytestmark = pytest.mark.slow
COLUMNS = ["--entity", "customer_id", "--time", "tran_dt"]
ORDER_LINES = """order,who,at,total,kind
A,refunded,2021-01-04,100,paid
A,refunded,2021-01-12,-10,refunded
B,split,2021-01-09,50,paid
B,split,2021-01-10,50,paid
,no id,2021-01-05,30,paid
,no id,2021-01-05,30,paid
C,no id,2021-01-06,30,paid
D,only returns,2021-01-05,-20,refunded
E,never paid,2021-01-20,0,viewed
F,never paid,2021-01-23,0,viewed
"""


def test_a_mistyped_date_changes_no_feature_or_label_and_an_order_counts_once(
    workspace, spark, cli, add_shop, shop, shop_files, forget, tmp_path
):
    pd.read_csv(shop_files / "rw_sales.csv", nrows=1).assign(tran_dt="2021-01-15").to_csv(tmp_path / "typo.csv")
    (tmp_path / "lines.csv").write_text(ORDER_LINES)
    columns = ["--entity", "who", "--time", "at", "--amount", "total", "--kind", "kind"]
    try:
        add_shop(workspace.root, "slip")
        assert "1 row dated 2021-01-15" in cli("load", tmp_path / "typo.csv", "--into", "slip").ok().output
        cli("add", tmp_path / "lines.csv", "--name", "lines", *columns, "--order", "order").ok()
        assert "1 row dated 2021-01-15" in cli("build").ok().output
        status = cli("status").ok().output
        who = ["refunded", "split", "no id", "only returns", "never paid"]
        names = [f"lines_features:{name}" for name in ("orders_4w", "aov_4w", "events_per_day_4w")]
        found = open_store(workspace).get_online_features(names, {"who": who}).to_dict()
    finally:
        forget("slip", "lines")
    assert "to 2021-01-15, last file typo.csv, complete before 2020-07-19" in status
    for table in ("features", "labels"):
        slip, clean = (spark.table(f"{name}_{table}") for name in ("slip", shop))
        assert slip.count() == clean.count()
        assert slip.exceptAll(clean).isEmpty()
    assert (found["orders_4w"], found["aov_4w"]) == ([1, 1, 3, 0, 0], [90, 100, 30, None, None])
    assert found["events_per_day_4w"][-1] == 2 / 4


@pytest.fixture
def tickets(cli, shop, shop_files, forget, tmp_path, monkeypatch):
    monkeypatch.setitem(FOREST.parameters, "numTrees", 4)
    monkeypatch.setitem(BOOSTED_TREES.parameters, "maxIter", 3)
    rows = pd.read_csv(shop_files / "rw_sales.csv").query("customer_id % 2 == 0")[::3]
    rows[rows["tran_dt"] < "2020-05-01"].to_csv(tmp_path / "early.csv")
    rows.to_csv(tmp_path / "all.csv")
    cli("add", tmp_path / "early.csv", "--name", "tickets", *COLUMNS).ok()
    yield tmp_path / "all.csv"
    forget("tickets", "lapse_shop")


def test_a_model_reads_its_views_at_one_instant(workspace, cli, trained, tickets, tmp_path):
    train = ["train", "propensity", "--on", "shop", "--with", "tickets", "--outcome", "lapse"]
    score = ["score", "lapse_shop", "--out", tmp_path / "scores.parquet"]

    def build(tickets_before):
        cli("complete", "tickets", "--before", tickets_before).ok()
        cli("build").ok()

    def listed_and_served():
        cli(*score).ok()
        listed = pd.read_parquet(tmp_path / "scores.parquet")
        served = pd.DataFrame(scorer.score(listed.to_dict("records")))
        np.testing.assert_allclose(served["probability"], listed["probability"])
        return listed

    cli("build").ok()
    assert "those of tickets_features are as of 2020-05-01" in cli(*train).refusal()
    cli("load", tickets, "--into", "tickets").ok()
    build("2020-07-19")
    cli(*train).ok()
    scorer = Scorer.open("lapse_shop", workspace)
    assert "tickets_features:orders_4w" in scorer.model.card.features
    level = listed_and_served()

    build("2020-10-01")
    assert listed_and_served().equals(level)

    build("2020-07-10")
    assert "`lookback complete tickets --before 2020-07-19`" in cli(*score).refusal()
    with pytest.raises(LookbackError, match="as of 2020-07-10"):
        scorer.score([{"customer_id": "4"}])
    audited = cli("audit", "--only", "drift", "--view", "shop_features").ok().output
    assert "skipped Drift was not measured" in audited
    assert "could not run. Not looked at: leakage, online." in audited

    cli("complete", "shop", "--before", "2020-07-24").ok()
    try:
        build("2020-07-21")
        assert set(listed_and_served()["as_of"]) == {pd.Timestamp("2020-07-21", tz="UTC")}
    finally:
        cli("complete", "shop", "--auto").ok()
        cli("build").ok()

    purchases, lapses = (
        pd.read_csv(workspace.reports / model / "tables" / "test_predictions.csv") for model in (trained, "lapse_shop")
    )
    assert (lapses["lapsed"] == 1 - purchases["bought"]).all()
    assert roc_auc_score(lapses["lapsed"], lapses["probability"]) > 0.65
