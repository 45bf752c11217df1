"""The study's rows: each dataset's capped customers, with their features from Feast."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd

from lookback import engine
from lookback.errors import LookbackError
from lookback.modelling.encoding import STAMP
from lookback.modelling.rows import Rows
from lookback.store.repo import retrieve_features
from lookback.studies.transfer.catalogue import VIEW, Catalogue, Dataset
from lookback.workspace import Workspace

KEYS = ["dataset_id", "customer_id"]
SPLITS = ("train", "validation", "test")
GENDERS = ("female", "male", "unknown")
ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)  # after the one stamp that all rows have


@dataclass(frozen=True, eq=False)
class Customers:
    dataset: Dataset
    rows: Rows
    splits: np.ndarray

    def among(self, *splits: str) -> np.ndarray:
        return np.isin(self.splits, splits)


@dataclass(frozen=True)
class Sample:
    workspace: Workspace
    catalogue: Catalogue
    customers: tuple[Customers, ...]
    counts: pd.DataFrame
    profile: pd.DataFrame

    @property
    def absent(self) -> dict[str, str]:
        """The known datasets that took no part, each with the reason."""
        used, labelled = (
            {customers.dataset.name for customers in self.customers},
            self.counts.set_index("dataset_id")["labelled"],
        )
        reasons = {name: "left out" if count else "has no labels" for name, count in labelled.items()}
        return {name: reasons.get(name, "not loaded") for name in self.catalogue.datasets if name not in used}


def retrieve(workspace: Workspace, without: Collection[str] = ()) -> Sample:
    catalogue = Catalogue.open(workspace)
    if unknown := [name for name in without if name not in catalogue.datasets]:
        raise LookbackError(f"There is no dataset {unknown[0]}. Choose from: {', '.join(catalogue.datasets)}.")
    labels, counts, profile = (
        engine.read_table(workspace, f"transfer_{name}") for name in ("labels", "counts", "profile")
    )
    labels = labels[~labels["dataset_id"].isin(without)]
    if labels.empty:
        raise LookbackError("No dataset with labels is left to learn from. Load one, then run `lookback build`.")

    frame = retrieve_features(workspace, labels.assign(**{STAMP: ANY_TIME}), VIEW, [*catalogue.numbers, "gender"])
    genders = {f"gender_{gender}": frame["gender"] == gender for gender in GENDERS}
    customers = []
    for name, own in frame.assign(**genders).sort_values(KEYS).groupby("dataset_id"):
        rows = Rows.of(own, "customer_id", [*catalogue.numbers, *genders], "churn")
        customers.append(Customers(catalogue.datasets[name], rows, own["split"].to_numpy(dtype=str)))
        _require_both_outcomes(customers[-1])
    counts, profile = counts.sort_values("dataset_id"), profile.sort_values("source_table", kind="stable")
    return Sample(workspace, catalogue, tuple(customers), counts, profile)


def _require_both_outcomes(customers: Customers) -> None:
    name, labels = customers.dataset.name, customers.rows.labels
    if any(len(set(labels[customers.among(split)])) < 2 for split in SPLITS):
        raise LookbackError(
            f"The dataset {name} has {labels.sum():,} customers who left and {(1 - labels).sum():,} who stayed. "
            f"Training, validation and test each need both. Load its whole file, or pass --without {name}."
        )
