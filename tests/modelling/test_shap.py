"""SHAP values against the libraries' own, and against Shapley's definition worked out for every subset."""

import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
import orjson
import pytest
import xgboost
from lightgbm import LGBMClassifier, LGBMRegressor
from pyspark.ml.classification import GBTClassifier, RandomForestClassifier
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from lookback.modelling import tree_shap
from lookback.modelling.estimators import to_predictor
from lookback.modelling.export import export
from lookback.modelling.mllib import fitted, spark_frame
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Average
from lookback.modelling.preprocessing import Filled, nulls_as_zero, standardized
from lookback.modelling.trees import LEAF, Trees
from lookback.studies.fad import selection, stacked_trees
from modelling import made_up

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

RANDOM = np.random.default_rng(0)
INPUTS = RANDOM.normal(1, 1, size=(2000, 20)).round(1)
TARGET = np.sin(3 * INPUTS[:, 0]) + INPUTS[:, 1] * INPUTS[:, 2] + INPUTS.sum(axis=1) / 2 + RANDOM.normal(size=2000)
LABELS = (np.median(TARGET) < TARGET).astype(int)
FEW_INPUTS = INPUTS[:, :5]
QUIET = {"n_estimators": 20, "verbose": -1, "n_jobs": 1}
SHALLOW, DEEP = {"num_leaves": 15, "max_depth": 7}, {"num_leaves": 200, "min_child_samples": 2}


def predictor_of(estimator, inputs=INPUTS):
    return to_predictor(estimator, nulls_as_zero(inputs, range(inputs.shape[1])), inputs, inputs)


def shapley(worth, players):
    values = np.zeros(players)
    for player in range(players):
        others = [other for other in range(players) if other != player]
        for size in range(players):
            for known in combinations(others, size):
                values[player] += (worth({*known, player}) - worth({*known})) / (players * comb(players - 1, size))
    return values


def enumerated(trees, row):
    def expected(root, node, known):
        if trees.feature[node] == LEAF:
            return trees.output[node]
        children = [root + trees.left[node], root + trees.right[node]]
        if trees.feature[node] in known:
            return expected(root, children[int(row[trees.feature[node]] > trees.threshold[node])], known)
        return sum(expected(root, child, known) * trees.cover[child] for child in children) / trees.cover[node]

    roots = np.cumsum(trees.sizes) - trees.sizes
    return shapley(lambda known: sum(expected(root, root, known) for root in roots), len(row))


def without_field(part, name):
    """The part as a file from before that field would give it."""
    data = plain(part)
    del data[name]
    return restored(data)


@pytest.mark.parametrize("shape", [SHALLOW, DEEP, {"num_leaves": 2}, {"num_leaves": 200, "max_depth": 8}], ids=str)
def test_the_values_are_lightgbms(shape):
    model = LGBMClassifier(**QUIET, **shape).fit(INPUTS, LABELS)
    trees, expected = predictor_of(model).margin, model.predict(INPUTS[:100], pred_contrib=True)
    np.testing.assert_allclose(trees.contributions(INPUTS[:100]), expected[:, :-1], atol=1e-11)
    assert trees.base_value == pytest.approx(expected[0, -1])


@pytest.mark.parametrize("depth", [4, 12])
def test_the_values_are_xgboosts(depth):
    model = xgboost.XGBClassifier(n_estimators=10, max_depth=depth, n_jobs=1).fit(INPUTS, LABELS)
    expected = model.get_booster().predict(xgboost.DMatrix(INPUTS[:100]), pred_contribs=True)
    np.testing.assert_allclose(predictor_of(model).contributions(INPUTS[:100]), expected[:, :-1], atol=1e-5)


@pytest.mark.parametrize("cells", [0, 500_000, 10**7], ids=["walked", "partly tabled", "tabled"])
@pytest.mark.parametrize("depth", [3, 10])
def test_a_cut_forests_values_are_shapleys(depth, cells, monkeypatch):
    monkeypatch.setattr(tree_shap, "MOST_TABLE_CELLS", cells)
    monkeypatch.setattr(tree_shap, "BRANCHES_AT_ONCE", 100)
    forest = RandomForestRegressor(4, min_samples_leaf=5, random_state=0).fit(FEW_INPUTS, TARGET)
    trees = predictor_of(forest, FEW_INPUTS).margin.cut(3, depth)
    expected = [enumerated(trees, row) for row in FEW_INPUTS[:3]]
    np.testing.assert_allclose(trees.contributions(FEW_INPUTS[:3]), expected, atol=1e-11)


@pytest.mark.parametrize(
    ("estimator", "parameters"), [(RandomForestClassifier, {"numTrees": 3}), (GBTClassifier, {"maxIter": 3})]
)
def test_mllibs_trees_get_shapleys_values_with_or_without_covers(spark, tmp_path, estimator, parameters):
    frame = spark_frame(spark, FEW_INPUTS, tmp_path / "rows", label=LABELS)
    with fitted(estimator(**parameters, maxDepth=4, seed=0), frame) as model:
        trees = export(model, nulls_as_zero(FEW_INPUTS, range(5)), FEW_INPUTS, tmp_path / "model").margin
    older, rows = without_field(trees, "cover"), FEW_INPUTS[:3]
    expected = [enumerated(trees, row) for row in rows]
    np.testing.assert_allclose(trees.contributions(rows), expected, atol=1e-11)
    np.testing.assert_allclose(older.contributions(rows), expected, atol=1e-9)
    np.testing.assert_array_equal(older(FEW_INPUTS), trees(FEW_INPUTS))


