"""Reading the trees of LightGBM, XGBoost and scikit-learn into plain arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
import treelite

from lookback.errors import LookbackError
from lookback.modelling.predictors import Link
from lookback.modelling.trees import LEAF, Trees

LINKS: dict[str, Link] = {"identity": "identity", "sigmoid": "logit", "exponential": "log"}  # by Treelite's names
CATEGORICAL_SPLIT = 2  # one of Treelite's node types


def from_lightgbm(booster: Any) -> tuple[Trees, Link]:
    """A booster that stopped early gives its trees up to the best round."""
    if booster.params.get("linear_tree") or booster.params.get("zero_as_missing"):
        raise LookbackError("LightGBM's linear_tree and zero_as_missing cannot be saved. Turn them off.")
    return _from_treelite(treelite.frontend.from_lightgbm(booster), cover="data_count")


def from_xgboost(booster: Any) -> tuple[Trees, Link]:
    """A booster that stopped early gives its trees up to the best round."""
    if (best := booster.attr("best_iteration")) is not None:
        booster = booster[: int(best) + 1]
    trees, link = _from_treelite(treelite.frontend.from_xgboost(booster), cover="sum_hess")
    # XGBoost goes left only below a threshold.
    return _with_float32_inputs(replace(trees, threshold=np.nextafter(trees.threshold, -np.inf))), link


def from_gradient_boosting(estimator: Any) -> tuple[Trees, Link]:
    trees, link = _from_treelite(treelite.sklearn.import_model(estimator), cover="sum_hess")
    if estimator.loss == "exponential":  # it boosts half the log-odds
        trees = trees.scaled(2)
    return _with_float32_inputs(trees), link


def from_histogram_boosting(estimator: Any) -> tuple[Trees, Link]:
    return _from_treelite(treelite.sklearn.import_model(estimator), cover="data_count")


def from_forest(estimator: Any) -> tuple[Trees, Link]:
    """One of scikit-learn's forests, or a single tree. A classifier's output is its share of positive rows."""
    members = [_from_tree(member.tree_) for member in getattr(estimator, "estimators_", [estimator])]
    return _with_float32_inputs(Trees.summed(members).scaled(1 / len(members))), "identity"


def _from_tree(tree: Any) -> Trees:
    left, right, cover = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    impurity = tree.impurity * cover
    return Trees(
        inputs=tree.n_features,
        sizes=np.array([tree.node_count]),
        feature=np.where(left < 0, LEAF, tree.feature),
        threshold=tree.threshold,
        output=tree.value[:, 0, -1],
        left=left,
        right=right,
        gain=np.where(left < 0, 0, impurity - impurity[left] - impurity[right]),
        cover=cover,
    )


def _from_treelite(model: treelite.Model, *, cover: str) -> tuple[Trees, Link]:
    """`cover` names the field by which the library itself weighs a node's children."""
    header = model.get_header_accessor()
    if (postprocessor := str(header.get_field("postprocessor"))) not in LINKS:
        raise LookbackError(f"Trees whose output goes through {postprocessor} cannot be saved. Use another objective.")
    accessors = [model.get_tree_accessor(tree) for tree in range(model.num_tree)]
    sizes = np.array([len(tree.get_field("cleft")) for tree in accessors])

    def field(name: str, dtype: type) -> np.ndarray:
        values = np.zeros(sizes.sum(), dtype)
        for tree, root in zip(accessors, np.cumsum(sizes) - sizes, strict=True):
            own = tree.get_field(name)  # a statistic that no node has is empty
            values[root : root + len(own)] = own
        return values

    if (field("node_type", int) == CATEGORICAL_SPLIT).any():
        raise LookbackError("Splits on sets of categories cannot be saved. Declare no categorical features.")
    left, largest = field("cleft", int), np.finfo(float).max
    trees = Trees(
        inputs=model.num_feature,
        sizes=sizes,
        feature=np.where(left < 0, LEAF, field("split_index", int)),
        threshold=field("threshold", float).clip(-largest, largest),  # JSON has no infinity
        output=field("leaf_value", float),
        left=left,
        right=field("cright", int),
        gain=np.where(left < 0, 0, field("gain", float)),
        cover=field(cover, float),
        intercept=float(header.get_field("base_scores")[0]),
    )
    scale = float(header.get_field("sigmoid_alpha")[0])
    if header.get_field("average_tree_output")[0]:
        scale /= model.num_tree
    return trees.with_branch_means().scaled(scale), LINKS[postprocessor]


def _with_float32_inputs(trees: Trees) -> Trees:
    """Move each threshold so that an input goes the way that it would after rounding to float32."""
    nearest = trees.threshold.astype(np.float32)
    last_left = np.where(nearest > trees.threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    first_right = np.nextafter(last_left, np.float32(np.inf))
    halfway = (last_left.astype(float) + first_right) / 2
    rounds_down = halfway.astype(np.float32) == last_left
    return replace(trees, threshold=np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf)))
