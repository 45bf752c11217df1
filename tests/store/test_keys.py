"""A key of any type finds the same entity offline and online, or nobody."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from feast import Field
from feast.on_demand_feature_view import on_demand_feature_view
from feast.types import Int64

from store.cases import SHOP, day, view

BIG = 2**53
# Each has the customer 7 first, and then values that are no customer.
COLUMNS = {
    "floats": pd.Series([7.0, 7.5, np.nan, float(BIG + 1)]),
    "objects": pd.Series([7.0, 7.5, None], dtype=object),
    "mixed": pd.Series([7.0, "7.5", None, 6], dtype=object),
    "categories": pd.Series([7.0, 7.5, None], dtype="category"),
    "decimals": pd.Series([Decimal("7.0"), Decimal("7.5"), None]),
    "text": pd.Series(["7", "7.5", "0.8e1", "x", None]),
}
KEYS = {"user": "by_text", "shop": "by_number"}


@pytest.fixture(scope="module")
def numbered(make_store, spark):
    rows = f"select explode(array(7, 8, {BIG})) as shop, timestamp '2020-01-01' as ts"
    spark.sql(f"create table t_numbered using parquet as select *, string(shop) as user, shop as n from ({rows})")
    views = [view("by_text", "t_numbered", {"n": Int64}), view("by_number", "t_numbered", {"n": Int64}, [SHOP])]

    def copied(source):
        @on_demand_feature_view(name=f"{source.name}_copy", sources=[source], schema=[Field(name="copy", dtype=Int64)])
        def copy(rows):
            return rows[["n"]].rename(columns={"n": "copy"})

        return copy

    store = make_store(definitions=lambda: [*views, *map(copied, views)])
    store.materialize(day(1), day(2), [*KEYS.values()])
    return store


@pytest.mark.parametrize("kind", COLUMNS)
def test_only_the_same_number_is_the_same_key(numbered, kind):
    keys = COLUMNS[kind]
    expected = [7] + [None] * (len(keys) - 1)
    frame = pd.DataFrame({"user": keys, "shop": keys, "event_timestamp": day(9), "n_th": range(len(keys))})
    job = numbered.get_historical_features(frame, ["by_text:n", "by_number:n"], full_feature_names=True)
    tables = [job.to_arrow()]
    if kind in ("categories", "decimals", "text"):  # the others reach the engine as one of these does
        tables.append(job.to_spark_df().toArrow().sort_by("n_th"))
    for table in tables:
        assert (table["by_text__n"].to_pylist(), table["by_number__n"].to_pylist()) == (expected, expected)
    for key, name in KEYS.items():
        for features in ([f"{name}:n"], [f"{name}:n", f"{name}_copy:copy"]):
            for rows in ([{key: value} for value in keys], {key: list(keys)}):
                assert numbered.get_online_features(features, rows).to_dict()["n"] == expected
