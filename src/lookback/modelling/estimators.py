"""Turning a fitted estimator with scikit-learn's interface into plain data."""

import base64
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from treelite import TreeliteError

from lookback.errors import LookbackError
from lookback.modelling import tree_import
from lookback.modelling.categories import WithCategories
from lookback.modelling.onnx_model import Onnx, import_extra
from lookback.modelling.predictors import Linear, Link, Predictor
from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.trees import Trees

ROWS_CHECKED = 300
ROWS_FOR_IMPORTANCES = 20  # of an ONNX model, which runs hundreds of times to explain one
TOLERANCE = 1e-4  # as a share of the largest prediction. XGBoost adds in float32
ONNX_TOLERANCE = 1e-3  # many of its operators work in float32 throughout

# Classes are known by name, so that no library is imported only to be ruled out.
TREE_READERS: dict[str, Callable[[Any], tuple[Trees, Link]]] = {
    "lightgbm.LGBMModel": lambda fitted: tree_import.from_lightgbm(fitted.booster_),
    "xgboost.XGBModel": lambda fitted: tree_import.from_xgboost(fitted.get_booster()),
    "sklearn.BaseDecisionTree": tree_import.from_forest,
    "sklearn.ForestClassifier": tree_import.from_forest,
    "sklearn.ForestRegressor": tree_import.from_forest,
    "sklearn.BaseGradientBoosting": tree_import.from_gradient_boosting,
    "sklearn.BaseHistGradientBoosting": tree_import.from_histogram_boosting,
}
LINEAR_LINKS: dict[str, Link] = {
    "sklearn.LogisticRegression": "logit",
    "sklearn.LinearModel": "identity",  # least squares, ridge, lasso, elastic net and their kin
    "sklearn.PoissonRegressor": "log",
    "sklearn.GammaRegressor": "log",
    "sklearn.TweedieRegressor": "log",
}


def is_tree_model(estimator: Any) -> bool:
    """Whether an estimator, fitted or not, is made of trees or is a search over one that is."""
    while "sklearn.BaseSearchCV" in _classes(estimator):
        estimator = estimator.estimator
    return _look_up(estimator, TREE_READERS) is not None and getattr(estimator, "booster", None) != "gblinear"


def to_predictor(
    fitted: Any, preprocessing: Preprocessing | WithCategories, matrix: np.ndarray, inputs: np.ndarray
) -> Predictor:
    """A predictor that gives a binary classifier's probability, or a regressor's prediction, and needs no pickle.

    `fitted` learned from `inputs`, which is what `preprocessing` made of `matrix`. Raises a `LookbackError` if it
    cannot be saved, or if the saved form disagrees with it on a sample of those rows.
    """
    fitted = _unwrapped(fitted)
    sample = inputs[np.linspace(0, len(inputs) - 1, min(len(inputs), ROWS_CHECKED), dtype=int)]
    expected = _own_predictions(fitted, sample)

    margin: Linear | Trees | Onnx
    if is_tree_model(fitted):
        margin, link = _trees(fitted)
        weights = margin.total_gains()
    elif linear_link := _linear_link(fitted):
        coefficients, [intercept] = np.ravel(fitted.coef_), np.ravel(fitted.intercept_)
        margin = Linear(coefficients.astype(float), float(intercept), means=inputs.mean(axis=0))
        link, weights = linear_link, margin.spreads(inputs)
    else:
        margin, link = _onnx(fitted, sample, typical=np.median(inputs, axis=0)), "identity"
        weights = np.abs(margin.contributions(sample[:: 1 + len(sample) // ROWS_FOR_IMPORTANCES])).mean(axis=0)
    predictor = Predictor.of(preprocessing, margin, link, weights=weights, columns=matrix.shape[1])

    difference = np.abs(predictor.from_inputs(sample) - expected).max()
    if not difference <= (ONNX_TOLERANCE if isinstance(margin, Onnx) else TOLERANCE) * np.abs(expected).max():
        raise LookbackError(
            f"{type(fitted).__name__} cannot be saved: its saved form does not agree with it, and predicts up to "
            f"{difference:.3g} apart. Use a built-in objective and default handling of missing values, or another "
            "estimator."
        )
    return predictor


def _classes(estimator: Any) -> list[str]:
    """Its class and those that it extends, each as library.Name."""
    return [f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(estimator).__mro__]


def _look_up(estimator: Any, by_class: dict[str, Any]) -> Any:
    return next((by_class[name] for name in _classes(estimator) if name in by_class), None)


def _unwrapped(fitted: Any) -> Any:
    while "sklearn.BaseSearchCV" in _classes(fitted):
        if not hasattr(fitted, "best_estimator_"):
            raise LookbackError(f"{type(fitted).__name__} kept no best estimator to save. Give it refit=True.")
        fitted = fitted.best_estimator_
    return fitted


def _own_predictions(fitted: Any, sample: np.ndarray) -> np.ndarray:
    name, is_classifier = type(fitted).__name__, hasattr(fitted, "classes_")
    if is_classifier and len(fitted.classes_) != 2:
        raise LookbackError(f"{name} must learn from two classes, and it saw {len(fitted.classes_)}.")
    if is_classifier and not hasattr(fitted, "predict_proba"):
        raise LookbackError(f"{name} gives no probabilities. Wrap it in scikit-learn's CalibratedClassifierCV.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")  # LightGBM makes names up
        predictions = fitted.predict_proba(sample) if is_classifier else fitted.predict(sample)
    return np.reshape(predictions, (len(sample), -1))[:, -1]


def _trees(fitted: Any) -> tuple[Trees, Link]:
    try:
        return _look_up(fitted, TREE_READERS)(fitted)
    except (TreeliteError, NotImplementedError) as error:
        raise _cannot_save(fitted, error) from error


def _linear_link(fitted: Any) -> Link | None:
    if "sklearn.TweedieRegressor" in _classes(fitted) and (
        fitted.link == "identity" or (fitted.link == "auto" and fitted.power <= 0)
    ):
        return "identity"
    return _look_up(fitted, LINEAR_LINKS)


def _onnx(fitted: Any, sample: np.ndarray, *, typical: np.ndarray) -> Onnx:
    """The estimator as a float64 graph if the runtime has all its operators in that type, and otherwise as float32."""
    converter = import_extra("skl2onnx")
    options = {"zipmap": False} if hasattr(fitted, "classes_") else None
    for dtype in (np.float64, np.float32):
        try:
            graph = converter.to_onnx(fitted, sample[:1].astype(dtype), name="model", options=options)
            model = Onnx(base64.b64encode(graph.SerializeToString()).decode(), typical)
            model(sample[:1])
        except LookbackError:
            raise
        except Exception as error:  # each converter fails in a way of its own
            failure = error
        else:
            return model
    raise _cannot_save(fitted, failure) from failure


def _cannot_save(fitted: Any, error: Exception) -> LookbackError:
    cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
    return LookbackError(
        f"{type(fitted).__name__} cannot be saved without pickle: {cause}. Use LightGBM or XGBoost trees outside a "
        "pipeline, or an estimator that skl2onnx converts."
    )
