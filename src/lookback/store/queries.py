"""Queries for the rows of a feature table at some stamps or in a range, as SQL that Spark and DuckDB both run."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from feast import FeatureView
from feast.data_source import DataSource
from feast.feature_view import DUMMY_ENTITY_ID
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource
from feast.types import Array, Bool, FeastType, Float32, Float64, Int32, Int64, String, UnixTimestamp

from lookback.store import computed
from lookback.store.readers import BATCH_ROWS, FileReader, Reader, SparkReader, column
from lookback.warehouse.totals.stored import Totals

SQL_TYPES: dict[FeastType, str] = {
    Bool: "boolean",
    Int32: "int",
    Int64: "bigint",
    Float32: "float",
    Float64: "double",
    String: "string",
    UnixTimestamp: "timestamp",
}


def _sql_type(dtype: FeastType) -> str | None:
    if isinstance(dtype, Array):
        element = _sql_type(dtype.base_type)
        return element and f"array<{element}>"
    return SQL_TYPES.get(dtype)


@dataclass(frozen=True)
class Table:
    """A source in Feast's terms. `keys` and `features` give each column's SQL type, or None to leave it as it is."""

    source: SparkSource
    keys: Mapping[str, str | None]
    features: Mapping[str, str | None]
    ttl: timedelta = timedelta(0)

    @classmethod
    def of(cls, view: FeatureView) -> "Table":
        keys = {key.name: _sql_type(key.dtype) for key in view.entity_columns if key.name != DUMMY_ENTITY_ID}
        features = {feature.name: _sql_type(feature.dtype) for feature in view.features}
        return cls(spark_source(view.batch_source), keys, features, view.ttl or timedelta(0))

    def stored_name(self, served: str) -> str:
        return next((stored for stored, name in self.source.field_mapping.items() if name == served), served)

    @property
    def on_grid(self) -> bool:
        """Whether each stamp is a whole snapshot: one row for every entity that is known by then."""
        return "grain" in self.source.tags

    @property
    def is_static(self) -> bool:
        """Whether it has one row for each entity, which is in force at every instant."""
        return "static" in self.source.tags

    @property
    def is_daily(self) -> bool:
        """Whether it has stamps between those at which its periods close."""
        return "step" in self.source.tags


def spark_source(source: DataSource | None) -> SparkSource:
    if not isinstance(source, SparkSource):
        raise TypeError(f"Lookback's offline store reads a SparkSource, not a {type(source).__name__}.")
    return source


def cast(reader: Reader, value: str, kind: str | None) -> str:
    return f"try_cast({value} as {_spelt(reader, kind)})" if kind else value


def _spelt(reader: Reader, kind: str) -> str:
    if kind.startswith("array<"):
        element = _spelt(reader, kind.removeprefix("array<").removesuffix(">"))
        return f"array<{element}>" if isinstance(reader, SparkReader) else f"{element}[]"
    return reader.dialect.timestamp if kind == "timestamp" else kind


def rows(reader: Reader, table: Table, only: Sequence[str] = ()) -> str:
    """The whole table, or only these of its partitions."""
    if totals := reader.totals(table.source):
        return as_served(reader, table, computed.snapshots(reader, totals, computed.stamps(totals)))
    return as_served(reader, table, reader.source(table.source, only))


def running_totals(reader: Reader, table: Table) -> Totals | None:
    """The totals that the table is a view of, if Feast takes its key and time to be the model's own."""
    totals, source = reader.totals(table.source), table.source
    is_as_built = table.stored_name(source.timestamp_field) == "event_timestamp" and not source.created_timestamp_column
    if totals and is_as_built and set(map(table.stored_name, table.keys)) == set(totals.state.keys):
        return totals
    return None


def as_served(reader: Reader, table: Table, stored: str) -> str:
    """Stored rows under Feast's names and types, with their times as __stamp and __created."""
    name, source = reader.dialect.name, table.source
    wanted = [(served, kind, served) for served, kind in {**table.keys, **table.features}.items()]
    wanted += [(source.timestamp_field, "timestamp", "__stamp")]
    wanted += [(source.created_timestamp_column or source.timestamp_field, "timestamp", "__created")]
    select = [
        f"{cast(reader, name(table.stored_name(served)), kind)} as {name(alias)}" for served, kind, alias in wanted
    ]
    return f"(select {', '.join(select)} from {stored} as stored)"


def stamps(reader: Reader, table: Table, only: Sequence[str] = ()) -> list[datetime]:
    if totals := running_totals(reader, table):
        return computed.stamps(totals)
    found = column(reader, f"select distinct __stamp from {rows(reader, table, only)} as r where __stamp is not null")
    return sorted(stamp.astimezone(UTC) for stamp in found)


def last_stamp(reader: Reader, table: Table) -> datetime:
    return stamps_in_force(reader, table, [datetime.max.replace(tzinfo=UTC)])[-1]


def entities_at(reader: Reader, table: Table, stamp: datetime) -> pa.ChunkedArray:
    """The keys that have a row with this stamp, in a table with a key of one column."""
    if isinstance(reader, FileReader) and (totals := running_totals(reader, table)):
        return computed.entities_at(reader, totals, stamp).column(0)
    return reader.table(f"select * from {keys_at(reader, table, stamp)} as keys").column(0)


