"""A fitted ensemble of trees as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import treelite
from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

from lookback.modelling.tree_shap import NONE, Branches, TreeShap

LEAF = -1
ROWS_WORTH_THREADS = 1000


@dataclass(frozen=True)
class Trees:
    """An intercept plus one leaf of each tree. The nodes of all trees lie end to end, each tree's root first."""

    inputs: int
    sizes: np.ndarray  # nodes in each tree
    feature: np.ndarray  # LEAF at a leaf
    threshold: np.ndarray  # the greatest input that goes left
    output: np.ndarray  # a leaf's, or what a branch would give if it were one
    left: np.ndarray  # counted from the tree's root
    right: np.ndarray
    gain: np.ndarray  # the impurity that a branch removes, over all its rows
    cover: np.ndarray | None = None  # the weight of the training rows that reach a node. Older files have none
    intercept: float = 0.0

    @classmethod
    def summed(cls, members: Sequence["Trees"], intercept: float = 0.0) -> "Trees":
        """One ensemble that gives the sum of several, which take the same inputs."""
        arrays = {
            name: np.concatenate([getattr(member, name) for member in members])
            for name in ("sizes", "feature", "threshold", "output", "left", "right", "gain", "cover")
        }
        intercept += sum(member.intercept for member in members)
        return cls(members[0].inputs, **arrays, intercept=float(intercept))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        threads = -1 if len(inputs) >= ROWS_WORTH_THREADS else 1
        return treelite.gtil.predict(self._model, inputs, nthread=threads).reshape(-1)

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """Exact SHAP values. With `base_value`, a row's add up to its output."""
        return self._shap(inputs)

    @property
    def base_value(self) -> float:
        """The mean output over the training rows."""
        return self.intercept + float(self.with_branch_means().output[self._roots].sum())

    def importances(self) -> np.ndarray:
        """The mean of each tree's shares of gain, as MLlib gives importances for a forest."""
        tree, branch = np.repeat(np.arange(len(self.sizes)), self.sizes), self.feature != LEAF
        shares = self.gain[branch] / np.bincount(tree, self.gain * branch)[tree[branch]]
        return np.bincount(self.feature[branch], shares, self.inputs) / (shares.sum() or 1)

    def total_gains(self) -> np.ndarray:
        """Each input's gain over all trees. Unlike `importances`, it gives late rounds of boosting little weight."""
        branch = self.feature != LEAF
        return np.bincount(self.feature[branch], self.gain[branch].clip(min=0), self.inputs)

    def scaled(self, factor: float) -> "Trees":
        return replace(self, output=self.output * factor, intercept=float(self.intercept * factor))

    def with_branch_means(self) -> "Trees":
        """Give each branch the mean output of its children, weighted by their covers."""
        output, (left, right) = self.output.copy(), self._children
        for depth in reversed(range(self._depths.max())):
            level = np.flatnonzero((self._depths == depth) & (self.feature != LEAF))
            share = self._left_shares[level]
            output[level] = share * output[left[level]] + (1 - share) * output[right[level]]
        return replace(self, output=output)

    def cut(self, trees: int, depth: int) -> "Trees":
        """The first trees of a forest, down to a depth: the forest that these two parameters would have grown."""
        return self._pruned(trees, depth).scaled(len(self.sizes) / trees)

    def _pruned(self, trees: int, depth: int) -> "Trees":
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        keep = (tree < trees) & (self._depths <= depth)
        feature = np.where(self._depths == depth, LEAF, self.feature)[keep]
        places = np.cumsum(keep) - 1
        roots = places[self._roots[tree[keep]]]
        left, right = np.where(feature == LEAF, LEAF, places[self._children[:, keep]] - roots)
        return replace(
            self,
            sizes=np.bincount(tree[keep]),
            feature=feature,
            threshold=self.threshold[keep],
            output=self.output[keep],
            left=left,
            right=right,
            gain=self.gain[keep],
            cover=None if self.cover is None else self.cover[keep],
        )

    @cached_property
    def _children(self) -> np.ndarray:
        """Left and right x nodes, counted from the first tree's root. A leaf is its own child."""
        children = np.repeat(self._roots, self.sizes) + np.stack([self.left, self.right])
        return np.where(self.feature == LEAF, np.arange(len(self.feature)), children)

    @cached_property
    def _left_shares(self) -> np.ndarray:
        """The share of each branch's training rows that went left, or a half where that cannot be told."""
        if self.cover is None:  # a branch's output is the weighted mean of its children's, which gives the weights
            left, right = self.output[self._children]
            part, whole = self.output - right, np.where(np.isclose(left, right, rtol=1e-12, atol=0), 0, left - right)
        else:
            left, right = self.cover[self._children]
            part, whole = left, left + right
        return np.divide(part, whole, out=np.full(len(whole), 0.5), where=whole != 0).clip(0, 1)

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _parents(self) -> np.ndarray:
        """Each node's parent. A root is its own."""
        parents, branches = np.arange(len(self.feature)), np.flatnonzero(self.feature != LEAF)
        parents[self._children[:, branches]] = branches
        return parents

    @cached_property
    def _depths(self) -> np.ndarray:
        depths, nodes = np.zeros(len(self.feature), dtype=int), np.arange(len(self.feature))
        while (below := self._parents[nodes] != nodes).any():
            depths, nodes = depths + below, self._parents[nodes]
        return depths

    @cached_property
    def _shap(self) -> TreeShap:
        is_branch = self.feature != LEAF
        nodes, places = np.flatnonzero(is_branch), np.cumsum(is_branch) - 1
        left_leaf, right_leaf = np.where(is_branch, 0, self.output)[self._children[:, nodes]]
        parents, depths = self._parents[nodes], self._depths[nodes]
        branches = Branches(
            feature=self.feature[nodes],
            threshold=self.threshold[nodes],
            right_share=1 - self._left_shares[nodes],
            left_leaf=left_leaf,
            right_leaf=right_leaf,
            depth=depths,
            parent=np.where(depths == 0, NONE, places[parents]),
            is_right=self._children[1, parents] == nodes,
        )
        return TreeShap(branches, self.inputs)

    @cached_property
    def _model(self) -> treelite.Model:
        count = len(self.sizes)
        builder = ModelBuilder(
            threshold_type="float64",
            leaf_output_type="float64",
            metadata=Metadata(self.inputs, "kRegressor", False, num_target=1, num_class=[1], leaf_vector_shape=(1, 1)),
            tree_annotation=TreeAnnotation(count, target_id=[0] * count, class_id=[0] * count),
            postprocessor=PostProcessorFunc("identity"),
            base_scores=[self.intercept],
        )
        arrays = self.feature, np.where(self.feature == LEAF, self.output, self.threshold), self.left, self.right
        nodes = zip(*(array.tolist() for array in arrays), strict=True)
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
