"""Files under s3://: one object, all below a prefix, or those that match a glob."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from lookback.errors import LookbackError
from lookback.loading.feeds import buckets
from lookback.loading.feeds.fetch import Covers, Feed, Fetch
from lookback.loading.formats import lake_tables, reading

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo, FileSystem

AT_ONCE = 8


@dataclass(frozen=True)
class Objects(Feed):
    seen: dict[str, list[int]] = field(default_factory=dict)  # the size and the time of each that was fetched

    def fetch(self, folder: Path, *, whole: bool, deleting: bool = False) -> Fetch:
        from pyarrow.fs import copy_files

        with buckets.reaching(self.address) as (bucket, path):
            listed = {found.path: [found.size, found.mtime_ns] for found in _listed(bucket, path)}
            if not listed:
                raise LookbackError(f"There is no object at {self.address}.")
            wanted = [key for key in sorted(listed) if whole or self.seen.get(key) != listed[key]]

            def download(key: str) -> Path:
                """With its folders, whose names may hold the values of a partition."""
                copy = folder / key
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy_files(key, str(copy), source_filesystem=bucket, chunk_size=2**24)
                return copy

            with ThreadPoolExecutor(AT_ONCE) as pool:
                paths = list(pool.map(download, wanted))
        covers = Covers.EVERYTHING if deleting else Covers.EXPORTS
        return Fetch(replace(self, seen=listed), paths, covers, is_whole=whole, is_typed=False)

    def notes(self) -> list[str]:
        return ["Later loads fetch the objects that are new or changed."]


def _listed(bucket: "FileSystem", path: str) -> list["FileInfo"]:
    from pyarrow.fs import FileSelector

    start = re.split(r"/[^/]*[*?[]", path)[0]  # the folder above a glob
    named = bucket.get_file_info(start)
    below = (
        [named] if named.is_file else bucket.get_file_info(FileSelector(start, allow_not_found=True, recursive=True))
    )
    files = [
        found
        for found in below
        if found.is_file
        and (start == path or fnmatchcase(found.path, path))
        and not reading.is_beside_data(PurePosixPath(found.path).relative_to(start))
        and not {"", ".."}.intersection(found.path.split("/"))
    ]
    _refuse_lake_tables(bucket, start, below=[found.path for found in below], files=files)
    return files


def _refuse_lake_tables(bucket: "FileSystem", start: str, *, below: list[str], files: list["FileInfo"]) -> None:
    """Refuse the files of a lake table, whether its root lies above `start` or below it."""
    above = [str(folder) for folder in PurePosixPath(start).parents][:-1]
    marks = [key for key in below if any(fnmatchcase(key, f"*/{mark}") for mark in lake_tables.MARKS.values())]

    def holds(url: str, mark: str) -> bool:
        folder = url.removeprefix(buckets.PREFIX)
        if folder not in above:
            return any(key.startswith(folder) and fnmatchcase(key[len(folder) :], f"/{mark}") for key in marks)
        with suppress(OSError):  # a policy may allow only the prefix
            return bool(lake_tables.marks_in(bucket, folder, mark))
        return False

    folders = {str(folder) for found in files for folder in PurePosixPath(found.path).parents} - {"."}
    lake_tables.refuse_folders((buckets.PREFIX + folder for folder in sorted(folders)), holds)
