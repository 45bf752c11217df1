"""Files as people save them give the clean file's rows, or a message that names the cause."""

import gzip
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from lookback.errors import LookbackError
from lookback.loading import names, raw
from lookback.loading.events import parse_arithmetic
from lookback.loading.storage.unusable import LATEST
from lookback.loading.values.columns import Spelling

CLEAN = "who,at,amount,kind\n007,2020-01-13,1234.5,café\n17850,2020-02-03,-2,\n,2020-02-04,0.25,NA\n"
ROWS = [
    ("007", datetime(2020, 1, 13, tzinfo=UTC), Decimal("1234.5"), "café"),
    ("17850", datetime(2020, 2, 3, tzinfo=UTC), Decimal(-2), None),
    (None, datetime(2020, 2, 4, tzinfo=UTC), Decimal("0.25"), "NA"),
]
KINDS = {"who": "id", "at": "timestamp", "amount": "decimal", "kind": "string"}


@pytest.fixture
def load(workspace, tmp_path):
    def read(content, name="file.csv", **spelling):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with raw.open_files(workspace, [path], Spelling(**spelling)) as upload:
            kinds = {upload.column(column): kind for column, kind in KINDS.items()}
            draft = raw.prepare(upload, "table", kinds, names.distinct_names(upload.types))
            rows = [
                tuple(map(row.get, KINDS)) for row in upload.connection.sql("from typed").to_arrow_table().to_pylist()
            ]
            unusable = draft.folder / LATEST
            return rows, draft.summary(), pd.read_parquet(unusable) if unusable.exists() else None

    return read


def dated(*dates):
    return CLEAN.replace("2020-01-13", dates[0]).replace("2020-02-03", dates[1]).replace("2020-02-04", dates[2])


SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace("1234.5", "1.234,50 €").replace("0.25", "0,25"),
    "accounting": CLEAN.replace("1234.5", '"$1,234.50"').replace("-2,", "($2.00),"),
    "title and empty rows": "Orders for 2020\n\n" + CLEAN.replace("\n17850", "\n,,,\n\n  \n17850"),
    "padded title": "Orders for 2020,,,\n,,,\n" + CLEAN,
    "headers": CLEAN.replace("who,at", " WHO ,At"),
    "ids through floats": CLEAN.replace("17850", "17850.0").replace("\n,", "\nNaN,"),
    "day first": dated("13/01/2020", "03/02/2020", "4/2/2020"),
    "month first": dated("1/13/20 12:00 AM", "2/3/20 0:00", "2/4/20 0:00"),
    "compact": dated("20200113", "20200203", "20200204"),
    "named months": dated("13-Jan-2020", '"February 3, 2020"', "4 Feb 20"),
    "epoch": dated("1578873600", "1580688000000", "1580774400"),
    "offsets": dated("2020-01-13T01:00:00+01:00", "2020-02-02 19:00:00-05:00", "2020-02-04T00:00:00Z"),
}


@pytest.mark.parametrize("form", SAME)
def test_the_clean_files_rows(load, form):
    assert load(SAME[form])[0] == ROWS


def test_compressed_and_parquet(load, tmp_path):
    assert load(gzip.compress(CLEAN.encode()), "[1] it's*.csv.gz")[0] == ROWS
    frame = pd.DataFrame(ROWS[1:], columns=list(KINDS)).astype({"who": float, "amount": float})
    frame.to_parquet(tmp_path / "file.parquet")
    assert load(None, "file.parquet")[0] == ROWS[1:]


