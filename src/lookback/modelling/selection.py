"""Choosing among learners, and fitting the choice again. Nothing here is given the test rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np

from lookback.modelling import metrics
from lookback.modelling.calibration import Calibration
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Average, Predictor
from lookback.modelling.ranges import Range
from lookback.modelling.rows import Rows
from lookback.modelling.stacking import stacking_weights
from lookback.modelling.trees import Trees

ROWS_TO_CALIBRATE_ON = 50_000
NEAR_TIE = 0.001  # as a share of the best merit

Merit = Callable[[Rows, np.ndarray], float]  # of scores for these rows: the higher, the better


@dataclass(frozen=True)
class Fold:
    train: Rows
    validation: Rows

    @classmethod
    def cross_validation(cls, rows: Rows, folds: np.ndarray) -> list["Fold"]:
        """One for each distinct value of `folds`, which has each row's fold."""
        return [cls(rows.where(folds != fold), rows.where(folds == fold)) for fold in np.unique(folds)]


@dataclass(frozen=True)
class Candidate:
    """One learner or the average of several, fitted on each fold's training rows and judged on its validation rows."""

    learners: tuple[Learner, ...]
    without: tuple[str, ...]
    models: tuple[Average, ...]
    margins: tuple[Sequence[np.ndarray], ...]  # in each fold, of each learner
    scores: tuple[np.ndarray, ...]
    merits: tuple[float, ...]

    @property
    def name(self) -> str:
        *others, last = (learner.name for learner in self.learners)
        return f"average of {', '.join(others)} and {last}" if others else last

    @property
    def merit(self) -> float:
        return float(np.mean(self.merits))

    @property
    def weights(self) -> tuple[float, ...] | None:
        """The weights of its learners, or None if they are equal."""
        return self.models[0].weights


@dataclass(frozen=True)
class Choice:
    """The best candidate, and what its scores of rows that it had not learned from say."""

    best: Candidate
    candidates: tuple[Candidate, ...]
    folds: tuple[Fold, ...]

    @cached_property
    def labels(self) -> np.ndarray:
        return np.concatenate([fold.validation.labels for fold in self.folds])

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.fit(np.concatenate(self.best.scores), self.labels)

    @cached_property
    def threshold(self) -> float:
        """The probability with the best F1."""
        return metrics.best_f1_threshold(self.labels, self.calibration(np.concatenate(self.best.scores)))


@dataclass(frozen=True)
class Fitted:
    """The choice, fitted on some rows: a classifier with its calibration, or a regressor with its interval.

    Its first use waits for the fits, so a report on one model can be made while the next is fitting.
    """

    choice: Choice
    rows: Rows
    fits: Sequence[Future[Predictor]]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return self.calibration(self.model(matrix)) if self.calibration else self.model(matrix)

    @cached_property
    def model(self) -> Average:
        return average([fit.result() for fit in self.fits], self.choice.best.weights)

    @cached_property
    def interval(self) -> Range | None:
        choice = self.choice
        return Range.fit(np.concatenate(choice.best.scores), choice.labels) if self.rows.is_regression else None

    @cached_property
    def calibration(self) -> Calibration | None:
        """The slope comes from the first fit, to which the validation rows were new.

        After a split by time, the intercept is set on the latest rows. This fit has learned their level, and would
        otherwise be corrected for it twice.
        """
        choice, rows = self.choice, self.rows
        if rows.is_regression:
            return None
        validated = choice.folds[0].validation.stamps
        span = validated.max() - validated.min() + timedelta(days=6)  # month ends are not evenly spaced
        latest = rows.where(rows.stamps >= rows.stamps.max() - span).about(ROWS_TO_CALIBRATE_ON)
        if len(choice.folds) > 1 or latest.labels.std() == 0:
            return choice.calibration
        return choice.calibration.centred(self.model(latest.matrix), latest.labels)


def choose(
    fitter: Fitter,
    folds: Sequence[Fold],
    learners: Sequence[Learner],
    *,
    merit: Merit | None = None,
    without: Collection[str] = (),
    optional: Collection[str] = (),
    near_tie: float = NEAR_TIE,
) -> Choice:
    """The candidate with the best mean merit, among the learners and their average.

    The merit is by default the AUC, or for a number the deviance. The first learner, which should be the quickest,
    decides on the `optional` features. They stay only if they improve both its merit and its loss, since an AUC within
    a date is blind to a level that is wrong for all rows.
    """
    trial = _Trial(fitter, tuple(folds), merit or metrics.usual_merit(folds[0].train))
    used = folds[0].train.used
    excluded = tuple(name for name in used if name in without)
    excluded_and_optional = tuple(name for name in used if name in without or name in optional)
    left_out, tried, rejected, waiting = excluded, [], [], learners
    if excluded_and_optional != excluded:
        fits_without = trial.start(learners[:1], excluded_and_optional)
        fits_with = trial.start(learners[:1], excluded)
        without_optional = trial.judged(fits_without, excluded_and_optional)
        with_optional = trial.judged(fits_with, excluded)
        plain, full = _best(without_optional), _best(with_optional)
        if full.merit > plain.merit and trial.loss(full) < trial.loss(plain):
            tried, rejected = with_optional, without_optional
        else:
            left_out, tried, rejected = excluded_and_optional, without_optional, with_optional
        waiting = learners[1:]
    candidates = trial.with_average(tried + trial.judged(trial.start(waiting, left_out), left_out))
    return Choice(_best(candidates, near_tie), (*candidates, *rejected), tuple(folds))


