from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from lookback.modelling import metrics
from lookback.modelling.calibration import Calibration
from lookback.modelling.ranking import Order, Ranking, places
from modelling import made_up

ROWS = made_up.rows(made_up.frame())
SIGNAL = ROWS.column("signal")


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(-3, 3), st.integers(0, 3)), min_size=2, max_size=40))
def test_weighted_figures_with_ties_are_those_of_the_repeated_rows(rows):
    labels, scores, weights = np.array(rows).T
    repeated = labels.repeat(weights), scores.repeat(weights)
    assume(len(set(repeated[0])) == 2)
    ranking = Order(labels, scores).ranking(weights)
    assert ranking.roc_auc() == pytest.approx(roc_auc_score(*repeated))
    assert ranking.pr_auc() == pytest.approx(average_precision_score(*repeated))


def test_lift_shares_out_ties():
    labels = np.array([1] * 4 + [0] * 16)
    assert Ranking.of(labels, np.zeros(20)).lift_at_10() == pytest.approx(1)
    assert Ranking.of(labels, labels).lift_at_10() == pytest.approx(5)


def test_auc_is_the_mean_over_dates_that_have_both_outcomes():
    first, second, third = ROWS.dates().values()
    rows = replace(ROWS, labels=np.where(np.isin(np.arange(len(ROWS)), third), 0, ROWS.labels))
    expected = [roc_auc_score(rows.labels[at], SIGNAL[at]) for at in (first, second)]
    quality = metrics.compare_rankings(rows, {"signal": SIGNAL}, seed=0)["signal"]
    assert [estimate.value for estimate in quality.roc_auc_by_date.values()] == pytest.approx(expected)
    assert quality.roc_auc.value == pytest.approx(np.mean(expected)) == metrics.mean_auc(rows, SIGNAL)
    assert quality.roc_auc_pooled == pytest.approx(roc_auc_score(rows.labels, SIGNAL))


def test_the_interval_matches_delongs_and_does_not_shrink_when_customers_repeat():
    once = made_up.rows(made_up.frame(dates=1))
    scores = once.column("signal")
    wins = scores[once.labels == 1, None] > scores[once.labels == 0]
    delong = 2 * 1.96 * np.sqrt(sum(side.var(ddof=1) / len(side) for side in (wins.mean(0), wins.mean(1))))
    for rows in (once, once.where(np.tile(np.arange(len(once)), 4))):
        auc = metrics.compare_rankings(rows, {"signal": rows.column("signal")}, seed=0)["signal"].roc_auc
        assert auc.high - auc.low == pytest.approx(delong, rel=0.15)


def test_differences_are_paired():
    scores = {"first": SIGNAL, "twin": 2 * SIGNAL, "noise": ROWS.column("money")}
    compared = metrics.compare_rankings(ROWS, scores, seed=0)
    assert compared["twin"].roc_auc_behind.low == compared["twin"].roc_auc_behind.high == 0
    assert compared["noise"].roc_auc_behind.low > 0.1


def test_the_threshold_has_the_best_f1():
    labels, scores = ROWS.labels[:60], expit(SIGNAL[:60])
    result = metrics.confusion(labels, scores, metrics.best_f1_threshold(labels, scores))
    assert result.f1 == pytest.approx(max(f1_score(labels, scores >= score_column) for score_column in scores))
    assert result.false_negatives == (labels[scores < result.threshold] == 1).sum()


def test_calibration_error_is_the_gap_between_predicted_and_observed():
    labels, scores = np.array([1, 0, 0, 0, 1, 1, 1, 1]), np.repeat([0.35, 0.7], 4)
    assert metrics.probability_quality(labels, scores).ece == pytest.approx((0.1 + 0.3) / 2)


def test_deciles_are_cut_within_each_date():
    shifted = SIGNAL + 100 * ROWS.stamps.month.to_numpy()
    table = metrics.decile_table(ROWS, shifted)
    top = sum(ROWS.labels[at][np.argsort(SIGNAL[at])[-30:]].sum() for at in ROWS.dates().values())
    assert table["rows"].tolist() == [90] * 10
    assert table["positives"][0] == top


def test_calibration_is_logistic_regression_on_the_log_odds():
    scores = expit(3 * SIGNAL + 2)
    oracle = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(scores)[:, None], ROWS.labels)
    fitted = Calibration.fit(scores, ROWS.labels)
    assert (fitted.slope, fitted.intercept) == pytest.approx((oracle.coef_.item(), oracle.intercept_.item()), abs=1e-3)


@pytest.mark.parametrize("labels", [SIGNAL > 0, SIGNAL < 0], ids=["separable", "reversed"])
def test_calibration_keeps_the_order_on_extreme_validation_rows(labels):
    scores = np.append(expit(SIGNAL[:-1]), 0)
    calibrated = Calibration.fit(scores, labels.astype(int))(scores)
    assert (places(calibrated) == places(scores)).all()
    assert calibrated.mean() == pytest.approx(labels.mean())