REFUSED = {
    "is empty": "",
    "header but no rows": "who,at,amount,kind\n",
    "no column 'amount'. Did you mean 'amounts'": CLEAN.replace("amount", "amounts"),
    "no readable date in 'at', such as '2020-02-30'": dated("2020-01-13", "2020-02-30", "2020-02-04"),
    "unreadable number in 'amount', such as 'ten'": CLEAN.replace("0.25", "ten"),
    "unreadable id in 'who', such as '1.78E\\+11'": CLEAN.replace("17850", "1.78E+11"),
    "--date-order": dated("01/02/2020", "03/02/2020", "04/02/2020"),
    "year of two digits": dated("20-01-13", "20-02-03", "20-02-04"),
    "mixes day-first": dated("13/01/2020", "01/14/2020", "04/02/2020"),
    "--decimal": 'who,at,amount,kind\n1,2020-01-01,"1,234",a\n',
    "Line: 3": CLEAN.replace("-2,", "-2,,1,2"),
    "UTF-8 CSV": b"PK\x03\x04\x81\x8d\xff\x00\x90",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(load, message):
    with pytest.raises(LookbackError, match=message):
        load(REFUSED[message])


def test_options_settle_what_a_file_leaves_open(load):
    rows, *_ = load('who,at,amount,kind\n1,03/04/2020,"1,234",a\n', date_order="month-first", decimal="comma")
    assert rows[0][1:3] == (datetime(2020, 3, 4, tzinfo=UTC), Decimal("1.234"))


def test_a_few_unusable_rows_are_counted_and_kept(load):
    bad = "1,soon,1,a\n2,1900-01-01,1,a\n3,2099-01-01,1,a\n"
    rows, summary, unusable = load(CLEAN + "9,2020-01-20,1,a\n" * 400 + bad)
    assert len(rows) == 404
    assert "1 of 406 rows have no readable date in 'at', such as 'soon'" in summary
    assert "1 of 406 rows have a date in 'at' far from the rest" in summary
    assert sorted(unusable["at"]) == ["1900-01-01", "soon"]


HEADERS = ["Quantity", "Unit Price", "net-total", "Discount"]


def amount_sql(expression):
    amount = parse_arithmetic(expression, HEADERS, lambda wanted: names.find_column(wanted, HEADERS, Path("f")))
    return amount.sql(names.plain)


@pytest.mark.parametrize(
    ("expression", "sql"),
    [
        ("net-total", "net_total"),
        ("quantity*Unit Price", "quantity * unit_price"),
        ('Quantity * "Unit Price" / 100', "quantity * unit_price / 100"),
        ("`net-total` - Discount", "coalesce(net_total, 0) - coalesce(discount, 0)"),
    ],
)
def test_amounts(expression, sql):
    assert amount_sql(expression) == sql


@pytest.mark.parametrize("expression", ["Quantity; drop table x", "Quantity *", "{{ 1 }}", "3", "Quantity(Discount)"])
def test_an_amount_is_only_arithmetic(expression):
    with pytest.raises(LookbackError):
        amount_sql(expression)


def test_spaces_json_lines_and_a_workbook(load, tmp_path):
    assert load('who  at amount kind\n007 2020-01-13 00:00 1234.5 "café"\n', "file.txt")[0] == ROWS[:1]
    lines = '{"who": "007", "at": "2020-01-13", "amount": 1234.5, "kind": "café"}\n\n'
    assert load(lines + '{"at": 1580688000, "amount": -2, "who": 17850.0}\n', "file.jsonl")[0] == ROWS[:2]

    book = openpyxl.Workbook()
    for row in [["Orders"], [], list(KINDS), *((who, at.replace(tzinfo=None), *rest) for who, at, *rest in ROWS)]:
        book.active.append(row)
    book.active["A5"] = 17850
    book.create_sheet("Notes").append(["Nothing here"])
    book.save(tmp_path / "file.xlsx")
    assert load(None, "file.xlsx")[0] == ROWS
    book.copy_worksheet(book.active)["C4"] = "#DIV/0!"
    book.save(tmp_path / "file.xlsx")
    for sheet, message in ((None, "--sheet"), ("Sheet Copy", "unreadable number in 'amount', such as '#DIV/0!'")):
        with pytest.raises(LookbackError, match=message):
            load(None, "file.xlsx", sheet=sheet)


def test_a_time_without_an_offset_is_in_the_given_zone(load):
    rows, *_ = load(dated("2020-01-13 01:00", "13/07/2020 02:00", "2020-02-04T00:00Z"), timezone="Europe/Berlin")
    assert [f"{row[1].astimezone(UTC):%m-%d %H}" for row in rows] == ["01-13 00", "07-13 00", "02-04 00"]


def test_columns_are_proposed_and_nothing_is_loaded_unasked(workspace, cli, tmp_path):
    (tmp_path / "export.csv").write_text(
        "Status,Order No,Client ID,Created,Order Date,Qty,Unit Price\na,1,7,x,2020-01-13,2,3\n"
    )
    output = cli("add", tmp_path / "export.csv", "--name", "proposed").refusal()
    assert (
        """--entity 'Client ID' --time 'Order Date' --amount 'Qty * "Unit Price"' --quantity Qty --order 'Order No'"""
        in output
    )
    assert not (workspace.raw / "proposed").exists()
