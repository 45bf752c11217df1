"""Exact SHAP values of trees, of the path-dependent kind that LightGBM and XGBoost give.

Let each of a row's features be known with probability t. A split on a known feature follows the row, and any other
goes each way as often as the training rows did. A feature's Shapley value is the derivative of the expected output by
that feature's probability, integrated over t from 0 to 1 (Owen's multilinear extension). The derivative is a polynomial
of lower degree than a path has features, so Gauss-Legendre quadrature at half as many points is exact.

`_Walk` does that for any trees. Where memory allows, `_Tables` does it once for all possible rows, and then looks
up. No sum's order depends on the number of rows, so a row gets the same values alone as in a batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

NONE = -1
MOST_TABLED_LEVELS = 12  # a place in a chain's table fits in 16 bits
MOST_TABLE_CELLS = 2**24  # 128 MiB
BRANCHES_AT_ONCE = 2**14
CELLS_AT_ONCE = 2**18  # of a working array, which should stay in the processor's cache


@dataclass(frozen=True)
class Branches:
    """The splits of some trees. Each tree's lie together, with its root first."""

    feature: np.ndarray
    threshold: np.ndarray  # the greatest input that goes left
    right_share: np.ndarray  # of the training rows
    left_leaf: np.ndarray  # the child's output, or 0 if it is a branch
    right_leaf: np.ndarray
    depth: np.ndarray
    parent: np.ndarray  # NONE at a root
    is_right: np.ndarray  # whether it is its parent's right child

    def __len__(self) -> int:
        return len(self.feature)

    def take(self, chosen: np.ndarray, *, parent: np.ndarray) -> "Branches":
        """Some of the branches, with the new place of each one's parent."""
        taken = Branches(*(getattr(self, field.name)[chosen] for field in fields(self)))
        return replace(taken, parent=np.where(taken.depth == 0, NONE, parent))

    def between(self, start: int, end: int) -> "Branches":
        """Whole trees, from the place of one root to that of another."""
        return self.take(np.arange(start, end), parent=self.parent[start:end] - start)


class TreeShap:
    """Called with rows x inputs, it gives each row's SHAP values in the same shape."""

    def __init__(self, branches: Branches, inputs: int) -> None:
        self._parts: list[_Tables | _Walk] = []
        tabled = _branches_to_table(branches)
        if tabled:
            self._parts.append(_Tables(branches.between(0, tabled), inputs))
        if tabled < len(branches):
            self._parts += [_Walk(group, inputs) for group in _groups(branches.between(tabled, len(branches)))]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        values = np.zeros(inputs.shape)
        for part in self._parts:
            for start in range(0, len(inputs), part.rows_at_once):
                rows = slice(start, start + part.rows_at_once)
                values[rows] += part(inputs[rows])
        return values


