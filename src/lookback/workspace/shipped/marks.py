"""Telling a file that Lookback wrote from one that the user has edited since.

A file's first line holds a digest of the rest, so the answer needs no record that a clone of the workspace could lack.
The first release wrote no such line, and `unmarked.json` has the digests of its files.
"""

import hashlib
import json
from functools import cache
from importlib.resources import files
from pathlib import Path

MARK = "Lookback keeps this file up to date until you edit it."


@cache
def unmarked() -> dict[str, str]:
    return json.loads((files(__package__) / "unmarked.json").read_text())


def comment(name: str, text: str) -> str:
    return f"{{# {text} #}}\n" if name.endswith(".sql") else f"# {text}\n"


def marked(name: str, text: str) -> str:
    return comment(name, f"{MARK} [{_digest(text)}]") + text


def unedited_text(root: Path, name: str) -> str | None:
    """The file's text without its mark, or None if it was edited. A change of line endings is no edit."""
    text = (root / name).read_text(encoding="utf-8", errors="replace")
    if _digest(text) == unmarked().get(name):
        return text
    body = text.partition("\n")[2]
    return body if text == marked(name, body) else None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
