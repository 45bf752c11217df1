"""`lookback build` and the nights after it, beside the release or beside a shorter history.

One side runs after the other, each on the engine that its `lookback add` left. The answers are read after a side's last
timed command, so that reading them warms nothing.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import datasets, sampling
from benchmarks.datasets import Dataset
from benchmarks.measuring import Comparison, Outcome, Steps, measure, mebibytes, run_steps
from benchmarks.workspaces import RELEASE, lookback, new_workspace
from lookback.workspace import Workspace

Work = Callable[[Workspace, Dataset], Iterator[tuple[str, Outcome]]]
# Features that look back at most a year, and whose names do not depend on the commonest values of a split.
WINDOW_TOTALS = r"^(sales|orders|units|active_days|purchase_flag)(_\d+w)?$"


def build_and_nights(workspace: Workspace, dataset: Dataset) -> Iterator[tuple[str, Outcome]]:
    yield "first build", _measure(workspace, {"build": ["build"]})
    for number, week in enumerate(dataset.nights, start=1):
        steps: Steps = {"load": ["load", week, "--into", dataset.name], "build": ["build"]}
        yield f"night {number}", _measure(workspace, steps)


def warm_build(workspace: Workspace, dataset: Dataset) -> Iterator[tuple[str, Outcome]]:
    lookback(workspace, "build")
    yield "warm engine", _measure(workspace, {"build --force": ["build", "--force"]})


def _measure(workspace: Workspace, steps: Steps) -> Outcome:
    outcome = measure(run_steps, workspace, steps, uses_engine=True)
    return replace(outcome, figures=outcome.figures | {"warehouse, MiB": mebibytes(workspace.data / "warehouse")})


def beside_release(
    folder: Path, dataset: Dataset, work: Work, *, baseline: bool, release_options: tuple[str, ...] = ()
) -> Iterator[Comparison]:
    name, theirs = " ".join([RELEASE, *release_options]), {}
    if baseline:
        with new_workspace(folder / RELEASE, released=True) as workspace:
            datasets.load(workspace, replace(dataset, options=dataset.options + release_options))
            theirs = dict(work(workspace, dataset))
            expected = sampling.retrieve(workspace, dataset)
    with new_workspace(folder / "lookback") as workspace:
        datasets.load(workspace, dataset)
        for step, ours in work(workspace, dataset):
            yield Comparison(step, ours, name, theirs.get(step))
        if baseline:
            found = sampling.retrieve(workspace, dataset, sampling.questions_of(expected))
            yield _agreement(sampling.answer(found), sampling.answer(expected))


def beside_shorter_history(folder: Path, dataset: Dataset, shorter: Dataset | None) -> Iterator[Comparison]:
    """Both have the same nights, so the window totals of those weeks must agree."""
    theirs = {}
    if shorter:
        with new_workspace(folder / "shorter") as workspace:
            datasets.load(workspace, shorter)
            theirs = dict(build_and_nights(workspace, shorter))
            sample = sampling.retrieve(workspace, shorter).filter(regex=WINDOW_TOTALS)
        # A customer has nulls until their first event, which may come earlier in the longer history.
        expected = sample.groupby(level=0).tail(len(shorter.nights) + 1).dropna()
    with new_workspace(folder / "lookback") as workspace:
        datasets.load(workspace, dataset)
        for step, ours in build_and_nights(workspace, dataset):
            yield Comparison(f"long history, {step}", ours, "shorter history", theirs.get(step))
        if shorter:
            found = sampling.retrieve(workspace, dataset, sampling.questions_of(expected))
            yield _agreement(sampling.answer(found), sampling.answer(expected))


def _agreement(ours: dict[str, float], theirs: dict[str, float]) -> Comparison:
    return Comparison("check", Outcome({"features that agree": len(theirs)}, ours), baseline=Outcome({}, theirs))
