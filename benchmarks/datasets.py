"""The inputs of a run, loaded by the commands that a user types."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lookback import engine, scaffold
from lookback.workspace import Workspace


@dataclass(frozen=True)
class Dataset:
    name: str
    files: Path

    @property
    def view(self) -> str:
        return f"{self.name}_features"


@contextmanager
def temporary_workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="lookback-benchmark-") as folder:
        workspace = scaffold.init(Path(folder))
        workspace.data.mkdir()
        try:
            yield workspace
        finally:
            engine.stop(workspace)


def command(program: str, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name(program)), *map(str, arguments)]


def lookback(workspace: Workspace, *arguments: object) -> None:
    subprocess.run(command("lookback", *arguments), cwd=workspace.root, check=True, stdout=sys.stderr)


def simulated(workspace: Workspace, customers: int, orders_per_year: float, heavy_lines: int, seed: int) -> Dataset:
    files = workspace.root / "simulated"
    options = ["--customers", customers, "--orders-per-year", orders_per_year, "--heavy-lines", heavy_lines]
    lookback(workspace, "simulate", "retail", "--out", files, "--seed", seed, *options)
    return Dataset("retail", files)


def load(workspace: Workspace, dataset: Dataset) -> None:
    if dataset.name == "retail":
        lookback(workspace, "load", dataset.files)
    else:
        columns = ["--entity", "Customer ID", "--time", "InvoiceDate", "--amount", "Quantity * Price"]
        columns += ["--quantity", "Quantity", "--order", "Invoice", "--split-by", "Country"]
        lookback(workspace, "add", dataset.files, "--name", dataset.name, *columns)
