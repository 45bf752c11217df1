"""Running the workspace's dbt project on its engine."""

import json
import re
import subprocess
import sys
from collections.abc import Mapping
from typing import Any

from lookback import engine
from lookback.errors import LookbackError
from lookback.progress import status_console
from lookback.workspace import Workspace

MESSAGE_LINES = 6


def run(workspace: Workspace, *arguments: str, variables: Mapping[str, Any] | None = None) -> None:
    """Show a line for each model, and turn dbt's failures into one short message."""
    engine.start(workspace)
    project = str(workspace.dbt_project)
    command = [sys.executable, "-c", "from dbt.cli.main import cli; cli()", *arguments, "--log-format", "json"]
    command += ["--project-dir", project, "--profiles-dir", project, "--target-path", "target", "--no-use-colors"]
    command += ["--vars", json.dumps(variables or {})]
    faults = []
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as dbt:
        for line in dbt.stdout or ():
            if not line.startswith('{"data"'):
                continue
            event = json.loads(line)
            kind, data = event["info"]["name"], event["data"]
            if kind == "LogModelResult" and event["info"]["level"] != "error":
                status_console.print(
                    f"  {data['node_info']['node_name']} ({data['execution_time']:.1f} s)", style="dim"
                )
            elif kind == "RunResultFailure" and data.get("node_info", {}).get("node_status") == "fail":
                faults.append(f"The dbt test {data['node_name']} failed. It is declared in {data['path']}.")
            elif kind in ("RunResultError", "MainEncounteredError"):
                faults.append(_short(event["info"]["msg"]))
    if dbt.returncode:
        log = workspace.dbt_project / "logs" / "dbt.log"
        raise LookbackError("\n".join(["dbt failed.", *faults, f"Its whole log is {log}."]))


def _short(message: str) -> str:
    """Without Java's class names and stack, and without the plan that Spark appends."""
    message = re.sub(r"(org\.apache\.[\w.]+|Error running query): ", "", message)
    lines = [
        line
        for line in re.split(r"\n\s*(?:at |> in macro|'?(?:Create|Project|\+-))", message)[0].splitlines()
        if line.strip()
    ]
    return "\n".join(line[:400] for line in lines[:MESSAGE_LINES])
