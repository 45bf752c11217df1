"""Real faults, in a workspace of their own. Each must leave the last results whole, and the next run must recover."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest

import processes
from lookback import engine, scaffold
from lookback.scoring.online import Scorer
from lookback.store.repo import open_store

pytestmark = pytest.mark.slow
LOOKBACK = processes.program("lookback")


@pytest.fixture(scope="module")
def own(workspace, cli, add_shop, trained, tmp_path_factory):
    made = scaffold.init(tmp_path_factory.mktemp("faults"))
    add_shop(made.root)
    cli("build", cwd=made.root).ok()
    shutil.copytree(workspace.models / trained, made.models / trained)
    yield made
    engine.stop(made)


def results(own):
    ids, store = [str(each) for each in range(1, 301)], open_store(own)
    frame = pd.DataFrame({"customer_id": ids, "event_timestamp": pd.date_range("2019-03-01", "2020-08-01", len(ids))})
    offline = store.get_historical_features(frame, store.get_feature_service("shop_features")).to_arrow()
    scores = Scorer.open("propensity_shop", own).score([{"customer_id": each} for each in ids])
    return offline.to_pylist(), scores, len(pd.read_parquet(own.raw / "shop"))


@pytest.fixture(scope="module")
def good(own):
    return results(own)


def assert_recovers(own, cli, good):
    assert results(own) == good
    cli("build", cwd=own.root).ok()
    assert results(own) == good
    assert engine.session(own).table("shop_features").count() == len(pd.read_parquet(own.warehouse / "shop_features"))


@pytest.mark.parametrize(("victim", "seed"), [("command", 1), ("engine", 3), ("engine", 2)])
def test_a_build_that_is_killed(own, cli, good, victim, seed):
    pid = engine.start(own).pid
    with processes.running([LOOKBACK, "build", "--force"], own.root) as build:
        processes.wait_until(lambda: any(own.warehouse.glob("*__draft_*")))
        time.sleep(random.Random(seed).uniform(0, 3))
        os.kill(-build.pid if victim == "command" else pid, signal.SIGKILL)
        build.wait(120)
    assert_recovers(own, cli, good)


def test_a_swap_that_stopped_half_way(own, cli, good):
    engine.session(own).sql("alter table shop_features rename to shop_features__previous")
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
    assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (1, True, False), (
        done.stderr
    )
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
    assert sorted(path.name for path in own.warehouse.glob("shop*")) == ["shop_features", "shop_labels"]
