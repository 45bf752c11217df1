"""Feast's retrieval jobs: a query that runs where its result is wanted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from feast import OnDemandFeatureView
from feast.errors import FeastEntityDFMissingColumnsError
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SavedDatasetSparkStorage, SparkSource
from feast.infra.offline_stores.offline_store import RetrievalJob, RetrievalMetadata
from feast.infra.offline_stores.offline_utils import infer_event_timestamp_from_entity_df
from feast.saved_dataset import SavedDatasetStorage

from lookback import engine
from lookback.store import computed, frames, queries
from lookback.store.keys import as_key_sql
from lookback.store.point_in_time import Join, point_in_time
from lookback.store.readers import FileReader, Reader, SparkReader, fastest_reader
from lookback.warehouse.totals.stored import Totals
from lookback.workspace import Workspace

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


class Job(RetrievalJob):
    def __init__(self, workspace: Workspace, sources: Sequence[SparkSource], query: Callable[[Reader], str]) -> None:
        self.workspace = workspace
        self.sources = sources
        self.query = query

    @property
    def full_feature_names(self) -> bool:
        return False

    @property
    def on_demand_feature_views(self) -> list[OnDemandFeatureView]:
        return []

    @property
    def metadata(self) -> RetrievalMetadata | None:
        return None

    def _to_arrow_internal(self, timeout: int | None = None) -> pa.Table:
        with fastest_reader(self.workspace, self.sources) as reader:
            return reader.table(self.query(reader))

    def _to_df_internal(self, timeout: int | None = None) -> pd.DataFrame:
        return self._to_arrow_internal().to_pandas()

    def to_df(self, validation_reference: Any = None, timeout: int | None = None) -> pd.DataFrame:
        return self.to_arrow(validation_reference, timeout).to_pandas()  # Feast's own then copies every column

    def to_sql(self) -> str:
        return self.query(SparkReader(self.workspace))

    def to_spark_df(self) -> "DataFrame":
        spark = engine.session(self.workspace)
        if self.on_demand_feature_views:  # these are Python functions, which Feast runs in this process
            return spark.createDataFrame(self.to_arrow())
        return spark.sql(self.to_sql())

    def persist(self, storage: SavedDatasetStorage, allow_overwrite: bool = False, timeout: int | None = None) -> None:
        if not isinstance(storage, SavedDatasetSparkStorage):
            raise TypeError(f"Save to a SavedDatasetSparkStorage, not a {type(storage).__name__}.")
        where = storage.spark_options
        writer = self.to_spark_df().write.format(where.file_format or "parquet")
        writer = writer.mode("overwrite" if allow_overwrite else "error")
        if where.path:
            writer.save(SparkReader.location(where.path))
        else:
            writer.saveAsTable(where.table)


@dataclass(frozen=True)
class Request:
    """The features asked for. Here a join's `frame_keys` are the names of the frame's columns."""

    references: list[str]
    joins: list[Join]
    full_feature_names: bool = False
    on_demand: list[OnDemandFeatureView] = field(default_factory=list)


class PointInTimeJob(Job):
    """The entity frame with its features: one row for each of its rows, and in its order outside Spark."""

    def __init__(self, workspace: Workspace, frame: "pd.DataFrame | DataFrame | str", request: Request) -> None:
        super().__init__(workspace, [join.table.source for join in request.joins], self._whole_query)
        self.request = request
        self.frame = engine.session(workspace).sql(frame) if isinstance(frame, str) else frame
        dtypes = dict(self.frame.dtypes)
        self.time = infer_event_timestamp_from_entity_df(dtypes)
        self.keys = list(dict.fromkeys(key for join in request.joins for key in join.frame_keys.values()))
        if absent := set(self.keys) - set(dtypes):
            raise FeastEntityDFMissingColumnsError({*self.keys, self.time}, absent)
        outputs = {output.lower() for join in request.joins for output in join.outputs.values()}
        if both := [name for name in dtypes if str(name).lower() in outputs]:
            raise ValueError(f"The entity frame has columns named as features: {both}. Use full_feature_names=True.")

        if isinstance(self.frame, pd.DataFrame):
            self.frame = frames.from_pandas(self.frame, self.keys, self.time)
        elif dtypes[self.time] == "string":  # each engine would read the text by rules of its own
            table = self.frame.toArrow()
            times = pa.array(frames.instants(table[self.time].to_pandas().rename(self.time)))
            self.frame = table.set_column(table.column_names.index(self.time), self.time, times)
        elif ".connect." not in type(self.frame).__module__ or self.frame.sparkSession is not engine.session(workspace):
            self.frame = self.frame.toArrow()  # another session's plan means nothing in this one

    @property
    def full_feature_names(self) -> bool:
        return self.request.full_feature_names

    @property
    def on_demand_feature_views(self) -> list[OnDemandFeatureView]:
        return self.request.on_demand

    @property
    def metadata(self) -> RetrievalMetadata:
        span = pc.min_max(self._local_frame[self.time]).as_py()
        others = [name for name in self._local_frame.column_names if name != self.time]
        return RetrievalMetadata(self.request.references, others, span["min"], span["max"])

    @cached_property
    def _local_frame(self) -> pa.Table:
        return self.frame if isinstance(self.frame, pa.Table) else self.frame.toArrow()

    def _to_arrow_internal(self, timeout: int | None = None) -> pa.Table:
        # Only the keys and the time go to the reader, so the frame's other columns keep their types.
        frame = self._local_frame
        questions = frame.select([*self.keys, self.time]).append_column("__row", pa.array(np.arange(len(frame))))
        answers: dict[str, pa.ChunkedArray] = {}
        with fastest_reader(self.workspace, self.sources) as reader:
            joined = []
            for join in self._keyed_joins(reader, questions):
                if isinstance(reader, FileReader) and (totals := queries.running_totals(reader, join.table)):
                    found = self._from_totals(reader, questions, join, totals)
                    answers |= zip(found.column_names, found.columns, strict=True)
                else:
                    joined.append(join)
            if joined:
                found = self._from_tables(reader, questions, joined)
                answers |= zip(found.column_names, found.columns, strict=True)
        names = [output for join in self.request.joins for output in join.outputs.values()]
        columns = [*frame.columns, *(answers[name] for name in names)]
        return pa.table(columns, names=[*frame.column_names, *names], metadata=frame.schema.metadata)

    def _from_totals(self, reader: FileReader, questions: pa.Table, join: Join, totals: Totals) -> pa.Table:
        table, name = join.table, reader.dialect.name
        key_sql = {table.stored_name(key): value for key, value in join.frame_keys.items()}
        keys = "".join(f"cast({key_sql[column]} as string), " for column in totals.state.keys)
        asked = reader.table(
            f"select {keys} {self._time_sql(reader)} from {reader.frame(questions)} as f order by __row"
        )
        select = ", ".join(
            f"{queries.cast(reader, name(table.stored_name(feature)), table.features[feature])} as {name(output)}"
            for feature, output in join.outputs.items()
        )
        return computed.answers(reader, totals, asked, table.ttl, select)

    def _from_tables(self, reader: Reader, questions: pa.Table, joins: Sequence[Join]) -> pa.Table:
        query = point_in_time(reader, reader.frame(questions), self._time_sql(reader), ["__row"], joins)
        found = reader.table(query)
        if len(found) != len(questions):
            raise ValueError("A feature table on a grid has two rows for one entity and stamp. Run `dbt test`.")
        return found.drop_columns("__row").take(np.argsort(found["__row"].to_numpy()))

    def _whole_query(self, reader: Reader) -> str:
        joins, carried = self._keyed_joins(reader, self.frame), self.frame.schema.names
        return point_in_time(reader, reader.frame(self.frame), self._time_sql(reader), carried, joins)

    def _time_sql(self, reader: Reader) -> str:
        return f"cast(f.{reader.dialect.name(self.time)} as {reader.dialect.timestamp})"

    def _keyed_joins(self, reader: Reader, frame: "pa.Table | DataFrame") -> list[Join]:
        """The request's joins, with SQL on the frame for each key."""
        types = frames.type_names(frame)

        def key(column: str, kind: str | None) -> str:
            value = as_key_sql(reader.dialect, f"f.{reader.dialect.name(column)}", given=types[column], kind=kind)
            return queries.cast(reader, value, kind)

        return [
            replace(
                join, frame_keys={name: key(column, join.table.keys[name]) for name, column in join.frame_keys.items()}
            )
            for join in self.request.joins
        ]
