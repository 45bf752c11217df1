"""Starting a command sooner."""

from importlib import import_module


def import_feast_unchecked() -> None:
    """Import Feast without its run-time type checks, which take half of the import's time.

    This is for the commands that only read Feast's registry, and so define nothing whose types it could check.
    """
    from unittest.mock import patch

    with patch("typeguard.typechecked", lambda target: target):
        import_module("feast")
