"""The learners that a task tries: those that `--learner` names, and a user's own estimator."""

from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any

import numpy as np

from lookback.errors import LookbackError
from lookback.modelling.learners import BOOSTED_TREES, FOREST, LOGISTIC, POISSON, Learner
from lookback.modelling.metrics import TWEEDIE_POWER, is_amount
from lookback.modelling.preprocessing import nulls_apart, standardized
from lookback.modelling.rows import Rows

OLDEST_WEIGHT = 0.15
ROWS_WORTH_SAMPLING = 100_000
MANY_FEATURES, FEW_ROWS_PER_FEATURE = 100, 100


class Name(StrEnum):
    """What `--learner` takes."""

    LIGHTGBM = "lightgbm"
    LINEAR = "linear"
    MLLIB_LINEAR = "mllib-linear"
    MLLIB_BOOSTED = "mllib-boosted"
    MLLIB_FOREST = "mllib-forest"


DEFAULT = (Name.LIGHTGBM, Name.LINEAR)
DEFAULT_ON_THE_ENGINE = (Name.MLLIB_LINEAR, Name.MLLIB_BOOSTED)


def learners_for(wanted: Sequence[Any], rows: Rows) -> list[Learner]:
    """The learners that names stand for, as suit the labels of the training rows. An estimator stands for itself."""
    learners = []
    for given in wanted:
        if isinstance(given, Learner):
            learners.append(given)
        elif not isinstance(given, str):
            learners.append(_own(given, rows))
        elif given not in set(Name):
            raise LookbackError(f"There is no learner {given!r}. Choose from: {', '.join(Name)}.")
        elif given == Name.LIGHTGBM:
            learners += [_sampling(learner, rows) for learner in _lightgbm(rows)]
        elif given == Name.LINEAR:
            learners += [_sampling(learner, rows) for learner in _penalties(_linear(rows), rows)]
        else:
            learners.append(_mllib(Name(given), rows))
    return learners


def for_all_rows(wanted: Sequence[Any]) -> Sequence[Any]:
    """The wanted learners, which must all be able to run on the engine. By default they are MLlib's quicker ones."""
    for given in wanted:
        is_mllib_name = isinstance(given, str) and "mllib" in given
        if not is_mllib_name and not (isinstance(given, Learner) and given.is_mllib):
            name = given if isinstance(given, str) else type(given).__name__
            raise LookbackError(
                f"--distributed takes only MLlib's learners, such as mllib-boosted, and {name} is none."
            )
    return wanted or DEFAULT_ON_THE_ENGINE


def _sampling(learner: Learner, rows: Rows) -> Learner:
    """With many rows and a rare positive class, the learner downsamples the negatives and weights them up."""
    is_large = not rows.is_regression and len(rows) > ROWS_WORTH_SAMPLING
    return replace(learner, negatives_per_positive=10) if is_large else learner


