"""Feast stores over small tables in the shared engine, with our plug-ins or Feast's own."""

import uuid

import pytest
from feast import FeatureStore, RepoConfig

import processes
from lookback.store.repo import open_store
from store.cases import SHOP, TABLES, USER, views


@pytest.fixture(scope="session")
def tables(spark):
    for name, (schema, rows) in TABLES.items():
        frame = spark.createDataFrame(rows, schema).coalesce(1).selectExpr("*", "date_format(ts, 'yyyy-MM') as part")
        frame.write.saveAsTable(f"t_{name}", partitionBy="part" if name == "weekly" else None)


@pytest.fixture(scope="session")
def redis_port(tmp_path_factory):
    with processes.redis(port := processes.free_port(), tmp_path_factory.mktemp("redis")):
        yield port


@pytest.fixture(scope="session")
def make_store(workspace, tables, tmp_path_factory, request):
    def make(offline="ours", online="ours sqlite", definitions=views):
        folder, ours = tmp_path_factory.mktemp("feast"), open_store(workspace).config
        port = request.getfixturevalue("redis_port") if "redis" in online else None
        online_stores = {
            "ours sqlite": {"type": ours.online_store.type, "location": str(folder / "online.db")},
            "ours redis": {"type": ours.online_store.type, "location": f"redis://127.0.0.1:{port}/0"},
            "stock sqlite": {"type": "sqlite", "path": str(folder / "online.db")},
            "stock redis": {"type": "redis", "connection_string": f"127.0.0.1:{port}"},
        }
        config = RepoConfig(
            project=f"p{uuid.uuid4().hex}",
            provider="local",
            registry={"path": str(folder / "registry.db"), "registry_store_type": ours.registry.registry_store_type},
            offline_store={"type": ours.offline_store.type if offline == "ours" else "spark"},
            online_store=online_stores[online],
            batch_engine={"type": ours.batch_engine.type},
            entity_key_serialization_version=3,
            repo_path=workspace.feature_repo,
        )
        store = FeatureStore(config=config)
        store.apply([USER, SHOP, *definitions()])
        return store

    return make


@pytest.fixture
def wrong_in(request):
    """Mark a case that these stock stores get wrong. It must then fail on them, so the list stays true."""

    def mark(*stores):
        if set(stores) & set(map(str, request.node.callspec.params.values())):
            request.applymarker(pytest.mark.xfail(reason="stock Feast differs here", strict=True))

    return mark
