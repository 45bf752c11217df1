"""A workspace's training scripts only point at the installed ones, so no change of the library breaks them."""

import runpy

from lookback.errors import LookbackError
from lookback.workspace import installed

POINTER = '''"""Runs the installed {study} study. To change it, first run `lookback eject training/{study}.py`."""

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
