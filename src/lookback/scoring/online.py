"""Lookup plus score, in this process, with no Spark."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
from feast import FeatureStore
from feast.errors import FeatureViewNotFoundException

from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel
from lookback.store.lookups import table_of
from lookback.store.repo import open_store
from lookback.workspace import Workspace

UNKNOWN = "Unknown: the online store has no features of this entity."


class Scorer:
    def __init__(self, model: SavedModel, store: FeatureStore) -> None:
        if model.needs_whole_table:
            raise LookbackError(f"{model.card.name} ranks a whole table at once. Use `lookback score` for it.")
        self.model = model
        self.store = store
        self.references = [f"{model.card.view}:{name}" for name in model.card.features]

    @classmethod
    def open(cls, model: str, workspace: Workspace | None = None) -> "Scorer":
        workspace = workspace or Workspace.find()
        return cls(SavedModel.load(workspace, model), open_store(workspace))

    def score(self, entities: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """One result for each entity, in order. One that cannot be scored has null scores and a `reason`."""
        card = self.model.card
        ids = [entity[card.entity] for entity in entities]
        try:
            response = self.store.get_online_features(self.references, {card.entity: ids})
        except (FeatureViewNotFoundException, KeyError) as error:
            raise LookbackError(
                f"{card.name} needs features that the store no longer has ({error}). Train the model again."
            ) from error
        stamps, rows = table_of(response, card.features)
        matrix = np.array(rows, dtype=float).reshape(len(ids), len(card.features))
        predicted = self.model.predict(matrix)
        scores = {name: values.tolist() for name, values in predicted.items()}
        scores |= self.model.advise(matrix, predicted["probability"])
        results = []
        for i, exclusion in enumerate(self.model.exclusions(matrix)):
            reason = UNKNOWN if stamps[i] is None else exclusion
            own = {name: None if reason else values[i] for name, values in scores.items()}
            results.append({card.entity: ids[i], **own, "as_of": _iso(stamps[i]), "reason": reason})
        return results


@lru_cache(maxsize=64)
def _iso(micros: int | None) -> str | None:
    return None if micros is None else datetime.fromtimestamp(micros / 1e6, UTC).isoformat()
