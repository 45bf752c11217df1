"""The models that a server has loaded, and on which thread they work."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError
from lookback.modelling.saved import FILE, SavedModel
from lookback.scoring.online import Scorer
from lookback.store.online import LookbackOnlineStore
from lookback.store.repo import open_store
from lookback.workspace import Workspace, checked_name

# So many take a few milliseconds from a local file. For fewer, a hand-over to a thread would be much of the time.
MOST_IN_EVENT_LOOP = 100
MOST_EXPLAINED_IN_EVENT_LOOP = 5


@dataclass(frozen=True)
class Loaded:
    scorer: Scorer
    written: tuple[int, int]  # when the model's file and the registry were, in nanoseconds
    may_wait: bool

    async def score(self, entities: Sequence[Mapping[str, Any]], reasons: bool | None) -> list[dict[str, Any]]:
        """Work that is long, or waits for another program, leaves the event loop free for other requests."""
        explains = self.scorer.model.card.gives_reasons if reasons is None else reasons
        if self.may_wait or len(entities) > (MOST_EXPLAINED_IN_EVENT_LOOP if explains else MOST_IN_EVENT_LOOP):
            return await asyncio.to_thread(self.scorer.score, entities, reasons=reasons)
        return self.scorer.score(entities, reasons=reasons)


class Scorers:
    """Each model as it is on disk now, so one that is trained again takes over with no restart."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.store = workspace, open_store(workspace)
        self._models = workspace.models
        self._registry = Path(workspace.feature_repo, self.store.config.registry.path).resolve()
        self._loaded: dict[str, Loaded] = {}
        self._loading: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get(self, name: str) -> Loaded | None:
        """None if there is no such model."""
        if (written := self._written(name)) is None:
            return None
        if name not in self._loaded or self._loaded[name].written != written:
            async with self._loading[name]:
                await asyncio.to_thread(self.load, name)
        return self._loaded.get(name)

    def load(self, name: str) -> None:
        """Read the model and check its features, if either has changed. That can take seconds."""
        written, earlier = self._written(name), self._loaded.get(name)
        if written is None or (earlier and earlier.written == written):
            return
        if earlier and earlier.written[0] == written[0]:
            scorer = earlier.scorer
        else:
            scorer = Scorer(SavedModel.load(self.workspace, name), self.workspace, self.store)
        online = self.store.provider.online_store
        may_wait = not isinstance(online, LookbackOnlineStore) or online.backend(self.store.config).may_wait
        try:
            scorer.score([{scorer.model.card.entity: None}] if not may_wait else [])  # which also prepares the reasons
        finally:  # a scorer remembers why it refuses
            self._loaded[name] = Loaded(scorer, written, may_wait)

    def _written(self, name: str) -> tuple[int, int] | None:
        try:
            model = (self._models / checked_name(name) / FILE).stat().st_mtime_ns
        except (LookbackError, FileNotFoundError):
            return None
        try:
            return model, self._registry.stat().st_mtime_ns
        except FileNotFoundError:
            return model, 0

    def versions(self) -> dict[str, int]:
        return {name: loaded.scorer.model.card.version for name, loaded in self._loaded.copy().items()}
