"""The chosen model, the other candidates and the plain rules on the test products."""

from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from lookback.loading.names import plain
from lookback.modelling.card import Card, Decision
from lookback.modelling.evaluation import MODEL, Evaluation
from lookback.modelling.fitting import Fitter
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.modelling.saved import SavedModel
from lookback.modelling.selection import Candidate, Choice, Fitted, average
from lookback.studies.fad.decision import Costs, cheapest_threshold
from lookback.studies.fad.explanations import Explanations
from lookback.studies.fad.sample import ELIGIBILITY, Sample

ENSEMBLE = "ensemble"
RULES = {"furthest_fallen_first": "Furthest fallen first", "prior": "Prior"}


def pooled_auc(rows: Rows, scores: np.ndarray) -> float:
    """The AUC of all launches together, as a week has too few to rank alone."""
    return float(roc_auc_score(rows.labels, scores))


def name_of(candidate: Candidate) -> str:
    return candidate.name if len(candidate.learners) == 1 else ENSEMBLE


def best_settings(choice: Choice) -> dict[str, Candidate]:
    """The best candidate of each method, by its name."""
    by_merit = sorted(choice.candidates, key=lambda candidate: candidate.merit)
    return {name_of(candidate): candidate for candidate in by_merit}


def refit_all(fitter: Fitter, choice: Choice, rows: Rows) -> dict[str, Future[Predictor]]:
    """Begin to fit each method again at its best setting, so that the test shows them all."""
    singles = {name: candidate for name, candidate in best_settings(choice).items() if name != ENSEMBLE}
    return {name: fitter.start(candidate.learners[0], rows) for name, candidate in singles.items()}


@dataclass(frozen=True)
class Results:
    sample: Sample
    choice: Choice
    train: Rows  # all products whose labels are known when the test begins
    fits: Mapping[str, Future[Predictor]]  # of each learner on those, by its name
    test: Rows
    costs: Costs
    seed: int

    @cached_property
    def sweep(self) -> tuple[float, pd.DataFrame]:
        """The cheapest threshold on the validation products, and the figures at each."""
        choice = self.choice
        return cheapest_threshold(choice.labels, choice.calibration(np.concatenate(choice.best.scores)), self.costs)

    def as_saved(self, fitted: Fitted) -> SavedModel:
        sample, source = self.sample, self.sample.source
        card = Card(
            name=source.model,
            view=source.view,
            entity=sample.key,
            features=sample.features,
            eligibility=(ELIGIBILITY,),
            decision=Decision(self.sweep[0], "hold back", "reorder"),
            codes=sample.codes,
        )
        return SavedModel(card, fitted.model, fitted.calibration)

    @cached_property
    def tested(self) -> SavedModel:
        fits = [self.fits[learner.name] for learner in self.choice.best.learners]
        return self.as_saved(Fitted(self.choice, self.train, fits))

    @cached_property
    def titles(self) -> dict[str, str]:
        """The title of each scorer in the evaluation."""
        names = [name_of(candidate) for candidate in self._others]
        capitalized = {plain(name): name[0].upper() + name[1:] for name in names}
        return {MODEL: f"Model: {name_of(self.choice.best)}", **capitalized, **RULES}

    @cached_property
    def evaluation(self) -> Evaluation:
        test = self.test
        scores = {MODEL: self.tested.predict(test.matrix)["probability"]}
        for candidate in self._others:
            members = [self.fits[learner.name].result() for learner in candidate.learners]
            scores[plain(name_of(candidate))] = average(members, candidate.weights)(test.matrix)
        scores["furthest_fallen_first"] = -test.column(f"shape_w{self.sample.source.decision_week - 1}")
        scores["prior"] = np.full(len(test), self.train.labels.mean())
        together = replace(test, stamps=test.stamps[:1].repeat(len(test)))
        return Evaluation(together, scores, self.seed, threshold=self.sweep[0])

    @cached_property
    def explanations(self) -> Explanations:
        return Explanations.of(self.tested, self.train, self.test)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """Each candidate's figures on the validation products."""
        return pd.DataFrame(
            {
                "model": name_of(candidate),
                "validation_roc_auc": candidate.merit,
                "validation_pr_auc": float(average_precision_score(self.choice.labels, candidate.scores[0])),
                "chosen": candidate is self.choice.best,
            }
            for candidate in self.choice.candidates
        )

    @property
    def lstm_share(self) -> float:
        """The LSTM's weight in the chosen model's log-odds."""
        best = self.choice.best
        shares = zip(best.learners, best.weights or [1.0], strict=True)
        return sum(share for learner, share in shares if learner.name == "LSTM")

    @property
    def _others(self) -> list[Candidate]:
        """The best setting of each other method."""
        best = best_settings(self.choice)
        return [best[name] for name in reversed(best) if name != name_of(self.choice.best)]
