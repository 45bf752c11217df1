"""Files with a JSON object on each line."""

import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import duckdb
import pyarrow as pa

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.sql import DUCKDB, duckdb_path

LINES_THAT_SHOW_THE_KEYS = 100_000
KEPT_CHARACTERS = 2000


def read(
    connection: duckdb.DuckDBPyConnection, table: str, files: Sequence[Path], only: Collection[str] | None
) -> None:
    """Every value is read as text. A line that gives no value goes to the table `broken`."""
    source = f"[{', '.join(map(duckdb_path, files))}], ignore_errors = true, hive_partitioning = false"
    sample = f"limit {LINES_THAT_SHOW_THE_KEYS}" if only else ""
    lines = f"(from read_ndjson_objects({source}) {sample})"
    keys = [
        key
        for (key,) in connection.execute(f"select distinct unnest(json_keys(json)) from {lines} order by 1").fetchall()
    ]
    if not keys:
        raise LookbackError(f"{files[0]} is not JSON Lines. Save it as UTF-8, with one whole object on each line.")
    if only:
        keys = [names.find_column(name, keys, files[0]) for name in only]

    columns, own = ", ".join(f"{DUCKDB.text(key)}: 'varchar'" for key in keys), ", ".join(map(DUCKDB.name, keys))
    rows = f"select {own}, filename as __file from read_ndjson({source}, columns = {{{columns}}})"
    connection.execute(f"create table {table}_lines as {rows}; create view {table} as select {own} from {table}_lines")
    empty = connection.execute(
        f"""select __file, list(rowid - first order by rowid)
        from {table}_lines join (select __file, min(rowid) as first from {table}_lines group by all) using (__file)
        where coalesce({own}) is null group by all order by 1"""
    ).fetchall()
    for file, places in empty:
        found = pa.Table.from_pylist(list(_lines_at(Path(file), set(places))))
        connection.from_arrow(found).insert_into("broken")


def _lines_at(path: Path, places: Collection[int]) -> Iterator[dict[str, object]]:
    """DuckDB gives a row for each line that is not blank."""
    with io.BufferedReader(pa.input_stream(path)) as stream:
        filled = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
        for place, (number, line) in enumerate(filled):
            if place in places:
                text = line.decode(errors="replace").strip()[:KEPT_CHARACTERS]
                yield {"file": path.name, "line": number, "text": text}
