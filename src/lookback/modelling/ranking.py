"""How well scores order one set of rows. Rows with equal scores share their places."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Offer:
    """A contact: its cost, the value of a yes or of one unit, and the share of that value which the contact wins."""

    cost: float = 2
    value: float = 100
    success: float = 0.2

    @property
    def break_even(self) -> float:
        """The score from which a contact pays for itself."""
        return self.cost / (self.value * self.success)


@dataclass(frozen=True)
class Ranking:
    """The positive and negative rows at or above each distinct score, highest first, after a leading zero."""

    positives: np.ndarray
    negatives: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Ranking":
        return Order(labels, scores).ranking(np.ones(len(labels)))

    @property
    def has_both_outcomes(self) -> bool:
        return bool(self.positives[-1] and self.negatives[-1])

    @cached_property
    def recall(self) -> np.ndarray:
        return self.positives / self.positives[-1]

    @property
    def false_positive_rate(self) -> np.ndarray:
        return self.negatives / self.negatives[-1]

    @property
    def precision(self) -> np.ndarray:
        rows = self.positives + self.negatives
        return self.positives / np.where(rows > 0, rows, 1)

    def roc_auc(self) -> float:
        return float(np.trapezoid(self.recall, self.false_positive_rate))

    def roc_auc_error(self) -> float:
        """DeLong's standard error, for rows that are independent of each other."""
        auc, variance = self.roc_auc(), 0.0
        for own, other, centre in (
            (self.positives, self.false_positive_rate, 1 - auc),
            (self.negatives, self.recall, auc),
        ):
            above = (other[1:] + other[:-1]) / 2
            variance += (np.diff(own) * (above - centre) ** 2).sum() / max(own[-1] - 1, 1) / own[-1]
        return float(np.sqrt(variance))

    def pr_auc(self) -> float:
        """Average precision."""
        return float((np.diff(self.recall) * self.precision[1:]).sum())

    def lift_at_10(self) -> float:
        """The share of positives in the top tenth, over the share among all."""
        return float(self.gains(np.array(0.1)) / 0.1)

    def profit(self, shares: np.ndarray, offer: "Offer") -> np.ndarray:
        """The profit per row of the whole list, if the offer is made to each of these top shares of it."""
        rate = self.precision[-1]
        return self.gains(shares) * rate * offer.value * offer.success - shares * offer.cost

    def gains(self, shares: np.ndarray) -> np.ndarray:
        """The share of all positives that lies in each top share of the rows."""
        rows = self.positives + self.negatives
        return np.interp(shares, rows / rows[-1], self.recall)

    def roc_curve(self, false_positive_rates: np.ndarray) -> np.ndarray:
        return np.interp(false_positive_rates, self.false_positive_rate, self.recall)

    def pr_curve(self, recalls: np.ndarray) -> np.ndarray:
        return self.precision[np.searchsorted(self.recall, recalls).clip(min=1)]


class Order:
    """The rows sorted once by score, to give a `Ranking` for any weights.

    A bootstrap reweights the same order hundreds of times, which scikit-learn's metrics would sort anew each time.
    """

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        place = places(scores)
        # Neighbouring scores with only negative rows lie on one straight line of every curve, and count as one.
        has_positive = np.bincount(place, labels) > 0
        steps = np.cumsum(has_positive | np.concatenate([[True], has_positive[:-1]]))
        self._size = steps.max(initial=0) + 1
        self._cells = steps[place] + self._size * (labels == 0)

    def ranking(self, weights: np.ndarray) -> Ranking:
        return Ranking(*np.bincount(self._cells, weights, 2 * self._size).reshape(2, -1).cumsum(axis=1))


def places(scores: np.ndarray) -> np.ndarray:
    """0 for the highest score, 1 for the next distinct one, and so on."""
    return np.unique(-scores, return_inverse=True)[1]


def deciles(count: int) -> np.ndarray:
    """The tenth that each row of a ranked list is in. 1 is the top."""
    return np.arange(count) * 10 // max(count, 1) + 1
