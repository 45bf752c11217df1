"""A fitted ensemble of trees as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import treelite
from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

LEAF = -1
ROWS_WORTH_THREADS = 1000
ROWS_EXPLAINED_AT_ONCE = 1000


@dataclass(frozen=True)
class Trees:
    """The sum of one leaf of each tree. The nodes of all trees lie end to end, each tree's root first."""

    inputs: int
    sizes: np.ndarray  # nodes in each tree
    feature: np.ndarray  # LEAF at a leaf
    threshold: np.ndarray  # the greatest input that goes left
    output: np.ndarray  # a leaf's, or what a branch would give if it were one
    left: np.ndarray  # counted from the tree's root
    right: np.ndarray
    gain: np.ndarray  # the impurity that a branch removes, over all its rows

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        threads = -1 if len(inputs) >= ROWS_WORTH_THREADS else 1
        return treelite.gtil.predict(self._model, inputs, nthread=threads).reshape(-1)

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """Each split on a row's way credits its feature with the change in output, as in Saabas's method."""
        features, changes = self._paths
        blocks: list[np.ndarray] = [np.zeros((0, self.inputs))]
        for start in range(0, len(inputs), ROWS_EXPLAINED_AT_ONCE):
            block = inputs[start : start + ROWS_EXPLAINED_AT_ONCE]
            leaves = treelite.gtil.predict_leaf(self._model, block, nthread=1).astype(int) + self._roots
            cells = features[leaves] + self.inputs * np.arange(len(block))[:, None, None]
            blocks.append(np.bincount(cells.ravel(), changes[leaves].ravel(), block.size).reshape(block.shape))
        return np.concatenate(blocks)

    def importances(self) -> np.ndarray:
        """As MLlib gives them for a forest: the mean of each tree's shares of gain."""
        tree, branch = np.repeat(np.arange(len(self.sizes)), self.sizes), self.feature != LEAF
        shares = self.gain[branch] / np.bincount(tree, self.gain * branch)[tree[branch]]
        return np.bincount(self.feature[branch], shares, self.inputs) / (shares.sum() or 1)

    def cut(self, trees: int, depth: int) -> "Trees":
        """The first trees of a forest, down to a depth: the forest that these two parameters would have grown."""
        tree = np.repeat(np.arange(len(self.sizes)), self.sizes)
        keep = (tree < trees) & (self._depths <= depth)
        feature, roots = np.where(self._depths == depth, LEAF, self.feature)[keep], self._roots[tree[keep]]
        places = np.cumsum(keep) - 1
        left, right = (
            np.where(feature == LEAF, LEAF, places[roots + side[keep]] - places[roots])
            for side in (self.left, self.right)
        )
        output = self.output[keep] * len(self.sizes) / trees
        return Trees(
            self.inputs, np.bincount(tree[keep]), feature, self.threshold[keep], output, left, right, self.gain[keep]
        )

    @cached_property
    def _roots(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def _parents(self) -> np.ndarray:
        """A root is its own."""
        parents, branches = np.arange(len(self.feature)), np.flatnonzero(self.feature != LEAF)
        for side in (self.left, self.right):
            parents[(np.repeat(self._roots, self.sizes) + side)[branches]] = branches
        return parents

    @cached_property
    def _depths(self) -> np.ndarray:
        depths, nodes = np.zeros(len(self.feature), dtype=int), np.arange(len(self.feature))
        while (below := self._parents[nodes] != nodes).any():
            depths, nodes = depths + below, self._parents[nodes]
        return depths

    @cached_property
    def _paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Nodes x steps up to the root: the feature that was split on, and the change in output that it made."""
        nodes = [np.arange(len(self.feature))]
        for _ in range(max(self._depths.max(), 1)):
            nodes.append(self._parents[nodes[-1]])
        way = np.stack(nodes, axis=1)
        return self.feature[way[:, 1:]].clip(min=0), -np.diff(self.output[way], axis=1)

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
        arrays = self.feature, np.where(self.feature == LEAF, self.output, self.threshold), self.left, self.right
        nodes = zip(*(each.tolist() for each in arrays), strict=True)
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
