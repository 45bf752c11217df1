"""Fitting one estimator with scikit-learn's interface, in this process."""

from dataclasses import replace
from typing import Any

import numpy as np

from lookback.modelling.estimators import to_predictor
from lookback.modelling.exposure import Exposure
from lookback.modelling.inputs import Inputs
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows

PATIENCE = 30  # trees that do not improve the validation loss, after which no more are added


def fit(
    learner: Learner, estimator: Any, inputs: Inputs, *, validation: Rows | None, seed: int, cores: int
) -> Predictor:
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            estimator.set_params(**{name: seed})
    options: dict[str, Any] = {} if inputs.weights is None else {"sample_weight": inputs.weights}

    exposure = None
    if learner.has_exposure:
        power = learner.parameters["tweedie_variance_power"]
        exposure = Exposure.learn(inputs.matrix, inputs.numbers, inputs.target, power)
    if exposure:
        options["init_score"] = np.log(exposure(inputs.matrix))

    if learner.stops_early:
        estimator.set_params(n_jobs=cores)
    if learner.stops_early and validation:
        estimator.set_params(early_stopping_round=PATIENCE)
        labels = validation.labels if learner.least_target is None else validation.labels.clip(learner.least_target)
        options |= {"eval_X": inputs.preprocessing(validation.matrix), "eval_y": labels}
        if exposure:
            options["eval_init_score"] = [np.log(exposure(validation.matrix))]
    estimator.fit(inputs.values, inputs.target, **options)
    predictor = to_predictor(estimator, inputs.preprocessing, inputs.matrix, inputs.values)
    return _with_exposure(predictor, exposure, inputs) if exposure else predictor


def _with_exposure(predictor: Predictor, exposure: Exposure, inputs: Inputs) -> Predictor:
    """The guess and the trees share the importance as they share the spread of the margin."""
    some = slice(None, None, 1 + len(inputs.matrix) // 2000)
    importances = predictor.importances * predictor.margin(inputs.values[some]).std()
    importances[exposure.column] += np.log(exposure(inputs.matrix[some])).std()
    return replace(predictor, exposure=exposure, importances=importances / (importances.sum() or 1))
