"""`add --static`: the types that columns get, the key, and later files."""

from datetime import UTC, date, datetime

import pytest

from loading.orders import NAMED, as_csv, rows
from lookback.warehouse import completeness
from lookback.workspace import sources

KEYED = ("--static", "--entity", "Customer ID")
CUSTOMERS = "Customer ID,plan,visits,joined\n7,basic,1,2020-01-05\n007,gold,2,2021-02-03\n"


def columns(**values):
    records = [{"who": number} for number in range(len(next(iter(values.values()))))]
    return as_csv([record | {name: own[record["who"]] for name, own in values.items()} for record in records])


@pytest.mark.parametrize(
    ("header", "written", "expected"),
    [
        ("n", ["1", "-2", " ", "NA", "\\N", "3.0"], [1, -2, None, None, None, 3]),
        ("flag", ["0", "1"], [0, 1]),
        ("paid", ["1.5", "1e-12", "2"], [1.5, 1e-12, 2.0]),
        ("price", ["$1,200.50", "($3.25)"], [1200.5, -3.25]),
        ("price", ["1.200,5", "3,25"], [1200.5, 3.25]),
        ("gas", ["t", "F", ""], [True, False, None]),
        ("has_phone", ["Yes", "no"], [True, False]),
        ("lines", ["Yes", "No", "Yes", "No", "No phone"], ["Yes", "No", "Yes", "No", "No phone"]),
        ("sex", ["F", "F"], ["F", "F"]),
        ("born", ["31/12/1969", "01/02/2000"], [date(1969, 12, 31), date(2000, 2, 1)]),
        ("born", ["3 Feb 2001", "Mar 4, 2002"], [date(2001, 2, 3), date(2002, 3, 4)]),
        ("end_date", ["20201231", "20210101"], [date(2020, 12, 31), date(2021, 1, 1)]),
        ("seen", ["2020-01-02 03:04:05+01:00"], [datetime(2020, 1, 2, 2, 4, 5, tzinfo=UTC)]),
        ("area", ["01234", "98765"], ["01234", "98765"]),
        ("card", ["12345678901234567891", "5"], ["12345678901234567891", "5"]),
        ("store_id", ["12.0", "13"], ["12", "13"]),
        ("ZipCode", ["90210", ""], ["90210", None]),
        ("word", ["ALL", "TOP", " x "], ["ALL", "TOP", "x"]),
    ],
)
def test_a_column_is_typed_from_its_values(desk, header, written, expected):
    desk.add(columns(**{header: written}), "--static", "--entity", "who").ok()
    found = desk.stored()[header.lower()]
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


@pytest.mark.parametrize(
    ("written", "expected", "said"),
    [
        ([*range(50), "#DIV/0!"], [*range(50), None], "no number in 1 of 51 values, such as '#DIV/0!'. They are blank"),
        ([1, 2, *["Unknown"] * 5], [1, 2, *[None] * 5], "no number in 5 of 7 values, such as 'Unknown'"),
        ([*"1234", *["5+"] * 3], [*"1234", *["5+"] * 3], "'n' is text, as it has no number in 3 of 7 values"),
        (["$5", "€6"], ["$5", "€6"], "several currencies"),
    ],
)
def test_unreadable_numbers_are_named_and_lose_no_row(desk, written, expected, said):
    assert said in desk.add(columns(n=written), "--static").ok().output
    assert desk.stored()["n"] == expected


@pytest.mark.parametrize(
    ("written", "option", "expected", "settling"),
    [
        ("03/04/2020", ("--date-order", "month-first"), date(2020, 3, 4), "12/31/2020"),
        ("1,234", ("--decimal", "comma"), 1.234, "2,5"),
    ],
)
def test_two_readings_are_settled_by_an_option_or_another_column(desk, written, option, expected, settling):
    assert option[0] in desk.add(columns(value=[written]), "--static").refusal()
    desk.add(columns(value=[written]), "--static", *option).ok()
    assert desk.stored()["value"] == [expected]
    desk.add(columns(value=[written], other=[settling]), "--static").ok()
    assert desk.stored()["value"] == [expected]


def test_rows_are_numbered_in_order_and_then_take_no_more(desk):
    desk.add("row_id,event_timestamp,\nb,x,\n,,\nb,x,\na,y,\n", "--static").ok()
    assert desk.stored() == {"row_id": [*"123"], "row_id_2": [*"bba"], "event_timestamp_2": [*"xxy"]}
    assert "--replace" in desk.load("row_id,event_timestamp\nc,z\n").refusal()


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        ("7.0,gold,3,2020-01-01\n", (), "'Customer ID' is '7' on 2 rows"),
        ("NA,gold,3,2020-01-01\n", (), "'Customer ID' is blank on 1 of its rows"),
        ("", ("--time", "joined", "--grain", "week"), "takes no --time, --grain"),
    ],
)
def test_what_is_no_table_of_entities_is_refused(desk, more, options, message):
    assert message in desk.add(CUSTOMERS + more, *KEYED, *options).refusal()


def test_a_later_file_replaces_known_keys_and_adds_new_ones(desk):
    desk.add(CUSTOMERS, *KEYED).ok()
    assert "Added 1 rows" in desk.load("customer_id,visits,plan\n8,4,gold\n7,2.5,\n").ok().output
    assert desk.stored() == {
        "customer_id": ["7", "007", "8"],
        "plan": [None, "gold", "gold"],
        "visits": [2.5, 2, 4],
        "joined": [date(2020, 1, 5), date(2021, 2, 3), None],
    }
    assert "--force" in desk.load("customer_id,visits\n7,many\n8,few\n").refusal()
    desk.load(CUSTOMERS).ok()
    assert desk.stored()["visits"] == [1, 2, 4]
    assert "shop" not in completeness.of_sources(desk.workspace)
    assert sources.staging_names(desk.record())["Customer ID"] == "customer_id"


def test_replacing_events_leaves_none_of_their_models(desk):
    desk.add(as_csv(rows()), *NAMED).ok()
    desk.add(CUSTOMERS, *KEYED).ok()
    written = {path.name for path in (desk.workspace.dbt_project / "models/added/shop").iterdir()}
    assert written == {"stg_shop__rows.sql", "shop_features.sql", "_shop__models.yml"}
