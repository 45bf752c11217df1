"""Text files with a separator. Their rows are copied out as standard CSV, which DuckDB reads strictly."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import duckdb

from lookback.loading import names
from lookback.loading.formats import layout, packing, quotes
from lookback.loading.values.columns import Spelling
from lookback.warehouse.sql import DUCKDB, duckdb_path

TOP_LINES = 2000
TITLE_ROWS = 50
FOOTER_ROWS = 10
RECORDS_PER_WRITE = 1000
SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"|(\S+(?: \d\d?:\d\d\S*)?)')  # a date and its time are one cell
RULE = re.compile(r"--[-+=,;|\s]*")  # as database shells draw under a header
FIXED = "all_varchar = true, hive_partitioning = false, comment = ''"


def read(connection: duckdb.DuckDBPyConnection, table: str, path: Path, *, scratch: Path, spelling: Spelling) -> None:
    csv.field_size_limit(2**31 - 1)
    copy = scratch / "text.csv"
    with packing.open_text(path, spelling.encoding) as text:
        top = [text.readline().removeprefix("\ufeff"), *islice(text, TOP_LINES)]
        separator, rest = _separator(connection, top, copy), iter(text)
        rows, ends = _first_rows(top, separator)
        if max(map(len, rows), default=0) == 1 and len(" ".join(rows[0]).split()) > 1:
            top, rest, separator = list(map(_with_commas, top)), map(_with_commas, text), ","
            rows, ends = _first_rows(top, separator)
        written, before_data = layout.find_header(rows, path, spelling)
        names.require_few(written, path)
        skipped = ends[before_data]
        if RULE.fullmatch("".join(top[skipped : skipped + 1])):
            skipped += 1

        escape = quotes.escape_of(top, separator)
        records = quotes.records(chain(top[skipped:], rest), separator, width=len(written), escape=escape)
        with copy.open("w", encoding="utf-8") as out:
            out.write("\n" * skipped)  # so that a message gives the file's own line number
            out.writelines(_without_footer(records, separator))

    headers = names.told_apart(written)
    columns = ", ".join(f"{DUCKDB.text(header)}: 'varchar'" for header in headers)
    dialect = f"delim = {DUCKDB.text(separator)}, quote = '\"', escape = '\"', new_line = '\\n', header = false"
    source = f"read_csv({duckdb_path(copy)}, {FIXED}, auto_detect = false, {dialect}, columns = {{{columns}}})"
    connection.execute(f"create table {table} as from {source}")
    copy.unlink()


def _separator(connection: duckdb.DuckDBPyConnection, top: Sequence[str], sample: Path) -> str:
    """Only this is sniffed. With all else fixed, a ragged line is an error and not another dialect."""
    without_quoted_text = re.sub(r'(?<![^\n,;|\t ])"(?:[^"\\\n]|""|\\.?)*"(?![^\n,;|\t ])', "x", "".join(top))
    sample.write_text(without_quoted_text, encoding="utf-8")
    sniffed = f"sniff_csv({duckdb_path(sample)}, {FIXED}, quote = '', escape = '', ignore_errors = true)"
    return connection.execute(f"select Delimiter from {sniffed}").fetchall()[0][0]


def _first_rows(lines: Sequence[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows that may be titles or the header, and the number of lines before each."""
    reader = csv.reader(
        lines, delimiter=separator, escapechar=quotes.escape_of(lines, separator), skipinitialspace=True
    )
    rows, ends = [], [0]
    for row in islice(reader, TITLE_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    return rows, ends


def _with_commas(line: str) -> str:
    out = io.StringIO()
    cells = [bare or quoted.replace('""', '"') for quoted, bare in SPACED_CELL.findall(line)]
    csv.writer(out, lineterminator="\n").writerow(cells)
    return out.getvalue()


def _without_footer(records: Iterator[str], separator: str) -> Iterator[str]:
    last: list[str] = []
    while batch := list(islice(records, RECORDS_PER_WRITE)):
        pending = last + batch
        yield "".join(pending[:-FOOTER_ROWS])
        last = pending[-FOOTER_ROWS:]
    rows = [next(csv.reader([record], delimiter=separator), []) for record in last]
    data = max(rows, key=lambda row: (bool(layout.dated_places(row)), sum(map(bool, row))), default=[])
    while last and layout.is_footer(rows.pop(), data, whole_line=last[-1].endswith("\n")):
        last.pop()
    yield from last
