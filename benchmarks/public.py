"""The figures of the public datasets, by the commands that a user types. Run `python -m benchmarks.public --help`."""

import json
import shlex
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.metrics import roc_auc_score
from typer import Typer

from benchmarks import plain_withdrawals
from benchmarks.measuring import timed
from benchmarks.workspaces import lookback, temporary_workspace
from lookback.workspace import Workspace

app = Typer(no_args_is_help=True)

RESULTS = (
    "results.csv.gz --join races.csv.gz:raceId --time date --measure positionOrder --measure grid --measure laps "
    "--measure points --measure 'failed=statusId != 1' --measure 'retired=position is null'"
)
DRIVER_DNF = [
    f"add {RESULTS} --name results --entity driverId",
    f"add {RESULTS} --name teams --entity constructorId",
    "ask dnf --on results --with teams --labels driver_dnf_labels.csv --within 30d",
    "build",
    "train dnf --test-from 2010-01-01",
]
WITHDRAWALS = [
    "add events.csv.gz --name courses --entity enrolment --time day --measure score --measure days_late "
    "--kind kind --cancelled withdrew --ended finished --started registered",
    "add enrolments.csv.gz --name enrolments --entity enrolment --static",
]
TERMS = (
    "add events.csv.gz --join enrolments.csv.gz:enrolment --name terms --entity code_presentation --time day "
    "--kind kind"
)
WHO_WITHDRAWS = "ask withdraws --on courses --predict cancellation --within 4w --with enrolments --without final_result"
BILLBOARD = [
    "add chart_points.csv.gz --name songs --product song --time week --quantity points --totals",
    "build",
    "train fad --on songs",
]


def _type(workspace: Workspace, folder: Path, commands: list[str]) -> None:
    for command in commands:
        words, seconds = shlex.split(command), dict[str, float]()
        with timed(seconds, " ".join(words[:2])):
            lookback(workspace, *(folder.resolve() / word if ".csv" in word else word for word in words))
        print(*(f"{name}: {figure:.0f}" for name, figure in seconds.items()))


def _metrics(workspace: Workspace, model: str) -> dict[str, Any]:
    return json.loads((workspace.reports / model / "metrics.json").read_text())


def _print_aucs(metrics: dict[str, Any]) -> None:
    for name, figures in ({"model": metrics["test"]} | metrics["baselines"]).items():
        print(f"{name}: AUC {figures['roc_auc']:.3f}, pooled {figures['roc_auc_pooled']:.3f}")


@app.command()
def driver_dnf(folder: Path) -> None:
    """RelBench's task, on Ergast's files and its labels."""
    with temporary_workspace() as workspace:
        _type(workspace, folder, DRIVER_DNF)
        _print_aucs(_metrics(workspace, "dnf"))


@app.command()
def billboard(folder: Path) -> None:
    """Fads among the songs of the Hot 100."""
    with temporary_workspace() as workspace:
        _type(workspace, folder, BILLBOARD)
        _print_aucs(_metrics(workspace, "fad_songs"))


@app.command()
def withdrawals(folder: Path, test_from: str = "", terms: bool = False) -> None:
    """OULAD, by a task, by the churn study and by a plain script, all on the task's test rows."""
    with temporary_workspace() as workspace:
        asking = [TERMS, f"{WHO_WITHDRAWS} --with terms"] if terms else [WHO_WITHDRAWS]
        training = f"train withdraws --test-from {test_from}" if test_from else "train withdraws"
        _type(workspace, folder, [*WITHDRAWALS, *asking, "build", training])
        first_day = _metrics(workspace, "withdraws")["data"]["test"]["dates"][0]
        study = f"train churn --on courses --horizon 4 --with enrolments --without final_result --test-from {first_day}"
        _type(workspace, folder, [study])
        task, forest = (
            pd.read_csv(workspace.reports / model / "tables" / "test_predictions.csv")
            for model in ("withdraws", "churn_courses")
        )
    rows = task.merge(forest, on=["enrolment", "as_of"], how="left")
    seconds: dict[str, float] = {}
    with timed(seconds, "script"):
        rows["script"] = plain_withdrawals.predictions(folder, rows)
    print(seconds, rows.groupby("as_of")["label"].agg(["size", "sum"]), sep="\n")

    rankable = rows[rows.groupby("as_of")["label"].transform("any")]
    scorers = {"task": "prediction", "MLlib forest": "probability", "script": "script", "recency": "most_recent_first"}
    samples = [rankable, *(_resampled(rankable, seed) for seed in range(300))]
    aucs = pd.DataFrame({name: _mean_auc(sample, column) for name, column in scorers.items()} for sample in samples)
    for name in scorers:
        low, high = (aucs["task"] - aucs[name])[1:].quantile([0.025, 0.975])
        print(f"{name}: AUC {aucs[name][0]:.3f}. The task leads by {low:+.3f} to {high:+.3f}")


def _resampled(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Of whole enrolments."""
    return rows[["enrolment"]].drop_duplicates().sample(frac=1, replace=True, random_state=seed).merge(rows)


def _mean_auc(rows: pd.DataFrame, column: str) -> float:
    return float(pd.Series([roc_auc_score(own["label"], own[column]) for _, own in rows.groupby("as_of")]).mean())


if __name__ == "__main__":
    app()
