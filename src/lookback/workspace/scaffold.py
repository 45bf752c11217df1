"""Laying out a new workspace."""

from pathlib import Path

from lookback.errors import LookbackError
from lookback.workspace import Workspace, shipped

FOLDERS = ("dbt_project", "feature_repo", "training")
PRIVATE = ("profiles.yml", ".user.yml", "loaded_*.sql", "target", "logs", "dbt_packages")


def init(folder: Path) -> Workspace:
    """Make the three folders of a workspace in `folder`, which must not have them yet."""
    if taken := [name for name in FOLDERS if (folder / name).exists()]:
        raise LookbackError(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    if folder.is_file():
        raise LookbackError(f"{folder} is a file. Choose a folder.")
    workspace = Workspace(folder.resolve())
    (workspace.dbt_project / "models").mkdir(parents=True)
    shipped.update(workspace, new=True)
    with (folder / ".gitignore").open("a") as ignored:
        private = (f"/dbt_project/**/{name}" for name in PRIVATE)
        ignored.write("\n".join(["", "/data/", "/reports/", "__pycache__/", *private, ""]))
    return workspace
