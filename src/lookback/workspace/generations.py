"""Folders that are replaced as a whole while others read them.

A generation is a folder whose files never change. A symbolic link names the current one, so that one rename switches
every reader. What two generations share is stored once, as hard links.

    raw/orders -> .generations/orders/000002
    raw/.generations/orders/000001/...
    raw/.generations/orders/000002/...
"""

import ctypes
import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lookback.workspace.files import locked, sync

HOME = ".generations"
# Spark takes no lock on what it reads, so a replaced generation stays for as long as a query may well run.
GRACE_SECONDS = 3600
AT_FDCWD, RENAME_EXCHANGE = -100, 2  # from Linux's headers; macOS has RENAME_SWAP = 2


def current(link: Path) -> Path | None:
    """The generation in force. A plain folder in the link's place, as a copy may leave, is its own generation."""
    return link.resolve() if link.is_dir() else None


def is_generation(folder: Path) -> bool:
    return folder.parent.parent.name == HOME


def home(link: Path) -> Path:
    return link.parent / HOME / link.name


def reserve(link: Path) -> Path:
    """An empty folder for the next generation, which no reader sees until `switch`."""
    home(link).mkdir(parents=True, exist_ok=True)
    while True:
        last = max((int(folder.name) for folder in _generations(link)), default=0)
        with suppress(FileExistsError):  # another writer was first
            folder = home(link) / f"{last + 1:06}"
            folder.mkdir()
            return folder


def share(source: Path, target: Path) -> None:
    """Give a file, or a folder with all in it, a second path."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for entry in source.iterdir():
            share(entry, target / entry.name)
        return
    try:
        target.hardlink_to(source)
    except OSError:  # a file system without hard links, or another user's file
        shutil.copy2(source, target)


def sync_all(generation: Path) -> None:
    for path in (*generation.rglob("*"), generation, generation.parent, generation.parent.parent):
        sync(path)


def switch(link: Path, generation: Path) -> None:
    """Put a finished generation in force, durably, and remove those that no reader can still need."""
    sync_all(generation)
    _lock_file(generation).touch()  # so that no reader has to make it
    pending = _pending(link, generation)
    _delete(pending)
    pending.symlink_to(Path(HOME, link.name, generation.name))
    is_plain = link.is_dir() and not link.is_symlink()
    replaced = reserve(link) if is_plain else link.resolve()
    if replaced.is_dir():
        _lock_file(replaced).touch()  # its time of grace starts now
    if not is_plain:
        pending.replace(link)
    elif _exchange(pending, link):
        pending.rename(replaced)
    else:
        link.rename(replaced)
        pending.replace(link)
    sync(link.parent)
    _remove_unneeded(link, spared={generation.name, replaced.name})


@contextmanager
def holding(generation: Path) -> Iterator[Path]:
    """Keep a generation's files for the length of the block, however long that is."""
    try:
        descriptor = os.open(_lock_file(generation), os.O_RDONLY | os.O_CREAT, 0o666)
    except OSError:  # a reader who may not write has only the time of grace
        yield generation
        return
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield generation
    finally:
        os.close(descriptor)


def retire(link: Path) -> None:
    """Put no generation in force. Each later call removes those that no reader can still need."""
    if link.is_symlink():
        _lock_file(link.resolve()).touch()
    _delete(link)
    if home(link).is_dir():
        _remove_unneeded(link, spared=set())


def remove_replaced(link: Path) -> None:
    """Remove all but the current generation now, as soon as each one's readers let go. No writer may be at work."""
    for generation in _generations(link):
        if generation.resolve() != current(link):
            with locked(_lock_file(generation)):
                _delete(_pending(link, generation))
                _delete(generation)
                _lock_file(generation).unlink()


def remove(link: Path) -> None:
    """Remove the link with all its generations."""
    for path in (link, *link.parent.glob(f".{link.name}.*.link"), home(link)):
        _delete(path)


def _delete(path: Path) -> None:
    if path.is_symlink():
        path.unlink(missing_ok=True)
    else:
        shutil.rmtree(path, ignore_errors=True)


def _pending(link: Path, generation: Path) -> Path:
    """Beside the link, as one that a killed writer left dangling would make a copy of the workspace fail."""
    return link.with_name(f".{link.name}.{generation.name}.link")


def _exchange(first: Path, second: Path) -> bool:
    """Swap two names at once, if the system can. A rename cannot put a link in the place of a folder."""
    library = ctypes.CDLL(None)
    if hasattr(library, "renameat2"):
        return library.renameat2(AT_FDCWD, bytes(first), AT_FDCWD, bytes(second), RENAME_EXCHANGE) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(bytes(first), bytes(second), RENAME_EXCHANGE) == 0


def _generations(link: Path) -> list[Path]:
    return [folder for folder in home(link).iterdir() if folder.name.isdigit()]


def _lock_file(generation: Path) -> Path:
    return generation.with_name(f".{generation.name}.lock")


def _remove_unneeded(link: Path, spared: set[str]) -> None:
    for generation in _generations(link):
        lock = _lock_file(generation)
        last_use = max(path.stat().st_mtime for path in (generation, lock) if path.exists())
        if generation.name not in spared and time.time() - last_use > GRACE_SECONDS:
            with suppress(BlockingIOError), locked(lock, wait=False):
                _delete(_pending(link, generation))
                _delete(generation)
                lock.unlink()
