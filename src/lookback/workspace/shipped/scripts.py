"""A workspace's training scripts only point at the installed ones, so no change of the library breaks them."""

import runpy
from typing import Any

from lookback.errors import LookbackError
from lookback.workspace import Workspace, installed
from lookback.workspace.shipped import marks

POINTER = '''"""Runs the installed {study}.py. To change it, first run `lookback eject training/{study}.py`."""

from lookback.workspace.shipped import run_study

if __name__ == "__main__":
    run_study("{study}")
'''


def pointers() -> dict[str, str]:
    """The text of each, by its path in a workspace."""
    scripts = sorted((installed.ROOT / "training").glob("*.py"))
    return {f"training/{script.name}": POINTER.format(study=script.stem) for script in scripts}


def run_study(study: str) -> None:
    """Run the installed script of a study, with this program's arguments."""
    script = installed.ROOT / "training" / f"{study}.py"
    if not script.is_file():
        raise LookbackError(f"This version of Lookback has no study {study!r}.")
    runpy.run_path(str(script), run_name="__main__")


def load(workspace: Workspace, script: str, run_name: str | None = None) -> dict[str, Any]:
    """Run a training script, the user's if they have edited it, and return what it defines."""
    name = f"training/{script}.py"
    own = workspace.root / name
    if name in pointers() and (not own.is_file() or marks.unedited_text(workspace.root, name) is not None):
        return runpy.run_path(str(installed.ROOT / name), run_name=run_name)
    try:
        return runpy.run_path(str(own), run_name=run_name)
    except ImportError as error:
        if not (error.name or "").startswith("lookback"):
            raise
        raise LookbackError(
            f"{name} was written for another version of Lookback: {error.msg.partition(' (')[0]}. Move it away, run "
            f"`lookback eject {name}`, and make your edits again."
        ) from None
