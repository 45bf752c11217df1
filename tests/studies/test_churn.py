"""Churn on a simulated log, checked against its raw files."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import classification_report

from flipping import flip_after, unpublished
from lookback import engine
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import FOREST, Learner
from lookback.modelling.pruning import correlated_groups
from lookback.modelling.splits import dealt_folds, spaced
from lookback.scoring.online import Scorer
from lookback.simulate import sparkify
from lookback.warehouse import dbt
from lookback.workspace import scaffold
from modelling import made_up

CANCELLED = "Cancellation Confirmation"
IDS = {"userId": str}


def read_log(folder):
    log = pd.concat(pd.read_json(path, lines=True, dtype=IDS) for path in sorted(folder.glob("*.json")))
    return log.dropna(subset="registration").assign(at=lambda rows: pd.to_datetime(rows["ts"], unit="ms", utc=True))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    sparkify.write(folder := tmp_path_factory.mktemp("log"), sparkify.Service(users=900, session_events=25, seed=1))
    return folder


@pytest.fixture(scope="module")
def log(files):
    return read_log(files)


@pytest.fixture(scope="module")
def report(workspace, cli, files, forget):
    cli("load", files).ok()
    cli("build").ok()
    cli("train", "churn").ok()
    yield workspace.reports / "churn"
    forget("sparkify", "churn")


@pytest.fixture(scope="module")
def predictions(report):
    return pd.read_csv(report / "tables" / "test_predictions.csv", dtype=IDS, parse_dates=["as_of"])


@pytest.mark.slow
def test_features_equal_those_of_the_log_and_hold_no_names(workspace, spark, report, log):
    stamp = pd.Timestamp("2018-11-11", tz="UTC")
    found = spark.table("sparkify_features").where("event_timestamp = '2018-11-11'").toPandas()
    past = log[log["at"] < stamp]
    users, recent = past.groupby("userId"), past[past["at"] >= stamp - pd.Timedelta(weeks=4)]
    days = (stamp - users["at"].min().dt.floor("D")).dt.days
    expected = {
        "songs_per_day_lifetime": (past["page"] == "NextSong").groupby(past["userId"]).sum() / days,
        "errors_per_day_4w": recent.query("page == 'Error'")
        .groupby("userId")
        .size()
        .div(days.clip(upper=28))
        .fillna(0),
        "days_since_registration": (stamp.timestamp() - users["registration"].min() / 1000) / 86400,
        "mean_session_seconds_lifetime": past.groupby(["userId", "sessionId"])["ts"]
        .agg(np.ptp)
        .groupby("userId")
        .mean()
        / 1000,
    }
    found = found.set_index("userId").sort_index()
    assert list(found.index) == list(days.index)
    for name, values in expected.items():
        np.testing.assert_allclose(found[name].astype(float), values, err_msg=name)
    assert set(found["state"]) == {"CA", "NY", "FL", None}
    assert not [name for name in spark.table("raw.sparkify_events").columns if "name" in name]


def assert_true_outcomes(predictions, log, weeks):
    left = log[log["page"] == CANCELLED].set_index("userId")["at"]
    for stamp, rows in predictions.groupby("as_of"):
        end = stamp + pd.Timedelta(weeks=weeks)
        assert end <= log["at"].max()
        assert set(rows["userId"]) == set(log["userId"][log["at"] < stamp]) - set(left.index[left < stamp])
        assert (rows["cancelled"] == rows["userId"].isin(left.index[left < end])).all()


@pytest.mark.slow
def test_the_test_rows_are_the_subscribers_with_their_true_outcomes(predictions, log):
    assert_true_outcomes(predictions, log, weeks=2)


@pytest.mark.slow
@pytest.mark.parametrize("weeks", [1, 3])
def test_another_horizon_and_learner_need_no_engine(cli, report, log, monkeypatch, weeks):
    monkeypatch.delattr(engine, "session")
    monkeypatch.delattr(dbt, "run")
    run = unpublished(cli, monkeypatch, "churn", "--horizon", weeks, "--learner", "lightgbm").run
    rows = run.dataset.rows
    assert "LightGBM" in run.choice.best.name
    assert_true_outcomes(
        pd.DataFrame({"userId": rows.entities, "as_of": rows.stamps, "cancelled": rows.labels}), log, weeks
    )


@pytest.mark.slow
def test_flipping_the_test_labels_changes_no_tested_model_and_no_choice(cli, report, predictions, monkeypatch):
    first = json.loads((report / "metrics.json").read_text())
    flip_after(monkeypatch, first["data"]["final_fit"]["dates"][-1])
    flipped = unpublished(cli, monkeypatch, "churn")
    np.testing.assert_array_equal(flipped.run.dataset.test_rows.labels, 1 - predictions["cancelled"])
    np.testing.assert_allclose(flipped.run.evaluation.predictions, predictions["probability"], rtol=1e-12)
    assert (flipped.metrics["grid"], flipped.run.choice.threshold) == (first["grid"], first["test"]["threshold"])
    pd.testing.assert_frame_equal(flipped.tables["pruned"], pd.read_csv(report / "tables" / "pruned.csv"))


@pytest.mark.slow
def test_the_model_finds_the_planted_causes(report, predictions):
    metrics = json.loads((report / "metrics.json").read_text())
    assert metrics["test"]["roc_auc_interval"][0] > 0.55
    assert [(point["trees"], point["depth"]) for point in metrics["grid"]] == [(50, 8), (50, 10), (100, 8), (100, 10)]
    assert pd.read_csv(report / "tables" / "importances.csv")["feature"][0].startswith(("thumbs_down", "adverts"))
    flagged = predictions["probability"] >= metrics["test"]["threshold"]
    oracle = classification_report(predictions["cancelled"], flagged, output_dict=True)
    for ours, theirs in (("cancelled", "1"), ("stayed", "0"), ("weighted", "weighted avg")):
        assert list(metrics["test"]["classes"][ours].values()) == pytest.approx(list(oracle[theirs].values()))


@pytest.mark.slow
def test_scores_come_with_three_reasons_and_leave_out_who_has_gone(workspace, cli, report, log, tmp_path):
    cli("score", "churn", "--out", tmp_path / "scores.parquet").ok()
    listed = pd.read_parquet(tmp_path / "scores.parquet")
    gone = log[(log["page"] == CANCELLED) & (log["at"] < listed["as_of"][0])]["userId"]
    assert not listed["userId"].isin(gone).any()
    top, cancelled = Scorer.open("churn", workspace).score([listed.iloc[0], {"userId": gone.iloc[0]}])
    assert top["reasons"] == listed.loc[0, ["reason_1", "reason_2", "reason_3"]].tolist()
    assert (top["action"], "raises" in top["reasons"][0]) == ("contact", True)
    assert (cancelled["probability"], cancelled["reason"]) == (None, "Has already cancelled.")


@pytest.mark.slow
def test_it_passes_the_audit(cli, report):
    cli("audit", "--view", "sparkify_features", "--cuts", 1).ok()


@pytest.mark.slow
def test_an_own_log_in_which_cancelling_is_random_gives_chance(workspace, cli, forget, tmp_path):
    sparkify.write(tmp_path, sparkify.Service(users=1500, session_events=8, random_churn=True, seed=2))
    columns = [tmp_path / "*.json", "--name", "plays", "--entity", "userId", "--time", "ts", "--kind", "page"]
    assert "Its kinds are: " in cli("add", *columns, "--cancelled", "Quit").refusal()
    try:
        cli("add", *columns, "--cancelled", CANCELLED.lower()).ok()
        cli("build").ok()
        cli("train", "churn", "--on", "plays", "--learner", "lightgbm").ok()
    finally:
        forget("plays", "churn_plays")
    low, high = json.loads((workspace.reports / "churn_plays" / "metrics.json").read_text())["test"]["roc_auc_interval"]
    assert 0.3 < low < 0.5 < high < 0.7


@pytest.mark.slow
def test_a_broken_line_is_shown_with_its_file_and_line(cli, files, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(engine, "reach", lambda _: None)
    monkeypatch.setattr(engine, "announce", lambda _: None)
    own = scaffold.init(tmp_path_factory.mktemp("own"))
    lines = (files / "2018-10-01-events.json").read_text().splitlines()
    (tmp_path / "2018-10-01-events.json").write_text("\n".join([*lines[:4], "", lines[4][:50], *lines[5:]]))
    output = cli("load", tmp_path, cwd=own.root).ok().output
    kept = pd.read_parquet(own.raw / "sparkify_events" / "_unusable.parquet")
    assert f"1 of {len(lines):,} lines are broken JSON: 2018-10-01-events.json line 6." in output
    assert f"Loaded {len(lines) - 1:,} rows" in output
    assert kept["why_unusable"].item().endswith(lines[4][:50].strip())


def test_a_chain_of_correlations_is_one_group():
    frame, noise = made_up.frame(), np.random.default_rng(5).normal(0, 0.5, (2, 900))
    frame = frame.assign(money=frame["signal"] + noise[0], sometimes=-(frame["signal"] + noise.sum(axis=0)))
    assert abs(frame["signal"].corr(frame["sometimes"])) < 0.85
    assert correlated_groups(made_up.rows(frame), 0.85) == {"signal": ["money", "sometimes"], "close": []}


def test_a_customer_is_in_one_fold_and_every_fold_has_churners():
    rows = made_up.rows(made_up.frame().assign(bought=lambda frame: frame["id"].isin(["c1", "c2", "c3", "c4"]) * 1))
    folds = pd.Series(dealt_folds(rows.units, rows.labels, 4, seed=0))
    assert (folds.groupby(rows.entities).nunique() == 1).all()
    assert set(folds[rows.labels == 1]) == {0, 1, 2, 3}


@pytest.mark.slow
def test_a_forest_cut_to_a_depth_is_the_forest_that_mllib_grows_to_it(spark, tmp_path):
    rows = made_up.rows(made_up.frame())
    shared = {"numTrees": 5, "featureSubsetStrategy": "all", "pruneTree": False}  # subsets are drawn in another order
    with Fitter(spark, tmp_path, seed=0) as fitter:
        fits = [
            fitter.start(Learner("", FOREST.estimator, shared | {"maxDepth": d}, FOREST.preprocess), rows)
            for d in (5, 3)
        ]
        deep, shallow = (fit.result() for fit in fits)
    np.testing.assert_allclose(deep.margin.cut(5, 3)(deep.preprocessing(rows.matrix)), shallow(rows.matrix))


def test_reference_dates_are_weekly_or_else_all_that_the_table_keeps():
    days = list(pd.date_range("2021-01-01", "2021-12-31", tz="Europe/Berlin"))
    month_ends = [day for day in days if day.day == 1]
    assert spaced(days, 7) == days[::7]
    assert spaced([*month_ends, days[-1]], 7) == [*month_ends, days[-1]]
