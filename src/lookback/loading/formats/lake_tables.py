"""Telling a Delta, Iceberg or Hudi table from loose Parquet files. Its folder keeps rows that it has since deleted."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from lookback.errors import LookbackError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

# What each kind of table keeps in its root folder, as a glob.
DELTA, HUDI, ICEBERG = "_delta_log", ".hoodie", "metadata/*.metadata.json*"
MARKS = {"a Delta": DELTA, "a Hudi": HUDI, "an Iceberg": ICEBERG}


def marks_in(files: "FileSystem", folder: str, mark: str) -> list[str]:
    """The paths that match a mark."""
    from pyarrow.fs import FileSelector, FileType

    subfolder, _, pattern = mark.partition("/")
    found = files.get_file_info(f"{folder}/{subfolder}")
    if found.type != FileType.Directory:
        return []
    if not pattern:
        return [found.path]
    return [
        entry.path for entry in files.get_file_info(FileSelector(found.path)) if fnmatchcase(entry.base_name, pattern)
    ]


def refuse_files(files: Iterable[Path]) -> None:
    """Refuse Parquet files that lie anywhere inside such a table."""
    folders = {str(folder) for file in files for folder in file.resolve().parents}
    refuse_folders(sorted(folders), lambda folder, mark: any(Path(folder).glob(mark)))


def refuse_folders(folders: Iterable[str], holds: Callable[[str, str], bool]) -> None:
    """`holds` says whether a folder has anything that matches a glob."""
    for folder in folders:
        for kind, mark in MARKS.items():
            if holds(folder, mark):
                cure = "Give that very folder to `lookback add`, without --in-place, and it follows the table."
                if mark == HUDI:
                    cure = "Export its current rows to a new folder of Parquet, and name that."
                raise LookbackError(
                    f"{folder} is {kind} table, whose Parquet files also hold its old and deleted rows, so they "
                    f"cannot be read as they lie. {cure}"
                )
