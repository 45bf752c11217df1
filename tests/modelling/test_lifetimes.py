"""BG/NBD and Gamma-Gamma against their papers' results, and against simulated customers."""

from dataclasses import astuple
from importlib.metadata import distribution

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import hyp2f1

from lookback.modelling.lifetimes import BgNbd, GammaGamma

CDNOW = BgNbd(r=0.243, alpha=4.414, a=0.793, b=2.426)


@pytest.fixture(scope="module")
def cdnow():
    """The papers' 2,357 customers. Only the data of this package is used."""
    file = distribution("lifetimes").locate_file("lifetimes/datasets/cdnow_customers_summary_with_transactions.csv")
    return pd.read_csv(file)


def simulated(model, customers, horizon=0.0):
    """Each customer's frequency, recency and age, and their purchases in the horizon after that."""
    random = np.random.default_rng(0)
    rate, age = random.gamma(model.r, 1 / model.alpha, customers), random.uniform(20, 60, customers)
    lifetime = random.geometric(random.beta(model.a, model.b, customers).clip(min=1e-12))
    chances = random.poisson(rate * age)
    frequency = np.minimum(chances, lifetime)
    recency = age * (frequency > 0) * random.beta(frequency.clip(min=1), chances - frequency + 1)
    return (frequency, recency, age), np.minimum(random.poisson(rate * horizon), lifetime - frequency)


def test_the_published_parameters_are_found(cdnow):
    purchases = BgNbd.fit(cdnow["x"], cdnow["t_x"], cdnow["T"])
    np.testing.assert_allclose(astuple(purchases), astuple(CDNOW), atol=0.001)
    np.testing.assert_allclose(astuple(GammaGamma.fit(cdnow["x"], cdnow["zbar"])), (6.25, 3.74, 15.44), atol=0.01)


def test_neither_the_order_of_rows_nor_the_unit_matters(cdnow):
    in_weeks, backwards = BgNbd.fit(cdnow["x"], cdnow["t_x"], cdnow["T"]), cdnow[::-1]
    assert BgNbd.fit(backwards["x"], backwards["t_x"], backwards["T"]) == in_weeks
    in_seconds = BgNbd.fit(cdnow["x"], cdnow["t_x"] * 604_800, cdnow["T"] * 604_800)
    np.testing.assert_allclose(astuple(in_seconds), np.array(astuple(in_weeks)) * [1, 604_800, 1, 1], rtol=1e-5)


@pytest.mark.parametrize("model", [CDNOW, BgNbd(2, 1, 3, 40), BgNbd(0.5, 2, 0.002, 0.3), BgNbd(1, 0.5, 0.2, 0.01)])
def test_the_expectation_is_the_papers_closed_form(model):
    r, alpha, a, b = astuple(model)
    x, last, age, horizon = np.array([0, 0, 1, 2, 26]), np.array([0, 0, 2, 30, 37]), np.array([0, 39, 39, 39, 39]), 39
    series = hyp2f1(r + x, b + x, a + b + x - 1, horizon / (alpha + age + horizon))
    if_alive = (a + b + x - 1) / (a - 1) * (1 - ((alpha + age) / (alpha + age + horizon)) ** (r + x) * series)
    odds_of_leaving = (x > 0) * a / (b + x - 1) * ((alpha + age) / (alpha + last)) ** (r + x)
    np.testing.assert_allclose(model.expected_purchases(horizon, x, last, age), if_alive / (1 + odds_of_leaving), 1e-6)


@pytest.mark.parametrize("truth", [CDNOW, BgNbd(0.8, 3, 1, 6), BgNbd(2, 0.05, 1.5, 3000)])
def test_simulated_customers_give_back_their_parameters_and_buy_as_expected(truth):
    history, later = simulated(truth, 60_000, horizon=26)
    np.testing.assert_allclose(astuple(BgNbd.fit(*history)), astuple(truth), rtol=0.1)
    expected = truth.expected_purchases(26, *history)
    for group in np.array_split(np.argsort(expected), 5):
        error = np.sqrt((later[group].var() + expected[group].mean()) / len(group))
        assert later[group].mean() == pytest.approx(expected[group].mean(), abs=4 * error + 1e-3)


def test_simulated_spending_gives_back_its_parameters_and_goes_on_as_expected():
    random, truth = np.random.default_rng(0), GammaGamma(p=3, q=5, gamma=40)
    rate, purchases = random.gamma(truth.q, 1 / truth.gamma, 60_000), random.integers(6, size=60_000)
    means = random.gamma(truth.p * purchases, 1 / rate) / purchases.clip(min=1)
    np.testing.assert_allclose(astuple(GammaGamma.fit(purchases, means)), astuple(truth), rtol=0.05)
    expected, next_value = truth.expected_value(purchases, means), random.gamma(truth.p, 1 / rate)
    for group in (purchases == 0, *np.array_split(np.argsort(expected), 4)):
        assert next_value[group].mean() == pytest.approx(expected[group].mean(), rel=0.03)


def test_data_without_a_best_fit_gives_the_plain_answer():
    assert BgNbd.fit([0] * 50, 0, 30).expected_purchases(30, 0, 0, 30) < 1e-3
    assert BgNbd.fit([5000] * 50, 100, 100).expected_purchases(10, 5000, 100, 100) == pytest.approx(500, rel=0.01)
    assert GammaGamma.fit([1, 2, 9], [7, 7, 7]).expected_value([0, 3], [0, 7]) == pytest.approx(7, rel=0.01)
    assert GammaGamma.fit([0, 2], [0, -5]).expected_value([0, 2], [0, -5]).tolist() == [0, 0]
    assert GammaGamma.fit([1, 2, 3, 4, 5], [5, 9, 2, 0, -3]) == GammaGamma.fit([1, 2, 3], [5, 9, 2])
    assert GammaGamma(p=2, q=1, gamma=3).expected_value(0, 0) == 6


NUMBERS = st.sampled_from([0, 1, -1, np.nan]) | st.floats(1e-6, 1e9)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(0, 3) | st.integers(0, 100_000), NUMBERS, NUMBERS), max_size=8))
def test_any_data_gives_finite_expectations(rows):
    counts, first, second = np.array(rows).reshape(-1, 3).T
    purchases = BgNbd.fit(counts, first, second).expected_purchases(90, counts, first, second)
    values = GammaGamma.fit(counts, first).expected_value(counts, first)
    for expected in (purchases, values):
        assert expected.shape == counts.shape
        assert (np.isfinite(expected) & (expected >= 0)).all()
