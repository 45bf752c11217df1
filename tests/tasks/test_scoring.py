"""A task's model in use: its list, its online scores and its audit."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.neural_network import MLPClassifier

import processes
from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel
from lookback.scoring.online import Scorer
from tasks import club
from tasks.club import days

REASONS = ["reason_1", "reason_2", "reason_3"]


@pytest.fixture
def listed(cli, tmp_path):
    def score(name, *options):
        cli("score", name, "--out", tmp_path / "list.parquet", *options).ok()
        return pd.read_parquet(tmp_path / "list.parquet")

    return score


def assert_served_as_listed(workspace, name, rows):
    key = rows.columns[0]
    served = pd.DataFrame(Scorer.open(name, workspace).score(rows[[key]].to_dict("records")))
    numbers = [column for column in ("probability", "prediction", "low", "high") if column in rows]
    pd.testing.assert_frame_equal(served[numbers], rows[numbers], rtol=1e-9)
    assert list(served["reasons"]) == [list(reasons.dropna()) for _, reasons in rows[REASONS].iterrows()]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["buys", "spends", "fuels", "sells", "answers", "closes", "earns", "linked"])
def test_online_scores_and_reasons_are_those_of_the_list(workspace, answered, listed, name):
    answered(name)
    assert_served_as_listed(workspace, name, listed(name))


def test_the_list_has_those_who_are_asked_about(workspace, answered, listed):
    for name in ("fuels", "closes", "earns"):
        answered(name)
    end = club.END.tz_localize(club.ZONE)
    orders = club.purchases(end, days(-91), days(0)).query("paid > 0")["member_id"].value_counts()
    assert set(listed("fuels")["member_id"]) == set(orders.index[orders >= 2])
    accounts = club.ACCOUNTS.set_index("account_id")
    assert set(listed("closes")["account_id"]) == set(accounts.query("Status == 'open'").index)
    assert set(listed("earns")["account_id"]) == set(accounts.query("Margin.isna() and Plan != 'gold'").index)
    [closed] = Scorer.open("closes", workspace).score([{"account_id": accounts.query("Status == 'closed'").index[0]}])
    assert (closed["probability"], closed["reason"]) == (None, "The outcome has already happened.")


def test_a_reason_states_a_fact_of_the_files(answered, listed):
    answered("spends")
    reasons = listed("spends").melt("member_id", REASONS, value_name="text").set_index("member_id")["text"]
    stated = reasons.str.extract(r"no order for (\d+) days; usually every (\d+)").dropna().astype(int)
    bought = (
        club.PURCHASES.query("paid > 0").assign(day=lambda rows: rows["at"].dt.floor("D")).groupby("member_id")["day"]
    )
    assert len(stated) > 10
    np.testing.assert_allclose(stated[0], (club.END - bought.max()[stated.index]).dt.days, atol=1)
    usual = (bought.max() - bought.min()).dt.days / (bought.nunique() - 1)
    np.testing.assert_allclose(stated[1], usual[stated.index], atol=0.5)
    assert not set(REASONS) & set(listed("spends", "--no-reasons"))


def test_the_past_of_what_is_predicted_is_named_in_plain_words(answered):
    meanings = answered("fuels").table("importances").set_index("feature")["meaning"]
    assert meanings["fuels_history:active_flag_13w"] == "weeks with a fuel event in the last 13 weeks"
    assert meanings["aov_4w"] == "average order value in the last 4 weeks"


def test_a_value_that_training_never_saw_is_scored(workspace, task, answered):
    answered("closes")
    model = SavedModel.load(workspace, "closes")
    rows = pd.DataFrame({"plan": ["basic", "platinum", "plus", None], "fee": 50.0, "paper": True})
    rows = rows.assign(opened=pd.Timestamp("2018-01-01"), event_timestamp=pd.NaT).reindex(
        columns=["event_timestamp", *model.card.features]
    )
    basic, unseen, plus, unknown = model.predict(model.card.encoding.of_frame(rows))["probability"]
    assert basic > max(unseen, unknown, plus) > 0


def test_a_caller_of_serve_can_turn_reasons_off(workspace, answered):
    answered("spends")
    entities = [{"member_id": club.PURCHASES.sort_values("at")["member_id"].iloc[-1]}]
    with processes.serving(workspace.root) as (_, client):
        [full], [bare] = (
            client.post("/score/spends", json={"entities": entities, **options}).json()["scores"]
            for options in ({}, {"reasons": False})
        )
    assert len(full.pop("reasons")) == 3
    assert full == bare
    assert bare["low"] <= bare["prediction"] <= bare["high"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Maximum iterations")
@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("returns", RandomForestClassifier(20, min_samples_leaf=30)),
        ("returns", MLPClassifier((4,), max_iter=20)),
        ("sells", LGBMRegressor(n_estimators=30, verbose=-1)),
    ],
    ids=["forest", "network", "LightGBM"],
)
def test_an_own_estimator_is_tested_saved_and_served(
    workspace, cli, task, answered, listed, monkeypatch, name, estimator
):
    answered(name)
    trained = task(name).train(estimator)
    assert trained.metrics["model"] == type(estimator).__name__
    assert not hasattr(estimator, "n_features_in_")  # the user's own object stays unfitted
    cli("promote", name).ok()
    monkeypatch.delattr(pickle, "loads")
    assert SavedModel.load(workspace, name).card.version == trained.model.card.version
    monkeypatch.undo()
    assert_served_as_listed(workspace, name, listed(name))


@pytest.mark.parametrize(
    ("learner", "message"), [(Ridge(), "takes a classifier"), (len, "no estimator"), ("x", "Choose")]
)
def test_what_cannot_learn_the_task_is_refused(task, learner, message):
    with pytest.raises(LookbackError, match=message):
        task("buys").train(learner)


def test_the_audit_judges_a_past_list_of_numbers(workspace, cli, answered):
    tested = answered("spends").table("test_predictions")
    day, rows = next(iter(tested.groupby(pd.to_datetime(tested["as_of"], utc=True))))
    (folder := workspace.scores / "spends").mkdir(parents=True, exist_ok=True)
    rows[["member_id", "prediction"]].assign(as_of=day, version=1).to_parquet(folder / "2021-01-01.parquet")
    cli("audit", "--only", "drift", "--only", "online", "--view", "spends").ok()
    judged = pd.read_csv(workspace.reports / "audit" / "tables" / "outcomes_spends.csv")
    assert judged["mae"].item() == pytest.approx(mean_absolute_error(rows["label"], rows["prediction"]))


@pytest.mark.slow
def test_the_audit_and_status_know_every_kind_of_task(workspace, cli, answered, listed):
    for name in ("closes", "earns", "answers"):
        answered(name)
        listed(name)
    output = (
        cli("audit", "--only", "drift", "--only", "online", "--view", "accounts_features", "--view", "answers")
        .ok()
        .output
    )
    assert "nan" not in output.split()
    status = " ".join(cli("status").ok().output.split())
    assert "test mean absolute error" in status
    assert "1900" not in status + output


@pytest.mark.slow
def test_the_audit_finds_labels_that_look_too_far_or_are_unfinished(workspace, cli, asked):
    names = ["far", "early", "returns", "spends", "answers", "closes"]
    cli("audit", "--only", "leakage", "--cuts", 1, *(f"--view={name}" for name in names)).refusal()
    findings = json.loads((workspace.reports / "audit" / "metrics.json").read_text())["leakage"]
    faults = sorted(finding["text"] for finding in findings if finding["verdict"] == "FAULT")
    assert [text.split(",")[0] for text in faults] == [
        "early has labels whose 14 days are not over",
        "far looks further ahead than its 14 days",
    ]
    verdicts = {finding["text"].split()[3]: finding["verdict"] for finding in findings}
    assert [verdicts[name] for name in names[2:]] == ["ok", "ok", "skipped", "skipped"]
