"""The classic baselines for a customer's future purchases and their value.

BG/NBD is from Fader, Hardie and Lee, "Counting Your Customers the Easy Way" (2005). Gamma-Gamma is from Fader and
Hardie's note "The Gamma-Gamma Model of Monetary Value" (2013). The parameters have the papers' names.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import betaln, digamma, expit, gammaln, log_expit, softmax

# Some data has no best fit: when nobody drops out, say, the likelihood rises for ever as `a` falls.
SHAPE_BOUNDS = (1e-3, 1e4)
SCALE_BOUNDS = (1e-8, 1e8)  # in units of a typical age or value
QUADRATURE_STEP = 0.12
NEGLIGIBLE = 40  # a density that has fallen by this many natural logarithms


@dataclass(frozen=True)
class BgNbd:
    """A customer buys at a steady rate, and after each repeat purchase may leave for good.

    Among customers, the rate is Gamma(r, alpha) and the chance of leaving is Beta(a, b). Each is given by `frequency`,
    the number of repeat purchases, and by the time from the first purchase to the last (`recency`) and to now (`age`).
    Any one unit of time will do.
    """

    r: float
    alpha: float
    a: float
    b: float

    @classmethod
    def fit(cls, frequency: ArrayLike, recency: ArrayLike, age: ArrayLike) -> "BgNbd":
        """The parameters of greatest likelihood."""
        (repeats, last, now), shares = _distinct(*_histories(frequency, recency, age))
        unit = float(shares @ now) or 1.0
        last, now = last / unit, now / unit
        counts, count_of_row = np.unique(repeats, return_inverse=True)
        count_shares = np.bincount(count_of_row, shares)

        def likelihood(r: float, alpha: float, a: float, b: float) -> tuple[float, list[float]]:
            # The likelihood of a customer who is still there, over the probability of being so.
            by_count = gammaln(r + counts) - gammaln(r) + betaln(a, b + counts) - betaln(a, b)
            log_odds = cls(r, alpha, a, b)._log_odds_of_staying(repeats, last, now)
            log_now, log_last = np.log(alpha + now), np.log(alpha + last)
            by_row = r * np.log(alpha) - (r + repeats) * log_now - log_expit(log_odds)

            stayed, left = shares * expit(log_odds), shares * expit(-log_odds)
            by_a = digamma(a + b) - digamma(a + b + counts)
            by_b = by_a + digamma(b + counts) - digamma(b)
            gradient = [
                count_shares @ (digamma(r + counts) - digamma(r) + np.log(alpha)) - stayed @ log_now - left @ log_last,
                r / alpha - (r + repeats) @ (stayed / (alpha + now) + left / (alpha + last)),
                count_shares @ by_a + left.sum() / a,
                count_shares @ by_b - left @ (1 / (b + np.maximum(repeats - 1, 0))),
            ]
            return count_shares @ by_count + shares @ by_row, gradient

        start = [1, 1 / (shares @ repeats + 0.1), 1, 3]
        r, alpha, a, b = _maximized(likelihood, start, [SHAPE_BOUNDS, SCALE_BOUNDS, SHAPE_BOUNDS, SHAPE_BOUNDS])
        return cls(r, alpha * unit, a, b)

    def expected_purchases(
        self, horizon: float, frequency: ArrayLike, recency: ArrayLike, age: ArrayLike
    ) -> np.ndarray:
        """Each customer's mean number of purchases within the horizon from now.

        The paper's closed form divides by a - 1, and its hypergeometric function overflows for frequent buyers. So this
        takes the integral that it stands for, over the chance of leaving.
        """
        repeats, last, now = _histories(frequency, recency, age)
        counts, count_of_row = np.unique(repeats, return_inverse=True)
        exposure, if_stayed = horizon / (self.alpha + now), np.zeros(len(repeats))
        for chances, weights in zip(*_beta_quadrature(self.a, self.b + counts), strict=True):
            chance = chances[count_of_row]
            leaves_in_time = -np.expm1(-(self.r + repeats) * np.log1p(chance * exposure))
            if_stayed += weights[count_of_row] * leaves_in_time / chance  # each purchase is one chance to leave
        return if_stayed * expit(self._log_odds_of_staying(repeats, last, now))

    def _log_odds_of_staying(self, repeats: np.ndarray, last: np.ndarray, now: np.ndarray) -> np.ndarray:
        at_last_purchase = np.log((self.b + np.maximum(repeats - 1, 0)) / self.a)
        silence = (self.r + repeats) * np.log1p((now - last) / (self.alpha + last))
        return np.where(repeats > 0, at_last_purchase - silence, np.inf)


@dataclass(frozen=True)
class GammaGamma:
    """The values of a customer's purchases are Gamma(p, rate). Among customers, the rate is Gamma(q, gamma).

    A customer without purchases, or whose mean value is not positive, says nothing about either.
    """

    p: float
    q: float
    gamma: float

    @classmethod
    def fit(cls, purchases: ArrayLike, mean_value: ArrayLike) -> "GammaGamma":
        """The parameters of greatest likelihood. If no customer says anything, every value is expected to be 0."""
        counts, means = _spending(purchases, mean_value)
        if not counts.any():
            return cls(p=1.0, q=2.0, gamma=0.0)
        (counts, means), shares = _distinct(counts[counts > 0], means[counts > 0])
        unit = float(np.exp(shares @ np.log(means)))
        totals = counts * means / unit
        sizes, size_of_row = np.unique(counts, return_inverse=True)
        size_shares = np.bincount(size_of_row, shares)

        def likelihood(p: float, q: float, gamma: float) -> tuple[float, list[float]]:
            # A customer's total over gamma is beta prime, with the shapes p x and q.
            by_p, by_q = -shares @ (counts * np.log1p(gamma / totals)), -shares @ np.log1p(totals / gamma)
            both = digamma(p * sizes + q)
            gradient = [
                by_p + size_shares @ (sizes * (both - digamma(p * sizes))),
                by_q + size_shares @ (both - digamma(q)),
                shares @ ((q * totals / gamma - p * counts) / (gamma + totals)),
            ]
            return p * by_p + q * by_q - size_shares @ betaln(p * sizes, q), gradient

        p, q, gamma = _maximized(likelihood, [2, 2, 1], [SHAPE_BOUNDS, SHAPE_BOUNDS, SCALE_BOUNDS])
        return cls(p, q, gamma * unit)

    def expected_value(self, purchases: ArrayLike, mean_value: ArrayLike) -> np.ndarray:
        """The mean value of each customer's next purchase: between their own mean and the population's.

        Where a heavy tail makes that mean infinite, as q <= 1 does the population's, the harmonic mean stands in.
        """
        counts, means = _spending(purchases, mean_value)
        shape = self.p * counts + self.q
        return self.p * (self.gamma + counts * means) / np.where(shape > 1, shape - 1, shape)


def _non_negative(values: ArrayLike) -> np.ndarray:
    numbers = np.atleast_1d(np.asarray(values, dtype=float))
    return np.where(np.isfinite(numbers) & (numbers > 0), numbers, 0)


def _histories(frequency: ArrayLike, recency: ArrayLike, age: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    repeats, last, now = np.broadcast_arrays(_non_negative(frequency), _non_negative(recency), _non_negative(age))
    return repeats, np.minimum(last, now), now


def _spending(purchases: ArrayLike, mean_value: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    counts, means = _non_negative(purchases), _non_negative(mean_value)
    return np.where(means > 0, counts, 0), means


def _distinct(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows, as columns, and each one's share of all rows. They are sorted, so order cannot matter."""
    table = np.stack(columns)[:, np.lexsort(columns)]
    firsts = np.flatnonzero(np.diff(table, prepend=np.nan).any(axis=0))
    return table.take(firsts, axis=1), np.diff(firsts, append=table.shape[1]) / table.shape[1]


