"""Which folders hold plain Parquet: files that are the table's rows, all of them and nothing else."""

import os
from pathlib import Path

from lookback.errors import LookbackError
from lookback.workspace import DRAFT, KEPT, PREVIOUS, Workspace, generations

# Beside such a log lie files of rows that were since replaced or deleted, or never committed.
LOGS = {
    "_delta_log": "a Delta table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
    "_spark_metadata": "the output of a stream",
}
WRITES_UNDER_WAY = ("_temporary", ".spark-staging-")


def plain_files(place: Path) -> list[Path]:
    """The Parquet files of a file, a folder or its NAME=VALUE partitions. None at all if anything else lies there."""
    if place.is_file():
        return [place]
    files = []
    for folder, subfolders, names in os.walk(place, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith(WRITES_UNDER_WAY)]
        visible = [name for name in names if not name.startswith(("_", "."))]
        if not all("=" in name for name in subfolders) or not all(name.endswith(".parquet") for name in visible):
            return []
        files += [Path(folder, name) for name in visible]
    return sorted(files)


def of_table(workspace: Workspace, schema: str, table: str) -> Path:
    """Where to read a table of the warehouse.

    Spark deletes a table's files as it replaces them, so a build first gives a feature table's files a second path that
    lasts. That is the place to read, unless something other than a build has since changed the table.
    """
    folder, link = workspace.table_folder(schema, table), workspace.table_folder(schema, table + KEPT)
    if kept := generations.current(link):
        # The link moves while the draft is there, so with no draft and the same link afterwards, no swap came between.
        is_being_built = any(folder.parent.glob(f"{folder.name}{DRAFT}*"))
        if is_being_built or _names(folder) == _names(kept) or generations.current(link) != kept:
            return kept
    return folder if folder.exists() else folder.with_name(folder.name + PREVIOUS)


def _names(folder: Path) -> list[Path]:
    return [file.relative_to(folder) for file in plain_files(folder)]


def partition_columns(place: Path) -> list[str]:
    partition = next((folder for folder in place.glob("*=*") if folder.is_dir()), None)
    return [partition.name.partition("=")[0], *partition_columns(partition)] if partition else []


def require_no_log(place: Path, source: str) -> None:
    """Refuse a folder that is about to be read as loose files, if only its log can say which of them count."""
    for pattern, kind in LOGS.items():
        if any(place.glob(pattern)):
            raise LookbackError(
                f"{source} is declared as Parquet, but {place} holds {kind}, whose files include replaced and deleted "
                "rows. Declare its own format, on an engine that has that format's jars, or copy it to plain Parquet."
            )
