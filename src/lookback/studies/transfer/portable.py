"""The method that is built to work on a business whose labels it has never seen.

Units and scales differ between businesses, but the order of their customers does not. So it learns a straight line in
percentiles, which are taken inside each dataset: the target's too, from its unlabelled rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import Ranked, bent
from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows
from lookback.studies.transfer.catalogue import Catalogue
from lookback.studies.transfer.methods import Fit
from lookback.studies.transfer.protocols import Experiment, weighted
from lookback.studies.transfer.sample import Customers

ROWS_PER_SOURCE = 5000  # plenty for 13 coefficients
AGREEMENT = 0.75
PROXY_WEIGHT = 0.5
SOURCES_WORTH_THE_ONTOLOGY = 3  # its suggested signs count as much as so many datasets
BEND = 2  # one bad sign is enough to leave for, so the risky end of a feature says more than the safe end

Sources = tuple[Customers, ...]
Line = Callable[[], np.ndarray]  # waits for coefficients


@dataclass(frozen=True)
class Form:
    """One way to make a model of the sources' coefficients."""

    line: Line
    whiten: bool = False
    bent: bool = False
    proxy_weight: float = 1

    @property
    def bends(self) -> np.ndarray:
        return np.where(self.line() < 0, -BEND, BEND).astype(float)

    def fit(self, width: int) -> Fit:
        """The fitted model, for a matrix of this width."""
        coefficients = self.line()
        ranked = Ranked(np.arange(len(coefficients)), self.whiten, self.bends if self.bent else None)
        predictor = Predictor.of(
            ranked, Linear(coefficients, 0.0), "logit", weights=np.abs(coefficients), columns=width
        )
        return Fit(Average((predictor,)), proxy_weight=self.proxy_weight)


class Portable:
    def __init__(self, catalogue: Catalogue, on_ranks: Learner, with_own_labels: Sequence[Learner]) -> None:
        self._on_ranks, self._with_own_labels = on_ranks, with_own_labels
        self._numbers = catalogue.numbers
        self._columns = np.arange(len(catalogue.numbers))
        suggested = catalogue.ontology.loc[catalogue.numbers, "churn_is"]
        self._signs = suggested.map({"higher": 1, "lower": -1}).fillna(0).to_numpy()
        self._ranks = cache(lambda source, whiten: Ranked(self._columns, whiten)(source.rows.matrix))
        self._line = cache(self._start_line)

    def __call__(self, fitter: Fitter, experiment: Experiment) -> Callable[[], Fit]:
        return (
            self.for_unseen_datasets(fitter, experiment.sources)
            if experiment.unseen
            else self._with_target_labels(fitter, experiment)
        )

    def for_unseen_datasets(self, fitter: Fitter, sources: Sources) -> Callable[[], Fit]:
        """The candidate that does best when each source in turn is held out from the others."""
        final = self._candidates(fitter, sources)
        others = {
            held: tuple(customers for customers in sources if customers is not held)
            for held in sources
            if len(sources) > 1
        }
        inner = {held: self._candidates(fitter, rest) for held, rest in others.items()}

        def finish() -> Fit:
            aucs = {
                name: float(np.mean([self._auc(held, own[name]) for held, own in inner.items()]))
                for name in final
                if inner
            }
            choice = max(aucs, key=aucs.__getitem__, default=next(iter(final)))
            return replace(final[choice].fit(len(sources[0].rows.features)), choice=choice, candidates=aucs)

        return finish

    def _with_target_labels(self, fitter: Fitter, experiment: Experiment) -> Callable[[], Fit]:
        """With the target's own labels there is nothing to carry over: the best on validation, or the average."""
        rows, weights = experiment.training
        fits = {customers.name: fitter.start(customers, rows, weights=weights) for customers in self._with_own_labels}

        def finish() -> Fit:
            models = {name: Average((fit.result(),)) for name, fit in fits.items()}
            models["average"] = Average(tuple(fit.result() for fit in fits.values()))
            held = [customers.rows.where(customers.among("validation")) for customers in experiment.sources]
            aucs = {
                name: float(
                    np.mean([Ranking.of(rows_held.labels, model(rows_held.matrix)).roc_auc() for rows_held in held])
                )
                for name, model in models.items()
            }
            choice = max(aucs, key=aucs.__getitem__)
            return Fit(models[choice], choice, aucs)

        return finish

    def _candidates(self, fitter: Fitter, sources: Sources) -> dict[str, Form]:
        plain, whitened = (
            [self._line(fitter, (customers,), whiten) for customers in sources] for whiten in (False, True)
        )

        def mean(lines: list[Line]) -> np.ndarray:
            """The mean coefficient over the sources that have the feature. The others give it exactly 0."""
            coefficients = np.array([line() for line in lines])
            return coefficients.sum(axis=0) / np.count_nonzero(coefficients, axis=0).clip(min=1)

        def agreeing() -> np.ndarray:
            signs = np.sign([line() for line in plain])
            with_the_feature = np.count_nonzero(signs, axis=0)
            with_the_mean_sign = np.count_nonzero(signs * np.sign(mean(plain)) > 0, axis=0)
            return mean(plain) * (with_the_mean_sign >= AGREEMENT * with_the_feature)

        def with_ontology() -> np.ndarray:
            lines = np.array([line() for line in plain])
            trust = [source.dataset.feature_weights(self._numbers, PROXY_WEIGHT) for source in sources]
            weights = (lines != 0) * np.array(trust)
            total, count = (lines * weights).sum(axis=0), weights.sum(axis=0)
            usual_size = np.abs(total / np.where(count > 0, count, 1)).mean()
            suggested = SOURCES_WORTH_THE_ONTOLOGY * usual_size * self._signs
            return (total + suggested) / (count + SOURCES_WORTH_THE_ONTOLOGY)

        return {
            "sources and ontology": Form(with_ontology, bent=True, proxy_weight=PROXY_WEIGHT),
            "mean of sources": Form(lambda: mean(plain)),
            "signs that agree": Form(agreeing),
            "signs as the ontology suggests": Form(lambda: mean(plain) * (mean(plain) * self._signs >= 0)),
            "CORAL": Form(lambda: mean(whitened), whiten=True),
            "pooled sources": Form(self._line(fitter, sources, False)),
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
        """A sample of a source's rows as ranks. The validation rows are left out, as they calibrate the model."""
        rows = replace(
            source.rows, features=source.rows.features[: len(self._columns)], matrix=self._ranks(source, whiten)
        )
        free = np.random.default_rng(0).permutation(np.flatnonzero(source.among("train", "test")))
        by_class = [free[rows.labels[free] == label][: ROWS_PER_SOURCE // 2] for label in (0, 1)]
        return rows.where(np.concatenate(by_class))

    def _auc(self, held: Customers, form: Form) -> float:
        """As the form's fit would score them, from ranks that are worked out once."""
        coefficients, ranks = form.line(), self._ranks(held, form.whiten)
        inputs = bent(ranks, form.bends) if form.bent else ranks
        line = Linear(coefficients * held.dataset.feature_weights(self._numbers, form.proxy_weight), 0.0)
        return Ranking.of(held.rows.labels, line(inputs)).roc_auc()
