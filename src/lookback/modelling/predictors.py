"""Fitted models as plain arrays, which predict without Spark."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit

from lookback.modelling.preprocessing import Preprocessing
from lookback.modelling.trees import Trees

Link = Literal["identity", "logit", "log"]


@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray
    intercept: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        # Unlike a BLAS product, this adds in the same order for every row, so equal rows get equal scores.
        return (inputs * self.coefficients).sum(axis=1) + self.intercept

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        return inputs * self.coefficients


@dataclass(frozen=True)
class Predictor:
    """One MLlib model with its preprocessing."""

    preprocessing: Preprocessing
    margin: Linear | Trees
    link: Link
    importances: np.ndarray  # a share for each column of the matrix

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        margin = self.margin(self.preprocessing(matrix))
        if self.link == "logit":
            return expit(margin)
        return np.exp(margin) if self.link == "log" else margin

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        """Rows x columns: how far each value moves its row's margin."""
        belongs = self.preprocessing.sources[:, None] == np.arange(matrix.shape[1])
        return self.margin.contributions(self.preprocessing(matrix)) @ belongs


@dataclass(frozen=True)
class Average:
    """The mean of one or more predictors."""

    members: tuple[Predictor, ...]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return np.add.reduce([member(matrix) for member in self.members]) / len(self.members)

    def contributions(self, matrix: np.ndarray) -> np.ndarray:
        return np.mean([member.contributions(matrix) for member in self.members], axis=0)

    @property
    def importances(self) -> np.ndarray:
        return np.mean([member.importances for member in self.members], axis=0)
