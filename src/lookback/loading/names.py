"""Users' headers and category values as plain names for SQL."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from slugify import slugify

from lookback.errors import LookbackError

LONGEST = 40
MAX_COLUMNS = 2000
PLACE = re.compile(r" \(column \d+\)$")


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    name = slugify(text, separator="_", max_length=LONGEST, entities=False, decimal=False, hexadecimal=False)
    return name or "x"


def distinct_names(texts: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A plain name for each text. Where two would be the same, the later one ends in _2, _3 and so on."""
    used, names = set(taken), {}
    for text in texts:
        name, copy = plain(text), 1
        while name in used:
            copy += 1
            name = f"{plain(text)}_{copy}"
        used.add(name)
        names[text] = name
    return names


def told_apart(written: Sequence[str]) -> list[str]:
    """A header for each column. Those that are written twice say where they stand: total (column 5)."""
    headers = [text.strip() or f"column {place}" for place, text in enumerate(written, 1)]
    counts = Counter(map(str.lower, headers))
    return [
        f"{header} (column {place})" if counts[header.lower()] > 1 else header
        for place, header in enumerate(headers, 1)
    ]


def as_written(header: str) -> str:
    return PLACE.sub("", header)


def require_few(headers: Collection[str], path: Path) -> None:
    if len(headers) > MAX_COLUMNS:
        raise LookbackError(f"{path.name} has over {MAX_COLUMNS:,} columns. Export fewer.")


def matching(wanted: str, headers: Collection[str]) -> list[str]:
    """The headers that the user may mean, whatever their case and spacing."""
    if wanted in headers:
        return [wanted]
    return [header for header in headers if plain(header).replace("_", "") == plain(wanted).replace("_", "")]


def find_column(wanted: str, headers: Collection[str], path: Path) -> str:
    matches = matching(wanted, headers)
    if len(matches) == 1:
        return matches[0]
    if twins := [header for header in headers if PLACE.search(header) and matching(wanted, [as_written(header)])]:
        raise LookbackError(
            f"{path.name} has {len(twins)} columns called {wanted!r}, and they differ. "
            f"Rename one, or say which: {' or '.join(map(repr, twins))}."
        )
    members = [header for header in headers if header.lower().startswith(f"{wanted.lower()}.")]
    close = matches or members[:5] or difflib.get_close_matches(wanted, list(headers), n=1)
    hint = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    shown = ", ".join(repr(header[:60]) for header in list(headers)[:40])
    raise LookbackError(f"{path.name} has no column {wanted!r}.{hint} Its columns are: {shown}.")
