"""Running the workspace's dbt project on its engine."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from lookback import engine
from lookback.engine import recovery
from lookback.engine.settings import SCRATCH, Address
from lookback.errors import LookbackError
from lookback.progress import status_console
from lookback.workspace import Workspace
from lookback.workspace.files import locked

MESSAGE_LINES = 6
# Python's garbage collector would take a fifth of the time of a short run, and find nothing in what is imported.
DBT = """
import atexit, gc
gc.disable()
from dbt.cli.main import cli
gc.freeze()
gc.set_threshold(100_000)
gc.enable()
atexit.register(gc.freeze)
cli()
"""


def run(
    workspace: Workspace, *arguments: str, variables: Mapping[str, Any] | None = None, scratch: bool = False
) -> None:
    """Show a line for each model, and turn dbt's failures into one short message."""
    address = engine.announce(workspace)
    project = str(workspace.dbt_project)
    command = [sys.executable, "-c", DBT, *arguments, "--log-format", "json"]
    command += ["--project-dir", project, "--profiles-dir", project, "--no-use-colors"]
    command += ["--target", SCRATCH, "--target-path", f"target/{SCRATCH}"] if scratch else ["--target-path", "target"]
    command += ["--vars", json.dumps(variables or {})]
    faults: list[str] = []
    failed_tests: list[str] = []
    with _alone(workspace, address, command) as dbt:
        for line in dbt.stdout or ():
            if not line.startswith('{"data"'):
                continue
            event = json.loads(line)
            kind, data = event["info"]["name"], event["data"]
            if kind == "LogModelResult" and event["info"]["level"] != "error":
                if not scratch:
                    name, seconds = data["node_info"]["node_name"], data["execution_time"]
                    status_console.print(f"  {name} ({seconds:.1f} s)", style="dim")
            elif kind == "RunResultFailure" and data.get("node_info", {}).get("node_status") == "fail":
                faults.append(f"The dbt test {data['node_name']} failed. It is declared in {data['path']}.")
                failed_tests.append(data["node_info"]["unique_id"])
            elif kind in ("RunResultError", "MainEncounteredError"):
                faults.append(_short(event["info"]["msg"]))
    if dbt.returncode:
        if not workspace.endpoint and not engine.running(workspace):
            raise LookbackError("The engine stopped in the middle of dbt's work. Run the command again.")
        log = workspace.dbt_project / "logs" / "dbt.log"
        raise LookbackError(
            "\n".join(["dbt failed.", *faults, *_examples(workspace, failed_tests), f"Its whole log is {log}."])
        )


@contextmanager
def _alone(workspace: Workspace, address: Address, command: list[str]) -> Iterator["subprocess.Popen[str]"]:
    """dbt holds the lock too, so a run that outlives a killed command is waited for."""
    with locked(workspace.data / "dbt.lock") as lock:
        recovery.repair(workspace, address)
        with subprocess.Popen(
            command,
            cwd=workspace.dbt_project,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            pass_fds=[lock],
        ) as process:
            yield process


@contextmanager
def scratch(workspace: Workspace) -> Iterator[str]:
    """An empty schema that `run(..., scratch=True)` builds in, for the length of the block."""
    spark, drop = engine.session(workspace), f"drop schema if exists {SCRATCH} cascade"
    with locked(workspace.data / "scratch.lock"):
        spark.sql(drop)
        spark.sql(f"create schema {SCRATCH}")
        try:
            yield SCRATCH
        finally:
            spark.sql(drop)


def manifest(workspace: Workspace, *, scratch: bool = False) -> dict[str, Any]:
    path = workspace.dbt_project / "target" / (SCRATCH if scratch else "") / "manifest.json"
    if not path.exists():
        raise LookbackError("Nothing has been built yet. Run `lookback add` or `lookback load`, then `lookback build`.")
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise LookbackError("dbt is writing its manifest, or was stopped as it did. Run `lookback build`.") from None


def _examples(workspace: Workspace, tests: list[str]) -> Iterator[str]:
    """A row that each failed test found. dbt itself only counts them."""
    results = json.loads(workspace.dbt_results.read_bytes())["results"] if tests else []
    for result in results:
        if result["unique_id"] in tests and result["unique_id"].startswith("test."):
            for row in engine.session(workspace).sql(result["compiled_code"]).take(1):
                yield "Such as: " + ", ".join(f"{name} = {value}" for name, value in row.asDict().items())[:400]


def _short(message: str) -> str:
    """Without Java's class names and stack, and without the plan that Spark appends."""
    message = re.sub(r"(org\.apache\.[\w.]+|Error running query): ", "", message)
    lines = [
        line
        for line in re.split(r"\n\s*(?:at |> in macro|'?(?:Create|Project|\+-))", message)[0].splitlines()
        if line.strip()
    ]
    return "\n".join(line[:400] for line in lines[:MESSAGE_LINES])
