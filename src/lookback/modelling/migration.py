"""Taking the training rows out of models that were saved with some."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling import samples
from lookback.modelling.parts import restored
from lookback.modelling.saved import FILE, ROW_FIELDS, SavedModel
from lookback.workspace import Workspace
from lookback.workspace.files import locked


def migrate(workspace: Workspace, name: str) -> None:
    """Move any training rows out of a model's files. The version in use comes last, so a killed run is noticed."""
    folder = workspace.models / name
    if not _has_rows(folder / FILE):
        return
    with locked(folder / "lock"):
        for path in (*folder.glob(f"versions/[0-9]*/{FILE}"), folder / FILE):
            if _has_rows(path):
                with suppress(LookbackError):  # whatever uses a damaged model says so
                    _move_rows(workspace, name, path)
        for corrected in folder.glob(".probes-*.npy"):
            corrected.unlink()


def _has_rows(path: Path) -> bool:
    if not path.is_file() or b'"stamps"' not in (content := path.read_bytes()):
        return False
    with suppress(ValueError):
        return "stamps" in (orjson.loads(content).get("reference") or {})
    return False


def _move_rows(workspace: Workspace, name: str, path: Path) -> None:
    model, reference = SavedModel.read(path, name), orjson.loads(path.read_bytes())["reference"]
    entities, micros, values = (restored(reference[field]) for field in ROW_FIELDS)
    corrected = workspace.models / name / f".probes-{model.card.version}.npy"
    if corrected.exists():
        values = np.load(corrected)
    stamps = pd.to_datetime(micros, unit="us", utc=True)
    probes = samples.probes(model.card.entity, entities=entities, stamps=stamps, values=values)
    samples.Samples(probes=probes).write(workspace, model.card)
    model.write_over(path)
