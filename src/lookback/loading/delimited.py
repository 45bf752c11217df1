"""Text files with a header and a separator."""

import csv
import io
import re
from itertools import islice
from pathlib import Path

import charset_normalizer
import duckdb
import pyarrow as pa

from lookback.errors import LookbackError
from lookback.files import replacing
from lookback.loading import names
from lookback.sql import DUCKDB, duckdb_path

SAMPLE_BYTES = 2**22
TITLE_ROWS = 50
SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"|(\S+(?: \d\d?:\d\d\S*)?)')  # a date and its time are one cell


def read(connection: duckdb.DuckDBPyConnection, table: str, path: Path, scratch: Path, encoding: str | None) -> None:
    copy = _as_utf8(path, scratch, encoding)
    headers, rows = _read_csv(connection, copy)
    if len(headers) == 1 and len(headers[0].split()) > 1:
        headers, rows = _read_csv(connection, _split_at_spaces(copy))
    names.require_few(headers, path)
    connection.execute(f"create table {table} as from {rows}")
    copy.unlink()


def _split_at_spaces(path: Path) -> Path:
    with path.open(encoding="utf-8") as lines, replacing(path) as draft, draft.open("w", encoding="utf-8") as out:
        cells = ([bare or quoted.replace('""', '"') for quoted, bare in SPACED_CELL.findall(line)] for line in lines)
        csv.writer(out, lineterminator="\n").writerows(cells)
    return path


def _read_csv(connection: duckdb.DuckDBPyConnection, path: Path) -> tuple[list[str], str]:
    """The headers, and SQL for the rows.

    Only the separator is sniffed. With all else fixed, a ragged line is an error and not another dialect.
    """
    fixed = f"{duckdb_path(path)}, all_varchar = true, hive_partitioning = false, comment = '', quote = '\"'"
    [(separator,)] = connection.execute(f"select Delimiter from sniff_csv({fixed}, ignore_errors = true)").fetchall()
    with path.open(encoding="utf-8") as file:
        top = list(islice(csv.reader(file, delimiter=separator), TITLE_ROWS))
    filled = [sum(bool(cell.strip()) for cell in row) for row in top]
    # Titles and blank lines above the header fill few of the cells.
    skip = next((i for i, cells in enumerate(filled) if cells > max(filled) / 2), None)
    if skip is None:
        raise csv.Error("It has no header.")
    headers: list[str] = []
    for i, cell in enumerate(top[skip][: names.MAX_COLUMNS + 1], 1):
        header = cell.strip() or f"column {i}"
        headers.append(f"{header} {i}" if header.lower() in map(str.lower, headers) else header)
    columns = ", ".join(f"{DUCKDB.text(header)}: 'varchar'" for header in headers)
    dialect = f"delim = {DUCKDB.text(separator)}, escape = '\"', skip = {skip}, header = true"
    return headers, f"read_csv({fixed}, auto_detect = false, {dialect}, columns = {{{columns}}})"


def _as_utf8(path: Path, scratch: Path, encoding: str | None) -> Path:
    if encoding is None:
        with pa.input_stream(path) as stream:
            sample = stream.read(SAMPLE_BYTES)
        match = charset_normalizer.from_bytes(sample, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        encoding = match.encoding if match else "utf-8"
    copy = scratch / "text.csv"
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as text, copy.open("w", encoding="utf-8") as out:
            out.write(text.read(1).removeprefix("\ufeff"))
            out.writelines("\n" if line.isspace() else line for line in text)
    except (UnicodeError, LookupError) as error:
        raise LookbackError(f"{path} is not {encoding} text. Save it as UTF-8 CSV, or name its --encoding.") from error
    return copy
