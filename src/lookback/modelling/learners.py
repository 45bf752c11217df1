"""The kinds of model that studies fit: an MLlib estimator, its parameters and its preprocessing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.ml.classification import GBTClassifier, LogisticRegression, RandomForestClassifier
from pyspark.ml.regression import GeneralizedLinearRegression

from lookback.modelling.preprocessing import Preprocessing, nulls_apart, nulls_as_zero, standardized


@dataclass(frozen=True)
class Learner:
    name: str
    estimator: type
    parameters: Mapping[str, Any]
    preprocess: Callable[[np.ndarray, Sequence[int]], Preprocessing]


LOGISTIC = Learner("logistic regression", LogisticRegression, {"regParam": 0.01, "maxIter": 50}, standardized)

BOOSTED_TREES = Learner(
    "boosted trees",
    GBTClassifier,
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
    RandomForestClassifier,
    {
        "numTrees": 128,
        "maxDepth": 12,
        "minInstancesPerNode": 25,
        "maxBins": 128,
        "subsamplingRate": 0.7,
        "featureSubsetStrategy": "0.3",
        "impurity": "gini",
        "cacheNodeIds": True,  # the same trees, a third sooner
    },
    nulls_as_zero,
)

# Its log link keeps amounts positive, and it estimates their mean, which a fit to their logarithms does not.
POISSON = Learner(
    "Poisson regression",
    GeneralizedLinearRegression,
    {"family": "poisson", "link": "log", "regParam": 0.01, "tol": 1e-4},
    standardized,
)
