"""Logging a training run to MLflow, where MLFLOW_TRACKING_URI names a server or a database."""

import json
import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lookback.errors import UnavailableError
from lookback.modelling import pyfunc
from lookback.modelling.saved import SavedModel
from lookback.progress import status_console, step
from lookback.workspace import Workspace
from lookback.workspace.files import scratch

FIGURES = ("test", "baselines", "held_out_roc_auc", "sales")  # of a card's metrics
LONGEST_PARAMETER = 500


def log(workspace: Workspace, model: SavedModel, report: Path, *, is_in_use: bool) -> None:
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        return
    if not find_spec("mlflow"):
        status_console.print("MLFLOW_TRACKING_URI is set, but logging there needs Lookback's `mlflow` extra.")
        return
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    try:
        with step("Logging to MLflow"), scratch(workspace.data) as folder:
            _log(model, report, folder, is_in_use=is_in_use)
    except Exception as error:  # those of its many stores have no common base
        cause = re.sub(r"://[^/\s]*@", "://", str(error).strip().partition("\n")[0])[:400]
        state = "in use" if is_in_use else "a candidate"
        raise UnavailableError(
            f"Version {model.card.version} of {model.card.name} is saved and {state}, and its report is in {report}. "
            f"Only MLflow did not take the run: {cause}"
        ) from None


def _log(model: SavedModel, report: Path, folder: Path, *, is_in_use: bool) -> None:
    import mlflow

    card = model.card
    model.write(folder / "saved")
    # The tables stay here, as they name entities and `lookback forget` cannot reach MLflow.
    shutil.copytree(report, folder / "report", ignore=shutil.ignore_patterns("tables", "*.zip"))
    settings = {"question": card.question, "views": card.views, "features": len(card.features), **card.parameters}
    figures = _flat({name: card.metrics.get(name, {}) for name in FIGURES})
    with mlflow.start_run(
        experiment_id=_experiment(card.name),
        run_name=f"{card.name} {card.version}",
        nested=mlflow.active_run() is not None,
        tags={"lookback.model": card.name, "lookback.version": str(card.version), "lookback.in_use": str(is_in_use)},
    ):
        mlflow.log_params({name: str(value)[:LONGEST_PARAMETER] for name, value in _flat(settings)})
        mlflow.log_metrics(
            {name: value for name, value in figures if isinstance(value, int | float) and math.isfinite(value)}
        )
        mlflow.log_artifacts(str(folder / "report"), "report")
        mlflow.pyfunc.log_model(
            name="model",
            loader_module=pyfunc.__name__,
            data_path=str(folder / "saved"),
            pip_requirements=[_requirement()],
        )


def _experiment(name: str) -> str | None:
    """One for each model, unless the user has chosen one in MLflow's own ways."""
    import mlflow

    if mlflow.active_run() or os.environ.get("MLFLOW_EXPERIMENT_NAME") or os.environ.get("MLFLOW_EXPERIMENT_ID"):
        return None
    existing = mlflow.get_experiment_by_name(name)
    return existing.experiment_id if existing else mlflow.create_experiment(name)


def _flat(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        name = prefix + re.sub(r"[^\w-]+", "_", str(key))
        yield from _flat(value, f"{name}.") if isinstance(value, Mapping) else [(name, value)]


def _requirement() -> str:
    """From where it was installed, as a package of its name in a public index may be anybody's."""
    package = distribution("lookback-features")
    if not (origin := json.loads(package.read_text("direct_url.json") or "{}")):
        return f"{package.name}=={package.version}"
    control = origin.get("vcs_info")
    url = f"{control['vcs']}+{origin['url']}@{control['commit_id']}" if control else origin["url"]
    return f"{package.name} @ {url}"
