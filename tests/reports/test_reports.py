import csv

import pandas as pd
import pytest

from lookback.reports import figures
from lookback.reports.holes import holes
from lookback.reports.page import templates
from lookback.reports.tables import write_csv


def test_csv_cells_cannot_run_as_formulas(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "-1\n=2"]
    harmless = ["007", "-5", "a=b", 'say "hi", twice', "顧客"]
    write_csv(pd.DataFrame({"=id": risky + harmless, "value": -1.5}), tmp_path / "table.csv")
    with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file, quoting=csv.QUOTE_NONNUMERIC)
    assert header == ["'=id", "value"]
    assert rows == [[text, -1.5] for text in [f"'{entity_id}" for entity_id in risky] + harmless]


def test_text_stays_text_in_pages():
    source = '{% from "parts.html" import row, table %}{% call table([text]) %}{{ row([text]) }}{% endcall %}'
    page = templates("lookback.reports").from_string(source).render(text="<script>")
    assert page.count("&lt;script&gt;") == 2
    assert "<script>" not in page


def test_text_stays_text_in_figures():
    name = r"from $\5 to $10"  # not valid as mathematics
    figure = figures.importances(pd.Series({name: 0.7, "other": 0.3}))
    figures.rendered(figure, ["png"])
    assert [label.get_text() for label in figure.axes[0].get_yticklabels()] == ["other", name]


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([5] * 10 + [0] * 7 + [5] * 10 + [0] * 8, [("01-11", "01-17"), ("01-28", "02-04")]),
        ([5] * 10 + [0] * 6 + [5] * 10, []),
        (([9] + [0] * 29) * 6, []),
        ([], []),
    ],
    ids=["a week, and at the end", "under a week", "monthly bills", "unknown"],
)
def test_holes(counts, expected):
    found = holes(pd.Series(counts, index=pd.date_range("2021-01-01", periods=len(counts)), dtype=int))
    assert [(f"{first:%m-%d}", f"{last:%m-%d}") for first, last in found] == expected
