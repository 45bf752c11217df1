"""The commands of docker-compose.yaml as processes on loopback, and a workspace on another's engine."""

import json
import os
import re
import shutil
import subprocess
from contextlib import ExitStack

import httpx
import pandas as pd
import psutil
import pytest
import yaml

import processes
from lookback import engine
from lookback.engine import java, settings
from lookback.scoring.online import Scorer
from lookback.workspace import Workspace, scaffold

COMPOSE = processes.CHECKOUT / "docker-compose.yaml"
SECRETS = {f"LOOKBACK_{name}": f"the/test-{name}".lower() for name in ("SPARK_SECRET", "REDIS_PASSWORD", "API_KEY")}
VARIABLES = SECRETS | {"LOOKBACK_EXECUTOR_MEMORY": "1200m"}


def assert_same_totals(ours, theirs):
    tables = (
        pd.read_parquet(f"{model}__totals/totals").sort_values(["__entity", "__day"], ignore_index=True)
        for model in (ours, theirs)
    )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def on_loopback(name, ports, folder):
    """A service's command, environment and health check, with this machine for each container and free ports."""
    text = re.sub(r"\$\{(\w+)[^}]*\}", lambda name: VARIABLES[name[1]], COMPOSE.read_text()).replace("$$", "$")
    text = re.sub(r"(//|@|--host )(master|redis|localhost|0\.0\.0\.0)\b", r"\g<1>127.0.0.1", text)
    text = re.sub("|".join(ports), lambda port: str(ports[port[0]]), text).replace("/tmp/work", str(folder))
    service = yaml.safe_load(text.replace("redis-server", "redis-server --bind 127.0.0.1"))["services"][name]
    command = service["command"] if isinstance(service["command"], list) else service["command"].split()
    machine = {"SPARK_HOME": str(java.spark_home()), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_WORKER_CORES": "1"}
    machine |= {"PATH": f"{processes.program('lookback').parent}:{os.environ['PATH']}", "no_proxy": "*"}
    return command, service["environment"] | machine, service["healthcheck"]["test"]


def test_docker_accepts_the_file():
    if not shutil.which("docker") or subprocess.run(["docker", "compose", "version"], capture_output=True).returncode:
        pytest.skip("docker compose is not installed")
    command = ["docker", "compose", "--file", COMPOSE, "config", "--format", "json"]
    services = json.loads(subprocess.check_output(command, env=os.environ | SECRETS))["services"]
    assert [name for name, service in services.items() if "healthcheck" in service] == sorted(services)


def test_one_service_fills_the_new_volume_before_any_other_mounts_it():
    services = yaml.safe_load(COMPOSE.read_text())["services"]
    mounting = {name for name, service in services.items() if "workspace:/workspace" in service["volumes"]}
    assert [name for name in mounting if not mounting & set(services[name].get("depends_on", ()))] == ["master"]


def test_the_executors_get_their_memory(tmp_path, monkeypatch):
    _, variables, _ = on_loopback("engine", {"7077": 7077}, tmp_path)
    for name in ("LOOKBACK_SPARK_MASTER", "LOOKBACK_EXECUTOR_MEMORY"):
        monkeypatch.setenv(name, variables[name])
    assert settings.spark_conf(Workspace(tmp_path), 1, 2)["spark.executor.memory"] == "1200m"


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_local_modes_results(
    workspace, cli, add_shop, trained, tmp_path, monkeypatch
):
    processes.require("redis-server")
    own, ports = (
        scaffold.init(tmp_path / "own"),
        {port: processes.free_port() for port in ("7077", "8080", "6379", "8000")},
    )
    expected = Scorer.open(trained, workspace).score([{"customer_id": "4"}])
    with ExitStack() as services:

        def up(name):
            command, variables, check = on_loopback(
                name, ports | {"8081": processes.free_port()}, tmp_path / str(processes.free_port())
            )
            process = services.enter_context(processes.running(command, own.root, **variables))
            options = {"shell": True, "cwd": own.root, "env": os.environ | variables, "capture_output": True}
            processes.wait_until(lambda: subprocess.run(check, **options).returncode == 0 or process.poll() is not None)
            assert process.poll() is None, name
            return psutil.Process(process.pid), variables

        _, _, (worker, _), _, (_, variables) = map(up, ["redis", "master", "worker", "worker", "engine"])
        monkeypatch.setenv("LOOKBACK_ONLINE_STORE", variables["LOOKBACK_ONLINE_STORE"])
        add_shop(own.root)
        with processes.running([processes.program("lookback"), "build"], own.root) as build:
            processes.wait_until(lambda: any(own.warehouse.glob(".generations/*/*/totals")) and worker.children(), 240)
            for process in (worker, *worker.children(recursive=True)):
                process.kill()
            assert build.wait() == 0
        assert "Lost executor" in (own.engine / "spark.log").read_text()
        for table in ("shop_features", "shop_labels"):
            assert_same_totals(own.warehouse / table, workspace.warehouse / table)

        shutil.copytree(workspace.models / trained, own.models / trained)
        up("serve")
        url, key = f"http://127.0.0.1:{ports['8000']}/score/{trained}", f"Bearer {SECRETS['LOOKBACK_API_KEY']}"
        answer = httpx.post(
            url, json={"entities": [{"customer_id": "4"}]}, headers={"Authorization": key}, trust_env=False
        )
        assert answer.json()["scores"] == expected
    assert engine.running(own) is None


@pytest.mark.slow
def test_a_workspace_on_an_engine_that_runs_elsewhere(workspace, cli, shop, add_shop, tmp_path):
    own, address = scaffold.init(tmp_path), engine.reach(workspace)
    given = {"connect": address.connect, "thrift": address.thrift, "warehouse": str(workspace.warehouse)}
    (own.root / "engine.yaml").write_text(yaml.safe_dump(given))
    add_shop(own.root, "guest")
    assert "guest_features: 71 features" in cli("build", cwd=own.root).ok().output
    assert engine.running(own) is None
    assert_same_totals(workspace.warehouse / "guest_features", workspace.warehouse / "shop_features")
