"""Telling a Delta, Iceberg or Hudi table from loose Parquet files. Its folder keeps rows that it has since deleted."""

from collections.abc import Callable, Iterable
from pathlib import Path

from lookback.errors import LookbackError

# What each kind of table keeps in its root folder, as a glob.
MARKS = {"a Delta": "_delta_log", "a Hudi": ".hoodie", "an Iceberg": "metadata/*.metadata.json*"}


def refuse_files(files: Iterable[Path]) -> None:
    """Refuse Parquet files that lie anywhere inside such a table."""
    folders = {str(folder) for file in files for folder in file.resolve().parents}
    refuse_folders(sorted(folders), lambda folder, mark: any(Path(folder).glob(mark)))


def refuse_folders(folders: Iterable[str], holds: Callable[[str, str], bool]) -> None:
    """`holds` says whether a folder has anything that matches a glob."""
    for folder in folders:
        for kind, mark in MARKS.items():
            if holds(folder, mark):
                raise LookbackError(
                    f"{folder} is {kind} table, whose Parquet files also hold its old and deleted rows, so they "
                    "cannot be read as they lie. Export its current rows to a new folder of Parquet, and name that."
                )
