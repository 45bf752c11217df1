"""Opening a file as a table, with no guess at what its values mean."""

import glob
import io
import shutil
from pathlib import Path

import charset_normalizer
import duckdb
import pyarrow as pa

from lookback.errors import LookbackError
from lookback.sql import DUCKDB

SAMPLE_BYTES = 2**22


def read(connection: duckdb.DuckDBPyConnection, path: Path, scratch: Path, encoding: str | None) -> dict[str, str]:
    """Make the table `file` from a Parquet or delimited text file, and return its columns' names and types."""
    if not path.is_file():
        raise LookbackError(f"There is no file {path}.")
    if path.stat().st_size == 0:
        raise LookbackError(f"{path} is empty. Export it again, with a header and at least one row.")
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            source = f"view file as from read_parquet({_literal(path)}, hive_partitioning = false)"
        else:
            options = "all_varchar = true, header = true, hive_partitioning = false, comment = '', quote = '\"'"
            source = f"table file as from read_csv({_literal(_as_utf8(path, scratch, encoding))}, {options})"
        connection.execute(f"create {source}")
    except (duckdb.Error, OSError) as error:
        cause = "\n".join(str(error).split("\nPossible")[0].strip().splitlines()[:4])
        raise LookbackError(f"{path} cannot be read as CSV or Parquet. Mend it or export it again.\n{cause}") from error
    return {name: kind for name, kind, *_ in connection.execute("describe file").fetchall()}


def _literal(path: Path) -> str:
    return DUCKDB.text(glob.escape(str(path.resolve())))


def _as_utf8(path: Path, scratch: Path, encoding: str | None) -> Path:
    if encoding is None:
        with pa.input_stream(path) as stream:
            sample = stream.read(SAMPLE_BYTES)
        match = charset_normalizer.from_bytes(sample, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        encoding = match.encoding if match else "utf-8"
    copy = scratch / "text.csv"
    try:
        with io.TextIOWrapper(pa.input_stream(path), encoding) as text, copy.open("w", encoding="utf-8") as out:
            shutil.copyfileobj(text, out, SAMPLE_BYTES)
    except (UnicodeError, LookupError) as error:
        raise LookbackError(f"{path} is not {encoding} text. Save it as UTF-8 CSV, or name its --encoding.") from error
    return copy
