"""The general protocol, and what it reports."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error

from flipping import flip_after, unpublished
from lookback import engine
from lookback.modelling.saved import SavedModel
from lookback.tasks import retrieval
from lookback.tasks.labels import OUTCOME, Labels
from lookback.warehouse import dbt
from tasks import club
from tasks.club import days


def assert_same_tested_model(first, second):
    assert (second.run.dataset.test_rows.labels != first.run.dataset.test_rows.labels).all()
    np.testing.assert_array_equal(second.run.evaluation.predictions, first.run.evaluation.predictions)
    for key in ("model", "candidates", "sources"):
        assert second.run.metrics[key] == first.run.metrics[key]
    np.testing.assert_equal(*(vars(run.tested.interval or run.tested.calibration) for run in (first.run, second.run)))
    matrix = first.run.dataset.test_rows.matrix
    assert (second.deployed(matrix) != first.deployed(matrix)).all()  # the model in use does learn from them


@pytest.mark.slow
@pytest.mark.parametrize("name", ["buys", "spends", "answers"])
def test_flipping_the_test_labels_changes_no_tested_model_and_no_choice(cli, asked, monkeypatch, name):
    monkeypatch.delattr(engine, "session")
    monkeypatch.delattr(dbt, "run")
    first = unpublished(cli, monkeypatch, name)
    flip_after(monkeypatch, first.run.dataset.split.test[0] - pd.Timedelta(seconds=1))
    assert_same_tested_model(first, unpublished(cli, monkeypatch, name))


@pytest.mark.slow
def test_flipping_a_tables_test_labels_changes_nothing_either(cli, asked, monkeypatch):
    first, read = unpublished(cli, monkeypatch, "closes", "--without", "exit_survey"), Labels.read

    def flipped(self, stamps=None):
        rows = read(self, stamps)
        is_tested = rows["account_id"].isin(first.run.dataset.test_rows.entities)
        return rows.assign(**{OUTCOME: rows[OUTCOME].mask(is_tested, 1 - rows[OUTCOME])})

    monkeypatch.setattr(Labels, "read", flipped)
    assert_same_tested_model(first, unpublished(cli, monkeypatch, "closes", "--without", "exit_survey"))


def test_no_test_row_is_dropped_by_sampling(task):
    whole = task("buys").dataset()
    smaller = retrieval.at_dates(whole.task, whole.split, most_rows=len(whole.before_test) // 4)
    assert len(smaller.before_test) <= len(whole.before_test) // 4
    pd.testing.assert_frame_equal(smaller.test, whole.test)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["buys", "answers", "returns", "closes"])
def test_the_figures_of_a_yes_or_no_are_those_of_its_predictions(answered, name):
    rows, test = answered(name).table("test_predictions"), answered(name).metrics["test"]
    assert list(rows)[1:4] == ["as_of", "label", "prediction"]
    assert rows["as_of"].isna().all() == (name == "closes")
    assert test["roc_auc_pooled"] == pytest.approx(roc_auc_score(rows["label"], rows["prediction"]))
    lists = [own for _, own in rows.groupby("as_of")] if name == "buys" else [rows]
    assert test["roc_auc"] == pytest.approx(np.mean([roc_auc_score(own["label"], own["prediction"]) for own in lists]))
    assert test["roc_auc_interval"][0] > 0.55


@pytest.mark.parametrize("name", ["spends", "sells", "earns"])
def test_the_figures_of_a_number_are_those_of_its_predictions(answered, name):
    rows, metrics = answered(name).table("test_predictions"), answered(name).metrics
    assert metrics["test"]["mae"] == pytest.approx(mean_absolute_error(rows["label"], rows["prediction"]))
    assert metrics["test"]["rmse"] == pytest.approx(root_mean_squared_error(rows["label"], rows["prediction"]))
    assert metrics["test"]["rmse"] < 0.8 * metrics["baselines"]["overall_average"]["rmse"]
    coverage = rows["label"].between(rows["low"], rows["high"]).mean()
    assert metrics["test"]["interval_coverage"] == pytest.approx(coverage)
    assert 0.7 < coverage < 0.92
    assert (rows["prediction"] < 0).any() == (name == "earns")


def test_the_baselines_of_a_total_are_made_of_its_past(answered):
    for stamp, rows in answered("spends").table("test_predictions").set_index("member_id").groupby("as_of"):
        last, year = (
            club.purchases(stamp, days(-span), days(0)).groupby("member_id")["paid"].sum() for span in (56, 364)
        )
        np.testing.assert_allclose(rows["same_as_last_time"], last.reindex(rows.index, fill_value=0), atol=1e-9)
        first = club.PURCHASES.query("paid > 0").groupby("member_id")["at"].min()
        old = rows.index[first[rows.index] < club.local(stamp) - days(365)]
        np.testing.assert_allclose(rows["own_average"][old], (year[old] * 56 / 364).clip(lower=0), atol=1e-9)
        assert rows["bg_nbd"].sum() == pytest.approx(rows["label"].sum(), rel=0.2)


@pytest.mark.slow
def test_a_backtest_date_is_a_run_that_knows_nothing_later(cli, answered, monkeypatch):
    history = answered("spends").table("backtest")
    assert set(history["scorer"]) == {"model", "own_average", "same_as_last_time", "bg_nbd", "overall_average"}
    first, last = history.query("scorer == 'model'").itertuples()
    alone = unpublished(cli, monkeypatch, "spends", "--test-from", last.date).run.metrics["test"]
    assert (first.date < last.date, last.mae) == (True, pytest.approx(alone["mae"]))
    assert (answered("spends").folder / "figures" / "backtest.png").exists()


def test_the_model_in_use_has_learned_from_the_test(answered):
    data = answered("buys").metrics["data"]
    assert data["final_fit"]["outcomes_before"] <= data["test"]["dates"][0]
    assert data["deployed"]["dates"][-1] >= data["test"]["dates"][-1]
    assert f"up to {data['deployed']['outcomes_before']}" in answered("buys").page


def test_ids_and_free_text_are_left_out_by_name(answered, workspace):
    left_out = {"email": "an id or a name", "remark": "free text", "card_number": "an id or a name"}
    assert answered("buys").metrics["data"]["left_out"] == {
        f"members_features:{name}": why for name, why in left_out.items()
    }
    assert "members_features:remark</code> (free text)" in answered("buys").page
    kept = [name for name in SavedModel.load(workspace, "buys").card.features if name.startswith("members")]
    assert kept == [f"members_features:{name}" for name in ("plan", "newsletter", "born")]


def test_a_category_a_flag_and_a_date_are_learned_from(answered):
    weights = answered("closes").table("importances").set_index("feature")["importance"]
    assert sorted(weights.index) == ["fee", "opened", "paper", "plan"]
    assert weights.min() > 0.03


def test_the_report_says_which_source_helps(answered):
    gains = answered("answers").metrics["sources"]
    assert gains["members"]["low"] > 0 > gains["club"]["low"]


def test_the_advice_is_that_of_the_list(cli, answered, tmp_path):
    answered("buys")
    trained = cli("train", "buys", "--cost", 15, "--value", 50, "--success-rate", 0.5, "--learner", "linear").ok()
    cli("promote", "buys").ok()
    cli("score", "buys", "--out", tmp_path / "list.csv").ok()
    listed = pd.read_csv(tmp_path / "list.csv")
    contacted = listed["action"] == "contact"
    assert (contacted == (listed["probability"] >= 0.6)).all()
    assert 0 < contacted.sum() < len(listed)
    assert f"contact {contacted.sum()} of the {len(listed)} members" in " ".join(trained.output.split())


def test_each_report_has_its_own_words(answered):
    products = answered("sells").page.split("<body")[1]
    assert "products" in products
    assert not [word for word in ("customer", "member", "bought", "contact") if word in products.lower()]
    assert "count_if(Department = &#39;FUEL&#39;) &gt; 0" in answered("fuels").page
    assert "orders_13w &gt;= 2" in answered("fuels").page
    assert "Another visit within &lt;13&gt; days of one." in answered("returns").page


def test_a_column_that_gives_the_outcome_away_stops_the_run_until_it_is_confirmed(
    cli, workspace, answered, monkeypatch
):
    answered("closes")
    before = (workspace.models / "closes" / "model.json").read_bytes()
    assert "--without exit_survey" in " ".join(cli("train", "closes").refusal().split())
    assert (workspace.models / "closes" / "model.json").read_bytes() == before
    confirmed = unpublished(cli, monkeypatch, "closes", "--confirm", "Exit Survey", "--learner", "linear")
    assert confirmed.run.metrics["test"]["roc_auc"] == 1


def test_a_customer_export_with_totals_up_to_its_day_stops_the_run(cli, asked):
    refusal = " ".join(cli("train", "cheats").refusal().split())
    assert "`--without total_spent --without last_order`" in refusal


@pytest.mark.slow
def test_a_changed_question_is_remarked_on(task, answered):
    assert "has changed" not in answered("fuels").said
    fuels = task("fuels")
    trained = replace(fuels, question=replace(fuels.question, where="orders_13w >= 3")).train("linear")
    remark = "who is asked about was orders_13w >= 2 and is orders_13w >= 3"
    assert remark in trained.summary
    assert remark.replace(">", "&gt;") in trained.report.read_text()
    assert "has changed" in fuels.train("linear").summary
    assert "has changed" not in fuels.train("linear").summary


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fuels", "spends"])
def test_mllibs_learners_are_there_by_name(cli, asked, monkeypatch, name):
    run = unpublished(cli, monkeypatch, name, "--learner", "mllib-linear", "--learner", "linear").run
    merits = {candidate.name: candidate.merit for candidate in run.choice.candidates}
    [mllib] = (merit for name, merit in merits.items() if name.startswith("MLlib"))
    assert mllib == pytest.approx(merits["linear model"], rel=0.15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing"], "There is no task or study 'nothing'"),
        (["buys", "--test-from", "2030-01-01"], "No outcome is known from 2030-01-01 on"),
        (["buys", "--test-from", "2020-02-01"], "too little history"),
        (["buys", "--without", "sales_4v"], "Did you mean sales_4w"),
        (["earns", "--test-from", "2021-01-01"], "has no dates"),
        (["earns", "--backtest", 2], "nothing to backtest"),
    ],
)
def test_a_run_that_cannot_be_made_says_why(cli, asked, arguments, message):
    assert message in " ".join(cli("train", *arguments).refusal().split())
