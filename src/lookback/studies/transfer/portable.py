"""The method that is built to work on a business whose labels it has never seen.

Units and scales differ between businesses, but the order of their customers does not. So it learns a straight line in
percentiles, which are taken inside each dataset: the target's too, from its unlabelled rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import Ranked
from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows
from lookback.studies.transfer.catalogue import Catalogue
from lookback.studies.transfer.methods import Fit
from lookback.studies.transfer.protocols import Experiment, weighted
from lookback.studies.transfer.sample import Customers

ROWS_OF_A_SOURCE = 5000  # plenty for 13 coefficients
AGREEMENT = 0.75

Sources = tuple[Customers, ...]
Line = Callable[[], np.ndarray]  # waits for coefficients


class Portable:
    def __init__(self, catalogue: Catalogue, on_ranks: Learner, with_own_labels: Sequence[Learner]) -> None:
        self._on_ranks, self._with_own_labels = on_ranks, with_own_labels
        self._columns = np.arange(len(catalogue.numbers))
        suggested = catalogue.ontology.loc[catalogue.numbers, "churn_is"]
        self._signs = suggested.map({"higher": 1, "lower": -1}).fillna(0).to_numpy()
        self._ranks = cache(lambda source, whiten: Ranked(self._columns, whiten)(source.rows.matrix))
        self._line = cache(self._start_line)

    def __call__(self, fitter: Fitter, experiment: Experiment) -> Callable[[], Fit]:
        return (
            self.for_strangers(fitter, experiment.sources) if experiment.unseen else self._at_home(fitter, experiment)
        )

    def for_strangers(self, fitter: Fitter, sources: Sources) -> Callable[[], Fit]:
        """The candidate that does best when each source in turn is held out from the others."""
        final = self._candidates(fitter, sources)
        others = {held: tuple(each for each in sources if each is not held) for held in sources if len(sources) > 1}
        inner = {held: self._candidates(fitter, rest) for held, rest in others.items()}

        def finish() -> Fit:
            aucs = {
                name: float(np.mean([self._auc(held, *own[name]) for held, own in inner.items()]))
                for name in final
                if inner
            }
            choice = max(aucs, key=aucs.__getitem__, default=next(iter(final)))
            line, whiten = final[choice]
            weights = np.bincount(self._columns, np.abs(line()), len(sources[0].rows.features))
            ranked = Ranked(self._columns, whiten)
            return Fit(
                Average((Predictor(ranked, Linear(line(), 0.0), "logit", weights / (weights.sum() or 1)),)),
                choice,
                aucs,
            )

        return finish

    def _at_home(self, fitter: Fitter, experiment: Experiment) -> Callable[[], Fit]:
        """With the target's own labels there is nothing to carry over: the best on validation, or the average."""
        rows, weights = experiment.training
        fits = {each.name: fitter.start(each, rows, weights=weights) for each in self._with_own_labels}

        def finish() -> Fit:
            models = {name: Average((fit.result(),)) for name, fit in fits.items()}
            models["average"] = Average(tuple(fit.result() for fit in fits.values()))
            held = [each.rows.where(each.among("validation")) for each in experiment.sources]
            aucs = {
                name: float(np.mean([Ranking.of(each.labels, model(each.matrix)).roc_auc() for each in held]))
                for name, model in models.items()
            }
            choice = max(aucs, key=aucs.__getitem__)
            return Fit(models[choice], choice, aucs)

        return finish

    def _candidates(self, fitter: Fitter, sources: Sources) -> dict[str, tuple[Line, bool]]:
        """Each one's coefficients, and whether they are for whitened ranks."""
        plain, whitened = ([self._line(fitter, (each,), whiten) for each in sources] for whiten in (False, True))

        def mean(lines: list[Line]) -> np.ndarray:
            """Over the sources that have the feature. The others give it exactly 0."""
            each = np.array([line() for line in lines])
            return each.sum(axis=0) / np.count_nonzero(each, axis=0).clip(min=1)

        def agreeing() -> np.ndarray:
            signs = np.sign([line() for line in plain])
            return mean(plain) * (
                (signs * np.sign(mean(plain)) > 0).sum(axis=0) >= AGREEMENT * np.abs(signs).sum(axis=0)
            )

        return {
            "mean of sources": (lambda: mean(plain), False),
            "signs that agree": (agreeing, False),
            "signs as the ontology suggests": (lambda: mean(plain) * (mean(plain) * self._signs >= 0), False),
            "CORAL": (lambda: mean(whitened), True),
            "pooled sources": (self._line(fitter, sources, False), False),
        }

    def _start_line(self, fitter: Fitter, sources: Sources, whiten: bool) -> Line:
        rows, weights = weighted([self._ranked_rows(source, whiten) for source in sources])
        fit = fitter.start(self._on_ranks, rows, weights=weights)

        def coefficients() -> np.ndarray:
            predictor = fit.result()
            assert isinstance(predictor.margin, Linear), "only straight lines can be averaged by their coefficients"
            return np.bincount(predictor.preprocessing.sources, predictor.margin.coefficients, len(self._columns))

        return coefficients

    def _ranked_rows(self, source: Customers, whiten: bool) -> Rows:
        """Without the validation rows, which calibrate the model."""
        rows = replace(
            source.rows, features=source.rows.features[: len(self._columns)], matrix=self._ranks(source, whiten)
        )
        free = np.random.default_rng(0).permutation(np.flatnonzero(source.among("train", "test")))
        by_class = [free[rows.labels[free] == label][: ROWS_OF_A_SOURCE // 2] for label in (0, 1)]
        return rows.where(np.concatenate(by_class))

    def _auc(self, held: Customers, line: Line, whiten: bool) -> float:
        return Ranking.of(held.rows.labels, Linear(line(), 0.0)(self._ranks(held, whiten))).roc_auc()
