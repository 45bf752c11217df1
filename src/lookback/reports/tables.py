"""Tables as files that are safe to open in a spreadsheet."""

import csv
from pathlib import Path

import pandas as pd

# A spreadsheet runs a cell that starts like this, quoted or not. A plain negative number is harmless.
FORMULA = r"(?!-[0-9]+(?:\.[0-9]+)?\Z)(?:[\t\r\n]|\s*[=+\-@])"


def write_csv(table: pd.DataFrame, path: Path, *, append: bool = False) -> None:
    """Text is quoted, and gets a leading apostrophe where it would be read as a formula."""
    text = {name: _inert(table[name]) for name in table.select_dtypes(["object", "string"])}
    mode, header = ("a", False) if append else ("w", _inert(table.columns.to_series()).tolist())
    table.assign(**text).to_csv(
        path, mode=mode, index=False, header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )


def _inert(cells: pd.Series) -> pd.Series:
    text = cells.astype("string[python]")
    return text.mask(text.str.match(FORMULA, na=False), "'" + text)
