import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from lookback.modelling.candidates import DEFAULT, learners_for
from lookback.modelling.fitting import Fitter
from lookback.modelling.selection import Fold, choose, refit
from lookback.modelling.stacking import stacking_weights
from modelling import made_up


def outcomes_of(true_weights, rows=50_000):
    rng = np.random.default_rng(0)
    log_odds = rng.normal(size=(rows, len(true_weights)))
    return log_odds, (rng.random(rows) < expit(log_odds @ true_weights - 2)) * 1


def test_the_weights_are_a_logistic_regressions_whatever_the_levels():
    log_odds, labels = outcomes_of([1.2, 0.5, 0.3])
    [coefficients] = LogisticRegression(C=np.inf).fit(log_odds, labels).coef_
    weights = stacking_weights(log_odds + np.array([3, 0, -5]), labels)
    assert weights == pytest.approx(coefficients / coefficients.sum(), abs=0.005)


def test_a_useless_or_backward_member_is_dropped():
    assert stacking_weights(*outcomes_of([0.02, 1, -0.5])).tolist() == [0, 1, 0]


def test_members_that_are_all_backward_share_equally():
    assert stacking_weights(*outcomes_of([-1, -0.5])).tolist() == [0.5, 0.5]


def test_the_model_that_is_fitted_again_keeps_the_weights(tmp_path):
    frame = made_up.frame(entities=1500)
    signal, money = frame["signal"].fillna(0), frame["money"].rank(pct=True)
    truth = 3 * signal + (abs(money - 0.5) < 0.2)  # a line, and a bump that only trees can follow
    rows = made_up.rows(frame.assign(bought=(np.random.default_rng(0).logistic(size=len(frame)) < truth) * 1))
    *early, last = rows.dates()
    with Fitter(None, tmp_path, seed=0) as fitter:
        choice = choose(fitter, [Fold(rows.at(early), rows.at([last]))], learners_for(DEFAULT, rows))
        [fitted] = refit(fitter, choice, rows)
        margins = [member.whole_margin(rows.matrix) for member in fitted.model.members]
    assert len(set(choice.best.weights)) > 1
    assert fitted.model(rows.matrix) == pytest.approx(expit(np.array(choice.best.weights) @ margins))
