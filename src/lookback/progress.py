"""What a command tells the terminal. Users' text is never read as Rich markup."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from lookback.errors import LookbackError

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
status_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    """Show a spinner while the block runs, then one line with the time that it took."""
    start = time.monotonic()
    with status_console.status(Text(title)):
        yield
    status_console.print(f"{title} ({time.monotonic() - start:.1f} s)", style="dim")


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the program on a LookbackError with its message and exit code 1."""
    try:
        yield
    except LookbackError as error:
        status_console.print(f"Error: {error}", style="red")
        raise SystemExit(1) from None
