"""A method starts its fits for an experiment, and returns a function that waits for them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import Filled
from lookback.studies.transfer.protocols import Experiment
from lookback.studies.transfer.sample import Customers


@dataclass(frozen=True)
class Fit:
    """The model takes the whole of one dataset at a time. `choice` names which of the `candidates` it is, by AUC."""

    model: Average
    choice: str | None = None
    candidates: Mapping[str, float] = field(default_factory=dict)
    proxy_weight: float = 1  # of a column that only stands in for its concept in the dataset that is scored

    def scores(self, customers: Customers) -> np.ndarray:
        weights = customers.dataset.feature_weights(customers.rows.features, self.proxy_weight)
        return self.model.discounted(weights)(customers.rows.matrix)


Method = Callable[[Fitter, Experiment], Callable[[], Fit]]


def prior(_: Fitter, experiment: Experiment) -> Callable[[], Fit]:
    """The share of churners among the training rows, for everyone."""
    rows, _weights = experiment.training
    nothing = Filled(np.zeros(0, dtype=int), np.zeros(0))
    constant = Predictor(nothing, Linear(np.zeros(0), rows.labels.mean()), "identity", np.zeros(len(rows.features)))
    return lambda: Fit(Average((constant,)))


@dataclass(frozen=True)
class Single:
    """One learner on the weighted training rows."""

    learner: Learner

    def __call__(self, fitter: Fitter, experiment: Experiment) -> Callable[[], Fit]:
        rows, weights = experiment.training
        fit = fitter.start(self.learner, rows, weights=weights)
        return lambda: Fit(Average((fit.result(),)))
