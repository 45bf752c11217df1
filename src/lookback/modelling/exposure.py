"""A first guess at an amount, in proportion to one feature, for trees to correct.

Trees predict nothing beyond what they have seen, and pool their few largest customers with smaller ones. A guess such
as "three times the recent rate of sales" grows with the customer, however large.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

FLOOR = 0.1  # of the feature's mean. It is added to every value, as those with no past also buy
ROWS_TO_CHOOSE_BY = 10_000


@dataclass(frozen=True)
class Exposure:
    column: int
    floor: float
    factor: float
    mean_log: float  # of the guesses in training

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return self.factor * (_sizes(matrix[:, self.column]) + self.floor)

    @classmethod
    def learn(cls, matrix: np.ndarray, columns: Sequence[int], target: np.ndarray, power: float) -> "Exposure | None":
        """Choose the column whose guesses have the least Tweedie deviance. None if no column is ever above 0."""
        step = 1 + len(matrix) // ROWS_TO_CHOOSE_BY
        sizes, amounts = _sizes(matrix[::step].take(columns, axis=1)), target[::step]
        usable = sizes.mean(axis=0) > 0
        if not usable.any() or not amounts.any():
            return None
        guesses = sizes[:, usable] / sizes[:, usable].mean(axis=0) + FLOOR
        guesses *= amounts.mean() / (1 + FLOOR)
        deviances = guesses ** (2 - power) / (2 - power) - amounts[:, None] * guesses ** (1 - power) / (1 - power)
        column = int(np.array(columns)[usable][deviances.sum(axis=0).argmin()])

        values = _sizes(matrix[:, column])
        floor = FLOOR * float(values.mean())
        factor = float(target.mean() / (values.mean() + floor))
        return cls(column, floor, factor, mean_log=float(np.log(factor * (values + floor)).mean()))


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, 0).clip(min=0)
