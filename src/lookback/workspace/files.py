"""Writes that either finish or leave what was there."""

import fcntl
import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

SCRATCH = ".scratch-"


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[int]:
    """Yield a descriptor that holds the lock of a file. It ends when all its holders end or close it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)  # NFS locks only a file that is open for writing
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def scratch(parent: Path) -> Iterator[Path]:
    """An empty folder for the length of the block. Those that killed commands left beside it are removed."""
    parent.mkdir(parents=True, exist_ok=True)
    clear_scratch(parent, older_than=5)
    # Not from tempfile, whose folders are private: Spark's executors may run as another user.
    folder = parent.resolve() / f"{SCRATCH}{uuid.uuid4().hex}"
    with locked(folder.with_suffix(".lock")):
        try:
            folder.mkdir()
            yield folder
        finally:
            _remove_scratch(folder)


def clear_scratch(parent: Path, *, older_than: float) -> None:
    """Remove the scratch folders that nobody holds. A new one, in seconds, may be just about to get its lock."""
    for left in parent.glob(f"{SCRATCH}*"):
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > older_than:
                with locked(left.with_suffix(".lock"), wait=False):
                    _remove_scratch(left)


def _remove_scratch(path: Path) -> None:
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    path.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path to write a file or a folder at. It takes the place of `target` if the block succeeds."""
    with scratch(target.parent) as folder:
        draft = folder / target.name
        yield draft
        if draft.is_dir() and target.is_dir():  # a rename cannot replace a folder that holds files
            target.rename(folder / ".previous")
        draft.replace(target)


def write_private(target: Path, text: str) -> None:
    """Write a file that only its owner can read."""
    with replacing(target) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text)


def digest(value: Any) -> str:
    """A short fingerprint of anything that JSON can hold, to store and compare later."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def listing(folder: Path, pattern: str = "*") -> list[tuple[str, int, int]]:
    """Each file's path, size and time."""
    files = ((path, path.stat()) for path in sorted([folder, *folder.rglob(pattern)]) if path.is_file())
    return [(str(path), stat.st_size, stat.st_mtime_ns) for path, stat in files]


def sync(path: Path) -> None:
    """Wait until a file's bytes, or a folder's names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