class _Walk:
    """One pass down the trees and one up, a level at a time, on arrays of quadrature points x rows x branches."""

    def __init__(self, branches: Branches, inputs: int) -> None:
        order = np.argsort(branches.depth, kind="stable")
        self._places = np.argsort(order)
        self._branches = branches = branches.take(order, parent=self._places[branches.parent[order]])
        ends = np.cumsum(np.bincount(branches.depth)).tolist()
        self._levels = [slice(start, end) for start, end in pairwise([0, *ends])]
        self._earlier, self._earlier_right = _earlier_splits(branches)

        # Of each branch: the share of rows that the splits above it on its own feature let through, and where it
        # hangs among the left and then the right children of the level above.
        self._passing, self._slots = np.ones(len(branches)), np.zeros(len(branches), dtype=int)
        features_on_path = np.ones(len(branches), dtype=int)
        for above, level in pairwise(self._levels):
            earlier, parent = self._earlier[level], branches.parent[level]
            share = branches.right_share[earlier]
            share = np.where(self._earlier_right[level], share, 1 - share)
            self._passing[level] = np.where(earlier == NONE, 1, self._passing[earlier] * share)
            self._slots[level] = parent - above.start + branches.is_right[level] * (above.stop - above.start)
            features_on_path[level] = features_on_path[parent] + (earlier == NONE)

        points, weights = np.polynomial.legendre.leggauss((features_on_path.max() + 1) // 2)
        self._points, self._weights = (points[:, None, None] + 1) / 2, weights[:, None, None] / 2
        self._by_input = _summing(branches.feature, inputs)
        self.rows_at_once = max(1, CELLS_AT_ONCE // (len(branches) * len(points)))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        goes_right = inputs.take(self._branches.feature, axis=1) > self._branches.threshold
        return (self._by_input @ self._credits(goes_right).T).T

    def table(self) -> np.ndarray:
        """Patterns x branches: the credit for a row that goes right at depth d wherever the pattern has bit d."""
        patterns = np.arange(2 ** len(self._levels))[:, None]
        blocks = np.split(patterns, range(self.rows_at_once, len(patterns), self.rows_at_once))
        credits = [self._credits((block >> self._branches.depth) % 2 == 1) for block in blocks]
        return np.concatenate(credits)[:, self._places]

    def _credits(self, goes_right: np.ndarray) -> np.ndarray:
        """Rows x branches: what each split adds to its feature's value."""
        branches, points = self._branches, self._points
        # How far knowing the feature moves the chance of going right. A row that left the path at an earlier split on
        # the same feature only gets here if the feature is unknown.
        shift = self._stays_on_path(goes_right) * (goes_right - branches.right_share)

        passes = []
        reach = np.ones((len(points), len(shift), self._levels[0].stop))  # the chance of getting to a branch
        for level, below in pairwise([*self._levels, slice(0, 0)]):
            passing = self._passing[level]
            arriving = points + (1 - points) * passing
            known = points / arriving  # the chance that the feature is known, given that the walk got here
            right = known * shift[:, level]
            right += branches.right_share[level]
            going_right = reach * right
            children = np.concatenate([reach - going_right, going_right], axis=2)
            reach *= self._weights * passing / arriving**2  # the derivative of `known`, weighted for the integral
            passes.append((level, below, right, reach))
            reach = children.take(self._slots[below], axis=2)

        credits, expected = np.empty(shift.shape), reach  # below the last level there is nothing
        for level, below, right, weighted_reach in reversed(passes):
            leaves = np.concatenate([branches.left_leaf[level], branches.right_leaf[level]])
            children = np.tile(leaves, (len(points), len(shift), 1))
            children[:, :, self._slots[below]] = expected
            on_left, on_right = np.split(children, 2, axis=2)
            difference = on_right - on_left
            expected = on_left + right * difference
            credits[:, level] = sum(weighted_reach * difference)
        return credits * shift

    def _stays_on_path(self, goes_right: np.ndarray) -> np.ndarray:
        """Whether a row goes towards a branch at every split above it on the branch's own feature."""
        stays = np.ones(goes_right.shape, dtype=bool)
        for level in self._levels[1:]:
            earlier = self._earlier[level]
            follows = goes_right.take(earlier, axis=1) == self._earlier_right[level]
            stays[:, level] = (earlier == NONE) | (follows & stays.take(earlier, axis=1))
        return stays


class _Tables:
    """Each tree as a sum of chains, from its root to a branch with two leaves. Each leaf counts in just one of them.

    A chain's SHAP values depend only on which way a row goes at its few splits, so all of them can be listed.
    """

    def __init__(self, branches: Branches, inputs: int) -> None:
        ends = _chain_ends(branches)
        ends = ends[np.argsort(branches.depth[ends], kind="stable")]
        lengths = branches.depth[ends] + 1
        self._chain = np.repeat(np.arange(len(ends)), lengths)  # of each link
        links, original = np.arange(len(self._chain)), ends[self._chain]
        depth = links - (np.cumsum(lengths) - lengths)[self._chain]
        while (too_deep := branches.depth[original] > depth).any():
            original = np.where(too_deep, branches.parent[original], original)

        chains = branches.take(original, parent=links - 1)
        is_first = np.isin(links, np.unique(original, return_index=True)[1])
        chains = replace(chains, left_leaf=chains.left_leaf * is_first, right_leaf=chains.right_leaf * is_first)
        self._table = np.concatenate([table.ravel() for table in _chain_tables(chains, lengths, inputs)])
        cells = lengths * 2**lengths
        self._starts = ((np.cumsum(cells) - cells)[self._chain] + depth)[:, None]
        steps = (lengths[self._chain] * 2**depth).astype(np.uint16)  # how far going right moves a row in the table
        self._steps = csr_array((steps, (self._chain, original)), (len(ends), len(branches)))
        self._branches, self._by_input = branches, _summing(chains.feature, inputs)
        self.rows_at_once = max(1, CELLS_AT_ONCE // len(links))

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        goes_right = inputs.T.take(self._branches.feature, axis=0) > self._branches.threshold[:, None]
        offsets = self._steps @ goes_right.astype(np.uint16)
        return (self._by_input @ self._table.take(self._starts + offsets.take(self._chain, axis=0))).T


def _chain_tables(chains: Branches, lengths: np.ndarray, inputs: int) -> Iterator[np.ndarray]:
    """Chains x patterns x links, for each length. What one row needs of a chain then lies together in memory."""
    start = 0
    for length, count in zip(*np.unique(lengths, return_counts=True), strict=True):
        table = _Walk(chains.between(start, start + length * count), inputs).table()
        yield table.reshape(-1, count, length).transpose(1, 0, 2)
        start += length * count


def _chain_ends(branches: Branches) -> np.ndarray:
    return np.setdiff1d(np.arange(len(branches)), branches.parent)


def _branches_to_table(branches: Branches) -> int:
    """The number of branches in the first trees, of as many as there is room for."""
    ends = _chain_ends(branches)
    lengths = branches.depth[ends] + 1
    cells = np.where(lengths <= MOST_TABLED_LEVELS, lengths * 2.0**lengths, np.inf)
    left_over = ends[np.cumsum(cells) > MOST_TABLE_CELLS]
    if not len(left_over):
        return len(branches)
    return int(np.flatnonzero(branches.depth[: left_over[0] + 1] == 0)[-1])


def _groups(branches: Branches) -> Iterator[Branches]:
    """Whole trees, a few at a time, so that the working arrays are small however large the forest is."""
    roots = np.flatnonzero(branches.depth == 0)
    _, firsts = np.unique(roots // BRANCHES_AT_ONCE, return_index=True)
    for start, end in pairwise([*roots[firsts], len(branches)]):
        yield branches.between(start, end)


def _earlier_splits(branches: Branches) -> tuple[np.ndarray, np.ndarray]:
    """Each branch's nearest ancestor on the same feature, or NONE, and whether the branch lies to its right."""
    earlier, is_right = np.full(len(branches), NONE), np.zeros(len(branches), dtype=bool)
    on_the_way = np.arange(len(branches))
    for _ in range(branches.depth.max()):
        ancestor = branches.parent[on_the_way]
        found = (earlier == NONE) & (ancestor != NONE) & (branches.feature[ancestor] == branches.feature)
        earlier[found], is_right[found] = ancestor[found], branches.is_right[on_the_way[found]]
        on_the_way = np.where(ancestor == NONE, on_the_way, ancestor)
    return earlier, is_right


def _summing(groups: np.ndarray, count: int) -> csr_array:
    """The matrix that adds up the rows of another by their groups. Unlike BLAS, it always adds in the same order."""
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))), shape=(count, len(groups)))
