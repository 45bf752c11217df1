"""The errors that users are meant to see."""


class LookbackError(Exception):
    """A fault that the user can mend. The message names the cause and the cure, and is shown without a traceback.

    Examples:
        >>> import lookback
        >>> from lookback.errors import LookbackError
        >>> try:
        ...     lookback.Task.open("nothing")
        ... except LookbackError as error:
        ...     print(str(error).split(".")[0])
        There is no task nothing
    """


class UnavailableError(LookbackError):
    """Something that the work needs is down, so the same request may succeed later."""


def listed(names: list[str], most: int = 10) -> str:
    """Names for a message, which must stay short."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def plural(count: int, noun: str) -> str:
    """A count with its noun, such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
