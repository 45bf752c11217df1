"""A trained model on disk. Loading and using one needs no Spark, no JVM and no pickle."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from lookback.errors import LookbackError
from lookback.modelling.calibration import Calibration
from lookback.modelling.predictors import Average, Linear, Predictor, Trees
from lookback.modelling.preprocessing import Filled, Standardized
from lookback.workspace import Workspace, checked_name

FORMAT_VERSION = 1
FILE = "model.json"  # one file, so that a reader never gets the card of one model and the weights of the next
PARTS = {part.__name__: part for part in (Average, Calibration, Filled, Linear, Predictor, Standardized, Trees)}


@dataclass(frozen=True)
class Eligibility:
    """Whom a model learns from and scores: rows whose `feature` is known and no more than `at_most`."""

    feature: str
    at_most: float
    reason: str  # what to tell about any other row

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values <= self.at_most


@dataclass(frozen=True)
class Card:
    name: str
    view: str
    entity: str
    features: tuple[str, ...]
    eligibility: Eligibility
    data_range: dict[str, Any]
    parameters: dict[str, Any]
    metrics: dict[str, Any]


@dataclass(frozen=True)
class SavedModel:
    """Its methods take a float64 matrix of rows x `card.features`, with NaN for null."""

    card: Card
    classifier: Average
    calibration: Calibration
    amount: Predictor | None = None  # what an entity spends, given that it buys

    def predict(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.card.features):
            raise ValueError(f"{self.card.name} takes rows of {len(self.card.features)} features, not {matrix.shape}.")
        probability = self.calibration(self.classifier(matrix))
        if self.amount is None:
            return {"probability": probability}
        return {"probability": probability, "expected_sales": probability * self.amount(matrix)}

    def eligible(self, matrix: np.ndarray) -> np.ndarray:
        return self.card.eligibility(matrix[:, self.card.features.index(self.card.eligibility.feature)])

    @property
    def ineligible_reason(self) -> str:
        return self.card.eligibility.reason

    def write(self, folder: Path) -> None:
        parts = {name: orjson.Fragment(orjson.dumps(_plain(getattr(self, name)))) for name in _PART_NAMES}
        document = {"format_version": FORMAT_VERSION, "card": asdict(self.card), **parts}
        folder.mkdir(parents=True)
        (folder / FILE).write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, workspace: Workspace, name: str) -> "SavedModel":
        path = workspace.models / checked_name(name) / FILE
        if not path.is_file():
            existing = ", ".join(saved_names(workspace)) or "none"
            raise LookbackError(f"There is no model {name}. Make one with `lookback train`. Saved models: {existing}.")
        try:
            document = orjson.loads(path.read_bytes())
            if (version := document["format_version"]) != FORMAT_VERSION:
                raise LookbackError(
                    f"The model {name} is in format {version}, and this Lookback reads format {FORMAT_VERSION}. "
                    "Train it again."
                )
            card = document["card"]
            card |= {"features": tuple(card["features"]), "eligibility": Eligibility(**card["eligibility"])}
            model = cls(Card(**card), *(_restored(document[part]) for part in _PART_NAMES))
            # Builds the trees now rather than in the first request, and shows that the parts fit together.
            model.predict(np.full((1, len(model.card.features)), np.nan))
        except (LookupError, TypeError, ValueError) as error:
            raise LookbackError(f"The model {name} is damaged ({path}). Train it again.") from error
        return model


_PART_NAMES = ("classifier", "calibration", "amount")


def saved_names(workspace: Workspace) -> list[str]:
    return sorted(path.parent.name for path in workspace.models.glob(f"[a-z]*/{FILE}"))


def _plain(part: Any) -> Any:
    if type(part) in PARTS.values():
        return {"type": type(part).__name__} | {each.name: _plain(getattr(part, each.name)) for each in fields(part)}
    if isinstance(part, np.ndarray):
        return {"type": "float64" if part.dtype.kind == "f" else "int64", "values": part.tolist()}
    return [_plain(each) for each in part] if isinstance(part, tuple) else part


def _restored(plain: Any) -> Any:
    if isinstance(plain, dict):
        kind = plain.pop("type")
        if kind in ("float64", "int64"):
            return np.array(plain["values"], dtype=kind)
        return PARTS[kind](**{name: _restored(value) for name, value in plain.items()})
    return tuple(_restored(each) for each in plain) if isinstance(plain, list) else plain
