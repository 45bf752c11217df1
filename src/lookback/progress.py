"""What a command tells the terminal. Users' text is never read as Rich markup."""

import errno
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.status import Status
from rich.text import Text

from lookback.errors import LookbackError

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
status_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

Item = TypeVar("Item")


@contextmanager
def step(title: str) -> Iterator[Status]:
    """Show a spinner while the block runs, then one line with the time that it took."""
    start = time.monotonic()
    with status_console.status(Text(title)) as status:
        yield status
    status_console.print(f"{title} ({time.monotonic() - start:.1f} s)", style="dim")


def counted(items: Sequence[Item], title: str) -> Iterator[Item]:
    """A step that says how many of the items are done."""
    with step(title) as status:
        for done, item in enumerate(items):
            status.update(Text(f"{title}: {done} of {len(items)}"))
            yield item


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program with a message and exit code 1 on a fault of the input, the disk or the engine."""
    try:
        yield
    except Exception as error:
        if (message := _message(error)) is None:
            raise
        status_console.print(f"Error: {message}", style="red")
        raise SystemExit(1) from None


def _message(error: Exception) -> str | None:
    if isinstance(error, LookbackError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"{error.strerror}. Earlier results are whole. Free some space, and run the command again."
    if type(error).__module__.startswith(("pyspark.errors", "thrift.")):  # by name, as importing them takes a second
        cause = str(error).strip().partition("\n")[0][:400]
        return f"The engine failed: {cause}\nRun the command again. If it fails again, see data/engine/spark.log."
    return None
