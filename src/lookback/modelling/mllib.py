"""Fitting one MLlib model on the engine, with a result that depends on the rows and the seed alone."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col

from lookback.files import scratch
from lookback.modelling.export import export
from lookback.modelling.inputs import Inputs
from lookback.modelling.predictors import Predictor
from lookback.sql import spark_path


def fit(spark: SparkSession, estimator: Any, inputs: Inputs, *, shared: Path, seed: int) -> Predictor:
    """`shared` is a folder that both this process and the engine can reach."""
    numbers = {"label": inputs.target}
    if estimator.hasParam("seed"):
        estimator.setSeed(seed)
    if inputs.weights is not None:
        numbers["weight"] = inputs.weights
        estimator.setWeightCol("weight")
    with scratch(shared) as folder:
        frame = spark_frame(spark, inputs.values, folder / "rows.parquet", **numbers)
        with fitted(estimator, frame) as model:
            return export(model, inputs.preprocessing, inputs.matrix, folder / "model")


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
