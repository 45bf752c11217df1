"""Whether a model's features still mean what they did in training.

While the code behind them is the same, they do. After an edit, the model's probes are retrieved again: a feature that
now has other values for those same past rows has been redefined.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from feast import FeatureStore

from lookback.errors import LookbackError, listed
from lookback.modelling.rows import STAMP, feature_matrix
from lookback.modelling.saved import Card, SavedModel, saved_names
from lookback.store.repo import references, retrieve_features
from lookback.workspace import Workspace

CURE = "Train the model again, or undo the change and run `lookback build`."


def require_same_features(
    workspace: Workspace, store: FeatureStore, model: SavedModel, code: dict[str, str] | None = None
) -> None:
    """`code` is each view's digest, by default as of the last `feast apply`."""
    card, views = model.card, store.list_feature_views()
    present = {f"{view.name}:{column.name}" for view in views for column in (*view.entity_columns, *view.features)}
    needed = card.entity, *card.features
    if gone := [name for name, full in zip(needed, references(card.view, needed), strict=True) if full not in present]:
        raise LookbackError(f"{card.name} needs columns that the store no longer has: {listed(gone)}. {CURE}")

    code = code or {view.name: view.tags.get("code", "") for view in views}
    if model.reference is None or card.code.items() <= code.items() or _mark(workspace, card, code).exists():
        return
    times = pd.to_datetime(model.reference.stamps, unit="us", utc=True)
    probes = pd.DataFrame({card.entity: model.reference.entities, STAMP: times})
    now = feature_matrix(retrieve_features(workspace, probes, card.view, card.features), card.features, card.codes)
    same = np.isclose(now, model.reference.values, rtol=1e-9, atol=1e-9, equal_nan=True).all(axis=0)
    if changed := [name for name, kept in zip(card.features, same, strict=True) if not kept]:
        raise LookbackError(
            f"{card.name} needs features that were redefined after its training: {listed(changed)}. {CURE}"
        )


def check_saved_models(workspace: Workspace, store: FeatureStore) -> Iterator[str]:
    """After a build, why each model will refuse to score.

    An edit that is found harmless is remembered, so that late rows which arrive afterwards are not taken for its doing.
    """
    code = {view.name: view.tags.get("code", "") for view in store.list_feature_views()}
    for name in saved_names(workspace):
        try:
            model = SavedModel.load(workspace, name)
            require_same_features(workspace, store, model, code)
        except LookbackError as error:
            yield str(error)
        else:
            _mark(workspace, model.card, code).touch()


def _mark(workspace: Workspace, card: Card, code: dict[str, str]) -> Path:
    return (
        workspace.models / card.name / "-".join([f".fits-{card.version}", *(code.get(view, "") for view in card.code)])
    )
