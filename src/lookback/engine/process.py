"""Starting, finding and stopping the engine."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path

import psutil

from lookback.engine import catalog, java, recovery, settings
from lookback.engine.settings import Address
from lookback.errors import LookbackError
from lookback.progress import step
from lookback.workspace import Workspace
from lookback.workspace.files import locked, write_private

START_SECONDS = 180
STOP_SECONDS = 30
THRIFT_SERVER = "org.apache.spark.sql.hive.thriftserver.HiveThriftServer2"


@dataclass(frozen=True)
class Engine:
    pid: int
    thrift_port: int
    connect_port: int
    ready: bool


def token(workspace: Workspace) -> str:
    return (workspace.engine / "token").read_text()


def log_path(workspace: Workspace) -> Path:
    return workspace.engine / "spark.log"


def running(workspace: Workspace) -> Engine | None:
    """The workspace's engine, if it takes statements."""
    engine = _recorded(workspace)
    return engine if engine and engine.ready else None


def reach(workspace: Workspace) -> Address:
    """The workspace's own engine, started first if need be, or the one that engine.yaml names."""
    if not (given := workspace.endpoint):
        return _address(workspace, start(workspace))
    host, port = given["thrift"]["host"], given["thrift"].get("port", 10000)
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError as error:
        raise LookbackError(f"The engine of engine.yaml does not answer at {host}:{port}: {error}.") from error
    return Address(given["connect"], given["thrift"] | {"port": port})


def announce(workspace: Workspace, *, measure: bool = False) -> Address:
    """Reach the engine, and bring its catalog and dbt's view of it up to date.

    To `measure` is to also read the dates of the sources that lie outside the workspace, which takes a pass over them.
    """
    address = reach(workspace)
    if not workspace.endpoint and not recovery.answers(address):
        stop(workspace)
        address = reach(workspace)
    with _lock(workspace):
        _announce(workspace, address, measure=measure)
    return address


def start(workspace: Workspace) -> Engine:
    """The running engine, started first if there is none."""
    with _lock(workspace):
        if engine := running(workspace):
            log_path(workspace).touch()  # counts as use
            return engine
        _end(workspace)  # one that an interrupted start left half-way
        with step("Starting the engine"):
            while True:
                log_path(workspace).write_text("")
                try:
                    return _launch(workspace)
                except BaseException:
                    _end(workspace)
                    if not recovery.set_aside_if_damaged(workspace, log_path(workspace).read_text(errors="replace")):
                        raise


def stop(workspace: Workspace) -> bool:
    """Stop the engine, and say whether there was one."""
    with _lock(workspace):
        return _end(workspace)


def _lock(workspace: Workspace) -> AbstractContextManager[int]:
    workspace.engine.mkdir(mode=0o700, parents=True, exist_ok=True)
    return locked(workspace.engine / "lock")


def _record(workspace: Workspace, engine: Engine) -> Engine:
    write_private(workspace.engine / "state.json", json.dumps(asdict(engine)))
    return engine


def _recorded(workspace: Workspace) -> Engine | None:
    """A process id can be reused, and a copied workspace holds the original's: the process must be Spark, run here."""
    with suppress(FileNotFoundError, psutil.Error):
        engine = Engine(**json.loads((workspace.engine / "state.json").read_text()))
        process = psutil.Process(engine.pid)
        if THRIFT_SERVER in process.cmdline() and workspace.engine.samefile(process.cwd()):
            return engine
    return None


def _end(workspace: Workspace) -> bool:
    engine = _recorded(workspace)
    if engine:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(engine.pid)
            process.terminate()
            deadline = time.monotonic() + STOP_SECONDS
            while process.status() != psutil.STATUS_ZOMBIE:
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.05)
    (workspace.engine / "state.json").unlink(missing_ok=True)
    return engine is not None


def _launch(workspace: Workspace) -> Engine:
    home = workspace.engine
    runtime = java.find_java()
    java.compile_token_check(runtime, home / "classes")
    recovery.follow_workspace(workspace, runtime)
    # A new token each time: a dbt run against a stopped engine gives the old one to whoever has the port by then.
    write_private(home / "token", secrets.token_hex(24))
    shutil.copyfile(str(files(__package__) / "log4j2.properties"), home / "log4j2.properties")
    shutil.rmtree(home / "scratch", ignore_errors=True)
    (home / "scratch").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        thrift_port, connect_port = first.getsockname()[1], second.getsockname()[1]

    # In a file, as a command line is open to every user and a setting may be a secret.
    conf = settings.spark_conf(workspace, thrift_port, connect_port)
    write_private(home / "spark.conf", "".join(f"{name} {json.dumps(value)[1:-1]}\n" for name, value in conf.items()))
    submit = str(java.spark_home() / "bin" / "spark-submit")
    command = [submit, "--class", THRIFT_SERVER, "--properties-file", "spark.conf"]
    # Another installation's settings could point this engine at a metastore that other workspaces use.
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SPARK_", "HIVE_"))}
    environment = inherited | {
        "SPARK_HOME": str(java.spark_home()),
        **({"SPARK_LOCAL_IP": conf["spark.driver.bindAddress"]} if "spark.driver.bindAddress" in conf else {}),
        "SPARK_CONNECT_AUTHENTICATE_TOKEN": token(workspace),
        "PYSPARK_PYTHON": sys.executable,
    }
    jvm = _detach(workspace, [*command, "spark-internal"], environment)
    _record(workspace, Engine(jvm.pid, thrift_port, connect_port, ready=False))
    _detach(workspace, [sys.executable, "-m", "lookback.engine.idle", str(workspace.root), str(jvm.pid)], inherited)

    _await_ports(workspace, jvm, thrift_port, connect_port)
    engine = Engine(jvm.pid, thrift_port, connect_port, ready=True)
    for prepare in (recovery.repair, recovery.adopt, _announce):
        prepare(workspace, _address(workspace, engine))
    return _record(workspace, engine)


def _detach(workspace: Workspace, command: list[str], environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    with log_path(workspace).open("a") as log:
        return subprocess.Popen(
            command,
            cwd=workspace.engine,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def _await_ports(workspace: Workspace, jvm: "subprocess.Popen[bytes]", *ports: int) -> None:
    deadline = time.monotonic() + START_SECONDS
    while jvm.poll() is None and time.monotonic() < deadline:
        with suppress(psutil.Error):
            sockets = psutil.Process(jvm.pid).net_connections("tcp")
            if set(ports) <= {
                connection.laddr.port for connection in sockets if connection.status == psutil.CONN_LISTEN
            }:
                return
        time.sleep(0.1)
    lines = log_path(workspace).read_text(errors="replace").splitlines()
    cause = next((line for line in reversed(lines) if line.strip() and not line.startswith("\t")), "no output")
    raise LookbackError(f"The engine did not start: {cause}\nSpark's whole log is {log_path(workspace)}.")


def _address(workspace: Workspace, engine: Engine) -> Address:
    secret = token(workspace)
    thrift = {"host": "127.0.0.1", "port": engine.thrift_port, "auth": "CUSTOM", "user": "lookback", "password": secret}
    # The client sends a token without TLS only to a host that is spelt "localhost".
    return Address(f"sc://localhost:{engine.connect_port}/;token={secret}", thrift)


def _announce(workspace: Workspace, address: Address, *, measure: bool = False) -> None:
    write_private(workspace.dbt_project / "profiles.yml", settings.dbt_profile(address))
    catalog.register(workspace, address)
    if measure:
        catalog.measure_in_place(workspace, address)
    catalog.tell_dbt(workspace)
