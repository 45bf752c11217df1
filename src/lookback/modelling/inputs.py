"""What an estimator is fitted on: a learner's preprocessing of some rows, learned from those rows alone."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from lookback.errors import LookbackError
from lookback.modelling.categories import FOLDS, Categories, OutOfFold, WithCategories
from lookback.modelling.learners import Learner
from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.rows import Rows
from lookback.modelling.splits import hash_parts


@dataclass(frozen=True)
class ForFitting:
    """The preprocessing of rows that are learned from, in this process or on the executors."""

    categories: OutOfFold | None
    then: Preprocessing

    def __call__(self, matrix: np.ndarray, units: np.ndarray) -> np.ndarray:
        return self.then(self.categories(matrix, _folds(units)) if self.categories else matrix)


def _folds(units: np.ndarray) -> np.ndarray:
    return hash_parts(units, FOLDS, "categories").astype(int)


@dataclass(frozen=True)
class Inputs:
    matrix: np.ndarray
    preprocessing: Preprocessing | WithCategories
    for_fitting: ForFitting
    values: np.ndarray  # rows x inputs, with no nulls
    target: np.ndarray
    weights: np.ndarray | None
    numbers: list[int]  # the columns of the matrix that are used, less the categories

    @classmethod
    def of(
        cls, learner: Learner, rows: Rows, *, target: np.ndarray, weights: np.ndarray | None, without: Collection[str]
    ) -> "Inputs":
        if learner.least_target is not None:
            target = target.clip(min=learner.least_target)
        if weights is None and learner.oldest_weight < 1:
            weights = _by_age(rows, learner.oldest_weight)
        usable = [name for name in rows.used if name not in without]
        if learner.select:
            selected = learner.select(rows.with_features([name for name in usable if name not in rows.categories]))
            usable = [name for name in usable if name in selected or name in rows.categories]
        if learner.negatives_per_positive and (step := _sampling_step(target, learner.negatives_per_positive)) > 1:
            kept = (target == 1) | (np.cumsum(target == 0) % step == 0)
            weights = np.where(target == 1, 1.0, step) * (1 if weights is None else weights)
            rows, target, weights = rows.where(kept), target[kept], weights[kept]
        numbers = [rows.features.index(name) for name in usable if name not in rows.categories]
        coded = [rows.features.index(name) for name in usable if name in rows.categories]

        width, widened, categories = len(rows.features), rows.matrix, None
        if coded:
            folds = _folds(rows.units)
            categories = Categories.learn(rows.matrix, coded, target=target, folds=folds)
            widened = categories(rows.matrix, folds)
        columns = [*numbers, *range(width, widened.shape[1])]
        own = learner.preprocess(widened, columns) if columns else None
        if own is None or not len(own.sources):
            raise LookbackError(
                f"No feature varies among the {len(rows):,} rows to learn from, so there is no {learner.name} "
                "to fit. Load more rows or a longer history."
            )
        preprocessing = WithCategories(categories.categories, own, width) if categories else own
        return cls(
            rows.matrix,
            preprocessing,
            ForFitting(categories, own),
            values=own(widened),
            target=target,
            weights=weights,
            numbers=numbers,
        )


def _sampling_step(labels: np.ndarray, negatives_per_positive: int) -> int:
    """One in so many of the negative rows is kept."""
    positives = int(labels.sum())
    return (len(labels) - positives) // (positives * negatives_per_positive) if positives else 1


def _by_age(rows: Rows, oldest_weight: float) -> np.ndarray | None:
    """Weights that fall steadily from the latest stamp to the oldest, with a mean of 1."""
    ages = (rows.stamps.max() - rows.stamps).total_seconds().to_numpy()
    if not ages.any():
        return None
    weights = oldest_weight ** (ages / ages.max())
    return weights / weights.mean()
