"""Fitting MLlib models on the engine, several at a time, with results that depend on the rows and the seed alone."""

import hashlib
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
from pyspark import inheritable_thread_target
from pyspark.errors import PySparkException
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

from lookback.errors import LookbackError
from lookback.files import replacing, scratch
from lookback.modelling.export import export
from lookback.modelling.learners import Learner
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.sql import spark_path

FITS_AT_ONCE = 6


class Fitter:
    """Use it in a `with` block. Leaving the block stops the fits that are still running."""

    def __init__(self, spark: SparkSession, shared: Path, seed: int, memory: Path | None = None) -> None:
        """`shared` is a folder that both this process and the engine can reach.

        Finished fits are kept in `memory`, so a run that was interrupted repeats none of them.
        """
        self.spark, self._shared, self._seed, self._memory = spark, shared, seed, memory
        self._threads = ThreadPoolExecutor(FITS_AT_ONCE)
        self._fits: dict[str, Future[Predictor]] = {}

    def __enter__(self) -> "Fitter":
        return self

    def __exit__(self, *error: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        # A fit is many Spark jobs, and an interrupt that falls between two of them is missed.
        while running := [fit for fit in self._fits.values() if not fit.done()]:
            with suppress(PySparkException):
                self.spark.interruptAll()
            wait(running, timeout=1)

    def start(
        self,
        learner: Learner,
        rows: Rows,
        *,
        target: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        without: Collection[str] = (),
    ) -> Future[Predictor]:
        """Begin to fit `target`, by default the labels. The predictor takes all of `rows.features`, used or not.

        A fit that is asked for twice runs once.
        """
        columns = [index for index, name in enumerate(rows.features) if name not in without]
        targets = {"label": rows.labels if target is None else target} | (
            {} if weights is None else {"weight": weights}
        )
        recipe = learner.estimator.__name__, learner.parameters, learner.preprocess.__name__, columns, self._seed
        digest = hashlib.sha256(repr((recipe, rows.matrix.shape, [*targets], pyspark.__version__)).encode())
        for array in (rows.matrix, *targets.values()):
            digest.update(np.ascontiguousarray(array, dtype=np.float64).data)
        if (key := digest.hexdigest()) not in self._fits:
            fit = inheritable_thread_target(self.spark)(self._recall_or_fit)
            self._fits[key] = self._threads.submit(fit, key, learner, rows.matrix, targets, columns)
        return self._fits[key]

    def forget(self) -> None:
        """Empty the memory, once there is nothing left to resume."""
        if self._memory:
            shutil.rmtree(self._memory, ignore_errors=True)

    def _recall_or_fit(self, key: str, *task: Any) -> Predictor:
        if self._memory is None:
            return self._fit(*task)
        if (kept := self._memory / f"{key}.json").exists():
            return restored(orjson.loads(kept.read_bytes()))
        predictor = self._fit(*task)
        with replacing(kept) as draft:
            draft.write_bytes(orjson.dumps(plain(predictor)))
        return predictor

    def _fit(
        self, learner: Learner, matrix: np.ndarray, targets: dict[str, np.ndarray], columns: list[int]
    ) -> Predictor:
        preprocessing = learner.preprocess(matrix, columns)
        if not len(preprocessing.sources):
            raise LookbackError(
                f"No feature varies among the {len(matrix):,} rows to learn from, so there is no {learner.name} "
                "to fit. Load more customers or a longer history."
            )
        estimator = learner.estimator(**learner.parameters)
        if estimator.hasParam("seed"):
            estimator.setSeed(self._seed)
        if "weight" in targets:
            estimator.setWeightCol("weight")
        with scratch(self._shared) as folder:
            frame = spark_frame(self.spark, preprocessing(matrix), folder / "rows.parquet", **targets)
            with fitted(estimator, frame) as model:
                return export(model, preprocessing, matrix, folder / "model")


def spark_frame(spark: SparkSession, inputs: np.ndarray, file: Path, **numbers: np.ndarray) -> DataFrame:
    """`features` and the `numbers`, such as `label`, in one partition and in the order given.

    MLlib seeds its bagging and binning by partition, and adds up partitions' sums in the order that they finish.
    """
    vectors = pa.FixedSizeListArray.from_arrays(inputs.ravel(), inputs.shape[1])
    columns = {name: values.astype(np.float64) for name, values in numbers.items()}
    pq.write_table(pa.table({"row": np.arange(len(inputs)), "inputs": vectors, **columns}), file)
    schema = ", ".join(["row bigint", "inputs array<double>", *(f"{name} double" for name in numbers)])
    ordered = spark.read.schema(schema).parquet(spark_path(file)).coalesce(1).sortWithinPartitions("row")
    return ordered.select(array_to_vector(col("inputs")).alias("features"), *numbers)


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
