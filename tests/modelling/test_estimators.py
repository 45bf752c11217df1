"""Saved forms of estimators against the estimators themselves."""

import base64
import subprocess
import sys

import lightgbm
import numpy as np
import onnx
import orjson
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from onnx import TensorProto, helper
from sklearn import ensemble, linear_model, tree
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier, XGBRegressor, XGBRFClassifier

from lookback.errors import LookbackError
from lookback.modelling.estimators import is_tree_model, to_predictor
from lookback.modelling.onnx_model import Onnx
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Linear
from lookback.modelling.preprocessing import nulls_apart, standardized
from lookback.modelling.trees import LEAF, Trees
from modelling import made_up

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.ConvergenceWarning", "ignore:X does not have valid feature names", "ignore:.*deprecated"
)

TABLE, FRESH = made_up.frame(), made_up.frame(entities=50, seed=1)[made_up.FEATURES].to_numpy()
MATRIX, LABELS, AMOUNTS = TABLE[made_up.FEATURES].to_numpy(), TABLE["bought"].to_numpy(), TABLE["spent"].to_numpy() + 1
FEW = {"n_estimators": 8, "random_state": 0}
LIGHT, EXTREME = FEW | {"verbose": -1, "n_jobs": 1}, FEW | {"n_jobs": 1}

TREES = [
    LGBMClassifier(**LIGHT),
    LGBMClassifier(**LIGHT, sigmoid=0.5),
    LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.5, subsample_freq=1),
    *(LGBMRegressor(**LIGHT, objective=name) for name in ("l2", "l1", "huber", "poisson", "tweedie", "gamma")),
    XGBClassifier(**EXTREME),
    XGBRFClassifier(**EXTREME),
    *(XGBRegressor(**EXTREME, objective=name) for name in ("reg:squarederror", "reg:tweedie", "count:poisson")),
    ensemble.RandomForestClassifier(**FEW, max_depth=6, class_weight="balanced"),
    ensemble.RandomForestRegressor(**FEW, max_depth=6),
    ensemble.ExtraTreesClassifier(**FEW, max_depth=6),
    ensemble.ExtraTreesRegressor(**FEW, max_depth=6),
    ensemble.GradientBoostingClassifier(**FEW),
    ensemble.GradientBoostingClassifier(**FEW, loss="exponential"),
    ensemble.GradientBoostingRegressor(**FEW, loss="huber"),
    ensemble.HistGradientBoostingClassifier(max_iter=5),
    ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"),
    tree.DecisionTreeClassifier(random_state=0),
    tree.DecisionTreeRegressor(max_depth=4, random_state=0),
    GridSearchCV(LGBMClassifier(**LIGHT), {"num_leaves": [3, 5]}, cv=2),
]
LINEAR = [
    linear_model.LogisticRegression(),
    linear_model.LinearRegression(fit_intercept=False),
    linear_model.Ridge(),
    linear_model.Lasso(),
    linear_model.ElasticNet(),
    linear_model.PoissonRegressor(),
    linear_model.GammaRegressor(),
    linear_model.TweedieRegressor(power=1.5),
    linear_model.TweedieRegressor(power=0),
]
OTHERS = [
    make_pipeline(StandardScaler(), linear_model.LogisticRegression()),
    make_pipeline(StandardScaler(), ensemble.RandomForestClassifier(**FEW, max_depth=4)),
    CalibratedClassifierCV(SVC(), cv=2),
    SVR(),
    MLPClassifier((8,), max_iter=30, learning_rate_init=0.05, random_state=0),
    MLPRegressor(hidden_layer_sizes=(8,), max_iter=30, learning_rate_init=0.05, random_state=0),
    KNeighborsClassifier(),
    GaussianNB(),
]


def name_of(estimator):
    return type(estimator).__name__


def saved(estimator, labels=LABELS, **options):
    """The fitted estimator, and its predictor after a round trip through JSON."""
    preprocessing = (nulls_apart if is_tree_model(estimator) else standardized)(MATRIX, [5, 0, 1, 2, 3, 4])
    inputs = preprocessing(MATRIX)
    fitted = clone(estimator).fit(inputs, labels if is_classifier(estimator) else AMOUNTS, **options)
    return fitted, restored(orjson.loads(orjson.dumps(plain(to_predictor(fitted, preprocessing, MATRIX, inputs)))))


def own(fitted, inputs):
    return fitted.predict_proba(inputs)[:, 1] if is_classifier(fitted) else fitted.predict(inputs)


def around_thresholds(trees, inputs):
    """Rows at each threshold, and at the nearest float64 and float32 values on either side."""
    blocks = []
    for node in np.flatnonzero(trees.feature != LEAF):
        for threshold in (trees.threshold[node], np.float32(trees.threshold[node])):
            for value in (np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf)):
                blocks.append(inputs[:6].copy())
                blocks[-1][:, trees.feature[node]] = value
    return np.concatenate(blocks)


