"""Opening files as one table, with no guess at what their values mean."""

import csv
import glob
import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from urllib.parse import unquote

import duckdb

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.formats import delimited, json_files, lake_tables, nested, packing, spreadsheets
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB, duckdb_path

PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
NO_BROKEN_LINES = "create table broken (file varchar, line bigint, text varchar)"
SPARK_PIECE = re.compile(r"part-\d{5}-(?P<job>[0-9a-f-]{36}).*")


@dataclass(frozen=True)
class Part:
    """One export: a file, or the pieces that one Spark job wrote."""

    name: str
    headers: list[str]


def read(
    connection: duckdb.DuckDBPyConnection,
    paths: Sequence[Path],
    scratch: Path,
    spelling: Spelling,
    only: Collection[str] | None = None,
) -> tuple[dict[str, str], list[Part]]:
    """Make `file` from the rows of all these files, and return its columns' names and types, and its parts.

    Its further column `__export` is the place of a row's part in that list. A column that a part lacks is null.
    The table `broken` gets the lines that are no rows at all. Columns outside `only` may be left unread.
    """
    filled = [path for path in paths if path.stat().st_size] or paths
    files = [file for i, path in enumerate(filled) for file in _unpacked(path, scratch / f"archive_{i}")]
    connection.execute(NO_BROKEN_LINES)
    headers: list[str] = []
    parts: dict[Path, Part] = {}
    selects = []
    for i, file in enumerate(files):
        try:
            values = _read_part(connection, f"part_{i}", file, scratch=scratch, spelling=spelling, only=only)
        except (duckdb.Error, csv.Error, OSError) as error:
            cause = "\n".join(str(error).split("\nPossible")[0].strip().splitlines()[:4])
            raise LookbackError(f"{file} cannot be read as a table. Mend it or export it again.\n{cause}") from error
        aligned = _aligned(headers, values)
        headers += [header for header in aligned.values() if header not in headers]
        piece = SPARK_PIECE.fullmatch(file.name)
        export = Path(f"part-*-{piece['job']}") if piece else file
        # JSON leaves out the keys of null values, so it lacks no column.
        parts.setdefault(export, Part(export.name, headers if packing.format_of(file) in JSON else [*aligned.values()]))
        columns = ", ".join(f"{values[own]} as {DUCKDB.name(header)}" for own, header in aligned.items())
        selects.append(f"select {columns}, {list(parts).index(export)} as __export from part_{i}")
    # DuckDB would prepare the long expressions that type the values once for each branch of a view.
    kind = "table" if len(selects) > 1 else "view"
    connection.execute(f"create {kind} file as {' union all by name '.join(selects)}")
    types = column_types(connection, "file")
    return {header: types[header] for header in headers}, list(parts.values())


def expanded(path: Path) -> list[Path]:
    """The file, or those of a folder or a glob."""
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    files = [file for match in found for file in (files_in(match) if match.is_dir() else [match])]
    if not files:
        raise LookbackError(f"There is no file at {path}.")
    return _loose(files)


def by_content(paths: Sequence[Path]) -> dict[str, Path]:
    """The files by their digests, so a copy counts once."""
    files: dict[str, Path] = {}
    for file in (file for path in paths for file in expanded(path)):
        with file.open("rb") as content:
            files.setdefault(hashlib.file_digest(content, "sha256").hexdigest(), file)
    return files


def files_in(folder: Path) -> list[Path]:
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [path for path in found if not is_beside_data(path.relative_to(folder))]


def is_beside_data(relative: PurePath) -> bool:
    """Whether a file is a by-product of some tool, such as _SUCCESS, .DS_Store or ~$orders.xlsx."""
    return any(part.startswith((".", "_", "~$")) for part in relative.parts)


def _unpacked(path: Path, folder: Path) -> list[Path]:
    if path.stat().st_size == 0:
        raise LookbackError(f"{path} is empty. Export it again, with a header and at least one row.")
    if path.suffix.lower() not in packing.ARCHIVES:
        return [path]
    packing.extract(path, folder)
    if not (files := files_in(folder)):
        raise LookbackError(f"The archive {path} holds no file.")
    return _loose(files)


def _loose(files: list[Path]) -> list[Path]:
    lake_tables.refuse_files(file for file in files if packing.format_of(file) in PARQUET)
    return files


def _read_part(
    connection: duckdb.DuckDBPyConnection,
    part: str,
    file: Path,
    *,
    scratch: Path,
    spelling: Spelling,
    only: Collection[str] | None,
) -> dict[str, str]:
    """Make the table or view `part`, and return SQL on it for each of the file's columns."""
    suffix = packing.format_of(file)
    if suffix in JSON:
        json_files.read(connection, part, file, scratch=scratch, encoding=spelling.encoding, only=only)
    elif suffix in PARQUET:
        connection.execute(f"create view {part} as from read_parquet({duckdb_path(file)}, hive_partitioning = false)")
    elif suffix in WORKBOOKS:
        sheet = spreadsheets.as_csv(file, spelling.sheet, scratch / file.name)
        delimited.read(connection, part, sheet, scratch=scratch, spelling=replace(spelling, encoding="utf-8"))
    else:
        delimited.read(connection, part, file, scratch=scratch, spelling=spelling)
    if suffix in (*JSON, *PARQUET) and not only:
        values = nested.flattened(connection, part, is_json=suffix in JSON, whole=spelling.usual_headers)
    else:
        values = _twins_settled(connection, part, spelling.usual_headers)
    return values | {name: value for name, value in _partitions(file).items() if name not in values}


def _twins_settled(connection: duckdb.DuckDBPyConnection, part: str, usual: Sequence[str]) -> dict[str, str]:
    """Of columns that share a header, the first goes by it if they are all equal, as after a join."""
    headers = list(column_types(connection, part))
    renames: dict[str, str] = {}
    for name in {names.as_written(header).lower() for header in headers if names.PLACE.search(header)}:
        first, *others = (header for header in headers if names.as_written(header).lower() == name)
        # Lookback 0.1 called them "total" and "total 5", and a source that it stored keeps those names.
        numbered = {header: f"{names.as_written(header)} {headers.index(header) + 1}" for header in others}
        if others and set(numbered.values()) <= set(usual):
            renames |= {first: names.as_written(first), **numbered}
        elif others and first not in usual:
            differ = " or ".join(f"{DUCKDB.name(first)} is distinct from {DUCKDB.name(other)}" for other in others)
            if not connection.execute(f"select 1 from {part} where {differ} limit 1").fetchall():
                renames[first] = names.as_written(first)
    return {renames.get(header, header): DUCKDB.name(header) for header in headers}


def _partitions(file: Path) -> dict[str, str]:
    """Spark and Hive keep a partition's column in the names of its folders, as in day=2020-12-31."""
    pairs = (map(unquote, folder.split("=", 1)) for folder in file.parts[-4:-1] if "=" in folder)
    return {name: DUCKDB.text(value) for name, value in pairs if name}


def column_types(connection: duckdb.DuckDBPyConnection, table: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in connection.execute(f"describe {table}").fetchall()}


def _aligned(earlier: Collection[str], own: Collection[str]) -> dict[str, str]:
    """Each of a file's headers as the earlier files spelt it, if they had it."""
    aligned = {header: header for header in own}
    for header in earlier:
        matches = names.matching(header, own)
        if len(matches) == 1 and matches[0] not in earlier:
            aligned[matches[0]] = header
    return aligned
