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
FOLDS = 5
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
    def learn(cls, matrix: np.ndarray, columns: Sequence[int], *, target: np.ndarray, folds: np.ndarray) -> "OutOfFold":
        """Learn the encoding of these columns. `folds` has each row's fold, a number under FOLDS."""
        indicators: list[tuple[int, int]] = []
        averaged, tables, by_fold = [], [], []
        for column in columns:
            places = _codes(matrix[:, column]) - NULL
            counts = np.bincount(places)
            commonest = np.argsort(-counts, kind="stable")[:MOST_INDICATORS]
            indicators += [(column, place + NULL) for place in commonest if counts[place] >= FEWEST_ROWS]
            if np.count_nonzero(counts) > MOST_INDICATORS:
                averaged.append(column)
                tables.append(_means(places, target, size=len(counts) + 1))
                by_fold.append(_means_without_each_fold(places, target, folds))
        indicated, codes = np.array(indicators, dtype=int).reshape(-1, 2).T
        return OutOfFold(cls(indicated, codes, np.array(averaged, dtype=int), tuple(tables)), tuple(by_fold))


@dataclass(frozen=True)
class OutOfFold:
    """Categories for rows that are learned from. A mean that holds a row's own label would look far more telling than
    it is for new rows, so each row gets the means of the other folds."""

    categories: Categories
    means: tuple[np.ndarray, ...]  # of each averaged column, by fold and then as in `Categories`

    def __call__(self, matrix: np.ndarray, folds: np.ndarray) -> np.ndarray:
        widened, averaged = self.categories(matrix), self.categories.averaged
        for place, (column, table) in enumerate(zip(averaged, self.means, strict=True), start=-len(averaged)):
            widened[:, place] = table[folds, (_codes(matrix[:, column]) - NULL).clip(max=table.shape[1] - 1)]
        return widened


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


def _means_without_each_fold(places: np.ndarray, target: np.ndarray, folds: np.ndarray) -> np.ndarray:
    means = np.full((FOLDS, places.max() + 2), target.mean())
    for fold in range(FOLDS):
        others = folds != fold
        if others.any():
            means[fold] = _means(places[others], target[others], size=means.shape[1])
    return means