@pytest.mark.parametrize("estimator", TREES, ids=name_of)
def test_trees_send_every_row_the_estimators_way(estimator):
    fitted, predictor = saved(estimator)
    assert isinstance(predictor.margin, Trees)
    fresh = predictor.preprocessing(FRESH)
    inputs = np.concatenate([fresh, around_thresholds(predictor.margin, fresh)])
    inputs = inputs[((inputs == 0) | (np.abs(inputs) > 1e-30)).all(axis=1)]  # LightGBM reads tiny numbers as zero
    tolerance = 1e-5 if name_of(estimator).startswith("XGB") else 1e-10
    np.testing.assert_allclose(predictor.from_inputs(inputs), own(fitted, inputs), rtol=tolerance, atol=tolerance)
    assert made_up.FEATURES[predictor.importances.argmax()] == "signal"
    assert predictor.importances.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("estimator", "kind", "tolerance"),
    [*((model, Linear, 1e-10) for model in LINEAR), *((model, Onnx, 1e-4) for model in OTHERS)],
    ids=name_of,
)
def test_other_estimators_give_their_own_predictions(estimator, kind, tolerance):
    fitted, predictor = saved(estimator)
    assert isinstance(predictor.margin, kind)
    expected = own(fitted, predictor.preprocessing(FRESH))
    np.testing.assert_allclose(predictor(FRESH), expected, rtol=tolerance, atol=tolerance)
    importances = dict(zip(made_up.FEATURES, predictor.importances, strict=True))
    assert importances["signal"] > importances["money"] >= importances["constant"] == 0
    assert predictor(FRESH[:0]).shape == (0,)


def test_a_booster_that_stopped_early_keeps_its_best_round():
    held_out = nulls_apart(MATRIX, [5, 0, 1, 2, 3, 4])(FRESH), made_up.frame(entities=50, seed=1)["bought"]
    many = {"n_estimators": 200, "learning_rate": 0.5}
    stopping = [lightgbm.early_stopping(5, verbose=False)]
    light, predictor = saved(LGBMClassifier(**LIGHT | many), eval_set=[held_out], callbacks=stopping)
    assert len(predictor.margin.sizes) == light.best_iteration_ < 100
    extreme, predictor = saved(XGBClassifier(**EXTREME | many, early_stopping_rounds=5), eval_set=[held_out])
    assert len(predictor.margin.sizes) == extreme.best_iteration + 1 < 100


def test_a_booster_that_found_no_split_is_a_constant():
    _, predictor = saved(LGBMClassifier(**LIGHT, min_child_samples=10_000))
    np.testing.assert_allclose(predictor(FRESH), LABELS.mean())
    assert not predictor.contributions(FRESH).any()


class HomeMade(RegressorMixin, BaseEstimator):
    def fit(self, inputs, target):
        return self

    def predict(self, inputs):
        return inputs[:, 0]


class Doubled(linear_model.Ridge):
    def predict(self, inputs):
        return 2 * super().predict(inputs)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (SVC(), {}, "SVC gives no probabilities"),
        (HomeMade(), {}, "HomeMade cannot be saved without pickle"),
        (Doubled(), {}, "Doubled cannot be saved.*does not agree"),
        (GaussianNB(), {"labels": np.arange(len(LABELS)) % 3}, "two classes, and it saw 3"),
        (GridSearchCV(linear_model.Ridge(), {"alpha": [1]}, cv=2, refit=False), {}, "refit=True"),
        (LGBMRegressor(**LIGHT, linear_tree=True), {}, "linear_tree"),
        (LGBMRegressor(**LIGHT), {"categorical_feature": [1]}, "sets of categories"),
        (XGBRegressor(**EXTREME, booster="gblinear"), {}, "XGBRegressor cannot be saved"),
        (ensemble.GradientBoostingRegressor(**FEW, init=SVR()), {}, "cannot be saved.*init"),
    ],
    ids=name_of,
)
def test_an_estimator_that_cannot_be_saved_is_named_with_the_cause(estimator, options, message):
    with pytest.raises(LookbackError, match=message):
        saved(estimator, **options)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    with pytest.raises(LookbackError, match=r"needs skl2onnx.*\[onnx\]"):
        saved(GaussianNB())


def adding(constant, domain=""):
    """A model that adds a constant, which is kept in a node's attribute, to its one input."""
    nodes = [
        helper.make_node("Constant", [], ["c"], value=constant),
        helper.make_node("Add", ["x", "c"], ["y"], domain=domain),
    ]
    source, result = (helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, 1]) for name in "xy")
    graph = helper.make_graph(nodes, "adding", [source], [result])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return Onnx(base64.b64encode(model.SerializeToString()).decode(), np.zeros(1))


def test_a_graph_may_use_neither_other_files_nor_custom_operators(tmp_path, monkeypatch):
    constant, row = onnx.numpy_helper.from_array(np.array([2.0])), np.ones((1, 1))
    assert adding(constant)(row) == [3]
    with pytest.raises(LookbackError, match=r"custom operator mine\.Add"):
        adding(constant, domain="mine")(row)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "numbers").write_bytes(constant.raw_data)
    onnx.external_data_helper.set_external_data(constant, "numbers")
    constant.ClearField("raw_data")
    with pytest.raises(LookbackError, match="data in other files"):
        adding(constant)(row)
    with pytest.raises(ValueError, match="cannot load"):
        Onnx(base64.b64encode(b"no graph").decode(), np.zeros(1))(row)


def test_telling_trees_from_the_rest_imports_no_optional_library():
    program = """
import sys
from lookback.modelling.estimators import is_tree_model
print(is_tree_model(object()), sorted({"xgboost", "onnx", "onnxruntime", "skl2onnx", "pyspark"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "False []\n", done.stderr
