"""Lookback beside what a user already has: a dbt project, and tables that are read in place."""

import subprocess

import pandas as pd
import pytest

import processes
from lookback.store.definitions import from_dbt
from lookback.store.repo import open_store
from lookback.workspace import scaffold

pytestmark = pytest.mark.slow


def test_a_dbt_project_installs_the_macros_and_feast_reads_its_artifacts(workspace, shop, tmp_path, monkeypatch):
    package, project = scaffold.init(tmp_path / "package").dbt_project, tmp_path / "analytics"
    [table] = processes.blocks("reference/workspace.md", "jinja")
    files = {
        "dbt_project.yml": "name: analytics\nprofile: lookback\nflags: {send_anonymous_usage_stats: false}",
        "packages.yml": f"packages:\n  - local: {package}",
        "macros/table.sql": table,
        "models/their_features.sql": """{{ lookback.rolling_features('raw.shop', entity='customer_id', time='tran_dt',
            grain='week', windows=[4], measures={'spent': 'sum(dollars)'}) }}""",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    for command in ("deps", "run"):
        dbt = [processes.program("dbt"), command, "--profiles-dir", workspace.dbt_project]
        done = subprocess.run(dbt, cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout

    monkeypatch.chdir(workspace.feature_repo)
    store = open_store(workspace)
    store.apply(list(from_dbt(project).values()))
    frame = pd.DataFrame({"customer_id": range(1, 50), "event_timestamp": "2020-02-02"})
    found = store.get_historical_features(frame, ["their_features:spent_4w", "shop_features:sales_4w"]).to_df()
    store.delete_feature_service("their_features")
    store.delete_feature_view("their_features")
    assert found["spent_4w"].sum() > 0
    assert found["spent_4w"].equals(found["sales_4w"])


def test_a_lake_path_and_a_table_are_read_in_place(workspace, spark, cli, shop, forget, tmp_path):
    rows = spark.table("raw.shop")
    rows.where("tran_dt < '2020-01-01'").write.parquet(str(tmp_path / "lake"))
    try:
        cli("add", "raw.shop", "--name", "lake", "--in-place", "--yes").ok()
        cli("add", tmp_path / "lake", "--name", "lake", "--in-place", "--yes", "--replace").ok()
        rows.where("tran_dt >= '2020-01-01'").write.mode("append").parquet(str(tmp_path / "lake"))
        cli("build").ok()
    finally:
        forget("lake")
    assert spark.table("lake_features").exceptAll(spark.table("shop_features")).isEmpty()
    assert spark.table("lake_features").count() == spark.table("shop_features").count()
    assert "neither a table" in cli("add", "no.such", "--name", "lake", "--in-place", "--yes").refusal()
