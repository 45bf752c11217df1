"""Opening files as one table, with no guess at what their values mean."""

import csv
import glob
import hashlib
import re
import shutil
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import duckdb

from lookback.errors import LookbackError
from lookback.loading import delimited, json_lines, names, spreadsheets
from lookback.loading.columns import Spelling
from lookback.sql import DUCKDB, duckdb_path

COMPRESSED = (".gz", ".bz2", ".zst")
ARCHIVES = (".7z", ".zip")
PARQUET = (".parquet", ".pq")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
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
    connection.execute("create table broken (file varchar, line bigint, text varchar)")
    headers: list[str] = []
    parts: dict[Path, Part] = {}
    selects = []
    for i, file in enumerate(files):
        try:
            _read_part(connection, f"part_{i}", file, scratch, spelling, only)
        except (duckdb.Error, csv.Error, OSError) as error:
            cause = "\n".join(str(error).split("\nPossible")[0].strip().splitlines()[:4])
            raise LookbackError(f"{file} cannot be read as a table. Mend it or export it again.\n{cause}") from error
        if folders := [each for each in file.parts[-4:-1] if "=" in each]:
            _add_partitions(connection, f"part_{i}", folders)
        aligned = _aligned(headers, _columns(connection, f"part_{i}"))
        headers += [header for header in aligned.values() if header not in headers]
        piece = SPARK_PIECE.fullmatch(file.name)
        export = Path(f"part-*-{piece['job']}") if piece else file
        # JSON leaves out the keys of null values, so it lacks no column.
        parts.setdefault(export, Part(export.name, headers if _format(file) in JSON else [*aligned.values()]))
        columns = ", ".join(f"{DUCKDB.name(own)} as {DUCKDB.name(header)}" for own, header in aligned.items())
        selects.append(f"select {columns}, {list(parts).index(export)} as __export from part_{i}")
    connection.execute(f"create view file as {' union all by name '.join(selects)}")
    types = _columns(connection, "file")
    return {header: types[header] for header in headers}, list(parts.values())


def expanded(path: Path) -> list[Path]:
    """The file, or those of a folder or a glob."""
    found = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not (files := [file for each in found for file in (files_in(each) if each.is_dir() else [each])]):
        raise LookbackError(f"There is no file at {path}.")
    return files


def by_content(paths: Sequence[Path]) -> dict[str, Path]:
    """The files by their digests, so a copy counts once."""
    files: dict[str, Path] = {}
    for file in (file for path in paths for file in expanded(path)):
        with file.open("rb") as content:
            files.setdefault(hashlib.file_digest(content, "sha256").hexdigest(), file)
    return files


def files_in(folder: Path) -> list[Path]:
    """Without what tools and systems leave beside data, such as _SUCCESS, .DS_Store and ~$orders.xlsx."""
    found = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [
        path for path in found if not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]


def _format(path: Path) -> str:
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in COMPRESSED else suffix


def _unpacked(path: Path, folder: Path) -> Iterator[Path]:
    if path.stat().st_size == 0:
        raise LookbackError(f"{path} is empty. Export it again, with a header and at least one row.")
    if path.suffix.lower() not in ARCHIVES:
        yield path
        return
    import py7zr

    try:
        if path.suffix.lower() == ".7z":
            py7zr.unpack_7zarchive(path, folder)
        else:
            shutil.unpack_archive(path, folder, "zip")
    except (py7zr.exceptions.ArchiveError, py7zr.PasswordRequired, zipfile.BadZipFile, OSError, RuntimeError) as error:
        raise LookbackError(f"{path} cannot be unpacked ({error}). Download it again.") from error
    if not (files := files_in(folder)):
        raise LookbackError(f"The archive {path} holds no file.")
    yield from files


def _read_part(
    connection: duckdb.DuckDBPyConnection,
    part: str,
    file: Path,
    scratch: Path,
    spelling: Spelling,
    only: Collection[str] | None,
) -> None:
    if _format(file) in JSON:
        json_lines.read(connection, part, [file], only)
    elif _format(file) in PARQUET:
        connection.execute(f"create view {part} as from read_parquet({duckdb_path(file)}, hive_partitioning = false)")
    elif _format(file) in WORKBOOKS:
        delimited.read(connection, part, spreadsheets.as_csv(file, spelling.sheet, scratch / "sheet"), scratch, "utf-8")
    else:
        delimited.read(connection, part, file, scratch, spelling.encoding)


def _add_partitions(connection: duckdb.DuckDBPyConnection, part: str, folders: Sequence[str]) -> None:
    """Spark and Hive keep a partition's column in the names of its folders, as in day=2020-12-31."""
    own = _columns(connection, part)
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders)
    more = "".join(
        f", {DUCKDB.text(value)} as {DUCKDB.name(name)}" for name, value in pairs if name and name not in own
    )
    kind = "view" if connection.execute("from duckdb_views() where view_name = ?", [part]).fetchall() else "table"
    connection.execute(
        f"alter {kind} {part} rename to {part}_own; create view {part} as select * {more} from {part}_own"
    )


def _columns(connection: duckdb.DuckDBPyConnection, table: str) -> dict[str, str]:
    return {name: kind for name, kind, *_ in connection.execute(f"describe {table}").fetchall()}


def _aligned(earlier: Collection[str], own: Collection[str]) -> dict[str, str]:
    """Each of a file's headers as the earlier files spelt it, if they had it."""
    aligned = {header: header for header in own}
    for header in earlier:
        if len(matches := names.matching(header, own)) == 1 and matches[0] not in earlier:
            aligned[matches[0]] = header
    return aligned
