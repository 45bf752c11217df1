"""Which version goes into use, and what MLflow gets of a run."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from lookback.modelling import samples, versions
from lookback.modelling.saved import SavedModel
from lookback.store.repo import retrieve_features

WEAK = DecisionTreeClassifier(max_depth=1, max_features=1, splitter="random", random_state=1)


@pytest.fixture
def fresh(workspace, task, tmp_path):
    """A task with no saved versions. Those that other tests made come back afterwards."""
    aside = {}

    def open_task(name):
        for top in (workspace.models, workspace.samples, workspace.reports):
            aside[top / name] = (top / name).rename(tmp_path / top.name) if (top / name).exists() else None
        return task(name)

    yield open_task
    for place, earlier in aside.items():
        shutil.rmtree(place, ignore_errors=True)
        if earlier:
            earlier.rename(place)


def in_use(workspace, name):
    return SavedModel.load(workspace, name).card.version


@pytest.mark.slow
def test_a_version_that_is_worse_than_the_one_in_use_stays_a_candidate(workspace, cli, fresh):
    closes = fresh("closes").overruled(without=["exit_survey"], confirmed=[])
    good = closes.train("linear")
    first = pd.read_csv(good.report.parent / "tables" / "test_predictions.csv")
    poorer = closes.train("linear", without=["plan", "paper"])
    second = pd.read_csv(good.report.parent / "tables" / "test_predictions.csv")
    assert (good.in_use, poorer.in_use, in_use(workspace, "closes")) == (True, False, 1)
    assert "only a candidate, and version 1 stays in use" in poorer.summary
    assert "only a candidate" in poorer.report.read_text()
    both = first.merge(second, on=["account_id", "label"])
    *baselines, against = poorer.metrics["gate"]["comparisons"]
    assert not any(baseline["is_worse"] for baseline in baselines)
    assert (against["rows"], against["theirs"], against["own"]) == pytest.approx(
        (
            len(both),
            roc_auc_score(both["label"], both["prediction_x"]),
            roc_auc_score(both["label"], both["prediction_y"]),
        )
    )

    assert closes.train(LogisticRegression(C=0.5)).in_use
    states = [line.split()[:2] for line in cli("models", "closes").ok().output.splitlines()[2:]]
    assert states == [["1", "earlier"], ["2", "candidate"], ["3", "in"], ["Version", "2"]]
    assert "version 1" in cli("rollback", "closes").ok().output
    assert "version 2" in cli("promote", "closes", "--version", 2).ok().output
    assert (in_use(workspace, "closes"), versions.is_candidate(workspace, "closes", 2)) == (2, False)
    assert "Its versions: 1, 2, 3" in cli("promote", "closes", "--version", 9).refusal()


def test_a_first_version_has_to_match_the_baselines(workspace, cli, fresh, tmp_path):
    stump = DecisionTreeRegressor(max_depth=1, max_features=1, splitter="random", random_state=1)
    trained = fresh("spends").train(stump)
    assert "no version is in use: its mean absolute error" in trained.summary
    assert "lookback promote spends" in cli("score", "spends", "--out", tmp_path / "list.csv").refusal()
    cli("promote", "spends").ok()
    cli("score", "spends", "--out", tmp_path / "list.csv").ok()


@pytest.mark.slow
def test_an_old_version_is_judged_only_on_rows_from_after_its_outcomes(workspace, fresh):
    buys = fresh("buys")
    model = buys.train("linear").model
    test = buys.dataset().test
    last = test[test["event_timestamp"] == test["event_timestamp"].max()]
    shutil.rmtree(samples.folder_of(workspace, model.card))
    assert "Too few test rows are new to both" in buys.train("linear").summary

    day = f"{last['event_timestamp'].iloc[0].tz_convert(buys.view.timezone):%Y-%m-%d}"
    versions.save(workspace, model.with_card(data_range={"final_fit": {"outcomes_before": day}}))
    against = buys.train(WEAK).metrics["gate"]["comparisons"][-1]
    frame = retrieve_features(workspace, last[["member_id", "event_timestamp"]], model.card.view, model.card.features)
    auc = roc_auc_score(last["label"], model.predict(model.card.encoding.of_frame(frame))["probability"])
    assert against == against | {
        "rival": "version 3",
        "rows": len(last),
        "theirs": pytest.approx(auc),
        "is_worse": True,
    }


@pytest.mark.slow
def test_mlflow_gets_the_run_and_a_model_that_scores_the_same(workspace, cli, fresh, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/mlflow.db")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    mlflow.create_experiment("buys", artifact_location=str(tmp_path / "artifacts"))
    buys = fresh("buys")
    trained = buys.train("lightgbm", seed=3)
    [run] = mlflow.search_runs(experiment_names=["buys"], output_format="list")
    assert run.data.metrics["test.roc_auc"] == trained.metrics["test"]["roc_auc"]
    assert (run.data.params["seed"], run.data.params["question.within"]) == ("3", "4w")
    assert (run.info.status, run.data.tags["lookback.in_use"]) == ("FINISHED", "True")
    logged = {path.name for path in (tmp_path / "artifacts").rglob("*")}
    assert ({"report.html", "metrics.json"} <= logged, "test_predictions.csv" in logged) == (True, False)

    loaded, card = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model"), trained.model.card
    cli("score", "buys", "--out", tmp_path / "list.parquet").ok()
    listed = pd.read_parquet(tmp_path / "list.parquet").rename(columns={"as_of": "event_timestamp"})
    features = retrieve_features(workspace, listed[["member_id", "event_timestamp"]], card.view, card.features)
    assert card.codes
    assert card.dates
    np.testing.assert_array_equal(loaded.predict(features)["probability"], listed["probability"])
    dataset = buys.dataset()
    expected = trained.model.predict(dataset.test_rows.matrix)["probability"]
    np.testing.assert_array_equal(loaded.predict(dataset.test)["probability"], expected)

    mlflow.delete_experiment(run.info.experiment_id)
    assert "Version 2 of buys is saved" in cli("train", "buys", "--learner", "linear").refusal()
