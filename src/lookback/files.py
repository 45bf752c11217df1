"""Writes that either finish or leave what was there."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path to write a file or a folder at. It takes the place of `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, target.name)
        yield draft
        if draft.is_dir() and target.is_dir():
            # A rename cannot replace a folder that holds files, so the old one steps aside first.
            previous = target.with_name(f".previous-{target.name}")
            shutil.rmtree(previous, ignore_errors=True)
            target.rename(previous)
            draft.rename(target)
            shutil.rmtree(previous)
        else:
            draft.replace(target)


def write_private(target: Path, text: str) -> None:
    """Write a file that only its owner can read."""
    with replacing(target) as draft:
        draft.touch(mode=0o600)
        draft.write_text(text)
