"""MLlib's regressions as plain arrays, against MLlib's own predictions."""

import numpy as np
import pytest
from pyspark.ml.regression import GBTRegressor, GeneralizedLinearRegression, LinearRegression, RandomForestRegressor

from lookback.errors import LookbackError
from lookback.modelling.export import export
from lookback.modelling.mllib import fitted, spark_frame
from lookback.modelling.preprocessing import nulls_apart, standardized
from modelling import made_up

pytestmark = pytest.mark.slow
TABLE, FRESH = made_up.frame(), made_up.frame(entities=50, seed=1)[made_up.FEATURES].to_numpy()
MATRIX, AMOUNTS = TABLE[made_up.FEATURES].to_numpy(), TABLE["spent"].to_numpy()


@pytest.mark.parametrize(
    ("estimator", "parameters", "preprocess"),
    [
        (RandomForestRegressor, {"numTrees": 5, "maxDepth": 4, "seed": 0}, nulls_apart),
        (GBTRegressor, {"maxIter": 3, "maxDepth": 3, "seed": 0}, nulls_apart),
        (LinearRegression, {"regParam": 0.01}, standardized),
        (GeneralizedLinearRegression, {"family": "tweedie", "variancePower": 1.2, "linkPower": 0.0}, standardized),
        (GeneralizedLinearRegression, {"family": "poisson"}, standardized),
    ],
    ids=["forest", "boosted trees", "least squares", "tweedie", "poisson"],
)
def test_an_exported_regression_gives_sparks_output(spark, tmp_path, estimator, parameters, preprocess):
    preprocessing = preprocess(MATRIX, [5, 0, 1, 2, 3, 4])
    matrix = np.concatenate([MATRIX, FRESH, np.full((1, 6), np.nan)])
    frame = spark_frame(spark, preprocessing(MATRIX), tmp_path / "rows", label=AMOUNTS)
    with fitted(estimator(**parameters), frame) as model:
        predictor = export(model, preprocessing, MATRIX, tmp_path / "model")
        scored = model.transform(spark_frame(spark, preprocessing(matrix), tmp_path / "scored"))
        expected = scored.select("prediction").toPandas()["prediction"]

    np.testing.assert_allclose(predictor(matrix), expected, rtol=1e-9, atol=1e-9)
    assert made_up.FEATURES[predictor.importances.argmax()] == "signal"


def test_a_link_that_cannot_be_saved_is_named(spark, tmp_path):
    preprocessing = standardized(MATRIX, [0])
    frame = spark_frame(spark, preprocessing(MATRIX), tmp_path / "rows", label=AMOUNTS + 1)
    estimator = GeneralizedLinearRegression(family="tweedie", variancePower=1.5, maxIter=1)
    with fitted(estimator, frame) as model, pytest.raises(LookbackError, match=r"power -0\.5 link.*linkPower=0"):
        export(model, preprocessing, MATRIX, tmp_path / "model")
