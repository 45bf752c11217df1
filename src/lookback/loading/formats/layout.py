"""Which rows of a text file or a sheet are its titles, its header and its footer."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from statistics import median_low

from lookback.errors import LookbackError
from lookback.loading import names
from lookback.loading.values import dates
from lookback.loading.values.columns import Spelling

Row = Sequence[str]

# Loose on purpose: it only has to tell a row of values from a row of words.
DATED = re.compile(r"\d[-/.]\d\d?[-/.]\d|\d:\d\d|^\d{5,}([.,]\d+)?$|\d[- ]\w{3,9}[- ]\d\d|\w \d\d?, \d{4}")
TOTALS = re.compile(r"((grand|sub) ?)?(totals?|totale|sum|summe|gesamt)\b", re.IGNORECASE)
NOTE = re.compile(r"[^\W\d]{3}")  # a word


def dated_places(row: Row) -> set[int]:
    return {place for place, cell in enumerate(row) if len(cell) < 80 and DATED.search(cell.strip())}


def find_header(top: Sequence[Row], path: Path, spelling: Spelling) -> tuple[list[str], int]:
    """The names of the columns, and how many of the file's first rows come before its data."""
    place = _first_full_row(top)
    first, below = top[place], [row for row in top[place + 1 :] if _filled(row)]
    dated = {place for place in dated_places(first) if _is_a_value(first[place].strip())}
    is_data = bool(dated) and (not below or any(dated & dated_places(row) for row in below))
    given = list(spelling.columns or (spelling.usual_columns if is_data else ()))
    if not given and is_data:
        raise LookbackError(
            f"{path.name} has no header: it starts with {', '.join(first)[:80]!r}. "
            f"Name its {len(first)} columns in order, as in --columns customer_id,ordered_at,total."
        )
    if not given:
        return list(first), place + 1
    if not _extent(first) <= len(given) <= len(first):
        raise LookbackError(
            f"{path.name} has {len(first)} columns, and {len(given)} are named: {', '.join(given)}. "
            "Name them all with --columns."
        )
    renamed = not is_data and not any(re.fullmatch(r"[-+\d.,]+", cell.strip()) for cell in first)
    if renamed or list(map(names.plain, first)) == list(map(names.plain, given)):
        return given, place + 1
    # With no header to mark the start, any row of two cells may be data.
    data_rows = [number for number, row in enumerate(top[:place]) if len(row) == len(first) and _filled(row) > 1]
    return given, min(data_rows, default=place)


def is_footer(row: Row, data: Row, *, whole_line: bool) -> bool:
    """Whether a row at the end is a total or a note such as "(674 rows affected)", and not one like `data`.

    A line that lacks its line break may be a row that was cut off.
    """
    filled = [cell.strip() for cell in row if cell.strip()]
    if not filled:
        return True
    if any(map(TOTALS.match, filled[:1])):
        dated = dated_places(data)
        return len(row) < len(data) or any(place >= len(row) or not re.search(r"\d", row[place]) for place in dated)
    is_note = len(filled) == 1 and row[0].strip() and " " in filled[0] and NOTE.search(filled[0])
    return bool(is_note) and _filled(data) > 1 and (whole_line or filled[0].endswith((")", ".")))


def _is_a_value(cell: str) -> bool:
    """A header may hold a date too, as "Balance on 31.12.2020" does."""
    day = re.split(r"[ T,]+\d\d?:", cell)[0]
    return cell[0].isdigit() or dates.iso(day, None, None) is not None


def _first_full_row(top: Sequence[Row]) -> int:
    """Titles and blank lines fill few of the cells. One with a comma in it is still shorter than the rows."""
    most = max(map(_filled, top), default=0)
    full = [place for place, row in enumerate(top) if _filled(row) > most / 2]
    if not full:
        raise csv.Error("It has no header.")
    usual_extent = median_low(_extent(top[place]) for place in full)
    wide = next(place for place in full if len(top[place]) >= usual_extent)
    return full[0] if dated_places(top[wide]) else wide


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)
