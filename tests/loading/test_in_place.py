"""Tables that are read where they lie."""

import pandas as pd
import pytest

from loading.orders import NAMED, ORDERS, rows
from lookback.loading import in_place
from lookback.workspace import sources


@pytest.fixture
def add(cli, spark, forget):
    yield lambda place, *options: cli("add", place, "--name", "lying", "--in-place", *options)
    forget("lying")


def typed(**spelt):
    return pd.DataFrame(rows(total=lambda order: order.total, **spelt)).astype({"ordered_at": "datetime64[us]"})


def test_a_missing_table_is_one_line(add, capfd):
    for place in ("no_such", "no.such", "no/such.parquet", "file:///no/such"):
        [message] = add(place, "--yes").refusal().splitlines()
        assert "neither a table" in message
    assert "org.apache" not in "".join(capfd.readouterr())


def test_a_lake_table_behind_a_url_is_refused(add, tmp_path):
    for folder in ("_delta_log", "year=2020"):
        (tmp_path / folder).mkdir()
    (tmp_path / "_delta_log" / "0.json").write_text("{}")
    typed().to_parquet(tmp_path / "year=2020" / "part-0.parquet")
    for place in (tmp_path, tmp_path / "year=2020"):
        assert "is a Delta table" in add(f"file://{place}", *NAMED).refusal()


def test_float_ids_that_lost_digits_are_refused_even_outside_the_sample(add, tmp_path, monkeypatch):
    monkeypatch.setattr(in_place, "SAMPLE_ROWS", 10)
    typed(customer_id=lambda order: float(order.customer + 2**53 * (order.number == 7))).to_parquet(tmp_path / "a.pq")
    assert "have lost digits" in add(tmp_path / "a.pq", *NAMED).refusal()


def test_structs_float_ids_and_the_columns_of_a_condition(add, workspace, spark, tmp_path):
    frame = typed(
        customer=lambda order: {"id": order.customer / 2},
        paid=lambda order: order.number % 2 == 0,
        shipped=lambda order: order.at.date(),
    )
    frame.to_parquet(tmp_path / "a.parquet")
    condition = "paid and shipped >= '2020-07-01'"
    output = add(f"file://{tmp_path}", *NAMED, "--entity", "customer.id", "--where", condition).ok().output
    kept = [order for order in ORDERS if order.number % 2 == 0 and order.at.month >= 7]
    assert f"keeps {len(kept)} of 60" in output

    model = (workspace.dbt_project / "models/added/lying/stg_lying__events.sql").read_text()
    entity = sources.record(workspace, "lying")["renames"]["customer.id"]
    found = spark.sql(f"select {entity} from raw.lying where {model.rpartition('where ')[2]}").collect()
    assert sorted(row[0] for row in found) == sorted(f"{order.customer / 2:g}" for order in kept)
