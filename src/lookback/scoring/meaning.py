"""Whether a model's features still mean what they did in training.

While their definition is the same, they do. After an edit, the model's probes are retrieved again: a feature that now
has other values for those same past rows has been redefined.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from feast import FeatureStore, FeatureView

from lookback.errors import LookbackError, listed
from lookback.modelling import migration, samples
from lookback.modelling.card import Card
from lookback.modelling.encoding import STAMP
from lookback.modelling.samples import VALUES, Samples
from lookback.modelling.saved import SavedModel, saved_names
from lookback.store import queries
from lookback.store.lineage import view_digests
from lookback.store.readers import local_place, totals_of
from lookback.store.repo import applied_digests, open_store, references, retrieve_features
from lookback.warehouse import dbt
from lookback.workspace import Workspace
from lookback.workspace.files import listing

CURE = "Train the model again, or undo the change and run `lookback build`."
FEWEST_PROBES = 10


def built_digests(workspace: Workspace) -> dict[str, str]:
    """The digest behind each view's table. It is unknown, and left out, where the definition has moved on since."""
    applied, declared = applied_digests(open_store(workspace)), view_digests(workspace, dbt.manifest(workspace))
    return {view: digest for view, digest in applied.items() if declared.get(view, digest) == digest}


def require_same_features(
    workspace: Workspace, store: FeatureStore, model: SavedModel, code: dict[str, str] | None = None
) -> None:
    """`code` is each view's digest, by default as of the last `feast apply`."""
    card, views = model.card, store.list_feature_views()
    present = {f"{view.name}:{column.name}" for view in views for column in (*view.entity_columns, *view.features)}
    needed = card.entity, *card.features, *card.links.values()
    if gone := [name for name, full in zip(needed, references(card.view, needed), strict=True) if full not in present]:
        raise LookbackError(f"{card.name} needs columns that the store no longer has: {listed(gone)}. {CURE}")

    code = code or applied_digests(store)
    if model.reference is None or card.code.items() <= code.items() or _mark(workspace, card, code).exists():
        return
    if (probes := _probes(workspace, card)) is None:
        raise LookbackError(f"The features of {card.name} were edited, and none of its rows are here to check. {CURE}")
    if changed := _redefined(card, _expected(probes), _retrieved(workspace, card, probes)):
        raise LookbackError(
            f"{card.name} needs features that were redefined after its training: {listed(changed)}. {CURE}"
        )


def _redefined(card: Card, before: np.ndarray, now: np.ndarray) -> list[str]:
    """An entity that a view has lost or gained says nothing of its features, so long as enough others remain."""
    had_row, has_row = _has_row(card, before), _has_row(card, now)
    compared = had_row & has_row
    differs = (compared & ~np.isclose(now, before, rtol=1e-9, atol=1e-9, equal_nan=True)).any(axis=0)
    too_few = compared.sum(axis=0) < np.minimum(had_row.sum(axis=0), FEWEST_PROBES)
    return [name for name, changed in zip(card.features, differs | too_few, strict=True) if changed]


def _has_row(card: Card, values: np.ndarray) -> np.ndarray:
    """For each probe and feature, whether the feature's view has any value for that probe."""
    views = np.array([reference.partition(":")[0] for reference in references(card.view, card.features)])
    is_same_view = views[:, None] == views  # features x features
    return ~np.isnan(values) @ is_same_view


def _probes(workspace: Workspace, card: Card) -> pd.DataFrame | None:
    migration.migrate(workspace, card.name)
    probes = samples.read(workspace, card, samples.PROBES)
    return None if probes is None or probes.empty else probes


def _expected(probes: pd.DataFrame) -> np.ndarray:
    return np.stack(probes[VALUES].tolist())


def _retrieved(workspace: Workspace, card: Card, probes: pd.DataFrame) -> np.ndarray:
    asked = probes[[card.entity, STAMP]]
    return card.encoding.of_frame(retrieve_features(workspace, asked, card.view, card.features, links=card.links))


def note_corrections(workspace: Workspace) -> None:
    """Ahead of a build of edited code, keep the probes' values as late and corrected rows have left them.

    Otherwise those changes would be blamed on the edit. Only tables that a model was last found to fit are read.
    """
    store = open_store(workspace)
    code = applied_digests(store)
    for name in saved_names(workspace):
        with suppress(LookbackError):  # the check after the build says what is wrong with the model
            model = SavedModel.load(workspace, name)
            card, mark = model.card, _mark(workspace, model.card, code)
            if (
                mark.exists()
                and (probes := _probes(workspace, card)) is not None
                and all(_is_older(workspace, store.get_feature_view(view), mark) for view in card.views)
            ):
                now = _retrieved(workspace, card, probes)
                probes[VALUES] = list(np.where(_has_row(card, now), now, _expected(probes)))
                Samples(probes=probes).write(workspace, card)


def _is_older(workspace: Workspace, view: FeatureView, mark: Path) -> bool:
    """Whether nothing, such as plain dbt or a build that failed, has written the view's table since the mark."""
    source = queries.spark_source(view.batch_source)
    place = totals.folder if (totals := totals_of(workspace, source)) else local_place(workspace, source)
    return place is not None and all(written <= mark.stat().st_mtime_ns for _, _, written in listing(place))


def check_saved_models(workspace: Workspace, store: FeatureStore) -> Iterator[str]:
    """After a build, why each model will refuse to score.

    An edit that is found harmless is remembered, so that late rows which arrive afterwards are not taken for its doing.
    """
    code = applied_digests(store)
    for name in saved_names(workspace):
        try:
            migration.migrate(workspace, name)
            model = SavedModel.load(workspace, name)
            require_same_features(workspace, store, model, code)
        except LookbackError as error:
            yield str(error)
        else:
            _mark(workspace, model.card, code).touch()


def _mark(workspace: Workspace, card: Card, code: dict[str, str]) -> Path:
    """The empty file which records that this version of the model fits the views as `code` defines them."""
    digests = [code.get(view, "") for view in card.code]
    return workspace.models / card.name / "-".join([f".fits-{card.version}", *digests])
