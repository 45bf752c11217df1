"""Fitted models as plain arrays, which predict without Spark."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit

from lookback.modelling.categories import WithCategories
from lookback.modelling.exposure import Exposure
from lookback.modelling.lstm import Lstm
from lookback.modelling.onnx_model import Onnx
from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.trees import Trees

Link = Literal["identity", "logit", "log"]


@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray
    intercept: float
    means: np.ndarray | None = None  # of the inputs in training. Older files have none

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        # Unlike a BLAS product, this adds in the same order for every row, so equal rows get equal scores.
        return (inputs * self.coefficients).sum(axis=1) + self.intercept

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """SHAP values, with the inputs taken as independent."""
        return (inputs if self.means is None else inputs - self.means) * self.coefficients

    def spreads(self, inputs: np.ndarray) -> np.ndarray:
        """The standard deviation of each input's term."""
        return np.abs(self.coefficients) * inputs.std(axis=0)


Margin = Linear | Trees | Lstm | Onnx


@dataclass(frozen=True)
class Predictor:
    """One model with its preprocessing."""

    preprocessing: Preprocessing | WithCategories
    margin: Margin
    link: Link
    importances: np.ndarray  # a share for each column of the matrix
    exposure: Exposure | None = None  # with the link "log": what the prediction is a multiple of

    @classmethod
    def of(
        cls,
        preprocessing: Preprocessing | WithCategories,
        margin: Margin,
        link: Link,
        *,
        weights: np.ndarray,
        columns: int,
    ) -> "Predictor":
        """`weights` says how much each input matters, on any scale, and `columns` is the width of the matrix."""
        importances = np.bincount(preprocessing.sources, weights, minlength=columns)
        return cls(preprocessing, margin, link, importances / (importances.sum() or 1))

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return _from_margin(self.whole_margin(matrix), self.link)

    def whole_margin(self, matrix: np.ndarray) -> np.ndarray:
        margin = self.margin(self.preprocessing(matrix))
        return margin + np.log(self.exposure(matrix)) if self.exposure else margin

    def from_inputs(self, inputs: np.ndarray) -> np.ndarray:
        return _from_margin(self.margin(inputs), self.link)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Rows x columns: how far each value moves its row's margin."""
        values = self.margin.contributions(self.preprocessing(matrix))
        cells = self.preprocessing.sources + matrix.shape[1] * np.arange(len(matrix))[:, None]
        by_column = np.bincount(cells.ravel(), values.ravel(), matrix.size).reshape(matrix.shape)
        if self.exposure and len(matrix):
            by_column[:, self.exposure.column] += np.log(self.exposure(matrix)) - self.exposure.mean_log
        return by_column


@dataclass(frozen=True)
class Average:
    """The mean of one or more predictors, by default with equal weights."""

    members: tuple[Predictor, ...]
    weights: tuple[float, ...] | None = None
    of_margins: bool = False  # for members with one link. Their SHAP values then add up to the margin of the mean

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return self.from_margins([member.whole_margin(matrix) for member in self.members])

    def from_margins(self, margins: Sequence[np.ndarray]) -> np.ndarray:
        if self.of_margins:
            return _from_margin(self._mean(list(margins)), self.members[0].link)
        return self._mean([_from_margin(own, member.link) for member, own in zip(self.members, margins, strict=True)])

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return self._mean([member.contributions(matrix) for member in self.members])

    @property
    def importances(self) -> np.ndarray:
        return self._mean([member.importances for member in self.members])

    def discounted(self, factors: np.ndarray) -> "Average":
        """With the coefficients of each column of the matrix multiplied by its factor. Trees stay as they are."""

        def of_member(member: Predictor) -> Predictor:
            line = member.margin
            if not isinstance(line, Linear):
                return member
            coefficients = line.coefficients * factors[member.preprocessing.sources]
            return replace(member, margin=replace(line, coefficients=coefficients))

        return replace(self, members=tuple(map(of_member, self.members)))

    def _mean(self, values: list[np.ndarray]) -> np.ndarray:
        if self.weights is None:
            return np.add.reduce(values) / len(values)
        return np.add.reduce([weight * output for weight, output in zip(self.weights, values, strict=True)])


def _from_margin(margin: np.ndarray, link: Link) -> np.ndarray:
    if link == "logit":
        return expit(margin)
    return np.exp(margin) if link == "log" else margin
