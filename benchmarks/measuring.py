"""Timing a piece of work in a process of its own, with its peak memory."""

import multiprocessing
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.workspaces import engine_pid, lookback
from lookback.workspace import Workspace

NULL = 0.618  # what a null counts as in a checksum, so that it differs from 0 and from 1
Steps = Mapping[str, Sequence[object]]  # the arguments of `lookback` commands, by the name of each one's figure


@dataclass(frozen=True)
class Outcome:
    """Figures by "what, unit", and an answer that both sides must agree on."""

    figures: dict[str, float]
    answer: dict[str, float]
    peak_mib: int = 0


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Outcome
    baseline_name: str = ""
    baseline: Outcome | None = None

    def lines(self) -> Iterator[str]:
        if self.baseline and self.baseline.answer:
            pd.testing.assert_series_equal(
                pd.Series(self.ours.answer)[list(self.baseline.answer)], pd.Series(self.baseline.answer), rtol=1e-9
            )
        for name, ours in self.ours.figures.items():
            theirs = self.baseline.figures.get(name) if self.baseline else None
            cells = [f"{self.work}: {name}", f"{ours:,.3f}", "", "", "", f"{self.ours.peak_mib:,}", ""]
            if self.baseline and theirs is not None:
                gain = ours / theirs if name.endswith("/s") else theirs / ours
                cells[2:5] = self.baseline_name, f"{theirs:,.3f}", f"{gain:.2f}x"
                cells[6] = f"{self.baseline.peak_mib:,}"
            yield "| " + " | ".join(cells) + " |"


HEADING = "| Work | Lookback | Baseline | Its figure | Gain | Peak MiB | Baseline's |\n|---|--:|---|--:|--:|--:|--:|"


def measure(work: Callable[..., Outcome], workspace: Workspace, *arguments: Any, uses_engine: bool = False) -> Outcome:
    """Peak memory is the resident size of the work's processes, and of the engine if the work uses it."""
    shared = [psutil.Process(engine_pid(workspace))] if uses_engine else []
    peak = 0
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=_keep_stdout_clean) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        result = pool.submit(work, workspace, *arguments)
        while not wait([result], timeout=0.25).done:
            with suppress(psutil.Error):
                processes = [worker, *shared]
                processes += [child for process in processes for child in process.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in processes))
        outcome = result.result()
    # At once, so that a later failure loses no figure.
    figures = "; ".join(f"{name} {figure:,.3f}" for name, figure in outcome.figures.items())
    print(f"Measured in {workspace.root.name}: {figures}; peak MiB {peak // 2**20:,}", file=sys.stderr, flush=True)
    return Outcome(outcome.figures, outcome.answer, peak // 2**20)


def _keep_stdout_clean() -> None:
    os.dup2(2, 1)


@contextmanager
def timed(figures: dict[str, float], name: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    figures[f"{name}, s"] = time.perf_counter() - start


def run_steps(workspace: Workspace, steps: Steps) -> Outcome:
    figures: dict[str, float] = {}
    for name, arguments in steps.items():
        with timed(figures, name):
            lookback(workspace, *arguments)
    return Outcome(with_total(figures), {})


def with_total(seconds: dict[str, float]) -> dict[str, float]:
    return seconds | {"in all, s": sum(seconds.values())} if len(seconds) > 1 else seconds


def latencies(call: Callable[[int], Any], seconds: float = 3) -> np.ndarray:
    """Milliseconds for each of as many calls as fit, at least 10, after 3 that warm up."""
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < 13 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call(len(times))
        times.append(time.perf_counter() - start)
    return 1000 * np.array(times[3:])


def checksums(frame: pd.DataFrame, names: list[str], weights: np.ndarray | float = 1) -> dict[str, float]:
    """Weights that differ by row notice values that are right but on the wrong rows."""
    values = {name: frame[name].to_numpy(dtype=float, na_value=np.nan) for name in names}
    return {name: float((np.nan_to_num(column, nan=NULL) * weights).sum()) for name, column in values.items()}


def mebibytes(folder: Path, pattern: str = "*") -> float:
    """Of the files below the folder. Hard links count once, and symbolic links are not followed."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    statuses = (path.lstat() for path in paths if path.match(pattern))
    sizes = {status.st_ino: status.st_size for status in statuses if stat.S_ISREG(status.st_mode)}
    return sum(sizes.values()) / 2**20
