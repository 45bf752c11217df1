"""The tasks that a workspace has. It is quick to import, as `ask` and `train` look here before anything else."""

from contextlib import suppress
from pathlib import Path

from lookback.errors import LookbackError
from lookback.warehouse import dbt
from lookback.workspace import Workspace

# These end the names of the feature models that `ask` writes beside a task.
HISTORY, LINKS = "_history", "_links"


def folder_of(workspace: Workspace, task: str) -> Path:
    return workspace.dbt_project / "models" / "tasks" / task


def declared_tasks(workspace: Workspace) -> list[str]:
    """Those that `ask` wrote, built or not, and any other model with `meta.task` as of the last build."""
    names = {file.stem for file in workspace.dbt_project.glob("models/tasks/*/*.sql") if file.stem == file.parent.name}
    with suppress(LookbackError):
        nodes = dbt.manifest(workspace)["nodes"].values()
        names |= {
            node["name"] for node in nodes if node["resource_type"] == "model" and "task" in node["config"]["meta"]
        }
    return sorted(names)


def undated_error(static: str, events: str) -> LookbackError:
    return LookbackError(
        f"{static} does not say when each outcome happened, so the events of {events} could have come after it, "
        f"and the model would only describe the past. Ask --on {events} --with {static}, with --predict on the events "
        "or with dated --labels."
    )
