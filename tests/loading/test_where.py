"""`add --where` keeps the rows that it says, in DuckDB's count as in Spark's staging model."""

import re
from datetime import datetime

import pytest
from jinja2 import Template

from loading.orders import NAMED, ORDERS, as_csv, expected, rows

ODD = "it's {{ 1 }} {% raw %} {# ${x}; -- \\ 100%"


def status(order):
    return ["paid", "failed", ODD, ""][order.number % 4]


COLUMNS = {
    "Order Status": status,
    "fee": lambda order: f"${order.number * 50:,}.00",
    "shipped": lambda order: f"{order.at:%d/%m/%Y}" if order.number % 2 else "NULL",
    "test": lambda order: "TRUE" if order.number % 5 == 0 else "FALSE",
}
FILE = as_csv(rows(**COLUMNS))
CONDITIONS = {
    """"Order Status" = 'paid'""": lambda order: status(order) == "paid",
    "`order status` <> 'failed' -- a remark": lambda order: status(order) in ("paid", ODD),
    "order_status not in ('paid', 'failed') or order_status = ''": lambda order: status(order) in (ODD, ""),
    "order_status = '" + ODD.replace("'", "''") + "'": lambda order: status(order) == ODD,
    "order_status like '%\\ 1%' or order_status not ilike '%A%'": lambda order: status(order) == ODD,
    "fee > 900 and not (total - fee < -100)": lambda order: order.total + 100 >= order.number * 50 > 900,
    "fee between '100' and 1000": lambda order: 2 <= order.number <= 20,
    "shipped >= '2020-07-01'": lambda order: order.number % 2 and order.at.month >= 7,
    "shipped is null": lambda order: order.number % 2 == 0,
    "ordered_at < date '2020-06-01' and not test": lambda order: order.at < datetime(2020, 6, 1) and order.number % 5,
    "test = true or test is not false": lambda order: order.number % 5 == 0,
    "customer_id > 9 or customer_id in (1, 2)": lambda order: not 2 < order.customer <= 9,
}
IN_SPARK_ONLY = [condition for condition in CONDITIONS if "\\" in condition]  # sqlglot does not undo their escapes


def kept(condition):
    return [order for order in ORDERS if CONDITIONS[condition](order)]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_the_rows_that_are_kept(desk, condition):
    output = desk.add(FILE, *NAMED, "--where", condition).ok().output
    assert "Loaded 60 rows" in output
    assert f"keeps {len(kept(condition))} of 60 rows" in output
    if condition not in IN_SPARK_ONLY:
        assert desk.staged() == expected(kept(condition))


@pytest.mark.slow
def test_spark_keeps_the_same_rows(desk, spark):
    for condition in CONDITIONS:
        desk.add(FILE, *NAMED, "--where", condition, "--amount-per", "order").ok()
        model = (desk.workspace.dbt_project / "models/added/shop/stg_shop__events.sql").read_text()
        table = f"parquet.`{desk.workspace.raw / 'shop'}`"
        sql = Template(model).render(config=lambda **_: "", loaded=bool, source=lambda *_, table=table: table)
        staged = {row.order_id: float(row.amount) for row in spark.sql(sql).collect()}
        assert staged == {f"o{order.number}": order.total for order in kept(condition)}, condition


def test_a_date_is_midnight_in_the_timezone(desk):
    file = "order_id,customer_id,ordered_at,total\n1,a,2020-05-31 23:30,1\n2,b,2020-06-01 00:30,2\n"
    desk.add(file, *NAMED, "--timezone", "Asia/Tokyo", "--where", "ordered_at >= '2020-06-01'").ok()
    assert desk.sales() == {"b": 2}


def test_a_later_export_changes_a_rows_status(desk):
    desk.add(FILE, *NAMED, "--where", "order_status = 'paid' and fee >= 0 and total > 0").ok()
    assert desk.record()["filter_columns"] == ["Order Status", "fee"]
    desk.load(FILE.replace("failed", "paid")).ok()
    assert desk.staged() == expected([order for order in ORDERS if status(order) in ("paid", "failed")])


REFUSED = {
    "order_status = 'Paid'": "keeps none of the 60 rows.*'paid'",
    'order_status = "paid"': "no column 'paid'.*single quotes",
    "order_status > 5": "unreadable number in 'Order Status'",
    "total = 'many'": "needs a number",
    "ordered_at > '1/2/2020'": "needs a date",
    "total > 0; drop table x": "not one SQL condition",
    "total in (select 1)": "not one SQL condition",
    "total * 2 like '1%'": "as text",
    "total >": "not one SQL condition",
    "{{ 1 }}": "--where",
    "reflect('a', 'b') = 'c'": "cannot use",
}


@pytest.mark.parametrize("condition", REFUSED)
def test_refusals_name_the_cause(desk, condition):
    assert re.search(REFUSED[condition], desk.add(FILE, *NAMED, "--where", condition).refusal())
