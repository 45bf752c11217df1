import time
from dataclasses import replace

import numpy as np
import pytest

from lookback.errors import LookbackError
from lookback.modelling.fitting import Fitter
from lookback.modelling.inputs import Inputs
from lookback.modelling.learners import BOOSTED_TREES, FOREST, LOGISTIC
from lookback.modelling.selection import Fold, choose, refit
from modelling import made_up

SMALL_FOREST = replace(FOREST, parameters=FOREST.parameters | {"numTrees": 4, "maxDepth": 3})
FRAME = made_up.frame()
ROWS = made_up.rows(FRAME)


@pytest.mark.slow
def test_a_fit_depends_on_the_seed_but_not_on_row_order_or_partitions(spark, tmp_path):
    def scores(frame, seed):
        with Fitter(spark, tmp_path, seed) as fitter:
            return fitter.start(SMALL_FOREST, made_up.rows(frame)).result()(ROWS.matrix)

    first, setting = scores(FRAME, seed=1), "spark.sql.files.maxPartitionBytes"
    spark.conf.set(setting, 5000)
    try:
        shuffled = scores(FRAME.sample(frac=1, random_state=0), seed=1)
    finally:
        spark.conf.unset(setting)
    assert (shuffled == first).all()
    assert (scores(FRAME, seed=2) != first).any()
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(("holds_later", "left_out"), [(True, ()), (False, ("money",))])
def test_an_optional_feature_stays_only_if_it_helps_on_validation(spark, tmp_path, holds_later, left_out):
    later = FRAME["event_timestamp"] == FRAME["event_timestamp"].max()
    hint = FRAME["bought"].where(~later | holds_later, 1 - FRAME["bought"])
    rows = made_up.rows(FRAME.assign(money=hint + np.random.default_rng(0).normal(size=len(FRAME))))
    *early, last = rows.dates()
    validation = rows.at([last])
    with Fitter(spark, tmp_path, seed=0) as fitter:
        choice = choose(fitter, [Fold(rows.at(early), validation)], [LOGISTIC, SMALL_FOREST], optional=["money"])
        [classifier] = refit(fitter, choice, rows)
        probabilities = classifier(validation.matrix)
    assert choice.best.without == left_out
    assert [tried.without for tried in choice.candidates if tried.name == SMALL_FOREST.name] == [left_out]
    assert (classifier.model.importances[rows.features.index("money")] > 0) == holds_later
    assert probabilities.mean() == pytest.approx(validation.labels.mean())


@pytest.mark.slow
def test_a_failure_is_explained_and_stops_the_other_fits(spark, tmp_path):
    endless = replace(BOOSTED_TREES, parameters={"maxIter": 100_000})
    with Fitter(spark, tmp_path, seed=0) as fitter:
        running = fitter.start(endless, ROWS)
        with pytest.raises(LookbackError, match="No feature varies"):
            fitter.start(LOGISTIC, ROWS, without=set(ROWS.features) - {"constant", "never"}).result()
        time.sleep(1)
    assert running.exception(timeout=0) is not None
    assert not list(tmp_path.iterdir())


def test_a_sample_of_the_negatives_keeps_the_level(tmp_path):
    rng = np.random.default_rng(0)
    rare = rng.logistic(size=len(FRAME)) < FRAME["signal"].fillna(0) - 3.5
    rows = made_up.rows(FRAME.assign(bought=rare * 1))
    learner = replace(LOGISTIC, estimator="sklearn.linear_model:LogisticRegression", parameters={})
    learner = replace(learner, negatives_per_positive=4)
    inputs = Inputs.of(learner, rows, target=rows.labels, weights=None, without=())
    assert (inputs.target.sum(), len(inputs.target) < len(rows) / 3) == (rare.sum(), True)
    with Fitter(None, tmp_path, seed=0) as fitter:
        predictor = fitter.start(learner, rows).result()
    assert predictor(rows.matrix).mean() == pytest.approx(rare.mean(), rel=0.2)
