"""Running Lookback's own Python on the engine's executors."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa

from lookback.errors import LookbackError

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

NO_PYTHON = ("ModuleNotFoundError", "Cannot run program", "PYTHON_VERSION_MISMATCH")


def mapped(frame: "DataFrame", function: Callable[[pa.RecordBatch], pa.Table], schema: pa.Schema) -> "DataFrame":
    """`function` of each batch of rows. It is pickled, and its module should be quick to import."""
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    spark_schema = from_arrow_schema(schema)
    expected = to_arrow_schema(spark_schema, timezone="UTC")

    def of_partition(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from function(batch).cast(expected).to_batches()

    return frame.mapInArrow(of_partition, spark_schema)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Around work on the executors, so that a failure there is a message and not the JVM's trace."""
    from pyspark.errors import PySparkException

    try:
        yield
    except PySparkException as error:
        lines = [line.strip() for line in str(error).partition("JVM stacktrace")[0].splitlines() if line.strip()]
        if cause := next((line for line in lines if any(sign in line for sign in NO_PYTHON)), None):
            cure = "Each worker needs this version of Lookback and of Python, at the path that the engine has."
        else:
            errors = [line for line in lines if "Error" in line or "Exception" in line]
            cause = (errors or lines or [type(error).__name__])[-1]
            cure = "If they ran out of memory or disk, give them more, as docs/how-to/cluster.md says."
        raise LookbackError(f"The work on the executors failed: {cause[:400]}\n{cure}") from error
