"""Lines of separated text as standard CSV records, whatever their writer did about quotes.

Some escape a quote with a backslash, and some quote nothing, so that an inch mark stands bare in its cell.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from lookback.loading.formats import layout

LONGEST_RECORD = 2_000_000  # DuckDB's limit
FEWEST_UNDATED_ROWS = 3  # fewer lines may have a row's number of separators by chance
DOUBLED = r'(?:[^"]++|"")*+'
BACKSLASHED = r'(?:[^"\\]++|\\.)*+'


class Dialect:
    """Patterns for the records of a file with this separator and number of columns, and one way to escape a quote."""

    def __init__(self, separator: str, width: int, inside: str) -> None:
        mark = re.escape(separator)
        cell = rf'(?: *+"{inside}" *+|(?! *")[^{mark}\n]*+)'
        self.escapes = re.compile('"(")' if inside == DOUBLED else r'\\(["\\])')
        self.whole = re.compile(rf"{cell}(?:{mark}{cell}){{{width - 1}}}{mark}*\n?", re.DOTALL)
        self.unfinished = re.compile(rf'(?:{cell}{mark})*+ *"{inside}', re.DOTALL)
        self.inside = re.compile(inside, re.DOTALL)
        self.cell = re.compile(rf'(?: *"({inside})" *|([^{mark}]*))(?:({mark})|\Z)', re.DOTALL)

    def cells(self, record: str) -> list[str]:
        """A quote that does not enclose a whole cell is part of its text."""
        cells = []
        for match in self.cell.finditer(record.removesuffix("\n")):
            quoted, bare, separator = match.groups()
            cells.append(bare if quoted is None else self.escapes.sub(r"\1", quoted))
            if not separator:
                break
        return cells


def escape_of(lines: Sequence[str], separator: str) -> str | None:
    """A backslash if more of these lines are sound CSV with that as the escape than with none."""

    def sound_lines(escape: str | None) -> int:
        reader, count = csv.reader(lines, delimiter=separator, escapechar=escape, strict=True), 0
        with suppress(csv.Error):
            for _ in reader:
                count = reader.line_num
        return count

    return max((None, "\\"), key=sound_lines)


def records(lines: Iterator[str], separator: str, *, width: int, escape: str | None) -> Iterator[str]:
    """Each record as text. One with the wrong number of cells stays so, for the reader to refuse.

    `escape` is tried first. The other way is tried too, as the first quote within a cell may come late in a file.
    """
    standard, backslashed = (Dialect(separator, width, inside) for inside in (DOUBLED, BACKSLASHED))
    needs_rewriting = (' "', '" ', *filter(None, [escape]))  # spaces may pad a quoted cell
    ahead: list[str] = []  # lines that were looked at and are still to be taken

    def following() -> Iterator[str]:
        yield from ahead.copy()
        for line in lines:
            ahead.append(line)
            yield line

    def record_at(line: str) -> str:
        if '"' not in line:
            return "\n" if line.isspace() else line
        if standard.whole.fullmatch(line) and not any(mark in line for mark in needs_rewriting):
            return line
        dialect, taken = standard, [line]
        for candidate in (backslashed, standard) if escape else (standard, backslashed):
            if found := _lines_of_record(candidate, line, following(), width=width):
                dialect, taken = candidate, found
                break
        del ahead[: len(taken) - 1]
        return separator.join(map(_quoted, dialect.cells("".join(taken)))) + "\n"

    for line in lines:
        if '"' not in line and not line.isspace():  # as most are, so it is worth sparing them the call
            yield line
            continue
        yield record_at(line)
        while ahead:
            yield record_at(ahead.pop(0))


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if cell else ""


def _lines_of_record(dialect: Dialect, first: str, following: Iterator[str], *, width: int) -> list[str]:
    """The lines of the record that starts with `first`, or none if it is no record of this dialect."""
    taken, size = [first], len(first)
    while not dialect.whole.fullmatch(record := "".join(taken)):
        if not dialect.unfinished.fullmatch(record):
            return []
        for line in following:
            taken.append(line)
            size += len(line)
            if size > LONGEST_RECORD:
                return []
            if not dialect.inside.fullmatch(line):
                break
        else:
            return []
    return [] if len(taken) > 1 and _are_rows(dialect, taken, width) else taken


def _are_rows(dialect: Dialect, lines: list[str], width: int) -> bool:
    """Whether what looks like one cell of several lines is rows that lie between two stray quotes."""
    first, *others = (dialect.cells(line) for line in islice((line for line in lines if not line.isspace()), 100))
    dated = layout.dated_places(first)
    alike = [len(cells) == width and (not dated or bool(dated & layout.dated_places(cells))) for cells in others]
    enough = bool(dated) or len(others) >= FEWEST_UNDATED_ROWS
    return enough and len(first) == width > 1 and sum(alike) > len(alike) / 2
