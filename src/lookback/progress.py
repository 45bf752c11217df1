"""What a command tells the terminal. Users' text is never read as Rich markup."""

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
    """End the program on a LookbackError with its message and exit code 1."""
    try:
        yield
    except LookbackError as error:
        status_console.print(f"Error: {error}", style="red")
        raise SystemExit(1) from None
