"""The tables and views that the conformance suite runs on."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from feast import Entity, FeatureView, Field, ValueType
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource
from feast.types import Array, Bool, Float64, Int64, String, UnixTimestamp


def day(number, hour=0):
    return datetime(2020, 1, 1, hour, tzinfo=UTC) + timedelta(days=number - 1)


PRICE, BORN = Decimal("19.99"), date(1990, 2, 28)
TABLES = {
    # Off any grid, with two rows at one stamp that `created` decides, and two that nothing but their values can.
    "visits": (
        "user string, ts timestamp, created timestamp, pages bigint",
        [
            ("a", day(1, 9), day(1, 9), 1),
            ("a", day(3, 12), day(5), 3),
            ("a", day(3, 12), day(4), 30),
            ("a", day(20), day(20), None),
            ("b", day(2), day(2), 5),
            ("tied", day(2), day(2), 6),
            ("tied", day(2), day(2), 7),
            (None, day(1), day(1), 99),
        ],
    ),
    "baskets": (
        "user string, shop bigint, ts timestamp, items bigint",
        [
            ("a", 1, day(1), 11),
            ("a", 2, day(1), 12),
            ("a", 1, day(4), 13),
            ("a1", 1, day(1), 14),
            ("a", 11, day(1), 15),
        ],
    ),
    "kinds": (
        "user string, ts timestamp, price decimal(9, 2), born date, nothing double, vip boolean, name string, "
        "big bigint, tags array<string>, prices array<decimal(9, 2)>, days array<date>",
        [("a", day(1), PRICE, BORN, None, True, "Zoë", 2**62 + 1, ["x", "y"], [PRICE], [BORN])],
    ),
    "weekly": (
        "user string, ts timestamp, sales double",
        [
            (user, day(5 + 7 * week), float(10 * week + first))
            for first, user in enumerate("abc")
            for week in range(first, 12)
        ],
    ),
}
USER = Entity(name="user", value_type=ValueType.STRING)
SHOP = Entity(name="shop", value_type=ValueType.INT64)


def view(name, table, features, entities=(USER,), ttl=timedelta(0), **source):
    keys = [Field(name=entity.name, dtype=String if entity is USER else Int64) for entity in entities]
    return FeatureView(
        name=name,
        entities=list(entities),
        schema=keys + [Field(name=feature, dtype=kind) for feature, kind in features.items()],
        source=SparkSource(name=name, **({"table": table} if table else {}), timestamp_field="ts", **source),
        ttl=ttl,
    )


def views():
    kinds = {"nothing": Float64, "vip": Bool, "name": String, "big": Int64, "tags": Array(String)}
    by_month = {"date_partition_column": "part", "date_partition_column_format": "%Y-%m", "tags": {"grain": "week"}}
    return [
        view("visits", "t_visits", {"pages": Int64}, created_timestamp_column="created"),
        view("recent", "t_visits", {"pages": Int64}, ttl=timedelta(days=2), created_timestamp_column="created"),
        view("baskets", "t_baskets", {"items": Int64}, entities=(USER, SHOP)),
        view(
            "renamed", None, {"n": Int64}, query="select * from t_baskets where shop = 1", field_mapping={"items": "n"}
        ),
        view("kinds", "t_kinds", kinds),
        view(
            "typed",
            "t_kinds",
            {"price": Float64, "born": UnixTimestamp, "prices": Array(Float64), "days": Array(UnixTimestamp)},
        ),
        view("weekly", "t_weekly", {"sales": Float64}, **by_month),
        view("fresh", "t_weekly", {"sales": Float64}, ttl=timedelta(days=3), **by_month),
    ]
