"""The fifteen datasets in their layouts, with simulated customers, and the study on three of them."""

import json
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from lookback.errors import LookbackError
from lookback.modelling import mllib
from lookback.modelling.calibration import Calibration
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import LOGISTIC
from lookback.modelling.preprocessing import nulls_as_median
from lookback.simulate import churn, churn_layouts
from lookback.store import repo
from lookback.studies import transfer
from lookback.studies.transfer import analysis, evaluation, outputs, profiles, summary
from lookback.studies.transfer.sample import _require_both_outcomes
from lookback.warehouse import dbt

DATASETS = list(churn_layouts.LAYOUTS)
USED = ["bank_creditcard", "subscription_generic", "subscription_kkbox"]
CUSTOMERS, CAP = 500, 400


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    churn.write(folder := tmp_path_factory.mktemp("churn"), CUSTOMERS, seed=0)
    return folder


@pytest.fixture(scope="module")
def sample(workspace, cli, files, forget):
    cli("load", files).ok()
    dbt.run(workspace, "build", "--select", "path:models/transfer", variables={"transfer_cap": CAP})
    repo.apply(workspace)
    yield transfer.retrieve(workspace)
    forget(*DATASETS, "transfer")


@pytest.fixture(scope="module")
def harmonized(spark, sample):
    return spark.table("int_transfer__customers").toPandas()


@pytest.fixture(scope="module")
def report(workspace, cli, sample):
    without = [f"--without={name}" for name in DATASETS if name not in USED]
    cli("train", "transfer", "--method", "logistic", "--method", "portable", *without).ok()
    return workspace.reports / "transfer"


@pytest.mark.slow
@pytest.mark.parametrize("name", DATASETS)
def test_every_dataset_conforms(sample, harmonized, files, name):
    card, own = sample.catalogue.datasets[name], harmonized[harmonized["dataset_id"] == name]
    truth = pd.read_csv(files / "truth.csv").query("dataset_id == @name")
    assert (len(own), own["customer_id"].nunique(), own["churn"].sum()) == (CUSTOMERS, CUSTOMERS, truth["churn"].sum())
    assert {"meaning", "confidence", "tier"} == set(card.label)
    for feature in sample.catalogue.numbers:
        assert own[feature].notna().any() == (card.status(feature) != "absent"), feature
        assert 0.1 < sk.roc_auc_score(own["churn"], own[feature].fillna(0)) < 0.9, (
            feature
        )  # a leak, in either direction
    if {"tenure_months", "age"} <= set(card.measured):  # in the same units everywhere
        assert own["tenure_months"].mean() == pytest.approx(truth["months"].mean(), abs=6.5)
        assert own["age"].mean() == pytest.approx(truth["age"].mean(), abs=2)

    [capped] = (customers for customers in sample.customers if customers.dataset.name == name)
    assert (len(capped.rows), capped.rows.labels.sum()) == (CAP, int(CAP * truth["churn"].mean() + 0.5))
    shares = [capped.among(split).mean() for split in ("train", "validation", "test")]
    assert shares == pytest.approx([0.6, 0.2, 0.2], abs=0.08)


