"""The rows of a model that is stored as running totals. Only those that are asked for are worked out."""

import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lookback.store import gathering
from lookback.store.readers import FileReader, Reader, SparkReader
from lookback.warehouse.sql import SPARK
from lookback.warehouse.totals.stored import NO_NEXT_DAY, ROW, Totals

INSTANT = pa.timestamp("us", "UTC")
# The rows of one pass over the files, which bound its memory. A retrieval's caller holds all its rows anyway.
SNAPSHOT_ROWS, RETRIEVED_ROWS = 125_000, 500_000


def stamps(totals: Totals) -> list[datetime]:
    return totals.calendar["event_timestamp"].cast(INSTANT).to_pylist()


def snapshots(reader: Reader, totals: Totals, wanted: Sequence[datetime]) -> str:
    """Every entity's row at each of these stamps."""
    if isinstance(reader, SparkReader):
        among = ", ".join(map(SPARK.instant, wanted)) or "null"
        return _in_spark(reader, totals, f"inner join calendar on event_timestamp in ({among})")

    name = f"snapshots_{uuid.uuid4().hex}"  # a table, which spills to disk
    for number, query in enumerate(snapshot_passes(reader, totals, wanted)):
        reader.connection.execute(f"insert into {name} {query}" if number else f"create temp table {name} as {query}")
    return name


def snapshot_passes(reader: FileReader, totals: Totals, wanted: Sequence[datetime]) -> Iterator[str]:
    """Queries for those rows, some at a time. Run each before taking the next."""
    return gathering.passes(reader.connection, totals, *_rows_at(reader, totals, wanted), SNAPSHOT_ROWS)


def entities_at(reader: FileReader, totals: Totals, stamp: datetime) -> pa.Table:
    """The keys of the entities that have had an event by the stamp."""
    return _rows_at(reader, totals, [stamp])[0]


def _rows_at(reader: FileReader, totals: Totals, wanted: Sequence[datetime]) -> tuple[pa.Table, np.ndarray]:
    """The key of each row, and its stamp's place in the calendar."""
    entities = gathering.entities(reader.connection, totals)
    published, instants = _micros(totals.calendar["event_timestamp"]), _micros(pa.array(wanted, INSTANT))
    places = np.flatnonzero(np.isin(published, instants))
    days = totals.calendar["__day"].to_numpy()[places]
    stamp, entity = np.nonzero(days[:, None] > entities["__first_event_day"].to_numpy())
    return entities.drop_columns("__first_event_day").take(entity), places[stamp]


def answers(reader: FileReader, totals: Totals, questions: pa.Table, ttl: timedelta, select: str) -> pa.Table:
    """`select` from the row in force for each question, in order. A question's columns are the key, then the time."""
    *keys, times = questions.columns
    published, instants = _micros(totals.calendar["event_timestamp"]), _micros(times)
    places = np.searchsorted(published, instants, side="right") - 1
    in_force = (places >= 0) & pc.is_valid(times).to_numpy()
    if ttl:
        in_force &= instants - published[places] <= ttl // timedelta(microseconds=1)
    [asked] = np.nonzero(in_force)

    key = pa.table(keys, names=list(totals.state.keys.values())).take(asked)
    queries = gathering.passes(reader.connection, totals, key, places[asked], RETRIEVED_ROWS)
    found = pa.concat_tables(reader.table(f"select {ROW}, {select} from ({query}) as stored") for query in queries)
    order = np.full(len(questions), -1)
    order[asked[found[ROW].to_numpy()]] = np.arange(len(found))
    return found.drop_columns(ROW).take(pa.array(order, mask=order < 0))


def asked_in_spark(
    reader: SparkReader, totals: Totals, frame: str, keys: Mapping[str, str], time: str
) -> tuple[str, str]:
    """The rows that a frame needs, and SQL for each of its rows' stamps. `keys` and `time` are SQL on the frame."""
    days = totals.calendar["__day"].to_numpy()
    by_day = np.repeat(_micros(totals.calendar["event_timestamp"]), np.diff(days, append=days[-1] + 1))
    day = f"unix_date(to_date(from_utc_timestamp({time}, {SPARK.text(totals.state.timezone)})))"
    place = f"if({day} > {days[-1]}, {days[-1]}, {day}) - {days[0]}"
    stamp = f"timestamp_micros(get(from_json('{json.dumps(by_day.tolist())}', 'array<bigint>'), {place}))"

    key = ", ".join(totals.state.keys.values())
    own = ", ".join(f"{keys[column]} as {stored}" for column, stored in totals.state.keys.items())
    questions = f"select /*+ repartition({key}) */ {own}, {stamp} as event_timestamp from {frame} as f"
    join = (
        f"inner join (select distinct * from ({questions})) using ({key}) inner join calendar using (event_timestamp)"
    )
    return _in_spark(reader, totals, join), stamp


def _in_spark(reader: SparkReader, totals: Totals, join: str) -> str:
    """`join` pairs each entity with its rows of the calendar."""
    key = ", ".join(totals.state.keys.values())
    return f"""(
        with totals as (select * from {reader.parquet(totals.folder / "totals")}),
        calendar as (select * from {reader.parquet(totals.folder / "calendar")}),
        asked as (
            select {key}, {", ".join(totals.calendar.column_names)}
            from (select {key}, __first_event_day from totals where __next_day = {NO_NEXT_DAY}) {join}
            where __day > __first_event_day
        ),
        {totals.state.spark_sql}
    )"""


def _micros(instants: pa.Array | pa.ChunkedArray) -> np.ndarray:
    return instants.cast(INSTANT).cast(pa.int64()).fill_null(0).to_numpy()
