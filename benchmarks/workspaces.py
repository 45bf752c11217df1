"""Workspaces of this version or of the release, and the commands that a user types in them."""

import compileall
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lookback.workspace import Workspace

RELEASE = "969314d"
CHECKOUT = Path(__file__).resolve().parents[1]
OWN_CODE = "release"  # a workspace that has this folder runs the code in it


@contextmanager
def run_folder(keep: Path | None = None) -> Iterator[Path]:
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        yield keep.resolve()
    else:
        with tempfile.TemporaryDirectory(prefix="lookback-benchmark-") as folder:
            yield Path(folder).resolve()


@contextmanager
def new_workspace(root: Path, *, released: bool = False) -> Iterator[Workspace]:
    """Its engine is stopped at the end, and its files stay."""
    workspace = Workspace(root)
    root.mkdir(parents=True)
    if released:
        _unpack_release(root / OWN_CODE)
    lookback(workspace, "init", root)
    workspace.data.mkdir(exist_ok=True)
    try:
        yield workspace
    finally:
        lookback(workspace, "engine", "stop")


@contextmanager
def temporary_workspace() -> Iterator[Workspace]:
    with run_folder() as folder, new_workspace(folder / "lookback") as workspace:
        yield workspace


def _unpack_release(folder: Path) -> None:
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=CHECKOUT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    compileall.compile_dir(folder / "src", quiet=1)  # as an install would, so that no timed command pays for it


def command(program: str, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def _environment(workspace: Workspace) -> dict[str, str]:
    code = workspace.root / OWN_CODE if (workspace.root / OWN_CODE).exists() else CHECKOUT
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(code / "src"), str(CHECKOUT)])}


def run(workspace: Workspace, program: str, *arguments: object, folder: Path | None = None) -> None:
    """With the workspace's version of Lookback. The output goes to standard error, as the table has the other."""
    line = command(program, *arguments)
    subprocess.run(line, cwd=folder or workspace.root, env=_environment(workspace), check=True, stdout=sys.stderr)


def lookback(workspace: Workspace, *arguments: object) -> None:
    run(workspace, "lookback", *arguments)


def engine_pid(workspace: Workspace) -> int:
    """The engine is started only if it is not running."""
    for action in ("status", "start"):
        line = command("lookback", "engine", action)
        done = subprocess.run(line, cwd=workspace.root, env=_environment(workspace), stdout=subprocess.PIPE, text=True)
        if found := re.search(r"process (\d+)", done.stdout):
            return int(found[1])
    raise RuntimeError(f"The engine of {workspace.root} did not start.")
