"""What the checks of a later load need to know of a stored file, so that they need not read it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import sources
from lookback.workspace.raw_manifest import RowFile


def typed_columns(record: Mapping[str, Any], *kinds: str) -> list[str]:
    """The stored columns of these kinds that say what happened.

    One that only filters rows, such as a status, can move on from export to export, and is not among them.
    """
    filters = record.get("filter_columns", ())
    return [
        record["renames"][header] for header, kind in record["kinds"].items() if kind in kinds and header not in filters
    ]


def event(record: Mapping[str, Any]) -> str:
    """SQL for a number that rows share if they have the same ids and time."""
    columns = [*typed_columns(record, "timestamp")[:1], *typed_columns(record, "id")]
    return f"hash({', '.join(map(DUCKDB.name, columns))})"


def are_distinct_events(connection: DuckDBPyConnection, record: Mapping[str, Any], rows: str) -> bool:
    """Whether no two rows of this query share their ids and time. Only a table without a row key needs to know."""
    if record["row_key"]:
        return False
    # Order lines nearly always show a repeat among their first rows.
    return all(
        connection.execute(f"select count(*) = count(distinct {event(record)}) from ({some})").fetchall()[0][0]
        for some in (f"from ({rows}) limit 100000", rows)
    )


def totals(record: Mapping[str, Any], column: str) -> dict[str, str]:
    """SQL for the aggregates of a column that add up from file to file. A number's size is its logarithm."""
    aggregates = {"rows": "count(*)", "filled": f"count({DUCKDB.name(column)})"}
    if column in typed_columns(record, "decimal"):
        size = f"ln(abs(nullif({DUCKDB.name(column)}, 0)::double))"
        aggregates |= {"count": f"count({size})", "sum": f"sum({size})", "squares": f"sum({size} ** 2)"}
    return {name: f"coalesce({aggregate}, 0)" for name, aggregate in aggregates.items()}


def is_plain_number(text: str) -> str:
    """SQL for whether an id is a positive number as it is usually written. No two of those can be one id respelt."""
    return f"({text} >= '1' and try_cast({text} as bigint)::varchar is not distinct from {text})"


def all_plain_numbers(column: str) -> str:
    name = DUCKDB.name(column)
    return f"count({name}) = count(*) filter ({is_plain_number(name)})"


def key_order(column: str) -> str:
    """SQL for text that sorts serial ids as they were issued, with 999 before 1000."""
    return f"lpad(strlen({DUCKDB.name(column)})::varchar, 7, '0') || {DUCKDB.name(column)}"


def summarize(connection: DuckDBPyConnection, path: Path, record: Mapping[str, Any]) -> RowFile:
    fields = {"rows": "count(*)"}
    if time := sources.time_column(record):
        fields |= {"first": f"epoch_us(min({DUCKDB.name(time)}))", "last": f"epoch_us(max({DUCKDB.name(time)}))"}
    if "files" in record:  # only such a table takes later loads
        if checked := typed_columns(record, "id", "decimal", "string"):
            fields["totals"] = _struct({column: _struct(totals(record, column)) for column in checked})
        if ids := typed_columns(record, "id"):
            fields["plain_ids"] = _struct({column: all_plain_numbers(column) for column in ids})
        key = [record["renames"][header] for header in record["row_key"] if record["kinds"][header] in ("id", "string")]
        if ranges := {column: f"[min({key_order(column)}), max({key_order(column)})]" for column in key}:
            fields["key_ranges"] = _struct(ranges)
    [(found,)] = connection.execute(f"select {_struct(fields)} from {duckdb_files([path])}").fetchall()
    return RowFile(path.name, **found)


def _struct(fields: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{DUCKDB.text(name)}: {value}" for name, value in fields.items()) + "}"
