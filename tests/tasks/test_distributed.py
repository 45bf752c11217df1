"""Retrieval, fitting and scoring on the engine's executors, against the same in one process."""

import numpy as np
import pandas as pd
import pytest

from lookback.engine import executors
from lookback.errors import LookbackError
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import LOGISTIC
from lookback.modelling.spread import PARTS, STORED
from lookback.tasks import retrieval


def assert_same_rows(whole, rows):
    found = whole.frame.where(whole.part).toPandas().sort_values(["stamp", "entity"])
    order = np.lexsort((rows.entities, rows.stamps))
    assert (list(found["entity"]), list(found["label"])) == (list(rows.entities[order]), list(rows.labels[order]))
    np.testing.assert_allclose(np.stack(found["matrix"].map(np.frombuffer)), rows.matrix[order], rtol=1e-9, atol=1e-9)


@pytest.mark.slow
def test_a_table_has_the_same_parts_and_its_fit_is_that_of_one_partition(spark, task, tmp_path):
    asked = task("closes").overruled(without=["exit_survey"], confirmed=[])
    local, spread = asked.dataset(), asked.distributed().dataset()
    for part in PARTS:
        assert_same_rows(spread.whole[part], local.part(part))
    with Fitter(spark, tmp_path, seed=0) as fitter:
        first, second = (fitter.start(LOGISTIC, dataset.train_rows).result() for dataset in (local, spread))
    assert first is not second
    np.testing.assert_allclose(second(local.test_rows.matrix), first(local.test_rows.matrix), atol=1e-6)


@pytest.mark.slow
def test_a_dated_task_learns_from_rows_that_this_process_never_held(cli, task, answered, monkeypatch, tmp_path):
    whole = answered("linked").metrics
    monkeypatch.setattr(retrieval, "MOST_ROWS", 900)
    trained = task("linked").train("mllib-linear", distributed=True)
    data = trained.metrics["data"]
    for part in ("train", "final_fit", "deployed"):
        assert data[part] == whole["data"][part] | {
            "positive_rate": pytest.approx(whole["data"][part]["positive_rate"])
        }
    assert data["test"]["rows"] < 1000 < data["train"]["rows"] / 5
    assert trained.metrics["test"]["roc_auc"] > whole["test"]["roc_auc"] - 0.05
    assert "learned from all of their rows" in trained.report.read_text()

    for name, options in {"here": [], "there": ["--distributed"]}.items():
        cli("score", "linked", "--out", tmp_path / f"{name}.parquet", *options).ok()
    pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("here", "there")))


def test_only_mllib_learns_on_the_engine(cli, asked):
    assert "only MLlib's learners" in cli("train", "buys", "--distributed", "--learner", "lightgbm").refusal()


@pytest.mark.slow
def test_a_worker_that_lacks_a_package_is_a_plain_message(spark):
    failing = executors.mapped(spark.range(1), lambda _: __import__("lookback_is_not_here"), STORED)
    with pytest.raises(LookbackError, match=r"(?s)No module named.*Each worker needs"), executors.plain_failures():
        failing.collect()