def _lightgbm(rows: Rows) -> list[Learner]:
    """LightGBM in two or three forms, whose errors differ enough for their average to be better than any one."""
    is_dated = rows.stamps.nunique() > 1
    parameters = {
        "n_estimators": 1000,
        "learning_rate": 0.08 if is_dated else 0.03,
        "num_leaves": 15,
        "max_depth": 8,  # beyond that, SHAP values take a hundred times as long
        "max_bin": 127 if is_dated else 255,
        "subsample_for_bin": 20_000,
        "min_child_samples": int(np.clip(len(rows) // (100 if is_dated else 300), 10, 100)),
        "colsample_bytree": 0.4 if is_dated else 0.5,
        "reg_lambda": 10.0,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }
    if not is_dated:
        parameters |= {"subsample": 0.8, "subsample_freq": 1}
    estimator = "lightgbm:LGBMRegressor" if rows.is_regression else "lightgbm:LGBMClassifier"
    plain = Learner("LightGBM", estimator, parameters, nulls_apart, stops_early=True, oldest_weight=OLDEST_WEIGHT)
    second = replace(plain, name="randomized LightGBM").with_parameters(extra_trees=True, learning_rate=0.08)
    if rows.is_regression and is_amount(rows.labels):
        tweedie = {
            "objective": "tweedie",
            "tweedie_variance_power": TWEEDIE_POWER,
            "reg_lambda": 10 * _deviance_unit(rows),
        }
        plain = replace(plain, least_target=0).with_parameters(**tweedie)
        second = replace(plain, name="proportional LightGBM", has_exposure=True)
    if is_dated:
        return [plain, second]
    deep = {"num_leaves": 48, "min_child_samples": 5, "colsample_bytree": 0.3, "learning_rate": 0.05}
    deep["reg_lambda"] = plain.parameters["reg_lambda"] / 10
    return [plain, second, replace(plain, name="deep LightGBM").with_parameters(**deep)]


def _linear(rows: Rows) -> Learner:
    newton = {"solver": "newton-cholesky", "tol": 1e-3}
    learner = Learner("linear model", "", {}, standardized, oldest_weight=OLDEST_WEIGHT)
    if not rows.is_regression:
        return replace(learner, estimator="sklearn.linear_model:LogisticRegression", parameters=newton | {"C": 0.05})
    if not is_amount(rows.labels):
        return replace(learner, estimator="sklearn.linear_model:Ridge", parameters={"alpha": 10.0})
    tweedie = {"power": TWEEDIE_POWER, "link": "log", "alpha": 50 * _deviance_unit(rows) / len(rows)}
    return replace(
        learner, estimator="sklearn.linear_model:TweedieRegressor", parameters=newton | tweedie, least_target=0
    )


def _penalties(learner: Learner, rows: Rows) -> list[Learner]:
    """The linear learner, and one with a far stronger penalty if the features are many and the rows few."""
    is_wide = len(rows.used) > MANY_FEATURES and len(rows) < FEW_ROWS_PER_FEATURE * len(rows.used)
    return [learner, learner.with_parameters(C=0.001)] if is_wide and not rows.is_regression else [learner]


def _deviance_unit(rows: Rows) -> float:
    """Penalties are in this unit, so that they mean the same for cents as for millions."""
    return float(rows.labels.clip(min=0).mean() ** (2 - TWEEDIE_POWER))


def _mllib(name: Name, rows: Rows) -> Learner:
    learner = {Name.MLLIB_LINEAR: LOGISTIC, Name.MLLIB_BOOSTED: BOOSTED_TREES, Name.MLLIB_FOREST: FOREST}[name]
    if rows.is_regression and learner is BOOSTED_TREES:
        learner = replace(learner, estimator="pyspark.ml.regression:GBTRegressor")
    elif rows.is_regression and learner is FOREST:
        learner = replace(learner, estimator="pyspark.ml.regression:RandomForestRegressor")
        learner = learner.with_parameters(impurity="variance")
    elif rows.is_regression and is_amount(rows.labels):
        learner = POISSON
    elif rows.is_regression:
        learner = replace(learner, name="linear regression", estimator="pyspark.ml.regression:LinearRegression")
    elif learner is FOREST:  # MLlib would merge leaves that vote for one class, which for a rare outcome is nearly all
        learner = learner.with_parameters(pruneTree=False)
    return replace(learner, name=f"MLlib {learner.name}")


def _own(estimator: Any, rows: Rows) -> Learner:
    from sklearn.base import BaseEstimator, clone, is_classifier

    from lookback.modelling.estimators import is_tree_model

    name = type(estimator).__name__
    if not isinstance(estimator, BaseEstimator):
        raise LookbackError(f"A {name} is no estimator. Pass one with scikit-learn's interface, such as Ridge().")
    if is_classifier(estimator) == rows.is_regression:
        asked, needed = ("a number", "regressor") if rows.is_regression else ("a yes or no", "classifier")
        raise LookbackError(f"The task asks for {asked}, which takes a {needed}, and {name} is none.")
    return Learner(name, lambda: clone(estimator), {}, nulls_apart if is_tree_model(estimator) else standardized)
