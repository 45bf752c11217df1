"""A learner is an estimator, its parameters and its preprocessing. These are MLlib's, which run on the engine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import Any

import numpy as np

from lookback.modelling.preprocessing import Preprocessing, nulls_apart, nulls_as_zero, standardized
from lookback.modelling.rows import Rows


@dataclass(frozen=True)
class Learner:
    """Learners of one name are one method with several settings, of which the best stands for it."""

    name: str
    estimator: str | Callable[..., Any]  # given the parameters, it makes an estimator. A name is imported when needed
    parameters: Mapping[str, Any]
    preprocess: Callable[[np.ndarray, Sequence[int]], Preprocessing]
    select: Callable[[Rows], Collection[str]] | None = None  # the features to keep, judged by the rows of each fit
    smaller: Sequence[Mapping[str, int]] = field(default=())  # sizes of a forest that are cut from this one's fit
    stops_early: bool = False  # whether validation sets its number of trees
    has_exposure: bool = False  # whether its trees start from a guess in proportion to one feature
    is_averaged: bool = True
    oldest_weight: float = 1  # of the rows of the first stamp, where those of the last have 1
    least_target: float | None = None
    negatives_per_positive: int | None = None  # with many more, it learns from a sample of them, weighted up
    is_procedure: bool = False  # whether `estimator` gives a function from rows and a seed to a finished predictor

    @property
    def is_mllib(self) -> bool:
        name = self.estimator if isinstance(self.estimator, str) else self.estimator.__module__
        return name.startswith("pyspark.")

    def make(self) -> Any:
        return (resolve_name(self.estimator) if isinstance(self.estimator, str) else self.estimator)(**self.parameters)

    def with_parameters(self, **changes: Any) -> "Learner":
        return replace(self, parameters={**self.parameters, **changes})


LOGISTIC = Learner(
    "logistic regression",
    "pyspark.ml.classification:LogisticRegression",
    {"regParam": 0.01, "maxIter": 50},
    standardized,
)

BOOSTED_TREES = Learner(
    "boosted trees",
    "pyspark.ml.classification:GBTClassifier",
    {
        "maxIter": 50,
        "maxDepth": 3,
        "stepSize": 0.1,
        "minInstancesPerNode": 50,
        "maxBins": 64,
        "featureSubsetStrategy": "0.3",
    },
    nulls_apart,
)

FOREST = Learner(
    "random forest",
    "pyspark.ml.classification:RandomForestClassifier",
    {
        "numTrees": 48,
        "maxDepth": 10,
        "minInstancesPerNode": 25,
        "maxBins": 64,
        "subsamplingRate": 0.7,
        "featureSubsetStrategy": "0.3",
        "impurity": "gini",
        "cacheNodeIds": True,  # the same trees, a third sooner
    },
    nulls_as_zero,
    is_averaged=False,
)

# Its log link keeps amounts positive, and it estimates their mean, which a fit to their logarithms does not.
POISSON = Learner(
    "Poisson regression",
    "pyspark.ml.regression:GeneralizedLinearRegression",
    {"family": "poisson", "link": "log", "regParam": 0.01, "tol": 1e-4},
    standardized,
    least_target=0,
)
