"""A trained model on disk. Loading and using one needs no Spark, no JVM and no pickle."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from lookback.errors import LookbackError
from lookback.modelling.calibration import Calibration
from lookback.modelling.card import Card
from lookback.modelling.parts import plain, restored
from lookback.modelling.predictors import Average, Predictor
from lookback.modelling.preprocessing import Ranked
from lookback.modelling.ranges import Range
from lookback.modelling.reasons import Reasons
from lookback.modelling.reference import Reference
from lookback.workspace import Workspace, checked_name
from lookback.workspace.files import replacing

FORMAT_VERSION = 2
FILE = "model.json"  # one file, so that a reader never gets the card of one model and the weights of the next
PART_NAMES = ("classifier", "calibration", "amount", "reference", "regressor", "interval")
ROW_FIELDS = ("entities", "stamps", "values")  # of the reference in a file that has not been migrated
ROWS_EXPLAINED_AT_ONCE = 10_000


@dataclass(frozen=True)
class SavedModel:
    """A trained model: a classifier with its calibration, or else a regressor with its interval.

    Its methods take a float64 matrix with a column for each of `card.features` and NaN for null.
    `card.encoding.of_frame` makes one from a pandas frame.

    Attributes:
        card: What the model is: its name, version, entity, features, question and test figures.
    """

    card: Card
    classifier: Average | None = None
    calibration: Calibration | None = None
    amount: Predictor | None = None  # what an entity spends, given that it buys
    reference: Reference | None = None
    regressor: Average | None = None
    interval: Range | None = None

    @property
    def predictor(self) -> Average:
        predictor = self.classifier or self.regressor
        if predictor is None:
            raise ValueError(f"{self.card.name} has neither a classifier nor a regressor.")
        return predictor

    @property
    def score_name(self) -> str:
        """The output of `predict` by which entities are ranked."""
        return "prediction" if self.regressor else "probability"

    def with_card(self, **changes: Any) -> "SavedModel":
        return replace(self, card=replace(self.card, **changes))

    def predict(self, matrix: np.ndarray) -> dict[str, np.ndarray]:
        """Score rows of features.

        Args:
            matrix: A row for each entity and a column for each of `card.features`.

        Returns:
            An array for each output: `probability`, or else `prediction` with `low` and `high`.

        Examples:
            >>> import numpy as np
            >>> from lookback.modelling.saved import SavedModel
            >>> from lookback.workspace import Workspace
            >>> model = SavedModel.load(Workspace.find(), "big_spender")
            >>> model.predict(np.zeros((2, len(model.card.features))))["probability"].shape
            (2,)
        """
        if matrix.ndim != 2 or matrix.shape[1] != len(self.card.features):
            raise ValueError(f"{self.card.name} takes rows of {len(self.card.features)} features, not {matrix.shape}.")
        scores = self.predictor(matrix)
        outputs = {self.score_name: self.calibration(scores) if self.calibration else scores}
        if self.amount:
            outputs["expected_sales"] = outputs["probability"] * self.amount(matrix)
        if self.interval:
            outputs["low"], outputs["high"] = self.interval(scores)
        return outputs

    def actions(self, scores: np.ndarray) -> list[str] | None:
        """What to do about each row, if the model advises."""
        if (decision := self.card.decision) is None:
            return None
        return [decision.above if score >= decision.threshold else decision.below for score in scores.tolist()]

    def reasons(self, matrix: np.ndarray) -> list[list[str]]:
        """The three things that move each row's score most, in words and strongest first.

        Args:
            matrix: As for `predict`.
        """
        of_whole_table = self.predictor.contributions(matrix) if self.needs_whole_table else None
        reasons = []
        for start in range(0, len(matrix), ROWS_EXPLAINED_AT_ONCE):
            block = slice(start, start + ROWS_EXPLAINED_AT_ONCE)
            values = self.predictor.contributions(matrix[block]) if of_whole_table is None else of_whole_table[block]
            reasons += self._reasons(matrix[block], values)
        return reasons

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self.card.encoding, self.card.flags, self.card.headers)

    def exclusions(self, matrix: np.ndarray) -> list[str | None]:
        """For each row, the reason of the first rule that leaves it out, or None if it is eligible."""
        reasons: list[str | None] = [None] * len(matrix)
        for rule in reversed(self.card.eligibility):
            kept = rule(matrix, self.card.features).tolist()
            reasons = [reason if keep else rule.reason for reason, keep in zip(reasons, kept, strict=True)]
        return reasons

    def eligible(self, matrix: np.ndarray) -> np.ndarray:
        """Whether each row is one that the model's task asks about, by its `where`.

        Args:
            matrix: As for `predict`.
        """
        return np.array([reason is None for reason in self.exclusions(matrix)], dtype=bool)

    @cached_property
    def needs_whole_table(self) -> bool:
        return any(isinstance(member.preprocessing, Ranked) for member in self.predictor.members)

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.write_over(folder / FILE)

    def write_over(self, path: Path) -> None:
        parts = {name: orjson.Fragment(orjson.dumps(plain(getattr(self, name)))) for name in PART_NAMES}
        document = {"format_version": FORMAT_VERSION, "card": asdict(self.card), **parts}
        with replacing(path) as draft:
            draft.write_bytes(orjson.dumps(document, option=orjson.OPT_INDENT_2))

    @classmethod
    def load(cls, workspace: Workspace, name: str) -> "SavedModel":
        """Load the version of a model that is in use.

        Args:
            workspace: The workspace in which it was trained.
            name: The model's name, which is that of its task.

        Raises:
            LookbackError: If there is no such model, none of its versions is in use, or its file is damaged.

        Examples:
            >>> from lookback.modelling.saved import SavedModel
            >>> from lookback.workspace import Workspace
            >>> model = SavedModel.load(Workspace.find(), "big_spender")
            >>> "sales_4w" in model.card.features
            True
        """
        path = workspace.models / checked_name(name) / FILE
        if not path.is_file() and any(path.parent.glob(f"versions/*/{FILE}")):
            raise LookbackError(
                f"No version of {name} is in use, as none was as good as the plain baselines. "
                f"`lookback models {name}` shows them, and `lookback promote {name}` puts the latest to use."
            )
        if not path.is_file():
            existing = ", ".join(saved_names(workspace)) or "none"
            raise LookbackError(f"There is no model {name}. Make one with `lookback train`. Saved models: {existing}.")
        return cls.read(path, name)

    @classmethod
    def read(cls, path: Path, name: str) -> "SavedModel":
        try:
            document = _document(path, name)
            card = Card.of(document["card"], document["format_version"])
            for field in ROW_FIELDS:
                (document.get("reference") or {}).pop(field, None)
            model = cls(card, **{part: restored(document.get(part)) for part in PART_NAMES})
            # Builds the trees now rather than in the first request, and shows that the parts fit together.
            unknown = np.full((1, len(card.features)), np.nan)
            model.predict(unknown)
            model.exclusions(unknown)
        except (LookupError, TypeError, ValueError) as error:
            raise _damaged(path, name) from error
        return model


def read_card(path: Path, name: str) -> Card:
    """A model's card, without the cost of building the model."""
    try:
        document = _document(path, name)
        return Card.of(document["card"], document["format_version"])
    except (LookupError, TypeError, ValueError) as error:
        raise _damaged(path, name) from error


def _document(path: Path, name: str) -> dict[str, Any]:
    document = orjson.loads(path.read_bytes())
    if (version := document["format_version"]) not in range(1, FORMAT_VERSION + 1):
        raise LookbackError(
            f"The model {name} is in format {version}, and this Lookback reads formats up to {FORMAT_VERSION}. "
            "Upgrade Lookback, or train the model again."
        )
    return document


def _damaged(path: Path, name: str) -> LookbackError:
    return LookbackError(f"The model {name} is damaged ({path}). Train it again, or see `lookback rollback`.")


def saved_names(workspace: Workspace) -> list[str]:
    return sorted(path.parent.name for path in workspace.models.glob(f"[a-z]*/{FILE}"))
