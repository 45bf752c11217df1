"""Files on a real S3 server, and Delta and Iceberg tables there and on disk."""

import gzip
import shutil

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from pyarrow import fs
from pyiceberg.catalog import load_catalog

import servers
from lookback.loading.feeds import buckets

ORDERS = pd.DataFrame(
    {
        "id": range(90),
        "who": [f"c{number % 9}" for number in range(90)],
        "at": pd.date_range("2020-01-01", periods=90, tz="UTC", unit="us"),
        "paid": [number + 0.25 for number in range(90)],
        "shop": ["north", "south"] * 45,
    }
)


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    with servers.s3(tmp_path_factory.mktemp("s3")) as files:
        yield files


def add(desk, place, *options):
    columns = ("--entity", "who", "--time", "at", "--amount", "paid")
    return desk.run("add", place, "--name", "shop", "--replace", *columns, *options)


def load(desk, *options):
    return desk.run("load", "--into", "shop", *options)


def sales(rows):
    return rows.groupby("who")["paid"].sum().to_dict()


def arrow(rows):
    return pa.Table.from_pandas(rows, preserve_index=False)


def test_only_new_objects_are_fetched(desk, s3, monkeypatch):
    def put(key, rows):
        with s3.open_output_stream(f"lake/orders/{key}", compression=None) as file:
            text = rows.to_csv(index=False).encode()
            file.write(gzip.compress(text) if key.endswith(".gz") else text)

    fetched, copy = [], fs.copy_files
    monkeypatch.setattr(fs, "copy_files", lambda key, *rest, **named: fetched.append(key) or copy(key, *rest, **named))

    def fetched_by_a_load(*options):
        fetched.clear()
        load(desk, *options).ok()
        return sorted(key.removeprefix("lake/orders/") for key in fetched)

    put("month=1/a b.csv.gz", ORDERS[:31])
    put("month=2/a.csv", ORDERS[31:60])
    put("_SUCCESS", ORDERS[:0])
    add(desk, "s3://lake/orders/", "--row-key", "id").ok()
    assert (desk.sales(), set(desk.stored()["month"])) == (sales(ORDERS[:60]), {"1", "2"})
    assert fetched_by_a_load() == []

    corrected = ORDERS.assign(paid=ORDERS["paid"].mask(ORDERS["id"] == 40, 1000))
    put("month=2/a.csv", corrected[31:60])
    put("month=3/a.csv", ORDERS[55:])
    assert fetched_by_a_load() == ["month=2/a.csv", "month=3/a.csv"]
    assert desk.sales() == sales(corrected)
    put("month=3/copy.csv", ORDERS[55:])
    assert (fetched_by_a_load(), fetched_by_a_load()) == (["month=3/copy.csv"], [])

    s3.delete_file("lake/orders/month=1/a b.csv.gz")
    assert (fetched_by_a_load(), desk.sales()) == ([], sales(corrected))
    fetched_by_a_load("--full-refresh")
    assert desk.sales() == sales(corrected[31:])

    for place in ("s3://lake/orders/*=3/a.*", "s3://lake/orders/month=3/a.csv"):
        add(desk, place).ok()
        assert desk.sales() == sales(ORDERS[55:])
    assert "no object at" in add(desk, "s3://lake/order").refusal()
    assert "hidden" not in add(desk, "s3://key:hidden@lake/orders").refusal()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "Nothing was loaded from s3://" in load(desk).refusal()


@pytest.mark.parametrize("on_s3", [False, True])
def test_a_delta_table_is_followed(desk, s3, tmp_path, on_s3):
    place = "s3://lake/tables/delta" if on_s3 else str(tmp_path / "tables" / "delta")
    options = {"storage_options": {"allow_http": "true"} if on_s3 else {}}
    write_deltalake(place, arrow(ORDERS[:80]), partition_by=["shop"], **options)
    DeltaTable(place, **options).delete("id = 0")
    add(desk, place).ok()
    assert desk.sales() == sales(ORDERS[1:80])
    assert "nothing new" in load(desk).ok().output

    write_deltalake(place, arrow(ORDERS[80:].assign(note="late")), mode="append", schema_mode="merge", **options)
    DeltaTable(place, **options).update({"paid": "paid + 1"}, predicate="id = 70")
    DeltaTable(place, **options).delete("id = 60")
    assert "11 are new or changed. 2 stored rows gave way" in load(desk).ok().output
    assert desk.sales() == sales(ORDERS.assign(paid=ORDERS["paid"] + (ORDERS["id"] == 70)).drop([0, 60]))
    assert (set(desk.stored()["shop"]), set(desk.stored()["note"])) == ({"north", "south"}, {"late", None})
    for part in (f"{place}/shop=north", place.rpartition("/")[0]):
        assert "is a Delta table" in add(desk, part).refusal()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["folder", "s3", "catalog"])
def test_an_iceberg_table_is_followed(desk, s3, tmp_path, monkeypatch, way):
    warehouse = "s3://lake/iceberg" if way == "s3" else f"file://{tmp_path}"
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db", "warehouse": warehouse}
    catalog = load_catalog("ours", **settings, **{"s3.endpoint": buckets.endpoint(), "s3.region": buckets.region()})
    monkeypatch.setattr("pyiceberg.catalog._ENV_CONFIG.config", {"catalog": {"ours": settings}})  # as its file would
    catalog.create_namespace("sales")
    table = catalog.create_table("sales.orders", arrow(ORDERS).schema)
    table.append(arrow(ORDERS[:80]))
    place = "iceberg://ours/sales.orders" if way == "catalog" else table.location().removeprefix("file://")
    add(desk, place).ok()
    assert "nothing new" in load(desk).ok().output

    table.append(arrow(ORDERS[80:]))
    table.overwrite(arrow(ORDERS[70:71].assign(paid=71.25)), "id = 70")
    table.delete("id = 60")
    load(desk).ok()
    assert desk.sales() == sales(ORDERS.assign(paid=ORDERS["paid"] + (ORDERS["id"] == 70)).drop(60))
    if way == "folder":
        latest = table.metadata_location.removeprefix("file://")
        shutil.copy(latest, latest.replace(".metadata", "-of-a-failed-commit.metadata"))
        assert "does not tell which snapshot" in load(desk).refusal()
