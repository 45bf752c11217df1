"""Retrieval from running totals, by both readers, against pandas' merge_asof on the model's view."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from feast import Entity, FeatureStore, FeatureView, Field, RepoConfig, ValueType
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource
from feast.types import Float64, Int64, String

from dbt_project import seeded
from lookback.store import computed, queries
from lookback.store.readers import fastest_reader
from lookback.warehouse import dbt

CALL = """{{ rolling_features(
    'served_events', entity=['who', 'kind'], time='at', grain='week', windows=[4], timezone='America/Havana',
    measures={'sales': 'sum(amount)'}, MORE
) }}"""
MODELS = {
    "served_daily": CALL.replace("MORE", "step='day', derived={'twice': 'sales_4w * 2'}"),
    "served_month_ends": CALL.replace("MORE", "history='month_ends', derived={'twice': 'sales_4w * 2'}"),
    "served_by_spark": CALL.replace("MORE", "step='day', derived={'twice': 'round(sales_4w * 2, 1)'}"),
}
FIELDS = {"sales_4w": Float64, "purchase_flag_4w": Int64, "recency_days": Int64, "twice": Float64}


@pytest.fixture(scope="module")
def store(workspace, spark, scratch_models, tmp_path_factory):
    seeded.frame(spark).write.saveAsTable("served_events")
    with scratch_models(**MODELS):
        dbt.run(workspace, "run", "--select", "scratch")
    config = RepoConfig(
        project="served",
        repo_path=workspace.feature_repo,
        provider="local",
        registry=str(tmp_path_factory.mktemp("served") / "registry.db"),
        offline_store={"type": "lookback.store.offline.LookbackOfflineStore"},
        online_store=None,
    )
    store = FeatureStore(str(workspace.feature_repo), config=config)
    entities = [Entity(name=key, value_type=ValueType.STRING) for key in ("who", "kind")]
    schema = [Field(name=name, dtype=kind) for name, kind in (FIELDS | {"who": String, "kind": String}).items()]
    views = [
        FeatureView(
            name=f"{model}_{days}",
            entities=entities,
            schema=schema,
            ttl=timedelta(days),
            source=SparkSource(name=model, table=model, timestamp_field="event_timestamp"),
        )
        for model in MODELS
        for days in (0, 3)
    ]
    store.apply([*entities, *views])
    return store


def questions():
    """At, just before and between stamps, from before the first to after the last, and with unknown and null parts."""
    rng = np.random.default_rng(0)
    hours = pd.Timestamp("2019-11-10", tz="UTC") + pd.to_timedelta(rng.integers(170, size=1500), "D")
    times = (
        hours
        + pd.to_timedelta(rng.choice([0, 4, 5, 17], 1500), "h")
        - pd.to_timedelta(rng.integers(2, size=1500), "us")
    )
    who = rng.choice(np.array([None, "nobody", "007", *(f"c{i}" for i in range(12))]), 1500)
    frame = pd.DataFrame({"who": who, "kind": rng.choice(["A", "new"], 1500), "event_timestamp": times})
    frame.loc[::100, "event_timestamp"] = pd.NaT
    return pd.concat([frame, frame[:50]], ignore_index=True).rename_axis("n_th").reset_index()


@pytest.mark.parametrize(("model", "days"), [("served_daily", 0), ("served_month_ends", 3), ("served_by_spark", 3)])
def test_each_row_gets_the_views_latest_row_by_then(store, spark, monkeypatch, model, days):
    monkeypatch.setattr(computed, "RETRIEVED_ROWS", 400)
    frame, table = (
        questions(),
        spark.table(model).select("who", "kind", "event_timestamp", *FIELDS).toArrow().to_pandas(),
    )
    asked, stamped = (
        rows.astype({"event_timestamp": "datetime64[us, UTC]"})
        .dropna(subset="event_timestamp")
        .sort_values("event_timestamp")
        for rows in (frame, table)
    )
    tolerance = pd.Timedelta(days=days) if days else None
    expected = pd.merge_asof(asked, stamped, on="event_timestamp", by=["who", "kind"], tolerance=tolerance)
    expected = expected.set_index("n_th").reindex(frame.index)[list(FIELDS)].astype(float)
    assert 30 < expected["sales_4w"].count() < len(frame)

    job = store.get_historical_features(frame, [f"{model}_{days}:{name}" for name in FIELDS])
    for found in (job.to_df(), job.to_spark_df().toArrow().sort_by("n_th").to_pandas()):
        pd.testing.assert_frame_equal(found[list(FIELDS)].astype(float), expected, check_exact=True)


def test_a_frame_that_no_row_answers(store):
    frame = pd.DataFrame({"who": ["nobody", "c1"], "kind": "A", "event_timestamp": ["2020-02-01", "1999-01-01"]})
    for rows in (frame, frame[1:], frame[:0]):
        found = store.get_historical_features(rows, ["served_daily_0:twice"]).to_arrow()
        assert found["twice"].to_pylist() == [None] * len(rows)


def test_the_latest_rows_come_whole_in_several_passes(workspace, store, spark, monkeypatch):
    monkeypatch.setattr(computed, "SNAPSHOT_ROWS", 25)
    table = queries.Table.of(store.get_feature_view("served_daily_0"))
    with fastest_reader(workspace, [table.source]) as reader:
        batches, last = list(queries.latest_batches(reader, table, None, None)), queries.last_stamp(reader, table)
    found = sorted((row["who"], row["kind"], row["twice"]) for batch in batches for row in batch.to_pylist())
    expected = spark.table("served_daily").where(f"event_timestamp = '{last}'").select("who", "kind", "twice").collect()
    assert len(batches) > 2
    assert found == sorted(map(tuple, expected))
