"""DuckDB reads only plain Parquet, and nothing reads the loose files of a table that has a log."""

import pandas as pd
import pytest
from feast.table_format import DeltaFormat
from feast.types import Int64, String

from lookback.errors import LookbackError
from lookback.store import folders, materialize
from store.cases import day, view

FRAME = pd.DataFrame({"user": ["a"], "event_timestamp": day(9)})


def write(file, **columns):
    file.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"user": ["a"], "ts": day(1), **columns}).to_parquet(file, coerce_timestamps="us")


@pytest.mark.parametrize(
    ("beside", "is_plain"),
    [
        ("_SUCCESS", True),
        (".part.parquet.crc", True),
        ("_temporary/0/part.parquet", True),
        ("_delta_log/00000000000000000000.json", False),
        (".hoodie/hoodie.properties", False),
        ("metadata/v1.metadata.json", False),
        ("_spark_metadata/0", False),
        ("month=1/000000_0", False),
        ("old/part.parquet", False),
    ],
)
def test_what_is_plain_parquet(tmp_path, beside, is_plain):
    for file in (tmp_path / "month=1" / "part.parquet", tmp_path / beside):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    assert folders.plain_files(tmp_path) == ([tmp_path / "month=1" / "part.parquet"] if is_plain else [])


@pytest.mark.parametrize(
    ("declared", "message"),
    [("table", "holds a Delta table"), ("path", "holds a Delta table"), ("delta", "name its jars in spark.yaml")],
)
def test_a_delta_tables_old_files_never_come_back(workspace, spark, make_store, declared, message):
    table = f"lake_{declared}"
    spark.sql(f"create table {table} using parquet as select 'a' as user, timestamp '2020-01-01' as ts, 1 as n")
    folder = workspace.table_folder("default", table)
    source = {} if declared == "table" else {"path": str(folder), "file_format": "parquet"}
    store = make_store(definitions=lambda: [view("v", None if source else table, {"n": Int64}, **source)])
    lake = store.get_feature_view("v")
    materialize.publish(store, lake)

    write(folder / "since_replaced.parquet", n=99)
    (folder / "_delta_log").mkdir()
    if declared == "delta":
        lake = view("v", None, {"n": Int64}, **source, table_format=DeltaFormat())
        store.registry.apply_feature_view(lake, store.project)
    for read in (
        store.get_historical_features(FRAME, ["v:n"]).to_df,
        store.get_historical_features(FRAME, ["v:n"]).to_spark_df,
        lambda: materialize.publish(store, lake),
    ):
        with pytest.raises(LookbackError, match=message):
            read()
    assert store.get_online_features(["v:n"], [{"user": "a"}]).to_dict()["n"] == [1]


def test_a_paths_text_partition_keeps_its_zeros(make_store, tmp_path):
    write(tmp_path / "seg=007" / "part.parquet")
    store = make_store(
        definitions=lambda: [view("v", None, {"seg": String}, path=str(tmp_path), file_format="parquet")]
    )
    job = store.get_historical_features(FRAME, ["v:seg"])
    assert (job.to_df().seg[0], job.to_spark_df().first().seg) == ("007", "007")


def test_a_missing_table_is_named(make_store):
    store = make_store(definitions=lambda: [view("v", "t_nowhere", {"n": Int64})])
    with pytest.raises(LookbackError, match="There is no table t_nowhere"):
        store.get_historical_features(FRAME, ["v:n"]).to_df()
