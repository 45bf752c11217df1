"""A saved model against Spark: SQL for the preprocessing and the calibration, MLlib's own transform between them."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.sql import functions as f

from lookback.errors import LookbackError
from lookback.modelling.calibration import Calibration
from lookback.modelling.card import Card
from lookback.modelling.conditions import Eligibility
from lookback.modelling.export import export
from lookback.modelling.learners import BOOSTED_TREES, FOREST, LOGISTIC, POISSON
from lookback.modelling.mllib import fitted, spark_frame
from lookback.modelling.predictors import Average, Linear, Predictor
from lookback.modelling.preprocessing import Filled, standardized
from lookback.modelling.saved import SavedModel
from lookback.modelling.trees import LEAF, Trees
from lookback.workspace import Workspace
from modelling import made_up

ROWS = made_up.rows(made_up.frame())
CARD = Card(
    "made_up",
    "view",
    "id",
    ROWS.features,
    (Eligibility.between("sometimes", at_most=0.5, reason="Too long ago."),),
    {},
    {},
    {},
)
CALIBRATION = Calibration(slope=1.3, intercept=-0.4)
EVEN_ODDS = Average((Predictor(Filled(np.array([0]), np.zeros(1)), Linear(np.zeros(1), 0), "logit", np.zeros(6)),))
FEWER_TREES = {FOREST.name: {"numTrees": 12}, BOOSTED_TREES.name: {"maxIter": 5}}


def reloaded(model, folder):
    model.write(Workspace(folder).models / model.card.name)
    return SavedModel.load(Workspace(folder), model.card.name)


def awkward_rows(predictor):
    """New rows, nulls, extremes, and rows at each threshold and at the floats on either side of it."""
    fresh = made_up.rows(made_up.frame(entities=50, seed=1)).matrix
    blocks = [fresh, *(np.full((1, fresh.shape[1]), value) for value in (np.nan, np.inf, -np.inf, 1e300, -1e300, 0))]
    if isinstance(trees := predictor.margin, Trees):
        splits = trees.feature != LEAF
        for feature, threshold in sorted(set(zip(trees.feature[splits], trees.threshold[splits], strict=True))):
            for value in (np.nextafter(threshold, -np.inf), threshold, np.nextafter(threshold, np.inf)):
                blocks.append(fresh[:8].copy())
                blocks[-1][:, predictor.preprocessing.columns[feature]] = value
    return np.concatenate(blocks)


def inputs_in_sql(preprocessing):
    def known(column):
        return f.abs(f.col(f"x{column}")) < float("inf")

    pairs = zip(preprocessing.columns, preprocessing.fill.tolist(), strict=True)
    inputs = [f.when(known(column), f.col(f"x{column}")).otherwise(fill) for column, fill in pairs]
    if isinstance(preprocessing, Filled):
        return inputs
    for at, value in enumerate(inputs):
        held = f.greatest(f.least(value, f.lit(preprocessing.high[at])), f.lit(preprocessing.low[at]))
        inputs[at] = (f.signum(held) * f.log1p(f.abs(held)) - preprocessing.centre[at]) / preprocessing.scale[at]
    return inputs + [f.when(known(column), 0.0).otherwise(1.0) for column in preprocessing.flagged]


@pytest.mark.slow
@pytest.mark.parametrize("learner", [LOGISTIC, BOOSTED_TREES, FOREST, POISSON], ids=lambda entry: entry.name)
def test_a_saved_model_gives_sparks_output(spark, tmp_path, learner):
    (tmp_path := tmp_path / "sales [2021] 5%").mkdir()
    preprocessing = learner.preprocess(ROWS.matrix, [5, 0, 1, 2, 3, 4])
    target = ROWS.amounts if learner is POISSON else ROWS.labels
    estimator = learner.with_parameters(**FEWER_TREES.get(learner.name, {})).make()
    with fitted(estimator, spark_frame(spark, preprocessing(ROWS.matrix), tmp_path / "rows", label=target)) as model:
        predictor = export(model, preprocessing, ROWS.matrix, tmp_path / "spark")
        matrix = awkward_rows(predictor)
        frame = spark.createDataFrame(pd.DataFrame(matrix).add_prefix("x").reset_index())
        scored = model.transform(frame.withColumn("features", array_to_vector(f.array(inputs_in_sql(preprocessing)))))
        if learner is POISSON:
            saved, key = SavedModel(CARD, EVEN_ODDS, Calibration(), predictor), "expected_sales"
            output = scored["prediction"] / 2
        else:
            saved, key = SavedModel(CARD, Average((predictor,)), CALIBRATION), "probability"
            raw = vector_to_array(scored["probability"])[1]
            yes, no = f.pow(raw, 1.3) * f.exp(f.lit(-0.4)), f.pow(1 - raw, 1.3)
            output = yes / (yes + no)
        expected = scored.orderBy("index").select(output).toPandas().to_numpy().ravel()

    np.testing.assert_allclose(reloaded(saved, tmp_path).predict(matrix)[key], expected, rtol=0, atol=1e-9)
    assert ROWS.features[predictor.importances.argmax()] == "signal"
    assert predictor.importances.sum() == pytest.approx(1)


def test_standardizing_uses_medians_and_drops_what_never_varies():
    learned = standardized(ROWS.matrix, range(5))
    assert [ROWS.features[origin] for origin in learned.sources] == ["signal", "money", "sometimes", "sometimes"]
    assert learned.fill[2] == np.nanmedian(ROWS.column("sometimes"))
    np.testing.assert_allclose(learned(ROWS.matrix)[:, :3].std(axis=0), 1)


def test_the_card_and_eligibility_survive_saving(tmp_path):
    model = reloaded(SavedModel(replace(CARD, metrics={"auc": 0.7}), EVEN_ODDS, Calibration()), tmp_path)
    matrix = np.zeros((3, 6))
    matrix[:, 2] = 0.5, 0.51, np.nan
    assert model.card == replace(CARD, metrics={"auc": 0.7})
    assert model.eligible(matrix).tolist() == [True, False, False]
    assert list(model.predict(matrix)) == ["probability"]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("other", str, "no model other.*Saved models: made_up"),
        ("../made_up", str, "cannot be a name"),
        ("made_up", lambda text: text[:200], "damaged"),
        ("made_up", lambda text: text.replace("Linear", "Popen"), "damaged"),
        ("made_up", lambda text: text.replace('"format_version": 2', '"format_version": 3'), "in format 3"),
    ],
)
def test_a_model_that_cannot_load_says_why(tmp_path, name, damage, message):
    reloaded(SavedModel(CARD, EVEN_ODDS, Calibration()), tmp_path)
    file = Workspace(tmp_path).models / "made_up" / "model.json"
    file.write_text(damage(file.read_text()))
    with pytest.raises(LookbackError, match=message):
        SavedModel.load(Workspace(tmp_path), name)


def test_predicting_needs_no_heavy_library(workspace, trained):
    program = f"""
import sys, numpy
from lookback.modelling.saved import SavedModel
from lookback.workspace import Workspace
model = SavedModel.load(Workspace.find(), {trained!r})
shapes = [model.predict(numpy.ones((rows, len(model.card.features))))["expected_sales"].shape for rows in (0, 1)]
print(shapes, sorted({{"pyspark", "feast", "sklearn", "pandas", "matplotlib"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=workspace.root, capture_output=True, text=True)
    assert done.stdout == "[(0,), (1,)] []\n", done.stderr
