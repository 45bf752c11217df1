"""The rows that a model learns from or is judged on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

import numpy as np
import pandas as pd

STAMP = "event_timestamp"

Codes = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Rows:
    """Sorted by stamp and entity, so that nothing learned from them depends on the order in which they arrived."""

    entities: np.ndarray
    stamps: pd.DatetimeIndex
    features: tuple[str, ...]
    matrix: np.ndarray  # rows x features, float64, NaN for null
    labels: np.ndarray  # 0 or 1
    amounts: np.ndarray | None = None
    groups: np.ndarray | None = None  # entities of one group are copies of each other
    code: Mapping[str, str] = field(default_factory=dict)  # each view's digest when the rows were retrieved

    @classmethod
    def of(
        cls,
        frame: pd.DataFrame,
        entity: str,
        features: Sequence[str],
        label: str,
        amount: str | None = None,
        group: str | None = None,
    ) -> "Rows":
        frame = frame.sort_values([STAMP, entity])
        return cls(
            entities=frame[entity].to_numpy(),
            stamps=pd.DatetimeIndex(pd.to_datetime(frame[STAMP], utc=True)),
            features=tuple(features),
            matrix=feature_matrix(frame, features),
            labels=frame[label].to_numpy(dtype=np.int64),
            amounts=frame[amount].to_numpy(dtype=np.float64) if amount else None,
            groups=frame[group].to_numpy() if group else None,
        )

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """One after the other, without amounts or groups."""
        return cls(
            entities=np.concatenate([part.entities for part in parts]),
            stamps=parts[0].stamps.append([part.stamps for part in parts[1:]]),
            features=parts[0].features,
            matrix=np.concatenate([part.matrix for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def units(self) -> np.ndarray:
        """What must never lie on both sides of a split, and is resampled whole."""
        return self.entities if self.groups is None else self.groups

    def with_features(self, features: Sequence[str]) -> "Rows":
        return replace(self, features=tuple(features), matrix=self.matrix[:, [*map(self.features.index, features)]])

    def column(self, feature: str) -> np.ndarray:
        return self.matrix[:, self.features.index(feature)]

    def where(self, keep: np.ndarray) -> "Rows":
        return replace(
            self,
            entities=self.entities[keep],
            stamps=self.stamps[keep],
            matrix=self.matrix[keep],
            labels=self.labels[keep],
            amounts=None if self.amounts is None else self.amounts[keep],
            groups=None if self.groups is None else self.groups[keep],
        )

    def at(self, stamps: Collection[datetime]) -> "Rows":
        return self.where(self.stamps.isin(stamps))

    def dates(self) -> dict[datetime, np.ndarray]:
        """The positions of each stamp's rows."""
        return {stamp.to_pydatetime(): np.flatnonzero(self.stamps == stamp) for stamp in self.stamps.unique()}

    def rankable_dates(self) -> dict[datetime, np.ndarray]:
        """The same, for the stamps that have both outcomes. At any other, no order is better than another."""
        return {stamp: at for stamp, at in self.dates().items() if 0 < self.labels[at].sum() < len(at)}


def feature_matrix(frame: pd.DataFrame, features: Sequence[str], codes: Codes | None = None) -> np.ndarray:
    """`codes` has a number for each known value of each category. Any other value is null."""
    coded = {name: frame[name].map(of) for name, of in (codes or {}).items()}
    return frame[list(features)].assign(**coded).astype(np.float64).to_numpy()
