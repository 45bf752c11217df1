"""What each source adds: the chosen learners are fitted without it, and judged on the validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookback.modelling import metrics
from lookback.modelling.fitting import Fitter
from lookback.modelling.intervals import Estimate
from lookback.modelling.selection import Choice, average
from lookback.tasks import giveaways
from lookback.tasks.dataset import Dataset

# Of the remaining error. What is known beforehand of an entity seldom says so much more than its whole history does.
MOST_THAT_A_TABLE_REMOVES = 0.25


@dataclass(frozen=True)
class Gain:
    source: str
    features: list[str]
    figure: Estimate  # the AUC that is lost without it, or the mean absolute error that is added
    share_of_error: float  # of the error without it, which it removes


def source_gains(fitter: Fitter, dataset: Dataset, choice: Choice) -> list[Gain]:
    """Nothing for a task with one source. It stops the run where an undated table adds more than can be believed."""
    task, fold, best = dataset.task, choice.folds[0], choice.best
    used = [name for name in dataset.rows.used if name not in best.without]
    by_source = {
        view.source: own
        for view in task.views
        if (own := [name for name in used if (name.rpartition(":")[0] or task.view.name) == view.name])
    }
    if len(by_source) < 2:
        return []
    fits = {
        source: [fitter.start(learner, fold.train, without=[*best.without, *own]) for learner in best.learners]
        for source, own in by_source.items()
    }
    held = fold.validation
    scores = {"": best.scores[0]} | {
        name: average([fit.result() for fit in own], best.weights)(held.matrix) for name, own in fits.items()
    }
    if held.is_regression:
        behind = metrics.compare_errors(held, scores, fitter.seed)
        errors = {name: float(np.abs(own - held.labels).mean()) for name, own in scores.items()}
    else:
        rankings = metrics.compare_rankings(held, scores, fitter.seed)
        behind = {name: quality.roc_auc_behind for name, quality in rankings.items()}
        errors = {name: 1 - quality.roc_auc.value for name, quality in rankings.items()}
    gains = [Gain(name, own, behind[name], behind[name].value / (errors[name] or 1)) for name, own in by_source.items()]
    if task.horizon:
        _refuse_tables_that_know_too_much(dataset, choice, gains)
    return gains


def _refuse_tables_that_know_too_much(dataset: Dataset, choice: Choice, gains: Sequence[Gain]) -> None:
    weights = dict(zip(dataset.rows.features, choice.best.models[0].importances, strict=True))
    for gain in gains:
        if gain.share_of_error < MOST_THAT_A_TABLE_REMOVES or gain.figure.low <= 0:
            continue
        if (strongest := max(gain.features, key=weights.__getitem__)) in dataset.static_columns:
            evidence = f"weighs most in {gain.source}, which removes {gain.share_of_error:.0%} of the remaining error"
            giveaways.refuse(dataset.task.name, {strongest: evidence})
