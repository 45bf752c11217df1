"""Which part each row belongs to. It depends on the row alone, so the executors and this process agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lookback.modelling.encoding import STAMP
from lookback.modelling.splits import TimeSplit, hash_parts

STATIC_PARTS = ("test", "validation", "train", "train", "train")
CHANCE_OF_A_TWIN = 0.05


@dataclass(frozen=True)
class ByTime:
    key: str
    split: TimeSplit
    has_all_stamps: bool  # or else the split was made from a sample, and other rows have stamps between its dates

    def units(self, frame: pd.DataFrame) -> np.ndarray:
        return frame[self.key].to_numpy()

    def parts(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        return {
            name: self._among(frame[STAMP], name).to_numpy() for name in ("train", "validation", "test", "before_test")
        }

    def _among(self, stamps: pd.Series, part: str) -> pd.Series:
        dates = getattr(self.split, part)
        if self.has_all_stamps or not dates:
            return stamps.isin(dates)
        if part == "validation":
            return stamps.between(dates[0], dates[-1])
        return stamps >= dates[0] if part == "test" else stamps <= dates[-1]


@dataclass(frozen=True)
class ByHash:
    """Of each row's values, so that repeated rows are on one side, or else of its key."""

    key: str
    types: Mapping[str, Any]  # pandas' type of each column that is hashed

    @classmethod
    def of(cls, frame: pd.DataFrame, key: str, columns: Sequence[str]) -> "ByHash":
        """By the key where the columns have so few values that rows are alike by chance."""
        shares = (frame[name].value_counts(normalize=True, dropna=False) for name in columns)
        chance_of_a_match = np.prod([(of_values**2).sum() for of_values in shares])
        tell_rows_apart = bool(columns) and len(frame) * chance_of_a_match <= CHANCE_OF_A_TWIN
        return cls(key, {name: frame[name].dtype for name in sorted(columns)} if tell_rows_apart else {})

    def units(self, frame: pd.DataFrame) -> np.ndarray:
        if not self.types:
            return frame[self.key].to_numpy()
        # A hash depends on the type, and pandas picks that by whether these very rows have a null.
        columns = {
            name: frame[name].mask(frame[name].isna(), 0).astype(kind)
            if kind.kind in "bi"
            else frame[name].astype(kind)
            for name, kind in self.types.items()
        }
        return pd.util.hash_pandas_object(pd.DataFrame(columns), index=False).to_numpy()

    def parts(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        part = np.array(STATIC_PARTS)[hash_parts(self.units(frame), len(STATIC_PARTS), "part")]
        return {name: part == name for name in ("train", "validation", "test")} | {"before_test": part != "test"}


Parting = ByTime | ByHash
