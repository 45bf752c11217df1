"""Finding the rows of forgotten entities, in a load's rows and in stored files."""

from collections.abc import Mapping
from pathlib import Path

from duckdb import DuckDBPyConnection

from lookback.errors import LookbackError
from lookback.loading.formats.reading import column_types
from lookback.loading.values import columns
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace.files import replacing, sync
from lookback.workspace.forgotten import Forgotten


class OnlyForgottenError(LookbackError):
    """No row is left to load."""


def condition(connection: DuckDBPyConnection, forgotten: Forgotten, rows: str, keys: Mapping[str, str]) -> str:
    """SQL for whether a row of `rows` is a forgotten entity's. `keys` says which column has which key."""
    types, tests = column_types(connection, f"from {rows}"), ["false"]
    for column, key in keys.items():
        name, digest = DUCKDB.name(column), _digest(forgotten, columns.identifier(column, types[column]))
        listed = f"select digest from {duckdb_files([forgotten.path])} where key = {DUCKDB.text(key)}"
        spellings = f"select {name} from (select distinct {name} from {rows}) where {digest} in ({listed})"
        tests.append(f"coalesce({name} in ({spellings}), false)")
    return f"({' or '.join(tests)})"


def in_broken_line(forgotten: Forgotten, text: str) -> str:
    """SQL for whether any value in a broken line of JSON is a forgotten id. Which key it is under cannot be told."""
    values = rf"regexp_split_to_array({text}, '\s*[\x22,:{{}}\[\]]\s*') || string_split({text}, chr(34))"
    digests = f"list_transform({values}, lambda value: {_digest(forgotten, 'value')})"
    return f"list_has_any({digests}, (select list(digest) from {duckdb_files([forgotten.path])}))"


def erase(
    connection: DuckDBPyConnection, forgotten: Forgotten, path: Path, keys: Mapping[str, str], *, also: str = "false"
) -> int:
    """Put a file without their rows in this one's place, and return how many went. Its other paths keep the old one.

    `also` is SQL for further rows that are to go.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = duckdb_files([path])
    marked = f"select row_number() over () - 1 as __place, * from {rows}"
    places = connection.sql(
        f"select __place from ({marked}) where {condition(connection, forgotten, rows, keys)} or {also}"
    ).fetchnumpy()["__place"]
    if not len(places):
        return 0
    import numpy as np

    with replacing(path) as draft:
        with pq.ParquetFile(path) as file, pq.ParquetWriter(draft, file.schema_arrow, compression="zstd") as writer:
            start = 0
            for batch in file.iter_batches():
                writer.write_batch(batch.filter(pa.array(~np.isin(np.arange(start, start + len(batch)), places))))
                start += len(batch)
        sync(draft)
    return len(places)


def _digest(forgotten: Forgotten, value: str) -> str:
    return f"sha256({DUCKDB.text(forgotten.salt)} || {value})"
