"""The features that a model takes from views other than its own, as of its own view's stamp."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
from feast import FeatureStore

from lookback.store import instants, packing, queries
from lookback.store.keys import as_key
from lookback.store.lookups import python_values, table_of
from lookback.store.online import LookbackOnlineStore
from lookback.store.readers import fastest_reader
from lookback.workspace import Workspace


class FurtherView:
    """The online store has only a view's latest period. If that is not the one in force, the view's table is read.

    It keeps what it has read, so a build needs a new one.
    """

    def __init__(self, workspace: Workspace, store: FeatureStore, name: str, features: list[str]) -> None:
        self.workspace, self.store, self.features = workspace, store, features
        self.view = store.get_feature_view(name)
        self.table = queries.Table.of(self.view)
        self._references = [f"{name}:{feature}" for feature in features]
        self._in_force: dict[tuple[int, int], bool] = {}
        self._snapshot: tuple[int, dict[str, int], pa.Table] | None = None

    def rows(self, ids: Sequence[Any], instant: int) -> list[list[Any]]:
        """These entities' features as of an instant, which is in microseconds."""
        [key] = self.table.keys
        stamps, rows = table_of(self.store.get_online_features(self._references, {key: ids}), self.features)
        if not self.table.on_grid or all(self._is_in_force(stamp, instant) for stamp in self._published(stamps)):
            return rows
        places, snapshot = self._snapshot_at(key, instant)
        found = snapshot.take(pa.array([places.get(as_key(value, str)) for value in ids], pa.int64()))
        columns = [python_values(column.combine_chunks()) for column in found.columns]
        return [list(row) for row in zip(*columns, strict=True)]

    def last_stamp(self) -> datetime | None:
        """The stamp of the rows that are online."""
        online = self.store.provider.online_store
        if isinstance(online, LookbackOnlineStore) and (note := online.note(self.store.config, self.view)):
            return note[-1]
        return self.view.most_recent_end_time

    def _published(self, stamps: Sequence[int | None]) -> set[int]:
        """Where none of the entities is online, the store still knows which period is."""
        if found := {stamp for stamp in stamps if stamp is not None}:
            return found
        return {packing.micros(last)} if (last := self.last_stamp()) else set()

    def _is_in_force(self, stamp: int, instant: int) -> bool:
        if (stamp, instant) not in self._in_force:
            moments = (packing.EPOCH + timedelta(microseconds=micros) for micros in (stamp, instant))
            self._in_force[stamp, instant] = instants.is_in_force(self.view, *moments)
        return self._in_force[stamp, instant]

    def _snapshot_at(self, key: str, instant: int) -> tuple[dict[str, int], pa.Table]:
        """The features of the period in force, and each entity's place in them."""
        if self._snapshot is None or self._snapshot[0] != instant:
            moment = packing.EPOCH + timedelta(microseconds=instant)
            instants.require_reach(self.workspace, self.store, [self.view.name], [moment])
            with fastest_reader(self.workspace, [self.table.source]) as reader:
                columns = ", ".join(map(reader.dialect.name, [key, *self.features]))
                found = reader.table(f"select {columns} from {queries.latest(reader, self.table, None, moment)} as s")
            places = {str(value): place for place, value in enumerate(found[key].to_pylist())}
            self._snapshot = instant, places, found.drop_columns(key).combine_chunks()
        return self._snapshot[1:]