def test_without_covers_children_with_equal_outputs_count_as_equally_likely():
    trees = Trees(
        inputs=2,
        sizes=np.array([5]),
        feature=np.array([0, 1, LEAF, LEAF, LEAF]),
        threshold=np.zeros(5),
        output=np.array([1.0, 1, 1, 0, 4]),
        left=np.array([1, 3, LEAF, LEAF, LEAF]),
        right=np.array([2, 4, LEAF, LEAF, LEAF]),
        gain=np.zeros(5),
    )
    row = np.array([-1.0, 1.0])
    expected = enumerated(replace(trees, cover=np.array([8.0, 4, 4, 3, 1])), row)
    np.testing.assert_allclose(trees.contributions(row[None])[0], expected)


def test_the_fad_stacks_values_are_its_boosters(monkeypatch):
    pairs, fit_both = [], stacked_trees._fit_both
    monkeypatch.setattr(stacked_trees, "_fit_both", lambda *task: pairs.append(fit_both(*task)) or pairs[-1])
    rows = made_up.rows(made_up.frame())
    chosen = selection.select(rows, 0, least_information=0, most_correlation=0.85, most=3)
    stack = stacked_trees.stack(rows, chosen, 0, folds=2, light={"learning_rate": 0.3}, extreme={"max_depth": 3})

    inputs = chosen.encoding(rows.matrix)
    light = sum(booster.predict(inputs, pred_contrib=True)[:, :-1] for booster, _ in pairs)
    extreme = sum(booster.predict(xgboost.DMatrix(inputs), pred_contribs=True)[:, :-1] for _, booster in pairs)
    terms = np.column_stack([light.sum(axis=1), extreme.sum(axis=1), np.ones(len(inputs))])
    weights, *_ = np.linalg.lstsq(terms, stack.margin(inputs))
    np.testing.assert_allclose(stack.margin.contributions(inputs), weights[0] * light + weights[1] * extreme, atol=1e-5)


def test_a_linear_models_values_are_against_the_mean_row():
    model = LinearRegression().fit(FEW_INPUTS, TARGET)
    linear, row = predictor_of(model, FEW_INPUTS).margin, FEW_INPUTS[0]
    expected = shapley(lambda known: model.predict(np.where(np.isin(range(5), [*known]), row, FEW_INPUTS)).mean(), 5)
    np.testing.assert_allclose(linear.contributions(row[None])[0], expected)
    np.testing.assert_allclose(without_field(linear, "means").contributions(row[None])[0], row * model.coef_)


def test_an_onnx_models_estimates_are_exact_for_pairwise_interactions():
    model = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(FEW_INPUTS, TARGET)
    row, typical = FEW_INPUTS[1], np.median(FEW_INPUTS, axis=0)
    expected = shapley(lambda known: model.predict([np.where(np.isin(range(5), [*known]), row, typical)])[0], 5)
    np.testing.assert_allclose(predictor_of(model, FEW_INPUTS).contributions(row[None])[0], expected, atol=1e-4)


def test_a_column_gets_the_values_of_all_its_inputs():
    preprocessing = Filled(np.array([2, 0, 2]), np.zeros(3))
    model = LinearRegression().fit(INPUTS[:, :3], TARGET)
    predictor = to_predictor(model, preprocessing, FEW_INPUTS, INPUTS[:, :3])
    first, second, third = predictor.margin.contributions(preprocessing(FEW_INPUTS)).T
    nothing = np.zeros(len(first))
    expected = np.column_stack([second, nothing, first + third, nothing, nothing])
    np.testing.assert_array_equal(predictor.contributions(FEW_INPUTS), expected)


@pytest.mark.parametrize("shape", [SHALLOW, DEEP], ids=str)
def test_a_row_gets_the_same_values_alone_as_in_a_batch(shape):
    preprocessing, rows = standardized(INPUTS, range(20)), INPUTS[:700]
    estimators = LGBMRegressor(**QUIET, **shape), LinearRegression()
    inputs = preprocessing(INPUTS)
    members = [to_predictor(estimator.fit(inputs, TARGET), preprocessing, INPUTS, inputs) for estimator in estimators]
    model = Average(tuple(members), of_margins=True)
    alone = np.concatenate([model.contributions(row[None]) for row in rows[::7]])
    np.testing.assert_array_equal(model.contributions(rows)[::7], alone)
    assert model.contributions(rows[:0]).shape == (0, 20)


def test_loading_and_explaining_need_no_heavy_library(tmp_path):
    estimators = LGBMRegressor(**QUIET), LinearRegression(), make_pipeline(PolynomialFeatures(2), LinearRegression())
    model = Average(tuple(predictor_of(estimator.fit(FEW_INPUTS, TARGET), FEW_INPUTS) for estimator in estimators))
    (tmp_path / "model.json").write_bytes(orjson.dumps(plain(model)))
    program = """
import sys, numpy, orjson
from lookback.modelling.parts import restored
values = restored(orjson.loads(open("model.json").read())).contributions(numpy.ones((1, 5)))
print(values.shape, sorted({"pyspark", "feast", "sklearn", "pandas", "matplotlib", "lightgbm"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "(1, 5) []\n", done.stderr
