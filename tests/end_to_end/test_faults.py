"""Real faults, in a workspace of their own. Each must leave the last results whole, and the next run must recover."""

import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pandas as pd
import psutil
import pytest

import processes
from dbt_project import seeded
from lookback import engine
from lookback.scoring.online import Scorer
from lookback.store.repo import open_store
from lookback.workspace import generations, scaffold

pytestmark = pytest.mark.slow
LOOKBACK = processes.program("lookback")
WRAPPED = """{{ config(
    partition_by='stamp_month', meta={'feature_view': {'entities': ['customer_id'], 'grain': 'day'}}
) }}
select customer_id, event_timestamp, sales_4w, recency_days, stamp_month from {{ ref('shop_features') }}
where stamp_month >= '2020-05'"""


@pytest.fixture(scope="module")
def own(workspace, cli, add_shop, trained, tmp_path_factory):
    made = scaffold.init(tmp_path_factory.mktemp("faults"))
    add_shop(made.root)
    (made.dbt_project / "models" / "shop_rows.sql").write_text(WRAPPED)
    cli("build", cwd=made.root).ok()
    shutil.copytree(workspace.models / trained, made.models / trained)
    yield made
    engine.stop(made)


def results(own):
    ids, store = [str(number) for number in range(1, 301)], open_store(own)
    frame = pd.DataFrame({"customer_id": ids, "event_timestamp": pd.date_range("2019-03-01", "2020-08-01", len(ids))})
    offline = store.get_historical_features(frame, store.get_feature_service("shop_features")).to_arrow()
    scores = Scorer.open("propensity_shop", own).score([{"customer_id": entity_id} for entity_id in ids])
    return offline.to_pylist(), scores, len(pd.read_parquet(own.raw / "shop"))


@pytest.fixture
def good(own):
    return results(own)


def nights(own, view, in_spark=False):
    """Two features of every customer, on days of the last months."""
    days = pd.date_range("2020-05-01", "2020-07-19", 300)
    frame = pd.DataFrame({"customer_id": [str(number) for number in range(1, 301)], "event_timestamp": days})
    job = open_store(own).get_historical_features(frame, [f"{view}:sales_4w", f"{view}:recency_days"])
    return (job.to_spark_df().toArrow() if in_spark else job.to_arrow()).sort_by("customer_id").to_pylist()


def generations_of(own):
    return set(generations.home(own.warehouse / "shop_features__totals").glob("[0-9]*"))


def assert_recovers(own, cli, good):
    assert results(own) == good
    cli("build", cwd=own.root).ok()
    assert results(own) == good
    assert engine.session(own).table("shop_features").count() == len(seeded.by_duckdb(own, "shop_features"))


@pytest.mark.parametrize(("victim", "seed"), [("command", 1), ("engine", 3)])
def test_a_build_that_is_killed(own, cli, good, victim, seed):
    pid = engine.start(own).pid
    earlier = generations_of(own)
    with processes.running([LOOKBACK, "build", "--force"], own.root) as build:
        processes.wait_until(lambda: generations_of(own) != earlier)
        time.sleep(random.Random(seed).uniform(0, 1))
        os.kill(-build.pid if victim == "command" else pid, signal.SIGKILL)
        build.wait(120)
    assert_recovers(own, cli, good)


def test_a_swap_that_stopped_half_way(own, cli, good):
    engine.session(own).sql("alter table shop_rows rename to shop_rows__previous")
    assert nights(own, "shop_rows") == nights(own, "shop_features")
    assert_recovers(own, cli, good)


def test_a_load_and_a_training_run_that_are_killed(own, cli, good, shop_files, tmp_path):
    more = pd.read_csv(shop_files / "rw_sales.csv").sample(500_000, replace=True, random_state=0)
    more.assign(order_id=-more["order_id"]).to_csv(tmp_path / "more.csv", index=False)
    for arguments, sign in (
        (["load", tmp_path / "more.csv", "--into", "shop"], ".scratch-*/shop"),
        (["train", "propensity", "--on", "shop"], ".scratch-*/model"),
    ):
        with processes.running([LOOKBACK, *arguments], own.root) as command:
            processes.wait_until(lambda sign=sign: next(own.data.glob(sign), None))
            command.kill()
        assert results(own) == good
    time.sleep(6)
    assert_recovers(own, cli, good)
    assert not list(own.data.glob(".scratch-*"))


