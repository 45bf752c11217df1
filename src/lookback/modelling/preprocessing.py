"""From a matrix of features to a model's inputs. The same object does this in training and in serving."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CLIP_QUANTILES = (0.001, 0.999)
ROWS_FOR_QUANTILES = 20_000
RANK_VARIANCE = 1 / 12


@dataclass(frozen=True)
class Filled:
    """Inputs for trees: some columns, with nulls imputed by a fixed value. An infinity counts as a null."""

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


@dataclass(frozen=True)
class Scaled:
    """Some columns, with the training rows' least value at 0 and their greatest at 1. A null is -1."""

    columns: np.ndarray
    low: np.ndarray
    span: np.ndarray

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix.take(self.columns, axis=1)
        return np.where(np.isfinite(values), ((values - self.low) / self.span).clip(0, 1), -1)

    @property
    def sources(self) -> np.ndarray:
        return self.columns


@dataclass(frozen=True)
class Ranked:
    """Each value's percentile among the rows that are passed with it, less a half. A null is 0.

    So the rows must be the whole of one business, and no row can be scored alone.
    """

    columns: np.ndarray
    whiten: bool = False
    bends: np.ndarray | None = None  # of each column. Above 0 its highest values count for more, and below its lowest

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        from scipy.stats import rankdata  # slow to import, and serving does not need it

        values = matrix.take(self.columns, axis=1)
        known = np.isfinite(values)
        places = rankdata(np.where(known, values, np.inf), axis=0)
        ranks = np.where(known, (places - 0.5) / known.sum(axis=0).clip(min=1) - 0.5, 0)
        if self.bends is not None:
            return bent(ranks, self.bends)
        if not self.whiten:
            return ranks
        variances, axes = np.linalg.eigh(ranks.T @ ranks / len(ranks) / RANK_VARIANCE + np.eye(len(self.columns)))
        return np.where(ranks.any(axis=0), ranks @ (axes / np.sqrt(variances)) @ axes.T, 0)

    @property
    def sources(self) -> np.ndarray:
        return self.columns


@dataclass(frozen=True)
class Encoded(Filled):
    """As `Filled`, but a category's code is looked up in its table, and all is rounded to float32 as XGBoost does."""

    tables: tuple[np.ndarray, ...]  # empty for a column of numbers

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        values = super().__call__(matrix)
        for i, (column, table) in enumerate(zip(self.columns, self.tables, strict=True)):
            if len(table):
                codes = matrix[:, column]
                is_known = (codes >= 0) & (codes < len(table))  # a value that was never seen counts as a null
                values[:, i] = self.fill[i]
                values[is_known, i] = table[codes[is_known].astype(int)]
        return values.astype(np.float32).astype(np.float64)


Preprocessing = Filled | Standardized | Scaled | Ranked


def nulls_as_zero(matrix: np.ndarray, columns: Sequence[int]) -> Filled:
    return Filled(np.array(columns), np.zeros(len(columns)))


def nulls_apart(matrix: np.ndarray, columns: Sequence[int]) -> Filled:
    """Nulls go below every value, where one split can set them apart."""
    values = matrix[:, columns]
    return Filled(np.array(columns), values.min(axis=0, initial=0, where=np.isfinite(values)) - 1)


def varying(matrix: np.ndarray, columns: Sequence[int]) -> dict[int, np.ndarray]:
    """The known values of each of these columns that has two different ones."""
    known = {column: matrix[np.isfinite(matrix[:, column]), column] for column in columns}
    return {column: values for column, values in known.items() if len(values) and np.ptp(values) > 0}


def nulls_as_median(matrix: np.ndarray, columns: Sequence[int]) -> Filled:
    known = varying(matrix, columns)
    medians = np.array([np.median(values) for values in known.values()])
    return Filled(np.array(list(known), dtype=int), medians)


def min_max(matrix: np.ndarray, columns: Sequence[int]) -> Scaled:
    known = varying(matrix, columns)
    low = np.array([values.min() for values in known.values()])
    span = np.array([np.ptp(values) for values in known.values()])
    return Scaled(np.array(list(known), dtype=int), low, span)


def standardized(matrix: np.ndarray, columns: Sequence[int]) -> Standardized:
    """Nulls become the median. Columns and flags that never vary are left out."""
    chosen = np.array(columns)
    known = np.isfinite(matrix).take(chosen, axis=1)
    flagged = chosen[known.any(axis=0) & ~known.all(axis=0)]
    values = matrix[:: 1 + len(matrix) // ROWS_FOR_QUANTILES].take(chosen, axis=1)
    has_values = np.isfinite(values).any(axis=0)
    chosen, values = chosen[has_values], np.where(np.isfinite(values), values, np.nan)[:, has_values]
    low, high, median = np.nanquantile(values, [*CLIP_QUANTILES, 0.5], axis=0).reshape(3, -1)
    logs = _signed_log(np.where(np.isnan(values), median, values).clip(low, high))
    varies = ~np.isclose(low, high, rtol=1e-9, atol=0)
    return Standardized(
        columns=chosen[varies],
        fill=median[varies],
        low=low[varies],
        high=high[varies],
        centre=logs.mean(axis=0)[varies],
        scale=logs.std(axis=0)[varies],
        flagged=flagged,
    )


def bent(ranks: np.ndarray, bends: np.ndarray) -> np.ndarray:
    """Centred ranks on an exponential curve. A positive bend stretches the high ranks, and a negative one the low."""
    return np.expm1(bends * ranks) / bends


def _signed_log(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.log1p(np.abs(values)), values)
