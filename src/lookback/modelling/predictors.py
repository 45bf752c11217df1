"""Fitted models as plain arrays, which predict without Spark."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import treelite
from scipy.special import expit
from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

from lookback.modelling.preprocessing import Preprocessing

LEAF = -1
ROWS_WORTH_THREADS = 1000

Link = Literal["identity", "logit", "log"]


@dataclass(frozen=True)
class Linear:
    coefficients: np.ndarray
    intercept: float

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        # Unlike a BLAS product, this adds in the same order for every row, so equal rows get equal scores.
        return (inputs * self.coefficients).sum(axis=1) + self.intercept


@dataclass(frozen=True)
class Trees:
    """The sum of one leaf of each tree. The nodes of all trees lie end to end, each tree's root first."""

    inputs: int
    sizes: np.ndarray  # nodes in each tree
    feature: np.ndarray  # LEAF at a leaf
    value: np.ndarray  # a leaf's output, or the greatest input that goes left
    left: np.ndarray  # counted from the tree's root
    right: np.ndarray

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        threads = -1 if len(inputs) >= ROWS_WORTH_THREADS else 1
        return treelite.gtil.predict(self._model, inputs, nthread=threads).reshape(-1)

    @cached_property
    def _model(self) -> treelite.Model:
        count = len(self.sizes)
        builder = ModelBuilder(
            threshold_type="float64",
            leaf_output_type="float64",
            metadata=Metadata(self.inputs, "kRegressor", False, num_target=1, num_class=[1], leaf_vector_shape=(1, 1)),
            tree_annotation=TreeAnnotation(count, target_id=[0] * count, class_id=[0] * count),
            postprocessor=PostProcessorFunc("identity"),
            base_scores=[0.0],
        )
        nodes = zip(*(each.tolist() for each in (self.feature, self.value, self.left, self.right)), strict=True)
        for size in self.sizes:
            builder.start_tree()
            for key in range(size):
                feature, value, left, right = next(nodes)
                builder.start_node(key)
                if feature == LEAF:
                    builder.leaf(value)
                else:
                    builder.numerical_test(
                        feature, value, default_left=True, opname="<=", left_child_key=left, right_child_key=right
                    )
                builder.end_node()
            builder.end_tree()
        return builder.commit()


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


@dataclass(frozen=True)
class Average:
    """The mean of one or more predictors."""

    members: tuple[Predictor, ...]

    def __call__(self, matrix: np.ndarray) -> np.ndarray:
        return np.add.reduce([member(matrix) for member in self.members]) / len(self.members)

    @property
    def importances(self) -> np.ndarray:
        return np.mean([member.importances for member in self.members], axis=0)
