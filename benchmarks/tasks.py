"""Tasks beside a DuckDB and LightGBM script, on the same test rows. Run nothing else meanwhile."""

import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, roc_auc_score, root_mean_squared_error
from typer import Option, Typer

from benchmarks import plain_tasks
from benchmarks.measuring import latencies
from benchmarks.questions import LOGS, TABLES, Log, Table
from benchmarks.workspaces import lookback, new_workspace, run_folder
from lookback.workspace import Workspace

app = Typer(no_args_is_help=True)
Only = Annotated[list[str] | None, Option(metavar="NAME", help="This dataset alone. Can be repeated.")]
Keep = Annotated[Path | None, Option(metavar="DIR", help="Leave the workspace in this folder.")]


def _seconds(workspace: Workspace, *arguments: object) -> float:
    start = time.perf_counter()
    lookback(workspace, *arguments)
    return time.perf_counter() - start


def _build(workspace: Workspace, data: Path, datasets: list[Log | Table]) -> None:
    for dataset in datasets:
        for command in dataset.commands(data.resolve()):
            lookback(workspace, *command)
    lookback(workspace, "build")


def _trained(workspace: Workspace, task: str) -> tuple[pd.DataFrame, float]:
    seconds = _seconds(workspace, "train", task)
    return pd.read_csv(workspace.reports / task / "tables" / "test_predictions.csv", converters={0: str}), seconds


def _mean_auc(rows: pd.DataFrame, column: str) -> float:
    return float(np.mean([roc_auc_score(own["label"], own[column]) for _, own in rows.groupby("as_of", dropna=False)]))


def _lines(task: str, rows: pd.DataFrame, seconds: float, plain_seconds: float) -> Iterator[str]:
    if rows["label"].isin((0, 1)).all():
        figures = {"AUC": [_mean_auc(rows, column) for column in ("prediction", "plain")]}
    else:
        errors = {"MAE": mean_absolute_error, "RMSE": root_mean_squared_error}
        figures = {
            name: [of(rows["label"], rows[own]) for own in ("prediction", "plain")] for name, of in errors.items()
        }
    for name, (ours, theirs) in figures.items():
        yield f"| {task} | {len(rows):,} | {name} | {ours:,.4f} | {theirs:,.4f} | {seconds:.1f} | {plain_seconds:.1f} |"


def _of_a_log(workspace: Workspace, data: Path, log: Log) -> Iterator[str]:
    questions: dict[Literal["any", "total"], int] = {"any": 28, "total": 91}
    for target, days in questions.items():
        rows, seconds = _trained(workspace, f"{log.name}_{target}")
        start = time.perf_counter()
        rows["plain"] = plain_tasks.events(log.path(data), log.columns, rows, days, target, population="active")
        yield from _lines(f"{log.name}_{target}", rows, seconds, time.perf_counter() - start)


def _of_a_table(workspace: Workspace, data: Path, table: Table) -> Iterator[str]:
    rows, seconds = _trained(workspace, f"{table.name}_leaves")
    start, path = time.perf_counter(), data / table.file
    frame = pd.read_excel(path, table.sheet) if table.sheet else pd.read_csv(path)
    keys = frame[table.key].astype(str) if table.key else pd.Series(frame.index + 1).astype(str)
    is_test = keys.isin(rows.iloc[:, 0]).to_numpy()
    plain = plain_tasks.table(frame.drop(columns=list(table.without)), table.label, is_test)
    rows["plain"] = rows.iloc[:, 0].map(dict(zip(keys[is_test], plain, strict=True)))
    yield from _lines(table.name, rows, seconds, time.perf_counter() - start)


@app.command()
def accuracy(data: Path, only: Only = None, keep: Keep = None) -> None:
    """Each log and table of the folder of public datasets. The script's time has no imports, report or final fit."""
    datasets = [dataset for dataset in (*LOGS, *TABLES) if not only or dataset.name in only]
    with run_folder(keep) as folder, new_workspace(folder / "lookback") as workspace:
        _build(workspace, data, datasets)
        lookback(workspace, "engine", "stop")
        print("| Task | Test rows | Figure | Lookback | Script | train, s | Script, s |\n|---|--:|---|--:|--:|--:|--:|")
        for dataset in datasets:
            compare = _of_a_log if isinstance(dataset, Log) else _of_a_table
            print(*compare(workspace, data, dataset), sep="\n", flush=True)  # type: ignore[arg-type]


@app.command()
def speed(data: Path, keep: Keep = None) -> None:
    """A purchase task and `train propensity` on Online Retail II, beside the release's; and lookup plus score."""
    gifts = LOGS[0]
    with run_folder(keep) as folder:
        with new_workspace(folder / "released", released=True) as workspace:
            lookback(workspace, *gifts.commands(data.resolve())[0])
            lookback(workspace, "build")
            released = _seconds(workspace, "train", "propensity", "--on", gifts.name)
        with new_workspace(folder / "lookback") as workspace:
            _build(workspace, data, [gifts])
            ours = {"train propensity": _seconds(workspace, "train", "propensity", "--on", gifts.name)}
            lookback(workspace, "engine", "stop")
            ours["train TASK"] = _seconds(workspace, "train", f"{gifts.name}_any")
            print(f"The release's train propensity: {released:.1f} s")
            print(
                *(f"{name}: {seconds:.1f} s, {released / seconds:.1f}x" for name, seconds in ours.items()),
                sep="\n",
                flush=True,
            )
            lookback(workspace, "train", f"{gifts.name}_total")
            for model in (f"{gifts.name}_any", f"{gifts.name}_total", f"propensity_{gifts.name}"):
                subprocess.run([sys.executable, "-m", "benchmarks.tasks", "latency", workspace.root, model], check=True)


@app.command()
def churn(users: int = 3000, seed: int = 1) -> None:
    """`train churn` on a simulated log beside the release's: after the build, and then again on the warm engine."""
    with run_folder() as folder:
        for name in ("released", "lookback"):
            with new_workspace(folder / name, released=name == "released") as workspace:
                if not (folder / "log").exists():
                    lookback(
                        workspace, "simulate", "sparkify", "--out", folder / "log", "--users", users, "--seed", seed
                    )
                lookback(workspace, "load", folder / "log")
                lookback(workspace, "build")
                first, second = (_seconds(workspace, "train", "churn") for _ in range(2))
                print(f"{name}: {first:.1f} s, then {second:.1f} s", flush=True)


@app.command()
def latency(workspace: Path, model: str) -> None:
    """Lookup plus score of one entity in this process, without and with reasons."""
    from lookback.scoring.latest import Latest
    from lookback.scoring.online import Scorer

    scorer = Scorer.open(model, Workspace(workspace.resolve()))
    card = scorer.model.card
    entities = [{card.entity: key} for key in Latest.open(scorer.workspace, scorer.store, card).entities.to_pylist()]
    eligible = [
        entity
        for entity, score in zip(entities, scorer.score(entities, reasons=False), strict=True)
        if not score["reason"]
    ]

    def score(turn: int, reasons: bool) -> None:
        scorer.score([eligible[turn % len(eligible)]], reasons=reasons)

    for reasons in (False, True):
        times = latencies(partial(score, reasons=reasons))
        median, slow = np.percentile(times, [50, 99])
        print(f"{model}, {'with' if reasons else 'without'} reasons: median {median:.3f} ms, p99 {slow:.3f} ms")


if __name__ == "__main__":
    app()
