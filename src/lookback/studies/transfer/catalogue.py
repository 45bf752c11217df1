"""The ontology and the datasets' cards, as dbt's metadata declares them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.warehouse import dbt
from lookback.workspace import Workspace

VIEW = "transfer_features"
ASK_INSTEAD = (
    "For a model of one table, on all its columns, run `lookback add FILE --name NAME --static` and "
    "`lookback ask TASK --on NAME --predict COLUMN`."
)


@dataclass(frozen=True)
class Dataset:
    name: str
    title: str
    domain: str
    description: str
    label: dict[str, str]
    measured: tuple[str, ...]
    proxies: dict[str, str]
    left_out: dict[str, str]
    files: dict[str, str]  # a pattern for each raw table

    def status(self, column: str) -> str:
        if column in self.measured:
            return "measured"
        return "proxy" if column in self.proxies else "absent"

    def feature_weights(self, features: Sequence[str], proxy_weight: float) -> np.ndarray:
        """1 for each feature, or `proxy_weight` where this dataset only has a proxy for it."""
        return np.where([name in self.proxies for name in features], proxy_weight, 1)


@dataclass(frozen=True)
class Catalogue:
    ontology: pd.DataFrame  # a row for each feature
    datasets: dict[str, Dataset]  # loaded or not

    @classmethod
    def open(cls, workspace: Workspace) -> "Catalogue":
        manifest = dbt.manifest(workspace)
        if (view := manifest["nodes"].get(f"model.lookback.{VIEW}")) is None:
            raise LookbackError(
                f"No churn dataset has been built. Run `lookback load` on some, then `lookback build`. {ASK_INSTEAD}"
            )
        columns = {
            name: {"description": pair["description"], **pair["config"]["meta"]}
            for name, pair in view["columns"].items()
        }
        tables = [table for table in manifest["sources"].values() if table["config"]["meta"].get("study") == "transfer"]
        names = sorted({table["source_name"] for table in tables})
        datasets = {name: _dataset([table for table in tables if table["source_name"] == name]) for name in names}
        return cls(pd.DataFrame.from_dict(columns, orient="index").rename_axis("feature"), datasets)

    @property
    def numbers(self) -> list[str]:
        return list(self.ontology.dropna(subset="unit").index)

    def tables(self) -> dict[str, pd.DataFrame]:
        datasets = self.datasets.values()
        registry = [
            (dataset.name, dataset.title, dataset.domain, "; ".join(dataset.files.values()), dataset.description)
            for dataset in datasets
        ]
        coverage = [
            (dataset.name, column, dataset.status(column), dataset.proxies.get(column))
            for dataset in datasets
            for column in self.ontology.index
        ]
        notes = [(dataset.name, what, why) for dataset in datasets for what, why in dataset.left_out.items()]
        return {
            "ontology": self.ontology.reset_index(),
            "dataset_registry": pd.DataFrame(
                registry, columns=["dataset_id", "title", "domain_id", "files", "description"]
            ),
            "label_cards": pd.DataFrame([{"dataset_id": dataset.name, **dataset.label} for dataset in datasets]),
            "feature_coverage": pd.DataFrame(coverage, columns=["dataset_id", "feature", "status", "stand_in"]),
            "leakage_notes": pd.DataFrame(notes, columns=["dataset_id", "left_out", "reason"]),
        }


def _dataset(tables: list[dict[str, Any]]) -> Dataset:
    name, card = tables[0]["source_name"], tables[0]["config"]["meta"]
    if "domain" not in card:
        raise LookbackError(f"The dataset {name} has no domain. Give it one in {tables[0]['original_file_path']}.")
    return Dataset(
        name=name,
        title=card.get("title", name),
        domain=card["domain"],
        description=tables[0]["source_description"],
        label=card.get("label", {}),
        measured=tuple(card.get("measured", [])),
        proxies=card.get("proxies", {}),
        left_out=card.get("left_out", {}),
        files={table["identifier"]: table["config"]["meta"]["files"][0].rstrip("*") for table in tables},
    )
