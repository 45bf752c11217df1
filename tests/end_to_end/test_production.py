"""One workspace's life on PostgreSQL: the manual's nightly job, erasure, and removal."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import processes
import servers
from erasure.decoding import holders
from lookback import engine
from lookback.scoring.online import UNKNOWN, Scorer
from lookback.store.repo import open_store
from lookback.workspace import scaffold

pytestmark = pytest.mark.slow
COLUMNS = ("--entity", "customer_id", "--time", "tran_dt", "--amount", "dollars")
KEEPS_ALL = """{{ config(materialized='incremental') }}
select distinct customer_id from {{ ref('stg_orders__events') }}"""


@pytest.fixture(scope="module")
def own(cli, postgres, shop_files, tmp_path_factory):
    made, outside = scaffold.init(tmp_path_factory.mktemp("production")), tmp_path_factory.mktemp("outside")
    sales = pd.read_csv(shop_files / "rw_sales.csv", usecols=COLUMNS[1::2], parse_dates=["tran_dt"])
    sales["customer_id"] = sales["customer_id"].map("person-{:03}-x".format)
    postgres.run("create table sales (id serial primary key, customer_id text, tran_dt date, dollars numeric(9, 2))")
    postgres.insert("sales", sales)
    sales.to_parquet(outside / "lake.parquet", coerce_timestamps="us")
    sales[["customer_id"]].drop_duplicates().assign(tier=lambda rows: rows.index % 3).to_csv(
        outside / "tiers.csv", index=False
    )
    models = made.dbt_project / "models"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGPASSWORD", servers.PASSWORD)
        cli(
            "add", postgres.url, "--table", "sales", "--name", "orders", *COLUMNS, "--split-by", "id", cwd=made.root
        ).ok()
        cli("add", outside / "tiers.csv", "--name", "tiers", "--static", *COLUMNS[:2], cwd=made.root).ok()
        cli("add", outside / "lake.parquet", "--name", "lake", "--in-place", *COLUMNS, cwd=made.root).ok()
        for unneeded in ("lake/lake_features.sql", "lake/lake_labels.sql"):
            (models / "added" / unneeded).unlink()
        (models / "ever_seen.sql").write_text(KEEPS_ALL)
        cli("ask", "buys", "--on", "orders", "--predict", "purchase", "--with", "tiers", cwd=made.root).ok()
        for command in (["build"], ["train", "buys", "--learner", "linear"]):
            cli(*command, cwd=made.root).ok()
        (models / "added" / "orders" / "orders_labels.sql").unlink()  # its totals stay, and no build renews them
        yield made
    engine.stop(made)


def status(cli, own):
    found = json.loads(cli("status", "--json", cwd=own.root).ok().output)
    return {kind: {item["name"]: item for item in found[kind]} for kind in ("sources", "views", "tasks", "models")}


def test_a_workspace_from_its_nightly_job_to_its_removal(own, cli, postgres):
    """Each stage works on what the one before has left."""
    check_the_nightly_job_trains_again_on_drift(own, cli, postgres)
    check_every_feature_is_described_in_feast_dbt_and_the_report(own)
    check_no_file_has_a_forgotten_id_even_after_a_kill(own, cli)
    check_removal_waits_for_what_depends_on_it_and_leaves_nothing(own, cli)


def check_the_nightly_job_trains_again_on_drift(own, cli, postgres):
    postgres.run(
        """insert into sales (customer_id, tran_dt, dollars)
        select customer_id, (select max(tran_dt) from sales) + day, 300
        from (select distinct customer_id from sales) as customers, generate_series(1, 7) as day"""
    )
    [job] = processes.blocks("how-to/nightly.md", "sh")
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-c", job], cwd=own.root, env=os.environ | {"PATH": path}, check=True)

    [(last_day, rows)] = postgres.run("select max(tran_dt) + 1, count(*) from sales")
    assert set(pd.read_csv(own.root / "scores.csv")["as_of"]) == {f"{last_day} 00:00:00+00:00"}
    audit, now = json.loads((own.root / "audit.json").read_text()), status(cli, own)
    assert (audit["verdict"], audit["drifted"], audit["counts"]["leakage"]["checked"]) == ("passed", ["buys"], 0)
    assert audit["counts"]["online"] == {"checked": 3, "passed": 3, "notices": 0, "failed": 0, "skipped": 0}
    assert "<h1>Audit: passed</h1>" in (own.reports / "audit" / "report.html").read_text()
    assert (now["sources"]["orders"]["rows"], now["models"]["buys"]["version"]) == (rows, 2)
    assert now["views"]["tiers_features"]["used_by"] == ["buys"]


def check_every_feature_is_described_in_feast_dbt_and_the_report(own):
    described = {
        feature.name: feature.description for view in open_store(own).list_feature_views() for feature in view.features
    }
    assert all(described.values())
    assert described["id_1_4w"] == "Sales where id is “1” in the last 4 weeks."
    assert described["tier"] == "The column “tier” of tiers."
    subprocess.run([processes.program("dbt"), "docs", "generate", "--quiet"], cwd=own.dbt_project, check=True)
    nodes = json.loads((own.dbt_project / "target" / "manifest.json").read_text())["nodes"]
    for name in ("sales_4w", "recency_days"):
        assert nodes["model.lookback.orders_features"]["columns"][name]["description"] == described[name]
        assert described[name] in (own.reports / "buys" / "report.html").read_text()


def check_no_file_has_a_forgotten_id_even_after_a_kill(own, cli):
    assert holders(own.models, ["person-"]) == []
    probed, tested = (pd.read_parquet(own.samples / "buys" / "1" / f"{kind}.parquet") for kind in ("probes", "test"))
    gone = sorted(set(probed["customer_id"]) & set(tested["customer_id"]))[:3]
    everyone = [{"customer_id": name} for name in sorted(set(tested["customer_id"]))]
    scorer = Scorer.open("buys", own)
    before = scorer.score(everyone)
    for log in (own.engine / "spark.log", own.dbt_project / "logs" / "dbt.log"):
        with log.open("a") as file:
            file.write(f"An error about {gone[0]}\n")
    found = " ".join(holders(own.root, gone))
    places = (
        "raw/.gen",
        "features__totals",
        "labels__totals",
        "__files",
        "ever_seen",
        "online.db",
        "data/scores",
        "samples",
        "scores.csv",
        "tables/",
    )
    assert [place for place in places if place not in found] == []

    with processes.running([processes.program("lookback"), "forget", "customer_id", *gone], own.root) as killed:
        processes.wait_until(own.unfinished_erasure.exists)
        os.killpg(killed.pid, signal.SIGKILL)
    assert "did not finish" in cli("status", cwd=own.root).ok().output
    cli("forget", "customer_id", *gone, cwd=own.root).ok()
    assert holders(own.root, gone) == []
    after = scorer.score(everyone)
    assert {row["reason"] for row in after if row["customer_id"] in gone} == {UNKNOWN}
    assert [row for row in after if row["customer_id"] not in gone] == [
        row for row in before if row["customer_id"] not in gone
    ]

    assert "left out" in cli("load", "--into", "orders", "--full-refresh", cwd=own.root).ok().output
    spark = engine.session(own)
    for table in ("raw.lake", "stg_orders__events", "ever_seen", "tiers_features"):
        kept = {row[0] for row in spark.table(table).select("customer_id").distinct().collect()}
        assert (len(kept) > 250, kept & set(gone)) == (True, set())
    assert holders(own.root, gone) == []


def check_removal_waits_for_what_depends_on_it_and_leaves_nothing(own, cli):
    assert "the model buys, the task buys" in cli("remove", "tiers", cwd=own.root).refusal()
    cli("remove", "buys", cwd=own.root).ok()
    assert "depend on it: dbt_project/models/ever_seen.sql." in cli("remove", "orders", cwd=own.root).refusal()
    (own.dbt_project / "models" / "ever_seen.sql").unlink()
    spark = engine.session(own)
    spark.sql("drop table ever_seen")
    for name in ("orders", "lake"):
        cli("remove", name, cwd=own.root).ok()
    assert "There are: tiers." in cli("remove", "orders", cwd=own.root).refusal()
    assert {kind: list(items) for kind, items in status(cli, own).items()} == {
        "sources": ["tiers"],
        "views": ["tiers_features"],
        "tasks": [],
        "models": [],
    }
    assert "tiers_features" in cli("build", cwd=own.root).ok().output

    cli("remove", "tiers", cwd=own.root).ok()
    assert spark.catalog.listTables("default") + spark.catalog.listTables("raw") == []
    spark.stop()
    engine.stop(own)
    shutil.rmtree(own.engine / "scratch")
    assert holders(own.root, ["person-"]) == ["scores.csv"]
