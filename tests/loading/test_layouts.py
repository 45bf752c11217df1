"""However a file is laid out, quoted or packed, `add` stages the clean rows or says what is wrong."""

import bz2
import csv
import gzip
import io
import json

import pandas as pd
import pytest

from loading.orders import NAMED, ORDERS, as_csv, expected, rows

CLEAN = as_csv(rows())
JSON_LINES = "".join(json.dumps(row) + "\n" for row in rows())
NAMES = "order_id,customer_id,ordered_at,total"


def unquoted(notes, separator="\t"):
    noted = rows(note=lambda order: notes.get(order.number, "mug"))
    return "".join(separator.join(map(str, cells)) + "\n" for cells in [noted[0], *(row.values() for row in noted)])


def noted(note, **dialect):
    return as_csv([{"note": note} | row for row in rows()], **dialect)


SAME = {
    "stray_quotes.tsv": unquoted({10: '"Best Dad mug', 40: 'frame 12"'}),
    "stray_quotes.csv": unquoted({10: '"Best Dad mug', 20: '"mug, blue"', 40: '"a', 41: 'frame 12"'}, ","),
    "one_quote.tsv": unquoted({10: '"Best Dad" mug', 40: 'frame 12"'}),
    "unclosed_quote.tsv": unquoted({0: '"Best Dad mug'}),
    "line_breaks.csv": as_csv(rows(note=lambda order: 'Ring twice,\nthen wait, please, "ten", minutes')),
    "backslashes.csv": noted('a 12" frame, "oak"', doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "backslashes_last.csv": as_csv(
        rows(note=lambda order: 'frame 12"'), doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL
    ),
    "a_backslash_before_the_quote.csv": noted("C:\\a,b\\"),
    "long_field.csv": as_csv(rows(note=lambda order: "long, " * 40_000 * (order.number == 1))),
    "footer.csv": CLEAN + "\n(60 rows affected)\n",
    "rule.csv": CLEAN.replace("total\n", "total\n--------,-----,-----,-----\n"),
    "totals_row.csv": CLEAN + "Total,,,26189.02\n",
    "short_totals_row.csv": CLEAN + "Grand total,26189.02\nExported on 2021-01-01 10:00\n",
    "title_with_commas.csv": "Orders, all shops, this year\n" + CLEAN,
    "date_in_a_header.csv": as_csv(rows(**{"Balance on 31.12.2020": lambda order: 12345.67})),
    "unused_header_twice.csv": as_csv(rows(a=lambda order: 1, b=lambda order: 2)).replace("a,b", "note,Note"),
    "joined.csv": as_csv(rows(again=lambda order: order.customer)).replace("again", "customer_id"),
    "utf8_that_fits_cp1252.csv": as_csv(rows(total=lambda order: f"€{order.total}")),
    "ORDERS.CSV.GZ": gzip.compress(CLEAN.encode()),
    "lines.json.bz2": bz2.compress(JSON_LINES.encode()),
    "LINES.JSONL.GZ": gzip.compress(JSON_LINES.encode()),
    "bom.jsonl": JSON_LINES.encode("utf-8-sig"),
    "array.json": json.dumps(rows()),
    "indented.json": json.dumps(rows(note=lambda order: 'a,\n"b"'), indent=2),
    "wrapped.json": json.dumps({"orders": rows(), "has_more": False}, indent=2),
}


@pytest.mark.parametrize("name", SAME)
def test_the_clean_rows(desk, name):
    desk.add(SAME[name], *NAMED, name=name).ok()
    assert desk.staged() == expected()


def test_quotes_that_enclose_no_cell_stay_in_its_text(desk):
    desk.add(SAME["one_quote.tsv"], *NAMED).ok()
    assert set(pd.read_parquet(desk.workspace.raw / "shop").note) == {
        "mug",
        '"Best Dad" mug',
        'frame 12"',
    }
    desk.add(SAME["backslashes.csv"], *NAMED).ok()
    assert set(pd.read_parquet(desk.workspace.raw / "shop").note) == {'a 12" frame, "oak"'}


@pytest.mark.parametrize("end", ["o60,3,2020-12-2", "o6", "o60,3\n"])
def test_a_row_that_was_cut_off_is_no_footer(desk, end):
    assert "Line: 62" in desk.add(CLEAN + end, *NAMED).refusal()


def test_a_customer_called_total_is_no_footer(desk):
    desk.add(CLEAN + "Total,Total,2020-12-31,5\n", *NAMED).ok()
    assert desk.sales()["Total"] == 5


TWICE = as_csv([{"first": 1} | row for row in rows()]).replace("first", "total")


@pytest.mark.parametrize("options", [NAMED, ["--yes"]])
def test_a_header_that_is_written_twice_must_be_told_apart(desk, options):
    assert "'total (column 1)' or 'total (column 5)'" in desk.add(TWICE, *options).refusal()
    desk.add(TWICE, *NAMED, "--amount", "total (column 5)").ok()
    assert desk.staged() == expected()


def test_a_later_file_may_not_bring_a_second_total(desk):
    desk.add(as_csv(rows(ORDERS[:30])), *NAMED).ok()
    assert "2 columns called 'total'" in desk.load(TWICE).refusal()


def test_a_source_that_has_the_first_releases_names_for_such_headers_takes_more_rows(desk):
    first, later = (as_csv(rows(part, again=lambda order: 1)) for part in (ORDERS[:30], ORDERS[30:]))
    desk.add(first.replace("again", "total 5"), *NAMED).ok()
    desk.load(later.replace("again", "total")).ok()
    assert desk.staged() == expected()


def test_a_file_without_a_header_needs_names_once(desk):
    first, second, third = (rows(part) for part in (ORDERS[:30], ORDERS[30:31], ORDERS[31:]))
    for options in (NAMED, ["--yes"], ["--entity", first[0]["customer_id"], "--time", first[0]["ordered_at"]]):
        assert "has no header" in desk.add(as_csv(first, header=False), *options).refusal()
    assert "has 4 columns, and 2 are named" in desk.add(as_csv(first, header=False), "--columns", "a,b").refusal()
    desk.add(as_csv(first, header=False), *NAMED, "--columns", NAMES).ok()
    desk.load(as_csv(second, header=False)).ok()
    desk.load(as_csv([dict(reversed(row.items())) for row in third])).ok()
    assert desk.staged() == expected()


def test_names_replace_a_header(desk):
    desk.add(CLEAN.replace(NAMES, "a,b,c,d"), *NAMED, "--columns", NAMES).ok()
    assert desk.staged() == expected()


def saved(frame, method):
    out = io.BytesIO()
    getattr(frame, method)(out, index=False)
    return out.getvalue()


PIPED = {
    "csv": lambda records: as_csv(records).encode(),
    "json in gzip": lambda records: gzip.compress("\n".join(map(json.dumps, records)).encode()),
    "parquet": lambda records: saved(pd.DataFrame(records), "to_parquet"),
    "workbook": lambda records: saved(pd.DataFrame(records), "to_excel"),
}


@pytest.mark.parametrize("form", PIPED)
def test_standard_input(desk, form):
    desk.run("add", "-", "--name", "shop", "--replace", *NAMED, piped=PIPED[form](rows(ORDERS[:30]))).ok()
    desk.run("load", "-", "--into", "shop", piped=PIPED[form](rows(ORDERS[30:]))).ok()
    assert desk.staged() == expected()


def test_a_later_workbook_may_have_no_rows(desk):
    desk.add(CLEAN, *NAMED).ok()
    assert "no rows" in desk.load(saved(pd.DataFrame(rows())[:0], "to_excel"), name="later.xlsx").ok().output


def nested(orders):
    return [
        {
            "created_at": str(order.at),
            "total_price": order.total,
            "customer": {"id": order.customer, "orders_count": order.number, "address": {"zip/code": "007"}},
            "line_items": [{"sku": "mug"}],
        }
        for order in orders
    ]


@pytest.mark.parametrize("name", ["nested.jsonl", "nested.parquet"])
def test_nested_objects_become_dotted_columns(desk, name):
    records = nested(ORDERS)
    is_json = name.endswith("jsonl")
    content = "\n".join(map(json.dumps, records)) if is_json else saved(pd.DataFrame(records), "to_parquet")
    assert "--entity customer.id " in desk.add(content, "--yes", name=name).ok().output
    assert desk.staged() == expected()
    assert "customer.address.zip/code" in desk.record()["renames"]
    assert "'customer.id'" in desk.add(content, "--entity", "customer", "--yes", name=name).refusal()


def test_one_order_with_a_list_of_lines_is_one_row(desk):
    desk.add(json.dumps(nested(ORDERS[:1])[0]), "--yes", name="one.json").ok()
    assert desk.staged() == expected(ORDERS[:1])


def test_a_source_that_has_an_object_as_text_takes_more_rows(desk):
    as_text = rows(ORDERS[:30], customer_id=lambda order: f'{{"$oid":"{order.customer}"}}')
    as_objects = rows(ORDERS[30:], customer_id=lambda order: {"$oid": str(order.customer)})
    desk.add(as_csv(as_text), *NAMED).ok()
    desk.load("\n".join(map(json.dumps, as_objects)), name="later.jsonl").ok()
    assert len(desk.sales()) == len({order.customer for order in ORDERS})


@pytest.mark.parametrize(
    ("kind", "mark"),
    [("Delta", "_delta_log/0.json"), ("Iceberg", "metadata/v1.metadata.json"), ("Hudi", ".hoodie/hoodie.properties")],
)
def test_a_lake_table_is_never_read_as_loose_files(desk, tmp_path, kind, mark):
    table = tmp_path / "lake" / "orders"
    for file in (table / mark, table / "year=2020" / "part-0.parquet"):
        file.parent.mkdir(parents=True)
        file.write_bytes(saved(pd.DataFrame(rows()), "to_parquet"))
    desk.add(CLEAN, *NAMED).ok()
    for place in (table, table.parent, table / "year=2020", table / "**" / "*.parquet"):
        refusal = desk.run("add", place, "--name", "other", *NAMED).refusal()
        assert ("cannot be read, so" if place == table and kind != "Hudi" else f"{kind} table") in refusal
        assert f"{kind} table" in desk.run("load", place, "--into", "shop").refusal()
    assert f"{kind} table" in desk.run("load", table).refusal()
    assert f"{kind} table" in desk.run("add", table, "--name", "other", "--in-place", *NAMED).refusal()
