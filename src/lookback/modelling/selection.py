"""Choosing and calibrating a classifier. Nothing here is given the test rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lookback.modelling.calibration import Calibration
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.metrics import best_f1_threshold, mean_auc, probability_quality
from lookback.modelling.predictors import Average
from lookback.modelling.rows import Rows


@dataclass(frozen=True)
class Candidate:
    """One learner or the average of several, fitted on the training rows."""

    learners: tuple[Learner, ...]
    without: tuple[str, ...]
    model: Average
    train_auc: float
    validation_auc: float
    validation_log_loss: float

    @property
    def name(self) -> str:
        names = " and ".join(learner.name for learner in self.learners)
        return names if len(self.learners) == 1 else f"average of {names}"


@dataclass(frozen=True)
class Choice:
    best: Candidate
    candidates: tuple[Candidate, ...]


@dataclass(frozen=True)
class Classifier:
    choice: Choice
    model: Average
    calibration: Calibration
    threshold: float


def choose(
    fitter: Fitter,
    train: Rows,
    validation: Rows,
    *,
    quick: Sequence[Learner],
    slow: Sequence[Learner] = (),
    doubtful: Collection[str] = (),
) -> Choice:
    """The candidate with the best validation AUC, among the learners and the average of the quick ones.

    The quick learners are fitted with and without the `doubtful` features. Those stay only if they improve both the
    average's ranking and its probabilities, since AUC within a date is blind to a level that is wrong for all rows.
    """

    def judged(learners: Sequence[Learner], without: tuple[str, ...], model: Average) -> Candidate:
        scores = model(validation.matrix)
        aucs = mean_auc(train, model(train.matrix)), mean_auc(validation, scores)
        return Candidate(
            tuple(learners), without, model, *aucs, probability_quality(validation.labels, scores).log_loss
        )

    def singly(learners: Sequence[Learner], without: tuple[str, ...], model: Average) -> list[Candidate]:
        pairs = zip(learners, model.members, strict=True)
        return [judged([learner], without, Average((member,))) for learner, member in pairs]

    present = tuple(name for name in train.features if name in doubtful)
    fits = {without: [fitter.start(each, train, without=without) for each in quick] for without in {present: 0, (): 0}}
    averages = {
        without: judged(quick, without, Average(tuple(fit.result() for fit in started)))
        for without, started in fits.items()
    }
    plain, full = averages[present], averages[()]
    helps = full.validation_auc > plain.validation_auc and full.validation_log_loss < plain.validation_log_loss
    left_out = () if helps else present

    slow_fits = [fitter.start(learner, train, without=left_out) for learner in slow]
    candidates = []
    for without, average in averages.items():
        candidates += [*singly(quick, without, average.model), average] if len(quick) > 1 else [average]
    candidates += singly(slow, left_out, Average(tuple(fit.result() for fit in slow_fits)))
    best = max((each for each in candidates if each.without == left_out), key=lambda each: each.validation_auc)
    return Choice(best, tuple(candidates))


def refit(fitter: Fitter, choice: Choice, rows: Rows, validation: Rows) -> Classifier:
    """Fit the best candidate again on `rows`, which include the validation rows, and calibrate it.

    The slope and the threshold come from the first fit, to which the validation rows were new. The intercept is set
    for the second, which has learned their level itself and would otherwise be corrected for it twice.
    """
    best = choice.best
    fits = [fitter.start(learner, rows, without=best.without) for learner in best.learners]
    unseen = best.model(validation.matrix)
    calibration = Calibration.fit(unseen, validation.labels)
    threshold = best_f1_threshold(validation.labels, calibration(unseen))
    model = Average(tuple(fit.result() for fit in fits))
    return Classifier(choice, model, calibration.centred(model(validation.matrix), validation.labels), threshold)
