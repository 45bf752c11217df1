"""Who is learned from and who is tested on, in each protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lookback.modelling.rows import Rows
from lookback.studies.transfer.sample import Customers

WITHIN = "within_dataset"
POOLED_BY_ROW = "pooled_random_split_row_weighted"
POOLED_BY_DATASET = "pooled_random_split_dataset_balanced"
DATASET_OUT = "leave_one_dataset_out"
DOMAIN_OUT = "leave_one_domain_out"
TITLES = {
    WITHIN: "Within a dataset",
    POOLED_BY_ROW: "Pooled, rows equal",
    POOLED_BY_DATASET: "Pooled, datasets equal",
    DATASET_OUT: "Unseen dataset",
    DOMAIN_OUT: "Unseen domain",
}


@dataclass(frozen=True)
class Experiment:
    """A model learns from the sources, is calibrated on their validation rows and judged on the targets' test rows."""

    protocol: str
    name: str
    sources: tuple[Customers, ...]
    targets: tuple[Customers, ...]
    balanced: bool = True

    @property
    def unseen(self) -> bool:
        return not any(target in self.sources for target in self.targets)

    @property
    def learns_from(self) -> tuple[str, ...]:
        """Where nobody is tested on a source, its test rows are free to learn from."""
        return ("train", "test") if self.unseen else ("train",)

    @cached_property
    def training(self) -> tuple[Rows, np.ndarray]:
        """The rows and their weights."""
        return weighted(
            [customers.rows.where(customers.among(*self.learns_from)) for customers in self.sources], self.balanced
        )


def weighted(parts: Sequence[Rows], balanced: bool = True) -> tuple[Rows, np.ndarray]:
    """The classes weigh the same. If `balanced`, so does each class of each part."""
    rows = Rows.joined(parts)
    part = np.repeat(np.arange(len(parts)), [len(piece) for piece in parts]) if balanced else 0
    return rows, equal_shares(2 * part + rows.labels)


def equal_shares(cells: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1, whose sum is the same in every cell."""
    _, cell, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    return len(cells) / len(sizes) / sizes[cell]


def within_dataset(customers: Sequence[Customers]) -> list[Experiment]:
    return [Experiment(WITHIN, part.dataset.name, (part,), (part,)) for part in customers]


def pooled(customers: Sequence[Customers]) -> list[Experiment]:
    everyone = tuple(customers)
    weightings = {POOLED_BY_ROW: False, POOLED_BY_DATASET: True} if len(everyone) > 1 else {}
    return [Experiment(protocol, "all", everyone, everyone, balanced) for protocol, balanced in weightings.items()]


def leave_one_dataset_out(customers: Sequence[Customers]) -> list[Experiment]:
    return _held_out(DATASET_OUT, {part: part.dataset.name for part in customers})


def leave_one_domain_out(customers: Sequence[Customers]) -> list[Experiment]:
    return _held_out(DOMAIN_OUT, {part: part.dataset.domain for part in customers})


def _held_out(protocol: str, groups: dict[Customers, str]) -> list[Experiment]:
    names = sorted(set(groups.values()))
    return [
        Experiment(
            protocol,
            name,
            sources=tuple(member for member, group in groups.items() if group != name),
            targets=tuple(member for member, group in groups.items() if group == name),
        )
        for name in names
        if len(names) > 1
    ]
