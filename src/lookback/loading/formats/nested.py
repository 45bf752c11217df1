"""The members of JSON objects and Parquet structs as columns of their own, with dotted names such as customer.id."""

from collections.abc import Collection, Iterator
from typing import Any

from duckdb import DuckDBPyConnection

from lookback.warehouse.sql import DUCKDB

MOST_MEMBERS = 200  # an object with more keys is a mapping, and stays as text
DEEPEST = 5


def flattened(connection: DuckDBPyConnection, table: str, *, is_json: bool, whole: Collection[str]) -> dict[str, str]:
    """SQL for each column. Objects named in `whole`, which a stored source has as text, are also given as they are."""
    rows = connection.table(table) if is_json else connection.view(table)
    values = {header: DUCKDB.name(header) for header in rows.columns}
    for header, kind in zip(rows.columns, rows.types, strict=True):
        column = values[header]
        members = dict(
            _of_json(connection, table, name=header, value=column) if is_json else _of_struct(header, column, kind)
        )
        if header not in members and header not in whole:
            del values[header]
        taken = set(map(str.lower, values))
        values |= {name: value for name, value in members.items() if name.lower() not in taken}
    return values


def pointer(key: str) -> str:
    """A JSON pointer as SQL text. Unlike a path, it can name any key."""
    return DUCKDB.text("/" + key.replace("~", "~0").replace("/", "~1"))


def _of_struct(name: str, value: str, kind: Any) -> Iterator[tuple[str, str]]:
    if kind.id != "struct":
        yield name, value
        return
    for key, member_kind in kind.children:
        yield from _of_struct(f"{name}.{key}", f"struct_extract({value}, {DUCKDB.text(key)})", member_kind)


def _of_json(connection: DuckDBPyConnection, table: str, *, name: str, value: str) -> Iterator[tuple[str, str]]:
    """`value` is text. Where only some rows have an object there, it keeps the values of the others."""
    an_object = f"if(starts_with({value}, '{{'), try_cast({value} as json), null)"
    found = connection.execute(
        f"select distinct unnest(json_keys({an_object})) from {table} order by 1 limit {MOST_MEMBERS + 1}"
    ).fetchall()
    if not 0 < len(found) <= MOST_MEMBERS or name.count(".") >= DEEPEST:
        yield name, value
        return
    if connection.execute(f"select 1 from {table} where {value} != '' and {an_object} is null limit 1").fetchall():
        yield name, value
    for (key,) in found:
        yield from _of_json(
            connection, table, name=f"{name}.{key}", value=f"(try_cast({value} as json) ->> {pointer(key)})"
        )
