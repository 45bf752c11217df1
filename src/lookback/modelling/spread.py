"""All the rows of a task, as files that only the engine reads. This process holds a sample of them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from lookback.engine import executors

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

PARTS = ("train", "validation", "test", "before_test", "known")
# A row's features travel as bytes, which the JVM copies without looking at each number.
STORED = pa.schema(
    {"entity": pa.string(), "unit": pa.string(), "stamp": pa.int64(), "label": pa.float64(), "matrix": pa.binary()}
    | dict.fromkeys(PARTS, pa.bool_())
)
FOR_MLLIB = pa.schema({"label": pa.float64(), "features": pa.list_(pa.float64())})
ROWS_PER_PARTITION, FEWEST_PARTITIONS = 50_000, 4

Prepare = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from a matrix and its rows' units to an estimator's inputs


@dataclass(frozen=True)
class Spread:
    """One part of the rows."""

    frame: "DataFrame"  # with the columns of STORED, and the rows of all parts
    part: str
    name: str  # it tells these rows from any others
    rows: int
    entities: int
    mean_label: float

    def for_mllib(self, prepare: Prepare, least_label: float | None) -> "DataFrame":
        """`label`, and `features` as arrays.

        MLlib seeds its bagging and binning by partition. So the partitions and their order depend on the rows alone,
        and not on the cluster.
        """
        count = max(math.ceil(self.rows / ROWS_PER_PARTITION), FEWEST_PARTITIONS)
        ordered = self.frame.where(self.part).repartition(count, "entity").sortWithinPartitions("entity", "stamp")
        needed = ordered.select("unit", "label", "matrix")
        return executors.mapped(needed, partial(_prepared, prepare, least_label), FOR_MLLIB)


def stored(columns: Mapping[str, np.ndarray], matrix: np.ndarray) -> pa.Table:
    """`columns` are those of STORED, less the matrix."""
    buffer = pa.py_buffer(np.ascontiguousarray(matrix, dtype=np.float64))
    rows = pa.Array.from_buffers(pa.binary(8 * matrix.shape[1]), len(matrix), [None, buffer])
    return pa.table({name: rows if name == "matrix" else columns[name] for name in STORED.names})


def _prepared(prepare: Prepare, least_label: float | None, batch: pa.RecordBatch) -> pa.Table:
    matrix = np.frombuffer(b"".join(batch["matrix"].to_pylist())).reshape(len(batch), -1)
    inputs, labels = prepare(matrix, batch["unit"].to_numpy(zero_copy_only=False)), batch["label"].to_numpy()
    features = pa.FixedSizeListArray.from_arrays(inputs.ravel(), inputs.shape[1])
    return pa.table({"label": labels if least_label is None else labels.clip(min=least_label), "features": features})
