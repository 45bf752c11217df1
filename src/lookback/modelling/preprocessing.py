"""From a matrix of features to a model's inputs. The same object does this in training and in serving."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CLIP_QUANTILES = (0.001, 0.999)


@dataclass(frozen=True)
class Filled:
    """Inputs for trees: some columns, with a fixed value for nulls. An infinity counts as a null."""

    columns: np.ndarray
    fill: np.ndarray

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix.take(self.columns, axis=1)
        return np.where(np.isfinite(values), values, self.fill)

    @property
    def sources(self) -> np.ndarray:
        """The column of the matrix that each input comes from."""
        return self.columns


@dataclass(frozen=True)
class Standardized:
    """Inputs for linear models: the logarithms of some columns, then a flag for each of `flagged` that is null.

    Values are held within the range seen in training, so that a linear model never extrapolates.
    """

    columns: np.ndarray
    fill: np.ndarray
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    flagged: np.ndarray

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix.take(self.columns, axis=1)
        values = np.where(np.isfinite(values), values, self.fill).clip(self.low, self.high)
        flags = ~np.isfinite(matrix.take(self.flagged, axis=1))
        return np.concatenate([(_signed_log(values) - self.centre) / self.scale, flags], axis=1)

    @property
    def sources(self) -> np.ndarray:
        return np.concatenate([self.columns, self.flagged])


Preprocessing = Filled | Standardized


def nulls_as_zero(matrix: np.ndarray, columns: Sequence[int]) -> Filled:
    return Filled(np.array(columns), np.zeros(len(columns)))


def nulls_apart(matrix: np.ndarray, columns: Sequence[int]) -> Filled:
    """Nulls go below every value, where one split can set them apart."""
    values = matrix[:, columns]
    return Filled(np.array(columns), values.min(axis=0, initial=0, where=np.isfinite(values)) - 1)


def standardized(matrix: np.ndarray, columns: Sequence[int]) -> Standardized:
    """Nulls become the median. Columns and flags that never vary are left out."""
    chosen = np.array(columns)
    known = np.isfinite(matrix[:, chosen])
    flagged = chosen[known.any(axis=0) & ~known.all(axis=0)]
    chosen = chosen[known.any(axis=0)]
    values = np.where(np.isfinite(matrix[:, chosen]), matrix[:, chosen], np.nan)
    low, high, median = np.nanquantile(values, [*CLIP_QUANTILES, 0.5], axis=0).reshape(3, -1)
    logs = _signed_log(np.where(np.isnan(values), median, values).clip(low, high))
    varies = ~np.isclose(low, high, rtol=1e-9, atol=0)
    statistics = (median, low, high, logs.mean(axis=0), logs.std(axis=0))
    fill, low, high, centre, scale = (each[varies] for each in statistics)
    return Standardized(chosen[varies], fill, low, high, centre, scale, flagged)


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values)), values)
