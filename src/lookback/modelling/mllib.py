"""Fitting one MLlib model on the engine, with a result that depends on the rows and the seed alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.ml.functions import array_to_vector
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DoubleType, StructField, StructType

from lookback.engine import executors
from lookback.modelling.export import export
from lookback.modelling.inputs import Inputs
from lookback.modelling.predictors import Predictor
from lookback.modelling.spread import Spread
from lookback.warehouse.sql import spark_path
from lookback.workspace.files import scratch

DENSE = 1  # the type of a vector that lists all its values


def fit(spark: SparkSession, estimator: Any, inputs: Inputs, *, shared: Path, seed: int) -> Predictor:
    """`shared` is a folder that both this process and the engine can reach."""
    numbers = {"label": inputs.target}
    _seed(estimator, seed)
    if inputs.weights is not None:
        numbers["weight"] = inputs.weights
        estimator.setWeightCol("weight")
    with scratch(shared) as folder:
        frame = spark_frame(spark, inputs.values, folder / "rows.parquet", **numbers)
        with fitted(estimator, frame) as model:
            return export(model, inputs.preprocessing, inputs.matrix, folder / "model")


def fit_whole(
    estimator: Any, inputs: Inputs, whole: Spread, *, least_label: float | None, shared: Path, seed: int
) -> Predictor:
    """Fit on all the rows and cores of the engine, with the preprocessing that `inputs` has learned from a sample."""
    _seed(estimator, seed)
    # A fit reads its rows several times. On disk they leave the memory to MLlib's own form of them.
    prepared = whole.for_mllib(inputs.for_fitting, least_label).persist(StorageLevel.DISK_ONLY)
    frame = prepared.withColumn("features", array_to_vector(prepared["features"]))
    with executors.plain_failures(), scratch(shared) as folder:
        try:
            with fitted(estimator, frame) as model:
                return export(model, inputs.preprocessing, inputs.matrix, folder / "model")
        finally:
            prepared.unpersist()


def _seed(estimator: Any, seed: int) -> None:
    if estimator.hasParam("seed"):
        estimator.setSeed(seed)


def spark_frame(spark: SparkSession, inputs: np.ndarray, file: Path, **numbers: np.ndarray) -> DataFrame:
    """`features` and the `numbers`, such as `label`, in one partition and in the order given.

    MLlib seeds its bagging and binning by partition, and adds up partitions' sums in the order that they finish. A file
    with one row group is read by one task, however Spark splits it.
    """
    columns = {name: values.astype(np.float64) for name, values in numbers.items()}
    table = pa.table({"features": _dense_vectors(inputs), **columns})
    pq.write_table(table, file, row_group_size=len(inputs), compression="none", use_dictionary=False)
    schema = StructType([StructField("features", VectorUDT()), *(StructField(name, DoubleType()) for name in numbers)])
    return spark.read.schema(schema).parquet(spark_path(file)).coalesce(1)


def _dense_vectors(inputs: np.ndarray) -> pa.StructArray:
    """The rows as Spark stores its vectors. A fit reads its rows several times, and would convert arrays each time."""
    count, width = inputs.shape
    fields = {
        "type": pa.array(np.full(count, DENSE, dtype=np.int8)),
        "size": pa.nulls(count, pa.int32()),
        "indices": pa.nulls(count, pa.list_(pa.int32())),
        "values": pa.FixedSizeListArray.from_arrays(inputs.ravel(), width),
    }
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))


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
