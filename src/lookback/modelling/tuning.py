"""A random forest, tuned over its size and depth by cross-validation. Nothing here is given the test rows."""

from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from lookback.modelling.calibration import Calibration
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.metrics import best_f1_threshold
from lookback.modelling.predictors import Average, Predictor
from lookback.modelling.pruning import correlated_groups
from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows
from lookback.modelling.trees import Trees


@dataclass(frozen=True)
class TunedForest:
    learner: Learner  # with the chosen parameters
    model: Average
    calibration: Calibration
    threshold: float  # the best F1 out of fold
    grid: pd.DataFrame
    groups: dict[str, list[str]]  # each feature that was kept, with those that were pruned for it


def tune_forest(
    fitter: Fitter,
    forest: Learner,
    rows: Rows,
    folds: np.ndarray,
    *,
    trees: Sequence[int],
    depths: Sequence[int],
    most_correlation: float,
    without: Collection[str] = (),
) -> TunedForest:
    """The point of the grid with the best mean average precision. Each fold prunes and scales on its own rows.

    A smaller forest is a part of a larger one, so only the largest is fitted: once a fold, and once on all rows.
    """
    largest = replace(forest, parameters={**forest.parameters, "numTrees": max(trees), "maxDepth": max(depths)})
    usable = [name for name in rows.features if name not in without]

    def start(own: Rows) -> tuple[dict[str, list[str]], Future[Predictor]]:
        groups = correlated_groups(own.with_features(usable), most_correlation)
        return groups, fitter.start(largest, own, without=set(rows.features) - groups.keys())

    groups, final = start(rows)
    held = [folds == fold for fold in np.unique(folds)]
    fits = [start(rows.where(~at))[1] for at in held]

    points = list(product(trees, depths))
    scores = np.empty((len(points), len(rows)))
    for fit, at in zip(fits, held, strict=True):
        scores[:, at] = [_cut(fit.result(), *point)(rows.matrix[at]) for point in points]
    by_fold = np.array([[Ranking.of(rows.labels[at], each[at]).pr_auc() for at in held] for each in scores])
    best = int(by_fold.mean(axis=1).argmax())

    grid = pd.DataFrame(points, columns=["trees", "depth"])
    grid = grid.assign(pr_auc=by_fold.mean(axis=1), pr_auc_std=by_fold.std(axis=1, ddof=1), chosen=grid.index == best)
    calibration = Calibration.fit(scores[best], rows.labels)
    chosen = replace(forest, parameters={**forest.parameters, "numTrees": points[best][0], "maxDepth": points[best][1]})
    threshold = best_f1_threshold(rows.labels, calibration(scores[best]))
    return TunedForest(chosen, Average((_cut(final.result(), *points[best]),)), calibration, threshold, grid, groups)


def _cut(forest: Predictor, trees: int, depth: int) -> Predictor:
    assert isinstance(forest.margin, Trees)
    smaller = forest.margin.cut(trees, depth)
    importances = np.bincount(forest.preprocessing.sources, smaller.importances(), len(forest.importances))
    return replace(forest, margin=smaller, importances=importances)
