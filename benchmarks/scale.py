"""Training and scoring with `--distributed`, on a simulated store. Run `python -m benchmarks.scale --help`."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Annotated

import pandas as pd
import psutil
import yaml
from typer import Option, Typer

from benchmarks.measuring import measure, run_steps
from benchmarks.workspaces import lookback, temporary_workspace
from lookback.engine import java
from lookback.workspace import Workspace

app = Typer(no_args_is_help=True)

TASK = "buys"
Learners = Annotated[list[str], Option("--learner", help="Can be repeated.")]


def _asked(workspace: Workspace, customers: int) -> None:
    files = workspace.root / "files"
    lookback(workspace, "simulate", "retail", "--out", files, "--customers", customers, "--seed", 1)
    columns = ["--entity", "customer_id", "--time", "tran_dt", "--amount", "dollars"]
    lookback(workspace, "add", files / "rw_sales.csv", "--name", "shop", *columns)
    lookback(workspace, "ask", TASK, "--on", "shop", "--predict", "purchase")
    lookback(workspace, "build")


def _restart(workspace: Workspace, settings: dict[str, str]) -> None:
    lookback(workspace, "engine", "stop")
    (workspace.root / "spark.yaml").write_text(yaml.safe_dump(settings))
    lookback(workspace, "engine", "start")


def _run(workspace: Workspace, title: str, *arguments: object) -> int:
    """Print the command's time and what it says of the model, and return its peak memory in MiB."""
    outcome = measure(run_steps, workspace, {title: arguments}, uses_engine=True)
    line = f"{title}: {sum(outcome.figures.values()):.0f} s, peak {outcome.peak_mib:,} MiB"
    if arguments[0] == "train":
        metrics = json.loads((workspace.reports / TASK / "metrics.json").read_text())
        rows = {part: metrics["data"][part]["rows"] for part in ("train", "final_fit", "deployed", "test")}
        line += f", {metrics['model']}, AUC {metrics['test']['roc_auc']:.4f}, rows {rows}"
    print(line, flush=True)
    return outcome.peak_mib


def _train(learners: list[str]) -> list[str]:
    return ["train", TASK, *(f"--learner={name}" for name in learners)]


@app.command()
def memory(customers: int, learners: Learners, heap: str = "1500m", cap_mib: int = 6144) -> None:
    """It fails if the engine, its Python workers and the command together pass the cap."""
    with temporary_workspace() as workspace:
        _asked(workspace, customers)
        _restart(workspace, {"spark.driver.memory": heap, "spark.sql.autoBroadcastJoinThreshold": "10m"})
        peak = _run(workspace, "train, distributed", *_train(learners), "--distributed")
        peak = max(peak, _run(workspace, "score, distributed", "score", TASK, "--out", "list.parquet", "--distributed"))
        _run(workspace, "score, in one process", "score", TASK, "--out", "list.parquet")
        _run(workspace, "train, on a sample", *_train(learners))
    if peak > cap_mib:
        sys.exit(f"The peak of {peak:,} MiB is over the cap of {cap_mib:,}.")


@app.command()
def cluster(customers: int, learners: Learners) -> None:
    """A master and two workers of one core each on loopback, beside local mode."""
    with temporary_workspace() as workspace:
        _asked(workspace, customers)
        predictions = workspace.reports / TASK / "tables" / "test_predictions.csv"
        _run(workspace, "train, one partition", *_train(learners))
        _run(workspace, "train, distributed in local mode", *_train(learners), "--distributed")
        local = pd.read_csv(predictions)["prediction"]
        with _standalone(workspace.data / "cluster") as (master, workers):
            _restart(workspace, {"spark.master": master, "spark.executor.memory": "2g"})
            for command in (_train(learners), ["score", TASK, "--out", "list.parquet"]):
                before = list(map(_cpu_seconds, workers))
                _run(workspace, f"{command[0]}, on the cluster", *command, "--distributed")
                used = [_cpu_seconds(worker) - earlier for worker, earlier in zip(workers, before, strict=True)]
                print("  CPU seconds of each worker:", *(f"{seconds:.0f}" for seconds in used))
            lookback(workspace, "engine", "stop")
        difference = (pd.read_csv(predictions)["prediction"] - local).abs().max()
        print(f"The largest difference from local mode's predictions: {difference:.1e}")


@contextmanager
def _standalone(folder: Path) -> Iterator[tuple[str, list[psutil.Process]]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, home = f"spark://127.0.0.1:{port}", java.spark_home()
    variables = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1"}
    variables["SPARK_DAEMON_JAVA_OPTS"] = "-Dspark.master.rest.enabled=false"
    with ExitStack() as running:

        def start(role: str, *arguments: object) -> psutil.Process:
            line = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{role}", "--webui-port", 0, *arguments]
            process = subprocess.Popen(list(map(str, line)), env=os.environ | variables, stderr=subprocess.DEVNULL)
            running.enter_context(process)
            running.callback(process.terminate)
            return psutil.Process(process.pid)

        start("master.Master", "--host", "127.0.0.1", "--port", port)
        yield url, [start("worker.Worker", "--cores", 1, "--work-dir", folder / name, url) for name in ("a", "b")]


def _cpu_seconds(worker: psutil.Process) -> float:
    """Of its executor, and of that one's Python workers."""
    return sum(sum(process.cpu_times()[:4]) for process in worker.children(recursive=True))


if __name__ == "__main__":
    app()