def test_a_full_disk_under_a_load(own, cli, good, shop_files):
    limited = ["bash", "-c", 'ulimit -f 20; exec "$@"', "-"]
    command = [LOOKBACK, "add", shop_files / "rw_sales.csv", "--name", "shop", "--replace", "--yes"]
    done = subprocess.run([*limited, *command], cwd=own.root, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert results(own) == good


def test_a_full_disk_under_the_engine(own, cli, good):
    jvm = psutil.Process(engine.start(own).pid)
    jvm.rlimit(psutil.RLIMIT_FSIZE, (20_000, psutil.RLIM_INFINITY))
    cli("build", "--force", cwd=own.root).refusal()
    with suppress(psutil.NoSuchProcess):
        jvm.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    assert_recovers(own, cli, good)


def test_two_builds_at_once(own, cli, good):
    with (
        processes.running([LOOKBACK, "build", "--force"], own.root) as first,
        processes.running([LOOKBACK, "build", "--force"], own.root) as second,
    ):
        assert (first.wait(), second.wait()) == (0, 0)
    assert_recovers(own, cli, good)
    assert not list(own.warehouse.glob("*__draft_*"))


def load_late_rows(own, cli, shop_files, folder, night):
    """They change the last months, and so the features of many days."""
    sales = pd.read_csv(shop_files / "rw_sales.csv").query("tran_dt > '2020-05-15'").sample(40, random_state=night)
    sales.assign(order_id=sales["order_id"] + night * 10**6, dollars=night).to_csv(folder / "late.csv", index=False)
    cli("load", folder / "late.csv", "--into", "shop", "--force", cwd=own.root).ok()


def creation_time(own, view):
    [created] = [
        row[1] for row in engine.session(own).sql(f"describe extended {view}").collect() if row[0] == "Created Time"
    ]
    return created


def test_readers_during_a_build_get_the_old_rows_or_the_new(own, cli, shop_files, tmp_path):
    readers = [partial(nights, own, view, spark) for view in ("shop_features", "shop_rows") for spark in (False, True)]
    readers.append(lambda: engine.session(own).sql("select sum(bigint(sales_4w)) from shop_features").first()[0])
    load_late_rows(own, cli, shop_files, tmp_path, 1)
    before, created = [read() for read in readers], creation_time(own, "shop_features")
    with processes.running([LOOKBACK, "build"], own.root) as build, ThreadPoolExecutor(len(readers)) as pool:

        def keep_reading(read):
            answers = []
            while build.poll() is None:
                answers.append(read())
                time.sleep(0.5)
            return [*answers, read()]

        seen = list(pool.map(keep_reading, readers))
    assert build.returncode == 0
    assert creation_time(own, "shop_features") == created  # a view that is made anew is missing for a moment
    for old, answers in zip(before, seen, strict=True):
        new = answers[-1]
        assert new != old
        assert answers == [old] * answers.count(old) + [new] * answers.count(new)


def test_nights_that_are_killed_leave_whole_rows_and_end_as_a_full_build(own, cli, shop_files, tmp_path):
    for night, victim in enumerate(["command", "engine", "command"], start=2):
        load_late_rows(own, cli, shop_files, tmp_path, night)
        pid, old, earlier = engine.start(own).pid, nights(own, "shop_features"), generations_of(own)
        with processes.running([LOOKBACK, "build"], own.root) as build:
            processes.wait_until(lambda earlier=earlier: generations_of(own) != earlier)
            time.sleep(random.Random(night).uniform(0.5, 5))
            os.kill(-build.pid if victim == "command" else pid, signal.SIGKILL)
            build.wait(120)
        after_the_kill = [nights(own, view) for view in ("shop_features", "shop_rows")]

        cli("build", cwd=own.root).ok()
        new = nights(own, "shop_features")
        assert new != old
        assert all(answer in (old, new) for answer in after_the_kill)
        assert nights(own, "shop_rows") == new  # Spark wrote it from the view

    order = [("customer_id", "ascending"), ("event_timestamp", "ascending")]
    continued = seeded.by_duckdb(own, "shop_features").sort_by(order)
    cli("build", "--force", cwd=own.root).ok()
    assert continued == seeded.by_duckdb(own, "shop_features").sort_by(order)
