import json
import os
import re
import shutil
import stat
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest
from pyhive import hive
from pyspark.errors import PySparkException
from pyspark.sql.connect.session import SparkSession
from thrift.transport.TTransport import TTransportException

from lookback import engine
from lookback.engine import catalog, process
from lookback.workspace import Workspace, scaffold


def test_both_ports_need_the_token(workspace):
    running = engine.start(workspace)
    with pytest.raises(TTransportException, match="Error validating the login"):
        hive.connect("127.0.0.1", running.thrift_port, username="lookback", auth="CUSTOM", password="guess")
    for credentials in ("", "/;token=guess"):
        with pytest.raises(PySparkException, match="UNAUTHENTICATED"):
            SparkSession(f"sc://localhost:{running.connect_port}{credentials}").sql("select 1").collect()


def test_sessions_may_close_at_the_same_moment(workspace):
    address, together = engine.reach(workspace), threading.Barrier(6)

    def visit(_):
        with catalog.statements(address) as run:
            answer = run("select 1")
            together.wait(60)
        return answer

    assert list(ThreadPoolExecutor(6).map(visit, range(60))) == [[(1,)]] * 60


def test_every_port_is_on_loopback(workspace):
    sockets = psutil.Process(engine.start(workspace).pid).net_connections()
    addresses = {
        connection.laddr.ip.removeprefix("::ffff:") for connection in sockets if connection.status == psutil.CONN_LISTEN
    }
    assert addresses
    assert all(ip_address(address).is_loopback for address in addresses)


def test_the_token_is_only_in_files_that_the_owner_alone_reads(workspace, cli, shop):
    token = process.token(workspace)
    holders = [path for path in workspace.root.rglob("*") if path.is_file() and token.encode() in path.read_bytes()]
    assert {path.name for path in holders} == {"token", "profiles.yml"}
    assert {stat.S_IMODE(path.stat().st_mode) for path in holders} == {0o600}
    assert token not in " ".join(psutil.Process(engine.start(workspace).pid).cmdline())
    assert token not in cli("engine", "status").ok().output


@pytest.mark.slow
def test_a_copied_workspace_has_its_own_engine_and_tables(workspace, spark, shop, tmp_path, monkeypatch):
    rows = spark.table("shop_features").count()
    copy = Workspace(shutil.copytree(workspace.root, tmp_path / "copy", ignore=shutil.ignore_patterns("scratch")))
    assert engine.running(copy) is None
    dbt = [Path(sys.executable).with_name("dbt"), "run"]
    refused = subprocess.run(dbt, cwd=copy.dbt_project, capture_output=True, text=True)
    assert refused.returncode != 0
    assert "another workspace" in refused.stdout

    monkeypatch.setenv("LOOKBACK_IDLE_MINUTES", "0.1")
    try:
        own = engine.start(copy)
        assert own.pid != engine.start(workspace).pid
        token = process.token(copy)
        cursor = hive.connect("127.0.0.1", own.thrift_port, username="x", auth="CUSTOM", password=token).cursor()
        cursor.execute("select count(*) from shop_features")
        assert cursor.fetchall() == [(rows,)]
        cursor.execute("explain formatted select * from shop_features")
        assert all("/copy/" in place for place in re.findall("Location: .*", cursor.fetchone()[0]) or [""])
        cursor.execute("create table only_here as select * from raw.shop")
        assert (copy.warehouse / "only_here").exists()
        cursor.execute("select min(_metadata.file_path) from raw.shop")
        assert "/copy/" in cursor.fetchone()[0]
        assert spark.table("shop_features").count() == rows

        deadline = time.monotonic() + 90
        while engine.running(copy) and time.monotonic() < deadline:
            time.sleep(0.5)
        assert engine.running(copy) is None, "it should have stopped when idle"
    finally:
        engine.stop(copy)


def test_a_stale_record_never_ends_another_process(cli, tmp_path):
    other = scaffold.init(tmp_path)
    other.engine.mkdir(parents=True)
    record = {"pid": os.getpid(), "thrift_port": 1, "connect_port": 2, "ready": True}
    (other.engine / "state.json").write_text(json.dumps(record))
    assert cli("engine", "status", cwd=tmp_path).exit_code == 1
    assert "was not running" in cli("engine", "stop", cwd=tmp_path).ok().output


def test_no_java(cli, tmp_path, monkeypatch):
    scaffold.init(tmp_path)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    result = cli("engine", "start", cwd=tmp_path)
    assert result.exit_code == 1
    assert "needs Java 17" in result.output
    assert "apt install" in result.output
