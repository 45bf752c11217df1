"""The two ways to run a query over feature tables.

Rows that are bound for this process are read from the tables' Parquet files by DuckDB, which spares a trip through the
JVM. Rows that are to stay in Spark, and sources that are not local files, go through the engine. The SQL is the same.
"""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset
from duckdb import DuckDBPyConnection
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback import engine
from lookback.errors import LookbackError
from lookback.store import folders
from lookback.warehouse import duck, sql
from lookback.warehouse.totals import stored
from lookback.warehouse.totals.stored import Totals
from lookback.workspace import Workspace, generations
from lookback.workspace.files import scratch

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

BATCH_ROWS = 2048  # as Python objects, so many rows still fit in a processor's cache


def local_place(workspace: Workspace, source: SparkSource) -> Path | None:
    """The plain Parquet file or folder that is the whole source, or None if only Spark can tell what it holds."""
    place = None
    if source.table:
        place = folders.of_table(workspace, *_schema_and_name(workspace, source))
    elif source.path and source.file_format == "parquet" and not source.table_format:
        place = Path(source.path)
    return place if place and folders.plain_files(place) else None


def totals_of(workspace: Workspace, source: SparkSource) -> Totals | None:
    """The running totals in force, if the source is a view of some."""
    return stored.behind(workspace, *_schema_and_name(workspace, source)) if source.table else None


def local_files(workspace: Workspace, source: SparkSource) -> Path | None:
    """The file or folder from which this process can get the source's rows by itself."""
    if totals := totals_of(workspace, source):
        return totals.folder if totals.state.duckdb_sql else None
    return local_place(workspace, source)


def _schema_and_name(workspace: Workspace, source: SparkSource) -> tuple[str, str]:
    schema, _, table = source.table.rpartition(".")
    return schema or workspace.schema, table


class Pinned:
    """Each source's files as they were when first asked for, so that no query mixes two builds."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._files: dict[tuple[str, str], Totals | Path | None] = {}

    def totals(self, source: SparkSource) -> Totals | None:
        found = self._pinned(source)
        return found if isinstance(found, Totals) else None

    def place(self, source: SparkSource) -> Path | None:
        found = self._pinned(source)
        return found if isinstance(found, Path) else None

    def partitions(self, source: SparkSource) -> list[str]:
        """The values of the source's date partition, in order, where folder names tell them and they sort as dates."""
        place, prefix = self.place(source), f"{source.date_partition_column}="
        if place is None or source.date_partition_column_format not in ("%Y-%m", "%Y-%m-%d"):
            return []
        return sorted(folder.name.removeprefix(prefix) for folder in place.glob(f"{prefix}[0-9]*"))

    def _pinned(self, source: SparkSource) -> Totals | Path | None:
        if (name := (source.table, source.path)) not in self._files:
            self._files[name] = totals_of(self.workspace, source) or local_place(self.workspace, source)
        return self._files[name]


