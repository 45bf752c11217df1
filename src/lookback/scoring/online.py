"""Lookup plus score, in this process, with no Spark."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from feast import FeatureStore

from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel
from lookback.scoring.further_views import FurtherView
from lookback.scoring.meaning import require_same_features
from lookback.store import instants, packing
from lookback.store.lookups import table_of
from lookback.store.repo import open_store, references
from lookback.workspace import Workspace

UNKNOWN = "Unknown: the online store has no features of this entity."


class Scorer:
    """A saved model with the online store. It scores in this process, and needs neither the engine nor Java.

    Make one with `Scorer.open`, and keep it: opening takes a second, and a score under a millisecond.
    """

    def __init__(self, model: SavedModel, workspace: Workspace, store: FeatureStore) -> None:
        if model.needs_whole_table:
            raise LookbackError(f"{model.card.name} ranks a whole table at once. Use `lookback score` for it.")
        self.model, self.workspace, self.store = model, workspace, store
        self._registry = Path(workspace.feature_repo, store.config.registry.path).resolve()
        self._checked: int | None = None
        self._refusal: str | None = None
        # A model has its own view's features first, and each other view's together.
        self._own = [name for name in model.card.features if ":" not in name]
        self._references = references(model.card.view, self._own)
        self._is_static = False
        self._further: list[FurtherView] = []
        self._links: dict[str, FurtherView] = {}  # for each view of other entities, the one feature with its key
        self._daily: list[FurtherView] = []  # its own view and then the others, if it and some other are daily

    @classmethod
    def open(cls, model: str, workspace: Workspace | None = None) -> "Scorer":
        """Load the version of a model that is in use.

        Args:
            model: The model's name, which is that of its task.
            workspace: By default, the workspace that holds the current folder.

        Raises:
            LookbackError: If there is no such model, or none of its versions is in use.

        Examples:
            >>> from lookback.scoring.online import Scorer
            >>> Scorer.open("big_spender").model.card.entity
            'household_id'
        """
        workspace = workspace or Workspace.find()
        return cls(SavedModel.load(workspace, model), workspace, open_store(workspace))

    def score(self, entities: Sequence[Mapping[str, Any]], *, reasons: bool | None = None) -> list[dict[str, Any]]:
        """Look up the entities' latest features in the online store, and score them.

        Args:
            entities: For each entity, a mapping that holds its key, such as `{"customer_id": "4"}`.
            reasons: Whether each score comes with its three main reasons. By default the model decides.

        Returns:
            One result for each entity, in order. It has the key, `probability` or else `prediction` with `low` and
            `high`, `as_of` and `reason`. An entity that cannot be scored has None, and `reason` says why.

        Raises:
            LookbackError: If the model's features were removed or redefined after its training.

        Examples:
            >>> from lookback.scoring.online import Scorer
            >>> scorer = Scorer.open("big_spender")
            >>> known, unknown = scorer.score([{"household_id": "1"}, {"household_id": "nobody"}])
            >>> 0 < known["probability"] < 1
            True
            >>> unknown["reason"]
            'Unknown: the online store has no features of this entity.'
        """
        self._require_same_features()
        card = self.model.card
        ids = [entity[card.entity] for entity in entities]
        stamps, rows = self._look_up(ids)
        matrix = card.encoding.of_rows(rows, stamps)

        predicted = self.model.predict(matrix)
        scores: dict[str, list[Any]] = {name: values.tolist() for name, values in predicted.items()}
        if (actions := self.model.actions(predicted[self.model.score_name])) is not None:
            scores["action"] = actions
        if card.gives_reasons if reasons is None else reasons:
            scores["reasons"] = self.model.reasons(matrix)

        results = []
        for place, exclusion in enumerate(self.model.exclusions(matrix)):
            reason = UNKNOWN if stamps[place] is None else exclusion
            outputs = {name: None if reason else values[place] for name, values in scores.items()}
            as_of = None if self._is_static else _iso(stamps[place])
            results.append({card.entity: ids[place], **outputs, "as_of": as_of, "reason": reason})
        return results

    def _look_up(self, ids: list[Any]) -> tuple[list[int | None], list[list[Any]]]:
        """Each entity's stamp in microseconds, or None if it is unknown, and its features from all views."""
        card = self.model.card
        stamps, rows = table_of(self.store.get_online_features(self._references, {card.entity: ids}), self._own)
        if self._daily and (earlier := self._earlier_instant()):
            rows = self._daily[0].rows(ids, earlier)
            stamps = [earlier if any(value is not None for value in row) else None for row in rows]
        for view in self._further:
            for instant in {stamp for stamp in stamps if stamp is not None}:
                places = [place for place, stamp in enumerate(stamps) if stamp == instant]
                keys = [ids[place] for place in places]
                if link := self._links.get(view.view.name):
                    keys = [key for [key] in link.rows(keys, instant)]
                for place, values in zip(places, view.rows(keys, instant), strict=True):
                    rows[place] = rows[place] + values
        if self._further:
            unknown = [None] * len(card.features)
            rows = [unknown if stamp is None else row for stamp, row in zip(stamps, rows, strict=True)]
        return stamps, rows

    def _earlier_instant(self) -> int | None:
        """The instant to score at, in microseconds, if another view's source ends before the main view's."""
        own, *others = self._daily
        if not (stamp := own.last_stamp()):
            return None
        common = instants.common_stamp(stamp, [(other.view, last) for other in others if (last := other.last_stamp())])
        return packing.micros(common) if common < stamp else None

    def _require_same_features(self) -> None:
        """Checked again whenever the registry's file is written, which a build does before it changes a value."""
        written = self._registry.stat().st_mtime_ns if self._registry.exists() else 0
        if written != self._checked:
            self.store.refresh_registry()
            try:
                require_same_features(self.workspace, self.store, self.model)
                card = self.model.card
                further = dict.fromkeys(name.partition(":")[0] for name in card.features if ":" in name)
                self._further = [self._further_view(name) for name in further]
                self._links = {view: self._link(link) for view, link in card.links.items()}
                own = FurtherView(self.workspace, self.store, card.view, self._own)
                self._is_static = own.table.is_static
                others = [view for view in self._further if view.table.is_daily]
                self._daily = [own, *others] if own.table.is_daily and others else []
                self._refusal = None
            except LookbackError as error:
                self._refusal = str(error)
            self._checked = written
        if self._refusal:
            raise LookbackError(self._refusal)

    def _link(self, link: str) -> FurtherView:
        view, _, feature = link.rpartition(":")
        return FurtherView(self.workspace, self.store, view or self.model.card.view, [feature])

    def _further_view(self, view: str) -> FurtherView:
        features = [name.removeprefix(f"{view}:") for name in self.model.card.features if name.startswith(f"{view}:")]
        return FurtherView(self.workspace, self.store, view, features)


@lru_cache(maxsize=64)
def _iso(micros: int | None) -> str | None:
    return None if micros is None else datetime.fromtimestamp(micros / 1e6, UTC).isoformat()
