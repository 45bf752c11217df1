"""The two ways to run a query over feature tables.

Rows that are bound for this process are read from the tables' Parquet files by DuckDB, which spares a trip through the
JVM. Rows that are to stay in Spark, and sources that are not local files, go through the engine. The SQL is the same.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset
from duckdb import DuckDBPyConnection
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback import duck, engine, sql
from lookback.files import scratch
from lookback.workspace import PREVIOUS, Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

BATCH_ROWS = 2048  # as Python objects, so many rows still fit in a processor's cache


def local_place(workspace: Workspace, source: SparkSource) -> Path | None:
    """The Parquet file or folder that is the whole source, or None if only Spark can tell what it holds."""
    if source.table:
        schema, _, table = source.table.lower().rpartition(".")
        place = workspace.table_folder(schema or "default", table)
        place = place if place.exists() else place.with_name(table + PREVIOUS)
    elif source.path and source.file_format == "parquet" and not source.table_format:
        place = Path(source.path)
    else:
        return None
    return place if place.is_file() or next(_files(place), None) else None


def partitions(workspace: Workspace, source: SparkSource) -> list[str]:
    """The values of the source's date partition, in order, where folder names tell them and they sort as dates do."""
    place, prefix = local_place(workspace, source), f"{source.date_partition_column}="
    if place is None or source.date_partition_column_format not in ("%Y-%m", "%Y-%m-%d"):
        return []
    return sorted(folder.name.removeprefix(prefix) for folder in place.glob(f"{prefix}[0-9]*"))


def _files(place: Path) -> Iterator[Path]:
    if place.is_file():
        yield place
    elif place.is_dir():
        for child in sorted(place.iterdir()):
            if not child.name.startswith(("_", ".")) and (child.suffix == ".parquet" or child.is_dir()):
                yield from _files(child)


class FileReader:
    dialect = sql.DUCKDB

    def __init__(self, workspace: Workspace, connection: DuckDBPyConnection) -> None:
        self.workspace = workspace
        self.connection = connection

    def source(self, source: SparkSource, only: Sequence[str] = ()) -> str:
        """The source, or only these of its partitions."""
        place = local_place(self.workspace, source)
        if place is None:
            raise FileNotFoundError(f"The files of {source.name} have gone. Is a build under way?")
        folders = [place / f"{source.date_partition_column}={value}" for value in only] or [place]
        files = ", ".join(sql.duckdb_path(file) for folder in folders for file in _files(folder))
        partitioned = any("=" in child.name for child in place.glob("*"))
        return f"read_parquet([{files}], hive_partitioning = {partitioned}, hive_types_autocast = false)"

    def frame(self, frame: pa.Table) -> str:
        self.connection.register("entity_frame", frame)
        return "entity_frame"

    def table(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()

    def batches(self, query: str, rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        yield from self.connection.sql(query).to_arrow_reader(rows)


class SparkReader:
    dialect = sql.SPARK

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.spark = engine.session(workspace)

    @staticmethod
    def location(path: str) -> str:
        """The engine runs in another folder than the caller."""
        return path if "://" in path else str(Path(path).resolve())

    def source(self, source: SparkSource, only: Sequence[str] = ()) -> str:
        """The source, or only these of its partitions."""
        if source.path:
            whole = self.frame(self.spark.read.format(source.file_format).load(self.location(source.path)))
        else:
            whole = source.get_table_query_string()
        if not only:
            return whole
        among = ", ".join(map(self.dialect.text, only))
        return f"(select * from {whole} where {self.dialect.name(source.date_partition_column)} in ({among}))"

    def frame(self, frame: "pa.Table | DataFrame") -> str:
        name = f"lookback_{uuid.uuid4().hex}"  # its own, so that retrievals in flight never meet
        # Until the checkpoint the rows are part of the plan, which the optimizer would walk again and again.
        rows = self.spark.createDataFrame(frame).localCheckpoint() if isinstance(frame, pa.Table) else frame
        rows.createTempView(name)
        return name

    def table(self, query: str) -> pa.Table:
        return self.spark.sql(query).toArrow()

    def batches(self, query: str, rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        with scratch(self.workspace.data) as folder:
            self.spark.sql(query).write.parquet(str(folder / "rows"))
            yield from pyarrow.dataset.dataset(folder / "rows").to_batches(batch_size=rows, batch_readahead=1)


Reader = FileReader | SparkReader


@contextmanager
def fastest_reader(workspace: Workspace, sources: Sequence[SparkSource]) -> Iterator[Reader]:
    if all(local_place(workspace, source) for source in sources):
        with duck.connect(workspace) as connection:
            connection.execute("set parquet_metadata_cache = true; set preserve_insertion_order = false")
            yield FileReader(workspace, connection)
    else:
        yield SparkReader(workspace)


def column(reader: Reader, query: str) -> list[Any]:
    return reader.table(query).column(0).to_pylist()
