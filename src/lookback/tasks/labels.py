"""Reading a dbt model of labels. It takes no dbt, and no engine where the model's files are at hand."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback.errors import LookbackError
from lookback.modelling.encoding import STAMP
from lookback.modelling.splits import Horizon
from lookback.store import computed, definitions, lineage, queries
from lookback.store.readers import FileReader, Reader, SparkReader, column, fastest_reader, totals_of
from lookback.warehouse.totals.stored import NO_NEXT_DAY, Totals
from lookback.workspace import Workspace
from lookback.workspace.files import digest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# No feature has a space in its name, so none can be taken for one of these.
OUTCOME, AMOUNT, GROUP = "label outcome", "label amount", "label group"
AHEAD = "ahead"  # the edge at which the horizon of the macro `task` ends


@dataclass(frozen=True)
class Labels:
    workspace: Workspace
    node: Mapping[str, Any]  # of dbt's manifest
    key: str
    columns: Mapping[str, str]  # the model's column for OUTCOME and, if it has them, for AMOUNT and GROUP
    code: str  # a digest of the SQL behind it
    is_reversed: bool = False
    moved_edges: Mapping[str, Horizon] = field(default_factory=dict)  # to read it with another horizon than its own
    in_spark: bool = False  # whether the engine reads it, so that no step holds all entities
    share: float = 1  # of the entities that `read` gives, by a hash of their keys

    @classmethod
    def of_task(cls, workspace: Workspace, manifest: Mapping[str, Any], node: Mapping[str, Any], key: str) -> "Labels":
        schema = _schema(workspace, node)
        spelt = {name.lower(): name for name in schema.names}
        if absent := [name for name in (key, STAMP, "label") if name.lower() not in spelt]:
            raise LookbackError(
                f"The task {node['name']} needs the columns {key}, {STAMP} and label. It lacks {absent[0]}."
            )
        kind = schema.field(spelt["label"]).type
        if not any(
            is_fit(kind)
            for is_fit in (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        ):
            raise LookbackError(
                f"The label of {node['name']} is a {kind}, and must be a yes or no, or a number. "
                "Compare it with a value, as in \"status = 'closed'\"."
            )
        # What a macro's arguments mean is compared by itself, as most of them leave the labels as they are.
        code = _code(manifest, node, with_own=not node["config"]["meta"]["task"].get("sql"))
        return cls(workspace, node, key, {OUTCOME: spelt["label"]}, code)

    @classmethod
    def of_source(
        cls, workspace: Workspace, manifest: Mapping[str, Any], model: str, *, key: str, flag: str, horizon: Horizon
    ) -> "Labels":
        """From a model that calls `forward_labels`. Its running totals answer for any horizon."""
        node = model_node(manifest, model)
        if node is None:
            raise LookbackError(
                f"There is no model {model}. Write one with forward_labels(), then run `lookback build`."
            )
        names = _schema(workspace, node).names
        edges = [found[1] for name in names if (found := re.fullmatch(rf"{flag}_(next_\d+[dwm])", name))]
        edge, moved = f"next_{horizon.suffix}", {}
        if edge not in edges:
            totals = totals_of(workspace, _source(node))
            if not (edges and totals and totals.state.duckdb_sql):
                raise LookbackError(
                    f"{model} has no column {flag}_{edge}. Put {horizon.periods} among its horizons, with the grain of "
                    "the features, and run `lookback build`."
                )
            edge, moved = edges[0], {edges[0]: horizon}
        wanted = {OUTCOME: f"{flag}_{edge}", AMOUNT: f"sales_{edge}", GROUP: "original_id"}
        columns = {role: name for role, name in wanted.items() if name in names}
        return cls(workspace, node, key, columns, _code(manifest, node, with_own=True), moved_edges=moved)

    @property
    def on_grid(self) -> bool:
        """Whether it has a row for every entity and stamp, of which training picks some. Otherwise all rows count."""
        return "labels" in self.node["config"]["meta"]

    @property
    def as_predicate(self) -> str:
        """What the flag of a call of `forward_labels` means, as `lookback ask` would spell it."""
        active = self.node["config"]["meta"].get("labels", {}).get("active")
        if active is None:
            flag = f"{self.node['name']}.{self.columns[OUTCOME]}"
            return f"1 - {flag}" if self.is_reversed else flag
        count = "count(*)" if active == "true" else f"count_if({active})"
        return f"{count} = 0" if self.is_reversed else f"{count} > 0"

    def read(self, stamps: Sequence[datetime] | None = None) -> pd.DataFrame:
        """The key, the stamp and the columns of the rows that have a label: all, or those at some stamps."""
        with self._reader() as reader:
            query = self._query(reader, stamps)
            if self.share < 1:
                # Hashes are spread evenly, so that share of the entities has one that starts below this.
                last_prefix = f"{int(self.share * 16**8):08x}"
                query += f" and md5({reader.dialect.name(self.key)}) < '{last_prefix}'"
            frame = reader.table(query).rename_columns([self.key, STAMP, *self.columns]).to_pandas()
        frame[STAMP] = pd.to_datetime(frame[STAMP], utc=True)
        return frame.assign(**{OUTCOME: 1 - frame[OUTCOME]}) if self.is_reversed else frame

    def count(self, stamps: Sequence[datetime] | None = None) -> int:
        """Of the rows that have a label, of all entities."""
        with self._reader() as reader:
            return int(column(reader, f"select count(*) from ({self._query(reader, stamps)}) as counted")[0])

    def bounded(self, most_rows: int, stamps: Sequence[datetime] | None = None) -> "Labels":
        """Where the engine reads them: of so few entities that these stamps have about so many rows."""
        return replace(self, share=min(most_rows / max(self.count(stamps), 1), 1)) if self.in_spark else self

    def on_the_engine(self, stamps: Sequence[datetime] | None) -> "DataFrame":
        """As `read`, but of all entities."""
        reader = SparkReader(self.workspace)
        frame = reader.spark.sql(self._query(reader, stamps)).toDF(self.key, STAMP, *self.columns)
        return frame.withColumn(OUTCOME, 1 - frame[OUTCOME]) if self.is_reversed else frame

    def _reader(self) -> AbstractContextManager[Reader]:
        if self.in_spark:
            return nullcontext(SparkReader(self.workspace))
        return fastest_reader(self.workspace, [_source(self.node)])

    def _query(self, reader: Reader, stamps: Sequence[datetime] | None) -> str:
        table = queries.Table(_source(self.node), {self.key: "string"}, dict.fromkeys(self.columns.values()))
        if stamps is not None and isinstance(reader, FileReader) and (totals := reader.totals(table.source)):
            moved = {edge: _days_on(totals, horizon) for edge, horizon in self.moved_edges.items()}
            found = computed.snapshots(reader, replace(totals, moved_edges=moved), stamps)
            rows = f"(select *, event_timestamp as __stamp from {found})"
        else:
            rows = queries.rows(reader, table) if stamps is None else queries.snapshots(reader, table, stamps)
        key, outcome = map(reader.dialect.name, (self.key, self.columns[OUTCOME]))
        # Both engines take NaN to be greater than infinity.
        return f"""select {key}, __stamp, {self._select(reader)} from {rows} as labelled
            where abs(cast({outcome} as double)) < cast('infinity' as double) and {key} is not null"""

    def looking_back(self, entities: np.ndarray, stamps: pd.DatetimeIndex, span: Horizon | None) -> np.ndarray | None:
        """For a label that is one sum or count: the same over a span before each stamp, or over all the past.

        None if it is not kept as running totals.
        """
        source = _source(self.node)
        with fastest_reader(self.workspace, [source]) as reader:
            if not (isinstance(reader, FileReader) and (totals := reader.totals(source))):
                return None
            days = _days_on(totals, span, times=-1) if span else np.full(len(totals.calendar), 1 - NO_NEXT_DAY)
            questions = pa.table({"key": pa.array(entities, pa.string()), "time": stamps})
            # With the horizon's end before its start, the difference of the two totals is that of the past, negated.
            negated = "-cast(label as double)"
            found = computed.answers(
                reader, replace(totals, moved_edges={AHEAD: days}), questions, pd.Timedelta(0), negated
            )
        return np.nan_to_num(found.column(0).to_numpy())

    def _select(self, reader: Reader) -> str:
        return ", ".join(
            f"cast({reader.dialect.name(name)} as {'string' if role == GROUP else 'double'}) as column_{place}"
            for place, (role, name) in enumerate(self.columns.items())
        )


def model_node(manifest: Mapping[str, Any], name: str) -> dict[str, Any] | None:
    models = (node for node in manifest["nodes"].values() if node["resource_type"] == "model")
    return next((node for node in models if node["name"] == name), None)


def _source(node: Mapping[str, Any]) -> SparkSource:
    return SparkSource(name=node["name"], table=f"{node['schema']}.{node['alias']}", timestamp_field=STAMP)


def _schema(workspace: Workspace, node: Mapping[str, Any]) -> pa.Schema:
    if (schema := definitions.built_schema(workspace, node)) is None:
        raise LookbackError(f"{node['name']} has not been built. Run `lookback build`.")
    return schema


def _code(manifest: Mapping[str, Any], node: Mapping[str, Any], *, with_own: bool) -> str:
    """Of the user's models alone. An upgrade of the macros does not change a question."""
    ancestors = lineage.ancestry(manifest, node["unique_id"]).values()
    models = [model for model in ancestors if model["resource_type"] == "model" and (with_own or model is not node)]
    return digest({model["name"]: model["raw_code"] for model in models})


def _days_on(totals: Totals, span: Horizon, times: int = 1) -> np.ndarray:
    """For each stamp of the calendar, the number of the day that is a span later."""
    days = pd.to_datetime(totals.calendar["__day"].to_numpy(), unit="D")
    return span.ends(days, times).to_numpy().astype("datetime64[D]").astype(np.int32)
