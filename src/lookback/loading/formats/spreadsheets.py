"""A sheet of a workbook as CSV, so that its titles, blanks and text are read as any other file's are."""

import csv
from datetime import datetime
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, CellError

from lookback.errors import LookbackError

MOST_EXACT = 10**15  # a spreadsheet keeps 15 digits


def as_csv(path: Path, sheet: str | None, out: Path) -> Path:
    try:
        book = CalamineWorkbook.from_path(path)
        named = (
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names if sheet in (None, name)
        )
        wide = [page for page in named if page.width > 1]  # not a page of notes
        sheets = [page for page in wide if page.height > 1] or wide
    except CalamineError as error:
        raise LookbackError(f"{path} cannot be read as a workbook ({error}). Save it again.") from error
    if len(sheets) != 1:
        raise LookbackError(f"Name the sheet of {path.name} that has the rows with --sheet: {book.sheet_names}.")
    with out.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_text, row) for row in sheets[0].iter_rows(preserve_errors=True))
    return out


def _text(cell: Any) -> Any:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float):
        if cell.is_integer():
            return int(cell) if abs(cell) < MOST_EXACT else f"{cell:.14E}"
        text = f"{cell:.15g}"
        has_three_decimals = text[-4:-3] == "."
        return f"{text}0" if has_three_decimals else text  # 1.234 could be read as over a thousand
    return cell.isoformat(" ") if isinstance(cell, datetime) else cell
