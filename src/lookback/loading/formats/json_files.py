"""JSON files: an object on each line, or one document that holds a list of them."""

import json
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

import duckdb

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.formats import layout, nested, packing
from lookback.warehouse.sql import DUCKDB, duckdb_path

LINES_THAT_SHOW_THE_KEYS = 10_000
KEPT_CHARACTERS = 2000
START_BYTES = 2**20
LARGEST_DOCUMENT = 2**27


def read(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    path: Path,
    *,
    scratch: Path,
    encoding: str | None,
    only: Collection[str] | None,
) -> None:
    """Every value is read as text. A line that gives no value goes to the table `broken`."""
    file = _as_lines(connection, _as_utf8(path, encoding, scratch / "text.json"), scratch / "lines.json")
    source = f"{duckdb_path(file)}, ignore_errors = true, hive_partitioning = false"
    sample = f"limit {LINES_THAT_SHOW_THE_KEYS}" if only else ""
    lines = f"(from read_ndjson_objects({source}) {sample})"
    keys = [
        key
        for (key,) in connection.execute(f"select distinct unnest(json_keys(json)) from {lines} order by 1").fetchall()
    ]
    if not keys:
        raise LookbackError(
            f"{path} holds no rows of JSON. Save it with one whole object on each line, or as one list of objects."
        )
    if only:
        keys = [names.find_column(name, keys, path) for name in only]
    names.require_few(keys, path)

    columns, own = ", ".join(f"{DUCKDB.text(key)}: 'varchar'" for key in keys), ", ".join(map(DUCKDB.name, keys))
    connection.execute(f"create table {table} as select {own} from read_ndjson({source}, columns = {{{columns}}})")
    empty = connection.execute(f"select rowid from {table} where coalesce({own}) is null").fetchall()
    if empty:
        found = list(_lines_at(file, {place for (place,) in empty}, path.name))
        import pyarrow as pa

        connection.from_arrow(pa.Table.from_pylist(found)).insert_into("broken")


def _as_utf8(path: Path, encoding: str | None, copy: Path) -> Path:
    """The file itself if DuckDB can read it, as a log may be too large to copy."""
    encoding = encoding or json.detect_encoding(packing.start_of(path, 4))
    if encoding == "utf-8" and (path.suffix in (".gz", ".zst") or path.suffix.lower() not in packing.CODECS):
        return path
    with packing.open_text(path, encoding) as text, copy.open("w", encoding="utf-8") as out:
        shutil.copyfileobj(text, out)
    return copy


def _as_lines(connection: duckdb.DuckDBPyConnection, file: Path, copy: Path) -> Path:
    """A list of objects, or objects that are spread over lines, are copied out with one on each line."""
    start = packing.start_of(file, START_BYTES).lstrip()
    first_line, _, other_lines = start.partition(b"\n")
    if start.startswith(b"["):
        form = "array"
    elif start.startswith(b"{") and (first_line.rstrip().endswith((b"{", b"[")) or not other_lines.strip()):
        form = "unstructured"
    else:
        return file
    documents = f"read_json_objects({duckdb_path(file)}, format = '{form}', maximum_object_size = {LARGEST_DOCUMENT})"
    connection.execute(f"create or replace temporary table __documents as select json from {documents}")
    rows = "select json(json) from __documents"
    if form != "array" and (key := _key_of_rows(connection)):
        rows = f"select unnest((json -> {nested.pointer(key)}) -> '$[*]') from __documents"
    connection.execute(f"copy ({rows}) to {DUCKDB.text(str(copy))} (format csv, header false, quote '', escape '')")
    return copy


def _key_of_rows(connection: duckdb.DuckDBPyConnection) -> str | None:
    """An API wraps its rows, as in {"orders": [...]}. One order with a list of its lines is told by its own date."""
    documents = connection.execute("select json from __documents limit 2").fetchall()
    if len(documents) != 1:
        return None
    members = connection.execute(
        "select key, type, json_type(value, '$[0]'), value ->> '$' from json_each(?::json)", documents[0]
    ).fetchall()
    lists = [key for key, kind, first_kind, _ in members if kind == "ARRAY" and first_kind == "OBJECT"]
    texts = [text or "" for _, kind, _, text in members if kind not in ("ARRAY", "OBJECT")]
    return lists[0] if len(lists) == 1 and not layout.dated_places(texts) else None


def _lines_at(file: Path, places: Collection[int], name: str) -> Iterator[dict[str, object]]:
    """DuckDB gives a row for each line that is not blank."""
    with packing.open_bytes(file) as stream:
        filled = ((number, line) for number, line in enumerate(stream, 1) if line.strip())
        for place, (number, line) in enumerate(filled):
            if place in places:
                text = line.decode(errors="replace").strip()[:KEPT_CHARACTERS]
                yield {"file": name, "line": number, "text": text}