def _maximized(
    likelihood: Callable[..., tuple[float, list[float]]], start: list[float], bounds: list[tuple[float, float]]
) -> list[float]:
    """`likelihood` gives a mean log-likelihood and its gradient. The search is over the parameters' logarithms."""

    def loss(logarithms: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = np.exp(logarithms)
        value, gradient = likelihood(*parameters)
        return -value, -parameters * gradient

    options = {"ftol": 1e-13, "gtol": 1e-7, "maxfun": 200}
    best = minimize(loss, np.log(start), jac=True, method="L-BFGS-B", bounds=np.log(bounds), options=options)
    return np.exp(best.x).tolist()


def _beta_quadrature(a: float, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points and their weights for a mean over Beta(a, b), with a column for each b.

    It is the trapezoid rule in log-odds, with steps that widen into the tails, which are long when a or b is small.
    """
    reach = np.arcsinh(NEGLIGIBLE / b.min(initial=min(a, 1)))
    steps = np.arange(-reach, reach, QUADRATURE_STEP)[:, None]
    log_odds = np.log((a + 1) / (b + 1)) + np.sqrt(1 / (a + 1) + 1 / (b + 1)) * np.sinh(steps)
    log_weights = a * log_expit(log_odds) + b * log_expit(-log_odds) + np.log(np.cosh(steps))
    return expit(log_odds).clip(min=1e-100), softmax(log_weights, axis=0)
