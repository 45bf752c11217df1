"""The few rows by which a model's version is checked later. They name entities, so they lie apart from the model.

data/samples/MODEL/VERSION/probes.parquet   some training rows, which show whether a feature was redefined
data/samples/MODEL/VERSION/test.parquet     the test rows' predictions, which a later version has to match
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.modelling.rows import Rows
from lookback.workspace import Workspace
from lookback.workspace.files import replacing

PROBES, TEST = "probes", "test"
VALUES, PREDICTION = "__values", "__prediction"
PROBES_AT_RANDOM = 200


@dataclass(frozen=True)
class Samples:
    """Each frame has the entity's key and the stamp."""

    probes: pd.DataFrame | None = None
    test: pd.DataFrame | None = None

    def write(self, workspace: Workspace, card: Card) -> None:
        for kind, frame in ((PROBES, self.probes), (TEST, self.test)):
            if frame is not None:
                with replacing(_path(workspace, card, kind)) as draft:
                    frame.to_parquet(draft, index=False)


def read(workspace: Workspace, card: Card, kind: str) -> pd.DataFrame | None:
    path = _path(workspace, card, kind)
    return pd.read_parquet(path) if path.exists() else None


def folder_of(workspace: Workspace, card: Card) -> Path:
    return workspace.samples / card.name / str(card.version)


def probes_of(rows: Rows, key: str) -> pd.DataFrame:
    """Random training rows, and those with each feature's extremes, so that a feature that is nearly always 0 shows."""
    known = np.nan_to_num(rows.matrix)
    some = np.random.default_rng(0).permutation(len(rows))[:PROBES_AT_RANDOM]
    chosen = rows.where(np.unique(np.concatenate([some, known.argmax(axis=0), known.argmin(axis=0)])))
    return probes(key, entities=list(chosen.entities), stamps=chosen.stamps, values=chosen.matrix)


def probes(key: str, *, entities: Sequence[str], stamps: pd.DatetimeIndex, values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({key: entities, STAMP: stamps, VALUES: list(values)})


def _path(workspace: Workspace, card: Card, kind: str) -> Path:
    return folder_of(workspace, card) / f"{kind}.parquet"
