"""Columns of categories as numbers that any learner can use.

In a matrix, a category is the code of its value. Nothing here depends on which code a value has, or on values that the
rows to learn from lack, so the codes may be given out before the rows are split.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookback.modelling.preprocessing import Preprocessing

UNSEEN = -1  # the code of a value that has none of its own
NULL = -2
MOST_INDICATORS = 30
FEWEST_ROWS = 10  # of a value that gets an indicator
PRIOR_ROWS = 20  # a value's mean is drawn towards the overall mean as if by so many rows


@dataclass(frozen=True)
class Categories:
    """An indicator for each common value. A column with many rarer ones also gets each value's mean label."""

    columns: np.ndarray  # of each indicator
    codes: np.ndarray  # that each indicator marks
    averaged: np.ndarray  # the columns that have means
    means: tuple[np.ndarray, ...]  # by code less NULL. The last stands for every higher code

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        """The matrix, and after it the new columns."""
        indicators = _codes(matrix.take(self.columns, axis=1)) == self.codes
        means = [
            table.take(_codes(matrix[:, [column]]) - NULL, mode="clip")
            for column, table in zip(self.averaged, self.means, strict=True)
        ]
        return np.concatenate([matrix, indicators, *means], axis=1)

    @classmethod
    def learn(
        cls, matrix: np.ndarray, columns: Sequence[int], *, target: np.ndarray, folds: np.ndarray
    ) -> tuple["Categories", np.ndarray]:
        """Also return the matrix to learn from, in which each row has the means of the other folds."""
        indicators: list[tuple[int, int]] = []
        averaged, tables, out_of_fold = [], [], []
        for column in columns:
            places = _codes(matrix[:, column]) - NULL
            counts = np.bincount(places)
            commonest = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
            indicators += [(column, place + NULL) for place in commonest if counts[place] >= FEWEST_ROWS]
            if np.count_nonzero(counts) > MOST_INDICATORS:
                averaged.append(column)
                tables.append(_means(places, target, size=len(counts) + 1))
                out_of_fold.append(_out_of_fold(places, target, folds))
        indicated, codes = np.array(indicators, dtype=int).reshape(-1, 2).T
        learned = cls(indicated, codes, np.array(averaged, dtype=int), tuple(tables))
        widened = learned(matrix)
        if averaged:
            widened[:, -len(averaged) :] = np.stack(out_of_fold, axis=1)
        return learned, widened


@dataclass(frozen=True)
class WithCategories:
    """A learner's own preprocessing, on a matrix of `width` columns and those that its categories add."""

    categories: Categories
    then: Preprocessing
    width: int

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return self.then(self.categories(matrix))

    @property
    def sources(self) -> np.ndarray:
        origins = np.concatenate([np.arange(self.width), self.categories.columns, self.categories.averaged])
        return origins[self.then.sources]


def _codes(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), NULL, values).astype(int)


def _means(places: np.ndarray, target: np.ndarray, *, size: int) -> np.ndarray:
    totals, counts = np.bincount(places, target, size), np.bincount(places, minlength=size)
    return (totals + PRIOR_ROWS * target.mean()) / (counts + PRIOR_ROWS)


def _out_of_fold(places: np.ndarray, target: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A mean that holds a row's own label would look far more telling than it is for new rows."""
    means = np.full(len(places), target.mean())
    for fold in np.unique(folds):
        if (others := folds != fold).any():
            means[~others] = _means(places[others], target[others], size=places.max() + 1)[places[~others]]
    return means
