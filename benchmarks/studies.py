"""Time a study from its files to its report. Run `python -m benchmarks.studies --help`, and nothing else meanwhile."""

import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from benchmarks.measuring import HEADING, Comparison, Outcome, Steps, measure, run_steps, timed
from benchmarks.workspaces import lookback, temporary_workspace
from lookback.workspace import Workspace

app = Typer(no_args_is_help=True)


def _report(workspace: Workspace, study: str, steps: Steps, baseline: str = "", theirs: Outcome | None = None) -> None:
    """The engine has run nothing yet, and its start is not counted."""
    ours = measure(run_steps, workspace, steps, uses_engine=True)
    print(HEADING, *Comparison(study, ours, baseline, theirs).lines(), sep="\n", flush=True)


def _command(_: Workspace, command: str) -> Outcome:
    figures: dict[str, float] = {}
    with timed(figures, "in all"):
        subprocess.run(shlex.split(command), check=True, stdout=sys.stderr)
    return Outcome(figures, {})


def _plain_churn(workspace: Workspace, log: Path) -> Outcome:
    from benchmarks import plain_churn, plain_spark

    figures: dict[str, float] = {}
    spark = plain_spark.local_session(workspace.data / "plain_scratch")
    with timed(figures, "in all"):
        plain_churn.study(spark, log)
    spark.stop()
    return Outcome(figures, {})


@app.command()
def transfer(files: Path, baseline: Annotated[str, Option(help="A command that does the same work.")] = "") -> None:
    """All protocols with logistic regression, on a folder of churn datasets."""
    with temporary_workspace() as workspace:
        theirs = measure(_command, workspace, baseline) if baseline else None
        steps: Steps = {
            "load": ["load", files.resolve()],
            "build": ["build"],
            "train": ["train", "transfer", "--method", "logistic"],
        }
        _report(workspace, "transfer", steps, "the command", theirs)


@app.command()
def sparkify(users: int = 3000, session_events: float = 40, seed: int = 1, baseline: bool = True) -> None:
    """Churn on a simulated log of 61 days."""
    with temporary_workspace() as workspace:
        log, size = workspace.root / "log", ["--users", users, "--session-events", session_events]
        lookback(workspace, "simulate", "sparkify", "--out", log, "--seed", seed, *size)
        theirs = measure(_plain_churn, workspace, log) if baseline else None
        steps: Steps = {"load": ["load", log], "build": ["build"], "train": ["train", "churn"]}
        _report(workspace, "sparkify", steps, "plain PySpark", theirs)


@app.command()
def telco(file: Path, factor: Annotated[list[int], Option(help="Can be repeated.")]) -> None:
    """The five tables as Parquet files, from IBM's Telco file."""
    for point in factor:
        with temporary_workspace() as workspace:
            lookback(workspace, "load", file.resolve())
            _report(workspace, f"telco x{point}", {"augment": ["augment", "--factor", point, "--out", "tables"]})


@app.command()
def fad(products: int = 105_000, sales_each: float = 300, seed: int = 1) -> None:
    """Fads of a simulated retailer, by default of H&M's size."""
    with temporary_workspace() as workspace:
        files, size = workspace.root / "files", ["--products", products, "--sales-each", sales_each]
        lookback(workspace, "simulate", "fashion", "--out", files, "--seed", seed, *size)
        _report(workspace, "fad", {"load": ["load", files], "build": ["build"], "train": ["train", "fad"]})


@app.command()
def shapes(curves: Annotated[list[int], Option(help="Can be repeated.")], baseline_up_to: int = 4000) -> None:
    """k-Shape beside tslearn's, which you install first, and the whole of labelling."""
    from benchmarks import clustering

    print(HEADING)
    for count in curves:
        print(*clustering.compare(count, count <= baseline_up_to).lines(), sep="\n", flush=True)


if __name__ == "__main__":
    app()
