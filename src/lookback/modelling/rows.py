"""The rows that a model learns from or is judged on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lookback.modelling.encoding import STAMP, Encoding

if TYPE_CHECKING:
    from lookback.modelling.spread import Spread

FEWEST_ROWS_PER_LIST = 10
MOST_LISTS = 100


@dataclass(frozen=True)
class Rows:
    """Features and labels. They are sorted, so nothing learned depends on the order in which they arrived."""

    entities: np.ndarray
    stamps: pd.DatetimeIndex
    features: tuple[str, ...]
    matrix: np.ndarray  # rows x features, float64, NaN for null
    labels: np.ndarray  # whole numbers 0 or 1 for a yes or no, and floats for a number
    amounts: np.ndarray | None = None
    groups: np.ndarray | None = None  # entities of one group are copies of each other
    code: Mapping[str, str] = field(default_factory=dict)  # each view's digest when the rows were retrieved
    categories: frozenset[str] = frozenset()  # the features whose numbers are codes
    # The features that no model may learn from, such as one that only says who is eligible.
    unused: frozenset[str] = frozenset()
    whole: "Spread | None" = None  # the rows on the engine that these are a sample of. MLlib learns from those

    @classmethod
    def of(
        cls, frame: pd.DataFrame, entity: str, features: Sequence[str], label: str, amount: str | None = None
    ) -> "Rows":
        """From a frame of numbers with a label of 0 or 1, sorted by stamp and entity."""
        frame = frame.sort_values([STAMP, entity])
        return cls(
            entities=frame[entity].to_numpy(),
            stamps=pd.DatetimeIndex(pd.to_datetime(frame[STAMP], utc=True)),
            features=tuple(features),
            matrix=Encoding(features).of_frame(frame),
            labels=frame[label].to_numpy(dtype=np.int64),
            amounts=frame[amount].to_numpy(dtype=np.float64) if amount else None,
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """The parts one after the other, without amounts or groups."""
        return replace(
            parts[0],
            entities=np.concatenate([part.entities for part in parts]),
            stamps=parts[0].stamps.append([part.stamps for part in parts[1:]]),
            matrix=np.concatenate([part.matrix for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            amounts=None,
            groups=None,
            whole=None,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def total(self) -> int:
        """The number of rows that a fit learns from."""
        return self.whole.rows if self.whole else len(self)

    @property
    def is_regression(self) -> bool:
        return self.labels.dtype.kind == "f"

    @property
    def used(self) -> list[str]:
        return [name for name in self.features if name not in self.unused]

    @property
    def units(self) -> np.ndarray:
        """Each row's entity or group. A unit never lies on both sides of a split, and is resampled whole."""
        return self.entities if self.groups is None else self.groups

    def with_features(self, features: Sequence[str]) -> "Rows":
        return replace(
            self, features=tuple(features), matrix=self.matrix[:, [*map(self.features.index, features)]], whole=None
        )

    def column(self, feature: str) -> np.ndarray:
        return self.matrix[:, self.features.index(feature)]

    def where(self, keep: np.ndarray | slice) -> "Rows":
        return replace(
            self,
            entities=self.entities[keep],
            stamps=self.stamps[keep],
            matrix=self.matrix[keep],
            labels=self.labels[keep],
            amounts=None if self.amounts is None else self.amounts[keep],
            groups=None if self.groups is None else self.groups[keep],
            whole=None,
        )

    def about(self, count: int) -> "Rows":
        """At most `count` of the rows, evenly spread."""
        return self.where(slice(None, None, 1 + (len(self) - 1) // count)) if len(self) > count else self

    def at(self, stamps: Collection[datetime]) -> "Rows":
        return self.where(self.stamps.isin(stamps))

    def dates(self) -> dict[datetime, np.ndarray]:
        """The positions of each stamp's rows."""
        places, stamps = self.stamps.factorize(sort=True)
        positions = np.split(np.argsort(places, kind="stable"), np.bincount(places).cumsum()[:-1])
        return dict(zip(stamps.to_pydatetime(), positions, strict=False))

    def lists(self) -> dict[datetime, np.ndarray]:
        """The rows that are ranked against each other: those of one stamp, or all where few rows share a stamp."""
        count = self.stamps.nunique()
        if count > MOST_LISTS or count * FEWEST_ROWS_PER_LIST > len(self) > 0:
            return {self.stamps.min().to_pydatetime(): np.arange(len(self))}
        return self.dates()

    def rankable_lists(self) -> dict[datetime, np.ndarray]:
        """The lists that have both outcomes. In any other, no order is better than another."""
        return {stamp: rows for stamp, rows in self.lists().items() if 0 < self.labels[rows].sum() < len(rows)}
