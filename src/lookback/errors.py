"""The one error that users are meant to see."""


class LookbackError(Exception):
    """A fault that the user can mend. The message names the cause and the cure, and is shown without a traceback."""
