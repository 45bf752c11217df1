"""Users' names and text as SQL, for the two engines that read it."""

import glob
import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path


@dataclass(frozen=True)
class Dialect:
    quote: str
    escapes: dict[int, str]
    timestamp: str

    def name(self, name: str) -> str:
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote

    def text(self, text: str) -> str:
        return "'" + text.translate(self.escapes) + "'"

    def instant(self, moment: datetime) -> str:
        return f"{self.timestamp} '{moment.astimezone(UTC).isoformat(sep=' ')}'"


# Spark would also expand ${name} inside a string.
SPARK = Dialect("`", str.maketrans({"\\": "\\\\", "'": "\\'", "$": "\\u0024"}), "timestamp")
DUCKDB = Dialect('"', str.maketrans({"'": "''"}), "timestamptz")


def duckdb_path(path: Path) -> str:
    """DuckDB reads a path as a glob."""
    return DUCKDB.text(glob.escape(str(path.resolve())))


def duckdb_files(paths: Iterable[Path]) -> str:
    """These Parquet files as a table, which takes no columns from the names of their folders."""
    return f"read_parquet([{', '.join(map(duckdb_path, paths))}], hive_partitioning = false)"


def spark_path(path: Path) -> str:
    """A path for Spark, which also reads one as a glob."""
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", str(path))
