"""The short waits, which have no baseline."""

from collections.abc import Iterator

from benchmarks.measuring import Comparison, Steps, measure, run_steps
from benchmarks.tables import Table
from benchmarks.workspaces import lookback
from lookback.workspace import Workspace


def compare(workspace: Workspace, table: Table, baselines: bool) -> Iterator[Comparison]:
    name = table.dataset.name
    steps: Steps = {
        "--help": ["--help"],
        "build with nothing to do": ["build"],
        "train": ["train", "propensity", "--on", name],
        "score": ["score", f"propensity_{name}", "--out", "scores.csv"],
    }
    yield Comparison("wait", measure(run_steps, workspace, steps, uses_engine=True))
    lookback(workspace, "engine", "stop")
    yield Comparison("wait", measure(run_steps, workspace, {"engine start": ["engine", "start"]}))
