"""A model's rows from its running totals, in this process.

This is the macro `lookups` for Arrow: a binary search finds the totals at each edge of each row. DuckDB reads the files
before that, and runs the model's formulas after it.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.warehouse.totals.stored import NO_NEXT_DAY, ROW, Totals

DAY_BITS = 32


def entities(connection: DuckDBPyConnection, totals: Totals) -> pa.Table:
    """Each entity's key and `__first_event_day`."""
    keys = ", ".join(totals.state.keys.values())
    return connection.sql(
        f"""select {keys}, __first_event_day from {_files(totals, NO_NEXT_DAY)}
        where __next_day = {NO_NEXT_DAY} and __first_event_day is not null"""
    ).to_arrow_table()


def entities_per_day(connection: DuckDBPyConnection, totals: Totals) -> dict[int, int]:
    """How many entities had an event on each day, by the day's number since 1970."""
    counts = (
        f"select __day, count(*) from {_files(totals, -NO_NEXT_DAY)} where __first_event_day is not null group by 1"
    )
    return dict(connection.sql(counts).fetchall())


def passes(
    connection: DuckDBPyConnection, totals: Totals, keys: pa.Table, stamps: np.ndarray, rows_at_once: int
) -> Iterator[str]:
    """Queries for the rows of these entities at these places in the calendar. Run each before taking the next.

    ROW is a row's place in `keys`. An entity has no row before its first event.
    """
    for start in range(0, max(len(keys), 1), rows_at_once):
        part = slice(start, start + rows_at_once)
        connection.register("looked_up", _look_up(connection, totals, keys[part], stamps[part], start))
        asked = ", ".join([*totals.state.keys.values(), *totals.calendar.column_names])
        yield (
            f"with totals as not materialized (from {_files(totals, -NO_NEXT_DAY)}), "
            f"asked as (select distinct {asked} from looked_up), {totals.state.duckdb_sql}"
        )
        connection.unregister("looked_up")


def _look_up(
    connection: DuckDBPyConnection, totals: Totals, keys: pa.Table, stamps: np.ndarray, start: int
) -> pa.Table:
    codes = _codes(keys)
    edge_days = {edge: totals.calendar[f"{edge}__day"].to_numpy() for edge in totals.state.edges}
    stored = _needed_totals(connection, totals, keys, codes, stamps)
    positions = _position(stored["__code"].to_numpy(), stored["__day"].to_numpy())
    order = np.argsort(positions)
    # One more row stands for the time before an entity's first event. It sorts first, and is stored last.
    positions, order = np.concatenate([[-1], positions[order]]), np.concatenate([[len(order)], order])
    by_entity = np.argsort(_position(codes, stamps))  # a search in order stays in the processor's cache

    def places_before(edge: str) -> np.ndarray:
        found = np.empty_like(by_entity)
        found[by_entity] = np.searchsorted(positions, _position(codes, edge_days[edge][stamps])[by_entity]) - 1
        return order[np.where(positions[found] >> DAY_BITS == codes, found, 0)]

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        places = dict(zip(edge_days, pool.map(places_before, edge_days), strict=True))
        [known] = np.nonzero(places["now"] < len(stored))
        columns = dict(zip(stored.column_names, pool.map(_with_zero, stored.columns), strict=True))
        del stored

        def totals_at(edge: str) -> pa.StructArray:
            names, rows = totals.state.edges[edge], pa.array(places[edge][known])
            return pa.StructArray.from_arrays(
                [pc.take(columns[name], rows, boundscheck=False) for name in names], names
            )

        edges = dict(zip(places, pool.map(totals_at, places), strict=True))
    asked = (keys.take(known), totals.calendar.take(stamps[known]))
    return pa.table(
        {name: table[name] for table in asked for name in table.column_names} | edges | {ROW: start + known}
    )


def _needed_totals(
    connection: DuckDBPyConnection, totals: Totals, keys: pa.Table, codes: np.ndarray, stamps: np.ndarray
) -> pa.Table:
    """The rows that stand at some edge between an entity's first and last stamp that is asked for."""
    count = codes.max(initial=-1) + 1
    first, last, example = np.full(count, len(totals.calendar)), np.zeros(count, int), np.zeros(count, int)
    np.minimum.at(first, codes, stamps)
    np.maximum.at(last, codes, stamps)
    example[codes] = np.arange(len(codes))

    wanted = keys.take(example).append_column("__code", pa.array(np.arange(count)))
    reaches, earliest = [], NO_NEXT_DAY
    for edge in totals.state.edges:
        days = totals.calendar[f"{edge}__day"].to_numpy()
        wanted = wanted.append_column(f"{edge}__first", pa.array(days[first]))
        wanted = wanted.append_column(f"{edge}__last", pa.array(days[last]))
        reaches.append(f"__day < {edge}__last and __next_day >= {edge}__first")
        earliest = days[first].min(initial=earliest)
    connection.register("wanted", wanted)
    names = ", ".join(map(DUCKDB.name, sorted({name for names in totals.state.edges.values() for name in names})))
    return connection.sql(
        f"""select __code, __day, {names}
        from {_files(totals, earliest)} join wanted using ({", ".join(keys.column_names)})
        where __first_event_day is not null and greatest({", ".join(reaches)})"""
    ).to_arrow_table()


def _codes(keys: pa.Table) -> np.ndarray:
    """Numbers the distinct keys from 0."""
    codes = np.zeros(len(keys), np.int64)
    for number, column in enumerate(keys.columns):
        encoded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        codes = codes * len(encoded.dictionary) + encoded.indices.to_numpy()
        if number:
            codes = np.unique(codes, return_inverse=True)[1]
    return codes


def _position(codes: np.ndarray, days: np.ndarray) -> np.ndarray:
    """One number that sorts by entity, and then by day."""
    return (codes << DAY_BITS) + days + NO_NEXT_DAY


def _with_zero(column: pa.ChunkedArray) -> pa.Array:
    zero = pa.array([0], column.type) if pa.types.is_integer(column.type) else pa.nulls(1, column.type)
    return pa.concat_arrays([*column.chunks, zero])


def _files(totals: Totals, standing_from: int) -> str:
    """The totals, less the folders whose rows had all been replaced before a day."""
    starts: Sequence[int] = list(totals.parts)
    first = max((start for start in starts if start <= standing_from), default=starts[0])
    files = [file for start, part in totals.parts.items() if start >= first for file in part.glob("*.parquet")]
    return duckdb_files(files)