class FileReader(Pinned):
    dialect = sql.DUCKDB

    def __init__(self, workspace: Workspace, connection: DuckDBPyConnection) -> None:
        super().__init__(workspace)
        self.connection = connection

    def source(self, source: SparkSource, only: Sequence[str] = ()) -> str:
        """The source, or only these of its partitions."""
        place, files = self.place(source), []
        if place:
            wanted = [place / f"{source.date_partition_column}={value}" for value in only] or [place]
            files = [sql.duckdb_path(file) for folder in wanted for file in folders.plain_files(folder)]
        if not place or not files:
            raise FileNotFoundError(f"The files of {source.name} have gone. Is a build under way?")
        partitioned = bool(folders.partition_columns(place))
        return f"read_parquet([{', '.join(files)}], hive_partitioning = {partitioned}, hive_types_autocast = false)"

    def frame(self, frame: pa.Table) -> str:
        self.connection.register("entity_frame", frame)
        return "entity_frame"

    def table(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()

    def batches(self, query: str, rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        yield from self.connection.sql(query).to_arrow_reader(rows)


class SparkReader(Pinned):
    dialect = sql.SPARK

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.spark = engine.session(workspace)
        self._opened: dict[int, tuple[SparkSource, str]] = {}  # holds on to each source, so its id is not reused

    @staticmethod
    def location(path: str) -> str:
        """The engine runs in another folder than the caller."""
        return path if "://" in path else str(Path(path).resolve())

    def source(self, source: SparkSource, only: Sequence[str] = ()) -> str:
        """The source, or only these of its partitions."""
        if id(source) not in self._opened:
            self._opened[id(source)] = source, self._open(source)
        _, whole = self._opened[id(source)]
        if not only:
            return whole
        among = ", ".join(map(self.dialect.text, only))
        return f"(select * from {whole} where {self.dialect.name(source.date_partition_column)} in ({among}))"

    def _open(self, source: SparkSource) -> str:
        from pyspark.errors import PySparkException

        try:
            if source.path:
                return self.frame(self._load(source))
            if (place := self.place(source)) and generations.is_generation(place):
                return self.parquet(place)
            if source.table:
                self._check_table(source)
            return source.get_table_query_string()
        except PySparkException as error:
            engine.require_alive(self.spark)
            cause = str(error).strip().partition("\n")[0]
            raise LookbackError(
                f"The engine cannot read {source.name}: {cause}\nFor a format "
                "such as Delta, name its jars in spark.yaml and restart the engine."
            ) from None

    def _load(self, source: SparkSource) -> "DataFrame":
        location = self.location(source.path)
        if table_format := source.table_format:
            name = table_format.format_type.value  # Iceberg's path may name a table of its catalog
            reader = self.spark.read.format(name).options(**table_format.properties)
            return reader.load(source.path if name == "iceberg" else location)
        if source.file_format == "parquet":
            folders.require_no_log(Path(location.removeprefix("file:")), source.name)
        return self._with_partitions_as_text(source.file_format, location, folders.partition_columns(Path(location)))

    def parquet(self, folder: Path) -> str:
        """A name for the files of a generation."""
        partitions = folders.partition_columns(folder)
        return self.frame(self._with_partitions_as_text("parquet", sql.spark_path(folder), partitions))

    def _with_partitions_as_text(self, file_format: str, location: str, as_text: list[str]) -> "DataFrame":
        from pyspark.sql.types import StringType, StructField, StructType

        reader = self.spark.read.format(file_format)
        schema = reader.load(location).schema
        # Spark would guess the type of a partition from its folders' names, and make 7 of 007.
        fields = [StructField(field.name, StringType()) if field.name in as_text else field for field in schema]
        return reader.schema(StructType(fields)).load(location)

    def _check_table(self, source: SparkSource) -> None:
        """Refuse a table that does not exist, or that has a log although the catalog calls it plain Parquet."""
        table = source.get_table_query_string()
        if not self.spark.catalog.tableExists(table):
            raise LookbackError(f"There is no table {source.table}. Run `lookback build`, or mend the source's name.")
        description = self.spark.sql(f"describe table extended {table}").collect()
        details = {name: value for name, value, _ in description}
        if details.get("Provider", "").lower() in ("parquet", "hive") and details["Location"].startswith("file:"):
            folders.require_no_log(Path(unquote(details["Location"].removeprefix("file:"))), source.name)

    def schema(self, source: SparkSource) -> pa.Schema:
        return self.table(f"select * from {source.get_table_query_string()} limit 0").schema

    def frame(self, frame: "pa.Table | DataFrame") -> str:
        name = f"lookback_{uuid.uuid4().hex}"  # its own, so that retrievals in flight never meet
        rows = self._checkpointed(frame) if isinstance(frame, pa.Table) else frame
        rows.createTempView(name)
        return name

    def _checkpointed(self, table: pa.Table) -> "DataFrame":
        """Until the checkpoint the rows are part of the plan, which the optimizer would walk again and again."""
        # PySpark ties the result to the thread's active session, which may be another workspace's, or none.
        active = self.spark._active_session  # type: ignore[attr-defined]
        earlier, active.session = getattr(active, "session", None), self.spark
        try:
            return self.spark.createDataFrame(table).localCheckpoint()
        finally:
            active.session = earlier

    def table(self, query: str) -> pa.Table:
        return self.spark.sql(query).toArrow()

    def batches(self, query: str, rows: int = BATCH_ROWS) -> Iterator[pa.RecordBatch]:
        with scratch(self.workspace.data) as folder:
            self.spark.sql(query).write.parquet(str(folder / "rows"))
            yield from pyarrow.dataset.dataset(folder / "rows").to_batches(batch_size=rows, batch_readahead=1)


Reader = FileReader | SparkReader


@contextmanager
def fastest_reader(workspace: Workspace, sources: Sequence[SparkSource]) -> Iterator[Reader]:
    if all(local_files(workspace, source) for source in sources):
        with duck.connect(workspace) as connection, ExitStack() as held:
            connection.execute("set parquet_metadata_cache = true; set preserve_insertion_order = false")
            reader = FileReader(workspace, connection)
            for source in sources:
                folder = totals.folder if (totals := reader.totals(source)) else reader.place(source)
                if folder and generations.is_generation(folder):
                    held.enter_context(generations.holding(folder))
            yield reader
    else:
        yield SparkReader(workspace)


def column(reader: Reader, query: str) -> list[Any]:
    return reader.table(query).column(0).to_pylist()
