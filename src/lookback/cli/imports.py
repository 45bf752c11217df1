"""Starting a command sooner."""

from importlib import import_module


def import_feast_unchecked() -> None:
    """For the commands that only read Feast's registry, and so define nothing whose types it could check.

    Feast has typeguard compile its classes anew on every import, which is half of the import's time.
    """
    from unittest.mock import patch

    with patch("typeguard.typechecked", lambda target: target):
        import_module("feast")