def _best(candidates: Sequence[Candidate], near_tie: float = NEAR_TIE) -> Candidate:
    """Among the candidates that nearly tie, the average of most learners, which varies least between samples."""
    top = max(candidate.merit for candidate in candidates)
    near = [candidate for candidate in candidates if not candidate.merit < top - near_tie * abs(top)]
    return max(near, key=lambda candidate: (len(candidate.learners), candidate.merit))


def refit(fitter: Fitter, choice: Choice, *samples: Rows) -> list[Fitted]:
    """Begin to fit the best candidate again on each of these, which hold more rows than its first fit had."""
    best = choice.best
    return [
        Fitted(choice, rows, [fitter.start(learner, rows, without=best.without) for learner in best.learners])
        for rows in samples
    ]


@dataclass(frozen=True)
class _Trial:
    fitter: Fitter
    folds: tuple[Fold, ...]
    merit: Merit

    def start(
        self, learners: Sequence[Learner], without: tuple[str, ...]
    ) -> list[tuple[Learner, list[Future[Predictor]]]]:
        def fits(learner: Learner) -> list[Future[Predictor]]:
            return [
                self.fitter.start(learner, fold.train, without=without, validation=fold.validation)
                for fold in self.folds
            ]

        return [(learner, fits(learner)) for learner in learners]

    def judged(
        self, started: Sequence[tuple[Learner, list[Future[Predictor]]]], without: tuple[str, ...]
    ) -> list[Candidate]:
        candidates = []
        for learner, fits in started:
            for sized, predictors in _sizes(learner, [fit.result() for fit in fits]):
                pairs = zip(predictors, self.folds, strict=True)
                margins = [[predictor.whole_margin(fold.validation.matrix)] for predictor, fold in pairs]
                candidates.append(self._candidate([sized], without, [[one] for one in predictors], margins))
        return candidates

    def with_average(self, singles: list[Candidate]) -> list[Candidate]:
        """Also averages of the methods, each at its best setting.

        Log-odds get fitted weights. Anything else gets equal ones, for the best two, the best three and so on: a few
        large amounts would decide fitted weights.
        """
        averaged = [single for single in singles if single.learners[0].is_averaged]
        best = {single.name: single for single in sorted(averaged, key=lambda single: single.merit)}
        methods = [single for single in averaged if single is best[single.name]]
        if len(methods) > 1 and all(method.models[0].members[0].link == "logit" for method in methods):
            return [*singles, *self._stacked(methods)]
        ranked = [method.name for method in sorted(methods, key=lambda method: -method.merit)]
        groups = [[one for one in methods if one.name in ranked[:count]] for count in range(2, len(ranked) + 1)]
        return [*singles, *map(self._average, groups)]

    def _stacked(self, methods: Sequence[Candidate]) -> list[Candidate]:
        """The weighted average of the methods, or nothing if one of them gets all the weight."""
        log_odds = np.stack([np.concatenate([own for [own] in method.margins]) for method in methods], axis=1)
        weights = stacking_weights(log_odds, np.concatenate([fold.validation.labels for fold in self.folds]))
        members = [method for method, weight in zip(methods, weights, strict=True) if weight]
        return [self._average(members, tuple(weights[weights > 0].tolist()))] if len(members) > 1 else []

    def _average(self, members: Sequence[Candidate], weights: tuple[float, ...] | None = None) -> Candidate:
        learners, folds = [member.learners[0] for member in members], range(len(self.folds))
        predictors = [[member.models[fold].members[0] for member in members] for fold in folds]
        margins = [[member.margins[fold][0] for member in members] for fold in folds]
        return self._candidate(learners, members[0].without, predictors, margins, weights=weights)

    def loss(self, candidate: Candidate) -> float:
        pairs = zip(self.folds, candidate.scores, strict=True)
        return float(np.mean([metrics.loss(fold.validation.labels, scores) for fold, scores in pairs]))

    def _candidate(
        self,
        learners: Sequence[Learner],
        without: tuple[str, ...],
        predictors: Sequence[Sequence[Predictor]],
        margins: Sequence[Sequence[np.ndarray]],
        weights: tuple[float, ...] | None = None,
    ) -> Candidate:
        """`predictors` and their `margins` are by fold, and then by learner."""
        models = tuple(average(members, weights) for members in predictors)
        scores = tuple(model.from_margins(own) for model, own in zip(models, margins, strict=True))
        merits = tuple(self.merit(fold.validation, own) for fold, own in zip(self.folds, scores, strict=True))
        return Candidate(tuple(learners), without, models, tuple(margins), scores, merits)


def average(members: Sequence[Predictor], weights: tuple[float, ...] | None) -> Average:
    return Average(tuple(members), weights, of_margins=len({member.link for member in members}) == 1)


def _sizes(learner: Learner, predictors: list[Predictor]) -> Iterator[tuple[Learner, list[Predictor]]]:
    """The learner at each size that its fits speak for. A smaller forest is a part of a larger one."""
    if learner.stops_early:
        trees = round(np.mean([len(_trees(predictor).sizes) for predictor in predictors]))
        yield learner.with_parameters(n_estimators=trees), predictors
    elif not learner.smaller:
        yield learner, predictors
    for size in learner.smaller:
        cut = [replace(whole, margin=_trees(whole).cut(size["numTrees"], size["maxDepth"])) for whole in predictors]
        yield replace(learner.with_parameters(**size), smaller=()), cut


def _trees(predictor: Predictor) -> Trees:
    if not isinstance(predictor.margin, Trees):
        raise TypeError("Only a learner of trees can stop early or be cut to a smaller size.")
    return predictor.margin
