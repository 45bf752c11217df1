"""The study on a simulated retailer, checked against its planted truth and its raw file."""

import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import correlate
from scipy.special import expit
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score, average_precision_score, precision_score, recall_score

from lookback.modelling.lstm import Lstm
from lookback.modelling.saved import SavedModel
from lookback.scoring.online import Scorer
from lookback.studies.fad import kshape, labels, network, outputs, sample, selection, stacked_trees
from modelling import made_up

IDS = {"article_id": str}


@pytest.fixture(scope="module")
def files(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fashion")
    cli("simulate", "fashion", "--out", folder, "--products", 1200, "--sales-each", 300, "--seed", 1).ok()
    return folder


@pytest.fixture(scope="module")
def report(workspace, cli, files, forget):
    cli("load", files).ok()
    cli("build").ok()
    cli("train", "fad").ok()
    yield workspace.reports / "fad"
    forget("fashion", "fad")


@pytest.fixture(scope="module")
def sales(files):
    lines = pd.read_csv(files / "transactions_train.csv", dtype=IDS, parse_dates=["t_dat"])
    week = lines["t_dat"].dt.to_period("W-SAT").dt.start_time
    return lines.assign(age=(week - week.groupby(lines["article_id"]).transform("min")).dt.days // 7)


def table(report, name):
    return pd.read_csv(report / "tables" / f"{name}.csv", dtype=IDS)


def repaired(curves):
    before, now, after = curves[:, :-2], curves[:, 1:-1], curves[:, 2:]
    stockouts = (before >= 5) & (now < 0.2 * before) & (after > 1.5 * now)
    return np.column_stack([curves[:, 0], np.where(stockouts, (before + after) / 2, now), curves[:, -1]])


def features(spark):
    return spark.table("fashion_product_features").toArrow().to_pandas().set_index("article_id").sort_index()


@pytest.mark.slow
def test_the_labels_recover_the_planted_fads(report, files):
    both = table(report, "labels").merge(pd.read_csv(files / "truth.csv", dtype=IDS), on="article_id")
    assert precision_score(both["kind"] == "fad", both["fad"]) > 0.75
    assert recall_score(both["kind"] == "fad", both["fad"]) > 0.8


@pytest.mark.slow
def test_average_precision_is_twice_the_prior_on_launches_after_all_labels_were_known(report):
    metrics, predictions = json.loads((report / "metrics.json").read_text()), table(report, "test_predictions")
    assert metrics["test"]["pr_auc"] == pytest.approx(
        average_precision_score(predictions["fad"], predictions["probability"])
    )
    assert metrics["test"]["pr_auc"] > 2 * predictions["fad"].mean()
    learned = table(report, "labels").query("part in ('training', 'first gap', 'validation')")
    known = pd.to_datetime(learned["launch_week"], utc=True).max() + pd.Timedelta(weeks=26)
    assert known <= pd.to_datetime(predictions["as_of"]).min()
    assert set(table(report, "counterfactuals")["case"]) >= {"caught"}


@pytest.mark.slow
def test_the_saved_model_is_the_best_on_validation(workspace, report):
    candidates = table(report, "candidates").set_index("model")
    assert {"LightGBM", "logistic regression", "stack of trees", "LSTM"} <= set(candidates.index)
    best = candidates["validation_roc_auc"].idxmax()
    assert list(candidates.index[candidates["chosen"]]) == [best]
    learners = SavedModel.load(workspace, "fad").card.parameters["learners"]
    assert list(learners) == (["stack of trees", "LSTM"] if best == "ensemble" else [best])


@pytest.mark.slow
def test_every_training_label_is_known_when_validation_begins(report):
    parts = dict(list(table(report, "labels").groupby("part")))
    known = pd.to_datetime(parts["training"]["launch_week"], utc=True).max() + pd.Timedelta(weeks=26)
    assert known == pd.to_datetime(parts["validation"]["event_timestamp"]).min()


@pytest.mark.slow
def test_features_equal_those_of_the_raw_file(report, spark, sales):
    found = features(spark)
    early = sales[(sales["age"] < 5) & sales["article_id"].isin(found.index)]
    curves = repaired(sold := pd.crosstab(early["article_id"], early["age"]).to_numpy(float))
    days = early.groupby(["article_id", "customer_id"])["t_dat"].nunique()
    gaps = early.groupby("article_id")["t_dat"].diff().dt.days.groupby(early["article_id"])
    expected = {
        "early_sales": early.groupby("article_id").size(),
        "sales_w2": curves[:, 2],
        "peak_to_w0_ratio": curves.max(axis=1) / curves[:, 0],
        "velocity_ratio": curves[:, 1] / curves[:, 0],
        "gini": np.abs(curves[:, :, None] - curves[:, None]).sum(axis=(1, 2)) / (2 * 5 * curves.sum(axis=1)),
        "buyers": days.groupby("article_id").size(),
        "repeat_rate": (days > 1).groupby("article_id").mean(),
        "gap_variation": gaps.std() / gaps.mean(),
    }
    assert (curves != sold).any()
    for name, values in expected.items():
        np.testing.assert_allclose(found[name].astype(float), values, atol=1e-9, err_msg=name)


@pytest.mark.slow
def test_the_list_has_the_products_at_their_decision_week(workspace, cli, report, spark, tmp_path):
    cli("score", "fad", "--out", tmp_path / "now.csv").ok()
    listed = pd.read_csv(tmp_path / "now.csv", dtype=IDS)
    due = features(spark).query("event_timestamp == event_timestamp.max() and early_sales >= 5")
    assert sorted(listed["article_id"]) == list(due.index) != []
    served = pd.DataFrame(Scorer.open("fad", workspace).score(listed.to_dict("records")))
    np.testing.assert_allclose(served["probability"], listed["probability"])
    assert list(served["action"]) == list(listed["action"])
    assert [reason[0] for reason in served["reasons"]] == list(listed["reason_1"])


@pytest.mark.slow
def test_flipping_the_test_labels_changes_no_model_and_no_choice(cli, report, monkeypatch):
    """The test products' curves, from which labels are made, are turned round as well."""
    first, known, seen = table(report, "test_predictions"), table(report, "labels"), {}
    is_test, retrieve, label = (known["part"] == "test").to_numpy(), sample.retrieve, labels.label

    def with_reversed_curves(source):
        found = retrieve(source)
        curves = labels.Rule().curves(found.products)
        curves = np.where(is_test[:, None], curves[:, ::-1], curves)
        return replace(found, products=found.products.assign(corrected_curve=list(curves)))

    def flipped(*arguments):
        marks = label(*arguments)
        return replace(marks, rules=marks.rules | {"fad": np.where(is_test, known["fad"] == 0, marks.is_fad)})

    def keep(results, marks, selected, deployed):
        seen.update(clusters=marks.cluster, results=results, scores=results.evaluation.scores)
        return "", ""

    monkeypatch.setattr(sample, "retrieve", with_reversed_curves)
    monkeypatch.setattr(labels, "label", flipped)
    monkeypatch.setattr(outputs, "publish", keep)
    cli("train", "fad").ok()
    results, metrics = seen["results"], json.loads((report / "metrics.json").read_text())
    np.testing.assert_array_equal(results.test.labels, 1 - first["fad"])
    np.testing.assert_array_equal(seen["clusters"][~is_test], known["cluster"][~is_test])
    np.testing.assert_allclose(results.evaluation.predictions, first["probability"], rtol=1e-12)
    for name in list(seen["scores"])[1:]:
        np.testing.assert_allclose(seen["scores"][name], first[name], rtol=1e-12, err_msg=name)
    assert results.evaluation.threshold == metrics["test"]["threshold"]
    assert results.candidates.to_dict("records") == metrics["candidates"]


@pytest.mark.slow
def test_it_passes_the_audit(cli, report):
    cli("audit", "--view", "fashion_product_features", "--cuts", 1).ok()


@pytest.fixture
def files_are_loaded_again(cli, files, report):
    yield
    cli("load", files).ok()
    cli("build").ok()


@pytest.mark.slow
@pytest.mark.usefixtures("files_are_loaded_again")
def test_sales_after_the_decision_week_change_no_feature_and_no_score(workspace, cli, spark, sales, tmp_path):
    before = features(spark)
    products = [{"article_id": product} for product in before.index]
    scores = Scorer.open("fad", workspace).score(products)
    copies = np.where(sales["age"] < 5, 1, (sales["age"] % 2 == 0) * 2)
    sales.loc[sales.index.repeat(copies)].drop(columns="age").to_parquet(tmp_path / "transactions_train.parquet")
    cli("load", tmp_path).ok()
    cli("build").ok()
    pd.testing.assert_frame_equal(features(spark), before)
    assert Scorer.open("fad", workspace).score(products) == scores


@pytest.mark.slow
def test_weekly_totals_of_a_seasonal_shop_with_a_rule_of_ones_own(
    workspace, cli, spark, report, sales, forget, tmp_path
):
    week = sales["t_dat"].dt.to_period("W-SAT").dt.end_time.dt.normalize()
    plain = sales.groupby(["article_id", week]).size().unstack(fill_value=0)
    season = pd.Series(1 + 0.6 * np.sin(np.arange(plain.shape[1]) / 52 * 2 * np.pi), plain.columns)
    (plain * season).round(3).stack().rename("units").reset_index().to_csv(tmp_path / "totals.csv", index=False)
    columns = ["--product", "article_id", "--time", "t_dat", "--quantity", "units", "--totals"]
    assert "no --entity" in cli("add", tmp_path / "totals.csv", "--name", "weekly", "--entity", "x", *columns).refusal()
    try:
        cli("add", tmp_path / "totals.csv", "--name", "weekly", *columns).ok()
        cli("build").ok()
        assert "would lie in the last" in cli("train", "fad", "--on", "weekly", "--latest-peak", 24).refusal()
        rule = ["--curve-weeks", 16, "--latest-peak", 3, "--least-fall", 0.9, "--fewest-sales", 50]
        cli("train", "fad", "--on", "weekly", "--learner", "linear", *rule).ok()
        curves = spark.table("weekly_product_curves").toPandas().set_index("article_id")
    finally:
        forget("weekly", "fad_weekly")

    sold, marks = (plain * season).round(3), table(workspace.reports / "fad_weekly", "labels").set_index("article_id")
    for article, row in curves.iloc[::10].iterrows():
        own = sold.loc[article, pd.Timestamp(row["launch_week"]) :].iloc[:16]
        others = sold.drop(article)[own.index].replace(0, np.nan).mean().to_numpy()
        corrected = repaired((own.to_numpy() / (others / others.mean()))[None])[0]
        assert row["total_sales"] == pytest.approx(own.sum())
        np.testing.assert_allclose(row["corrected_curve"], corrected / corrected.max(), atol=1e-9)
    fads = curves.loc[marks.index[marks["fad"] == 1]]
    shapes = np.stack(fads["corrected_curve"])
    assert (shapes.argmax(axis=1).max(), len(fads) > 30) == (3, True)
    assert shapes[:, -2:].mean(axis=1).max() < 0.1
    assert fads["total_sales"].min() >= 50


def test_totals_of_months_are_refused(cli, tmp_path):
    (tmp_path / "months.csv").write_text("item,month,units\na,2020-01-01,5\na,2020-02-01,6\na,2020-03-01,2\n")
    columns = ["--product", "item", "--time", "month", "--quantity", "units", "--totals"]
    assert "30 days apart" in cli("add", tmp_path / "months.csv", "--name", "monthly", *columns).refusal()


@pytest.mark.parametrize("weeks", [13, 26, 52])
def test_the_shortest_spikes_are_fads_and_a_steady_seller_with_a_bulk_order_is_none(weeks):
    rule = labels.Rule.of(weeks, latest_peak=None, last_weeks=None, least_fall=0.8, fewest_sales=20, seasons=True)
    age = np.arange(weeks)
    curves = np.array([age == 0, age < 2, 0.5 ** (age * 13 / weeks), np.where(age == 1, 1, 0.25)], dtype=float)
    marks = labels.label(curves, np.full(4, 100), (curves[:1], [0]), rule)
    assert list(marks.is_fad) == [True, True, True, False]


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "ruptures", None)
    assert "needs the `fad` extra" in cli("train", "fad").refusal()


def test_kshape_finds_shifted_shapes_by_their_true_distance():
    random, weeks = np.random.default_rng(0), np.arange(26)
    kind, at = random.integers(3, size=300), random.integers(8, 14, (300, 1))
    shapes = np.array([np.abs(weeks - at) < 1, np.abs(weeks - at) < 5, np.isin(np.abs(weeks - at), (5, 6))])
    curves = shapes[kind, np.arange(300)] * random.uniform(1, 9, (300, 1)) + random.normal(0, 0.1, (300, 26))
    centroids = kshape.fit(curves, 3, seed=0)
    assert adjusted_rand_score(kind, kshape.assign(curves, centroids)) > 0.95
    distances = [min(1 - correlate(zscore(x), zscore(c), method="fft").max() / 26 for c in centroids) for x in curves]
    assert kshape.objective(curves, centroids) == pytest.approx(np.square(distances).mean())


def test_the_saved_trees_are_the_libraries_own():
    rows, fresh = made_up.rows(made_up.frame()), made_up.rows(made_up.frame(seed=1)).matrix
    chosen = selection.select(rows, 0, least_information=0, most_correlation=0.85, most=3)
    stack = stacked_trees.stack(rows, chosen, 0, folds=2, light={"learning_rate": 0.3}, extreme={"max_depth": 3})
    assert "signal" in set(chosen.table.query("fate == 'kept'")["feature"])
    for matrix in (rows.matrix, fresh):  # training rows lie on the thresholds
        log_odds = stack.contributions(matrix).sum(axis=1) + stack.margin.base_value
        np.testing.assert_allclose(stack(matrix), expit(log_odds), atol=1e-5)


@pytest.mark.slow
def test_the_saved_lstm_is_kerass(monkeypatch):
    monkeypatch.setattr(network, "MOST_EPOCHS", 2)
    curves = np.random.default_rng(0).random((80, 5))
    fitted = network.fitted_network(curves, (curves[:, 0] > curves[:, 4]).astype(int), 1, seed=0)
    lstm = Lstm(tuple(layer.astype(float) for layer in fitted.get_weights()), curves.mean(axis=0))
    np.testing.assert_allclose(expit(lstm(curves)), np.ravel(fitted(curves[:, :, None])), atol=1e-6)
