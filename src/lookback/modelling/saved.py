"""A trained model on disk. Loading and using one needs no Spark, no JVM and no pickle."""

import math
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from lookback.errors import LookbackError
from lookback.modelling.calibration import Calibration
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Average, Predictor
from lookback.modelling.preprocessing import Ranked
from lookback.modelling.reference import Reference
from lookback.workspace import Workspace, checked_name

FORMAT_VERSION = 1
REASONS = 3
FILE = "model.json"  # one file, so that a reader never gets the card of one model and the weights of the next


@dataclass(frozen=True)
class Eligibility:
    """Whom a model learns from and scores: rows whose `feature` is known and within the bounds."""

    feature: str
    at_most: float | None
    reason: str  # what to tell about any other row
    at_least: float | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        kept = values <= (np.inf if self.at_most is None else self.at_most)
        return kept if self.at_least is None else kept & (values >= self.at_least)


@dataclass(frozen=True)
class Decision:
    """What to do about a probability at or above the threshold, and about one below it."""

    threshold: float
    above: str
    below: str


@dataclass(frozen=True)
class Card:
    name: str
    view: str
    entity: str
    features: tuple[str, ...]
    eligibility: tuple[Eligibility, ...]
    data_range: dict[str, Any]
    parameters: dict[str, Any]
    metrics: dict[str, Any]
    decision: Decision | None = None  # a model that advises also gives its reasons
    codes: dict[str, dict[str, int]] = field(default_factory=dict)  # the number that stands for each category's value
    code: dict[str, str] = field(default_factory=dict)  # the digest of each view's SQL
    version: int = 0

    @cached_property
    def views(self) -> list[str]:
        return list(dict.fromkeys([self.view, *(name.partition(":")[0] for name in self.features if ":" in name)]))

    def shown(self, feature: str, value: float) -> str:
        if math.isnan(value):
            return "unknown"
        if feature in self.codes:
            return list(self.codes[feature])[int(value)]
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class SavedModel:
    """Its methods take a float64 matrix of rows x `card.features`, with NaN for null."""

    card: Card
    classifier: Average
    calibration: Calibration
    amount: Predictor | None = None  # what an entity spends, given that it buys
    reference: Reference | None = None

    def with_card(self, **changes: Any) -> "SavedModel":
        return replace(self, card=replace(self.card, **changes))

    def predict(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        if matrix.ndim != 2 or matrix.shape[1] != len(self.card.features):
            raise ValueError(f"{self.card.name} takes rows of {len(self.card.features)} features, not {matrix.shape}.")
        probability = self.calibration(self.classifier(matrix))
        if self.amount is None:
            return {"probability": probability}
        return {"probability": probability, "expected_sales": probability * self.amount(matrix)}

    def advise(self, matrix: np.ndarray, probability: np.ndarray) -> dict[str, list[Any]]:
        """Each row's `action`, and as `reasons` the values that move its score most. Empty without a decision."""
        if (decision := self.card.decision) is None:
            return {}
        pulls = self.classifier.contributions(matrix)
        strongest = np.argsort(-np.abs(pulls), axis=1, kind="stable")[:, :REASONS]
        values, pulls = (np.take_along_axis(each, strongest, axis=1).tolist() for each in (matrix, pulls))
        reasons = [
            [_reason(self.card, column, value, pull) for column, value, pull in zip(*row, strict=True) if pull]
            for row in zip(strongest.tolist(), values, pulls, strict=True)
        ]
        return {
            "action": np.where(probability >= decision.threshold, decision.above, decision.below).tolist(),
            "reasons": reasons,
        }

    def exclusions(self, matrix: np.ndarray) -> list[str | None]:
        """For each row, the reason of the first rule that leaves it out, or None if it is eligible."""
        reasons: list[str | None] = [None] * len(matrix)
        for rule in reversed(self.card.eligibility):
            kept = rule(matrix[:, self.card.features.index(rule.feature)]).tolist()
            reasons = [reason if keep else rule.reason for reason, keep in zip(reasons, kept, strict=True)]
        return reasons

    def eligible(self, matrix: np.ndarray) -> np.ndarray:
        return np.array([reason is None for reason in self.exclusions(matrix)], dtype=bool)

    @property
    def needs_whole_table(self) -> bool:
        return any(isinstance(member.preprocessing, Ranked) for member in self.classifier.members)

    def write(self, folder: Path) -> None:
        parts = {name: orjson.Fragment(orjson.dumps(plain(getattr(self, name)))) for name in _PART_NAMES}
        document = {"format_version": FORMAT_VERSION, "card": asdict(self.card), **parts}
        folder.mkdir(parents=True)
        (folder / FILE).write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, workspace: Workspace, name: str) -> "SavedModel":
        path = workspace.models / checked_name(name) / FILE
        if not path.is_file():
            existing = ", ".join(saved_names(workspace)) or "none"
            raise LookbackError(f"There is no model {name}. Make one with `lookback train`. Saved models: {existing}.")
        return cls.read(path, name)

    @classmethod
    def read(cls, path: Path, name: str) -> "SavedModel":
        try:
            document = orjson.loads(path.read_bytes())
            if (version := document["format_version"]) != FORMAT_VERSION:
                raise LookbackError(
                    f"The model {name} is in format {version}, and this Lookback reads format {FORMAT_VERSION}. "
                    "Train it again."
                )
            card = document["card"]
            card |= {
                "features": tuple(card["features"]),
                "eligibility": tuple(Eligibility(**rule) for rule in card["eligibility"]),
            }
            card["decision"] = card["decision"] and Decision(**card["decision"])
            model = cls(Card(**card), *(restored(document[part]) for part in _PART_NAMES))
            # Builds the trees now rather than in the first request, and shows that the parts fit together.
            unknown = np.full((1, len(model.card.features)), np.nan)
            model.advise(unknown, model.predict(unknown)["probability"])
        except (LookupError, TypeError, ValueError) as error:
            raise LookbackError(
                f"The model {name} is damaged ({path}). Train it again, or see `lookback rollback`."
            ) from error
        return model


_PART_NAMES = ("classifier", "calibration", "amount", "reference")


def _reason(card: Card, column: int, value: float, pull: float) -> str:
    feature = card.features[column]
    return f"{feature} is {card.shown(feature, value)}, which {'raises' if pull > 0 else 'lowers'} the score"


def saved_names(workspace: Workspace) -> list[str]:
    return sorted(path.parent.name for path in workspace.models.glob(f"[a-z]*/{FILE}"))