@pytest.mark.slow
def test_kkbox_has_the_payments_of_both_files_up_to_its_cutoff(harmonized, files):
    truth = pd.read_csv(files / "truth.csv").query("dataset_id == 'subscription_kkbox'")
    own = harmonized.query("dataset_id == 'subscription_kkbox'").sort_values("customer_id")
    assert list(own["transaction_count"]) == list(1 + truth["activity"] // 3)
    assert own["age"].max() < 80
    history, later = (
        churn_layouts.LAYOUTS["subscription_kkbox"](truth)[f"{name}.csv.7z"]["transaction_date"] > "20170228"
        for name in ("transactions", "transactions_v2")
    )
    assert not history.any()
    assert 0.7 < later.mean() < 1  # as in the real files


@pytest.mark.slow
def test_the_outputs(report):
    found = json.loads((report / "metrics.json").read_text())
    assert found["datasets"] == USED
    assert set(found["absent_datasets"]) == set(DATASETS) - set(USED)
    assert set(found["roc_auc"]["prior"].values()) == {0.5}
    assert min(found["roc_auc"]["portable"].values()) > 0.65
    assert len(found["roc_auc"]["logistic"]) == 5
    assert (
        f"{found['roc_auc']['portable']['leave_one_dataset_out']:.3f} on an unseen"
        in (report / "summary.txt").read_text()
    )
    names = zipfile.ZipFile(report / "results.zip").namelist()
    assert [sum(name.endswith(kind) for name in names) for kind in (".png", ".pdf", ".svg")] == [11, 11, 11]


@pytest.mark.slow
def test_one_dataset_points_to_ask(cli, sample, monkeypatch):
    def findings(sample, outcomes, *_):
        tables = sample.catalogue.tables() | profiles.tables(sample) | analysis.tables(outcomes)
        return outputs.Published("", summary.text(summary.metrics_of(sample, outcomes, tables), tables))

    monkeypatch.setattr(transfer, "publish", findings)
    without = [f"--without={name}" for name in DATASETS[1:]]
    assert "lookback ask" in " ".join(cli("train", "transfer", "--method", "logistic", *without).ok().output.split())


@pytest.mark.slow
def test_a_table_without_labels_gets_a_ranked_list(cli, report, tmp_path):
    people = churn.traits(np.random.default_rng(9), 400)
    names = {
        "id": "customer_id",
        "months": "Tenure Months",
        "activity": "transaction_count",
        "complaints": "support_score",
    }
    people[list(names)].rename(columns=names).to_csv(tmp_path / "mine.csv", index=False)
    assert (
        "AUC ran from"
        in cli("score", "transfer", "--on", tmp_path / "mine.csv", "--out", tmp_path / "ranked.csv").ok().output
    )
    ranked = pd.read_csv(tmp_path / "ranked.csv").merge(people, left_on="customer_id", right_on="id")
    assert sk.roc_auc_score(ranked["churn"], ranked["probability"]) > 0.7
    assert ranked["reason_1"].iloc[[0, -1]].str.extract(r"\((\w+) the score")[0].tolist() == ["raises", "lowers"]


@pytest.mark.slow
def test_held_out_labels_change_no_score_and_finished_fits_are_not_repeated(spark, sample, tmp_path, monkeypatch):
    *sources, target = sample.customers[:3]

    def scores(held):
        *_, experiment = transfer.leave_one_dataset_out([*sources, held])
        assert experiment.targets == (held,)
        with Fitter(spark, tmp_path, 0, memory=tmp_path / "memory") as fitter:
            return transfer.Portable(sample.catalogue, LOGISTIC, [])(fitter, experiment)().model(held.rows.matrix)

    first = scores(target)
    monkeypatch.delattr(mllib, "fit")
    assert (scores(replace(target, rows=replace(target.rows, labels=1 - target.rows.labels))) == first).all()


@pytest.mark.slow
def test_flipping_a_datasets_test_labels_changes_no_model_or_choice_that_is_tested_on_it(sample, tmp_path):
    *others, target = (customers for customers in sample.customers if customers.dataset.name in USED)
    linear = replace(LOGISTIC, estimator="sklearn.linear_model:LogisticRegression", parameters={})
    on_ranks = replace(linear, preprocess=nulls_as_median)
    trees = replace(linear, name="tree", estimator="sklearn.tree:DecisionTreeClassifier", parameters={"max_depth": 3})

    def outcomes(tested):
        protocols = (
            transfer.within_dataset,
            transfer.pooled,
            transfer.leave_one_dataset_out,
            transfer.leave_one_domain_out,
        )
        experiments = [trial for make in protocols for trial in make([*others, tested]) if tested in trial.targets]
        portable = transfer.Portable(sample.catalogue, on_ranks, with_own_labels=[linear, trees])
        with Fitter(None, tmp_path, 0) as fitter:
            return transfer.run(fitter, {"logistic": transfer.Single(linear), "portable": portable}, experiments)

    labels = np.where(target.among("test"), 1 - target.rows.labels, target.rows.labels)
    first, second = outcomes(target), outcomes(replace(target, rows=replace(target.rows, labels=labels)))
    pd.testing.assert_frame_equal(second.candidates, first.candidates, check_exact=True)
    pd.testing.assert_frame_equal(second.importances, first.importances, check_exact=True)
    before, after = (run.results[run.results["target_dataset"] == target.dataset.name] for run in (first, second))
    assert (before["experiment"].nunique(), before["error"].count()) == (5, 0)
    np.testing.assert_allclose(after["roc_auc"], 1 - before["roc_auc"])
    np.testing.assert_array_equal(after["validation_roc_auc"], before["validation_roc_auc"])


@pytest.mark.slow
def test_a_failed_fit_is_shown_and_never_averaged_away(spark, sample, tmp_path):
    good, other = sample.customers[:2]
    blank = replace(other, rows=replace(other.rows, matrix=other.rows.matrix * np.nan))
    with Fitter(spark, tmp_path, 0) as fitter:
        outcomes = transfer.run(fitter, {"logistic": transfer.Single(LOGISTIC)}, transfer.within_dataset([good, blank]))
    assert "No feature varies" in outcomes.failures["error"].item()
    assert analysis.headline(outcomes)[["failed", "datasets"]].to_numpy().tolist() == [[1, 2]]
    assert analysis.headline(outcomes)["roc_auc"].isna().all()


def test_the_figures_are_scikit_learns():
    random = np.random.default_rng(0)
    scores = random.random(200).round(2).clip(0.01, 0.99)
    labels = (random.random(200) < scores).astype(int)
    found = evaluation.figures(labels, scores, Calibration())
    of_scores = {"roc_auc": sk.roc_auc_score, "pr_auc": sk.average_precision_score, "log_loss": sk.log_loss}
    of_flags = {"f1": sk.f1_score, "balanced_accuracy": sk.balanced_accuracy_score, "precision": sk.precision_score}
    expected = {name: of(labels, scores) for name, of in of_scores.items()}
    expected |= {name: of(labels, scores >= 0.5) for name, of in of_flags.items()}
    expected |= {
        "specificity": sk.recall_score(labels, scores >= 0.5, pos_label=0),
        "brier": np.mean((labels - scores) ** 2),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


@pytest.mark.slow
def test_bad_datasets_are_named(cli, sample, files, tmp_path):
    wrong = tmp_path / "credit_card_churn.csv"
    pd.read_csv(files / wrong.name).drop(columns="Credit_Limit").to_csv(wrong, index=False)
    assert "bank_creditcard, but credit_card_churn.csv has no column 'credit_limit'" in cli("load", wrong).refusal()
    some = sample.customers[0]
    with pytest.raises(LookbackError, match=f"{some.dataset.name} has 0 customers who left"):
        _require_both_outcomes(replace(some, rows=replace(some.rows, labels=0 * some.rows.labels)))
