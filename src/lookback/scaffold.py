"""Laying out a new workspace."""

import shutil
from pathlib import Path

from lookback.errors import LookbackError
from lookback.workspace import Workspace

FOLDERS = ("dbt_project", "feature_repo", "training")
PRIVATE = ("profiles.yml", ".user.yml", "loaded_*.sql", "target", "logs", "dbt_packages", "__pycache__")


def init(folder: Path) -> Workspace:
    """Copy the three editable folders into `folder`, which must not have them yet."""
    if taken := [name for name in FOLDERS if (folder / name).exists()]:
        raise LookbackError(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    if folder.is_file():
        raise LookbackError(f"{folder} is a file. Choose a folder.")
    package = Path(__file__).parent
    # A wheel carries the folders inside the package; an editable install has them at the top of the checkout.
    template = package / "template" if (package / "template").exists() else package.parents[1]
    for name in FOLDERS:
        shutil.copytree(template / name, folder / name, ignore=shutil.ignore_patterns(*PRIVATE, "added"))
    with (folder / ".gitignore").open("a") as ignored:
        ignored.write("\n".join(["", "/data/", "/reports/", *(f"/dbt_project/**/{name}" for name in PRIVATE), ""]))
    return Workspace(folder.resolve())