def keys_at(reader: Reader, table: Table, stamp: datetime) -> str:
    """A query for the keys of `entities_at`."""
    [key] = map(reader.dialect.name, table.keys)
    return f"(select distinct {key} from {snapshots(reader, table, [stamp])} as now where {key} is not null)"


def sampled(reader: Reader, table: Table, found: str, most: int) -> str:
    """At most so many of these rows, chosen by a hash of their keys."""
    keys = ", ".join(f"cast({reader.dialect.name(key)} as string)" for key in table.keys) or "''"
    return f"(select * from {found} as whole order by md5(concat_ws(' ', {keys})) limit {most})"


def stamps_in_force(reader: Reader, table: Table, instants: Sequence[datetime]) -> list[datetime]:
    """The stamps of a grid that are the latest at any of these instants."""
    folders = reader.partitions(table.source)
    # Such a stamp lies in the instant's own partition, or else in the one before.
    counts = {bisect_right(folders, _partition(table, instant)) for instant in instants}
    near = sorted({folder for count in counts for folder in folders[max(count - 2, 0) : count]})
    published = stamps(reader, table, near) if near or not folders else []
    return [published[count - 1] for count in sorted({bisect_right(published, at) for at in instants}) if count]


def _partition(table: Table, instant: datetime) -> str:
    return instant.astimezone(UTC).strftime(table.source.date_partition_column_format or "")


def _stamps_between(reader: Reader, table: Table, start: datetime | None, end: datetime | None) -> list[datetime]:
    return [stamp for stamp in stamps(reader, table) if (start or stamp) <= stamp <= (end or stamp)]


def between(reader: Reader, table: Table, start: datetime | None, end: datetime | None) -> str:
    if running_totals(reader, table):
        return snapshots(reader, table, _stamps_between(reader, table, start, end))
    bounds = [f"__stamp {sign} {reader.dialect.instant(at)}" for sign, at in ((">=", start), ("<=", end)) if at]
    return f"(select * from {rows(reader, table)} as r where {' and '.join(bounds) or 'true'})"


def latest(reader: Reader, table: Table, start: datetime | None, end: datetime | None) -> str:
    """Each entity's last row in a range. On a grid that is the snapshot in force at the end, however old it is."""
    keyed = " and ".join(f"{reader.dialect.name(key)} is not null" for key in table.keys) or "true"
    if table.on_grid:
        in_force = stamps_in_force(reader, table, [end or datetime.max.replace(tzinfo=UTC)])
        return f"(select * from {snapshots(reader, table, in_force)} as s where {keyed})"
    if running_totals(reader, table):
        return snapshots(reader, table, _stamps_between(reader, table, start, end)[-1:])
    keys = [reader.dialect.name(key) for key in table.keys]
    found = between(reader, table, start, end)
    last = f"select {', '.join([*keys, 'max(__stamp) as __stamp'])} from {found} as r where {keyed} group by all"
    return rows_at(reader, table, f"({last})")


def latest_batches(
    reader: Reader, table: Table, start: datetime | None, end: datetime | None
) -> Iterator[pa.RecordBatch]:
    """The rows of `latest`. From running totals, the next are worked out while the caller deals with these."""
    if not (isinstance(reader, FileReader) and (totals := running_totals(reader, table))):
        yield from reader.batches(f"select * from {latest(reader, table, start, end)} as latest")
        return
    wanted = _stamps_between(reader, table, None if table.on_grid else start, end)[-1:]
    parts = (
        reader.table(f"select * from {as_served(reader, table, f'({query})')} as part")
        for query in computed.snapshot_passes(reader, totals, wanted)
    )
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, parts, None)
        while (part := coming.result()) is not None:
            coming = pool.submit(next, parts, None)
            yield from part.to_batches(BATCH_ROWS)


def snapshots(reader: Reader, table: Table, wanted: Sequence[datetime]) -> str:
    if totals := running_totals(reader, table):
        published = set(computed.stamps(totals))
        return as_served(reader, table, computed.snapshots(reader, totals, [at for at in wanted if at in published]))
    among = f"__stamp in ({', '.join(map(reader.dialect.instant, wanted))})" if wanted else "false"
    only = sorted({_partition(table, stamp) for stamp in wanted} & {*reader.partitions(table.source)})
    return f"(select * from {rows(reader, table, only)} as r where {among})"


def tie_breakers(reader: Reader, table: Table) -> list[str]:
    return ["__created", *(reader.dialect.name(feature) for feature, kind in table.features.items() if kind)]


def rows_at(reader: Reader, table: Table, wanted: str) -> str:
    """One row for each wanted key and stamp. Of tied rows the last created wins, and then the greatest values."""
    name = reader.dialect.name
    key = ", ".join(f"r.{name(column)}" for column in [*table.keys, "__stamp"])
    order = ", ".join(f"r.{column} desc nulls last" for column in tie_breakers(reader, table))
    return f"""(
        select * from (
            select r.*, row_number() over (
                partition by {key} order by {order}
            ) as __place
            from {rows(reader, table)} as r join {wanted} as w on {same_key_and_stamp(reader, table, "r", "w")}
        ) as tied
        where __place = 1
    )"""


def same_key_and_stamp(reader: Reader, table: Table, left: str, right: str) -> str:
    return " and ".join(
        f"{left}.{column} = {right}.{column}" for column in map(reader.dialect.name, [*table.keys, "__stamp"])
    )
