"""Fitting MLlib models on the engine, several at a time, with results that depend on the rows and the seed alone."""

import re
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import inheritable_thread_target
from pyspark.errors import PySparkException
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession

from lookback.errors import LookbackError
from lookback.modelling.export import export
from lookback.modelling.learners import Learner
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows

FITS_AT_ONCE = 6


class Fitter:
    """Use it in a `with` block. Leaving the block stops the fits that are still running."""

    def __init__(self, spark: SparkSession, scratch: Path, seed: int) -> None:
        """`scratch` is a folder that both this process and the engine can reach."""
        self._spark, self._scratch, self._seed = spark, scratch, seed
        self._threads = ThreadPoolExecutor(FITS_AT_ONCE)
        self._fits: list[Future[Predictor]] = []

    def __enter__(self) -> "Fitter":
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        # A fit is many Spark jobs, and an interrupt that falls between two of them is missed.
        while running := [fit for fit in self._fits if not fit.done()]:
            with suppress(PySparkException):
                self._spark.interruptAll()
            wait(running, timeout=1)

    def start(
        self, learner: Learner, rows: Rows, *, target: np.ndarray | None = None, without: Collection[str] = ()
    ) -> Future[Predictor]:
        """Begin to fit `target`, by default the labels. The predictor takes all of `rows.features`, used or not."""
        columns = [index for index, name in enumerate(rows.features) if name not in without]
        fit = inheritable_thread_target(self._spark)(self._fit)
        self._fits.append(self._threads.submit(fit, learner, rows, rows.labels if target is None else target, columns))
        return self._fits[-1]

    def _fit(self, learner: Learner, rows: Rows, target: np.ndarray, columns: list[int]) -> Predictor:
        preprocessing = learner.preprocess(rows.matrix, columns)
        if not len(preprocessing.sources):
            raise LookbackError(
                f"No feature varies among the {len(rows):,} rows to learn from, so there is no {learner.name} to fit. "
                "Load more customers or a longer history."
            )
        estimator = learner.estimator(**learner.parameters)
        if estimator.hasParam("seed"):
            estimator.setSeed(self._seed)
        with tempfile.TemporaryDirectory(dir=self._scratch, prefix=".fitting-") as scratch:
            frame = spark_frame(self._spark, preprocessing(rows.matrix), target, Path(scratch, "rows.parquet"))
            with fitted(estimator, frame) as model:
                return export(model, preprocessing, rows.matrix, Path(scratch, "model"))


def spark_frame(spark: SparkSession, inputs: np.ndarray, target: np.ndarray, file: Path) -> DataFrame:
    """`features` and `label`, in one partition and in the order given.

    MLlib seeds its bagging and binning by partition, and adds up partitions' sums in the order that they finish.
    """
    vectors = pa.FixedSizeListArray.from_arrays(inputs.ravel(), inputs.shape[1])
    table = pa.table({"row": np.arange(len(target)), "label": target.astype(np.float64), "inputs": vectors})
    pq.write_table(table, file)
    pattern = re.sub(r"[][{}*?\\]", r"\\\g<0>", str(file))  # Spark reads a path as a glob
    ordered = spark.read.parquet(pattern).repartition(1).sortWithinPartitions("row")
    return ordered.select(array_to_vector(ordered["inputs"]).alias("features"), "label")


@contextmanager
def fitted(estimator: Any, frame: DataFrame) -> Iterator[Any]:
    """The fitted model, for the length of the block."""
    model = estimator.fit(frame)
    try:
        yield model
    finally:
        # Left to the garbage collector, a model calls the engine as Python exits, and that call never returns.
        vars(model).pop("_summary", None)
        model.__del__()
        model._java_obj = None
