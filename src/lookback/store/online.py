"""Feast's online store, with one packed record for each entity where Feast's own have a row for each value."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from feast import FeatureService, FeatureView, RepoConfig, utils
from feast.feature_view import DUMMY_ENTITY_ID
from feast.infra.online_stores.online_store import OnlineStore
from feast.infra.registry.base_registry import BaseRegistry
from feast.online_response import OnlineResponse
from feast.protos.feast.types.EntityKey_pb2 import EntityKey
from feast.protos.feast.types.Value_pb2 import Value
from feast.repo_config import FeastConfigBaseModel
from feast.type_map import feast_value_type_to_python_type, python_values_to_proto_values

from lookback.store import lookups, packing
from lookback.store.backends import Backend, Batch, RedisBackend, SqliteBackend

PLANS_KEPT = 256


class LookbackOnlineStoreConfig(FeastConfigBaseModel):
    type: str = "lookback.store.online.LookbackOnlineStore"
    location: str = "../data/feast/online.db"
    """A SQLite file, relative to the feature repository, or a redis://, rediss:// or unix:// URL."""


class LookbackOnlineStore(OnlineStore):
    def __init__(self) -> None:
        self._backend: Backend | None = None
        self._layouts: dict[bytes, list[str]] = {}
        self._plans: dict[Any, lookups.Plan] = {}

    def backend(self, config: RepoConfig) -> Backend:
        if self._backend is None:
            location = os.environ.get("LOOKBACK_ONLINE_STORE") or config.online_store.location
            path = Path(config.repo_path or ".", location).resolve()
            self._backend = RedisBackend(location) if "://" in location else SqliteBackend(path)
        return self._backend

    def get_online_features(
        self,
        config: RepoConfig,
        features: list[str] | FeatureService,
        entity_rows: Any,
        registry: BaseRegistry,
        project: str,
        full_feature_names: bool = False,
        include_feature_view_version_metadata: bool = False,
    ) -> OnlineResponse:
        """Answer plain requests without a protobuf message for each value. Feast's own path takes the others."""
        context = utils._get_cached_request_context(registry, project, features, full_feature_names)
        plan = self._plans.get(id(context))
        if plan is None:  # a plan holds on to its context, so the id is not reused
            if len(self._plans) >= PLANS_KEPT:
                self._plans.clear()
            plan = self._plans[id(context)] = lookups.Plan(context, full_feature_names)
        keys = None if include_feature_view_version_metadata else plan.key_columns(entity_rows)
        if keys is None:
            arguments = (registry, project, full_feature_names, include_feature_view_version_metadata)
            return super().get_online_features(config, features, plan.with_declared_keys(entity_rows), *arguments)
        return plan.answer(keys, partial(self._read, config))

    def _read_features_per_fv(
        self,
        config: RepoConfig,
        grouped_refs: list[Any],
        join_key_values: dict[str, list[Value]],
        entity_name_to_join_key_map: dict[str, str],
        online_features_response: Any,
        full_feature_names: bool,
        include_feature_view_version_metadata: bool,
    ) -> None:
        """As Feast's own, which sorts the keys and so fails on a null one."""
        for view, features in grouped_refs:
            columns = utils._get_table_entity_values(view, entity_name_to_join_key_map, join_key_values)
            if absent := [key for key in lookups.key_names(view) if key not in columns]:
                raise KeyError(f"Missing join key values for keys: {absent}.")
            size = len(next(iter(join_key_values.values())))
            keys = [
                EntityKey(join_keys=columns, entity_values=[column[row] for column in columns.values()])
                for row in range(size)
            ]
            utils._populate_response_from_feature_data(
                requested_features=features,
                read_rows=self.online_read(config, view, keys, features),
                indexes=[[row] for row in range(size)],
                online_features_response=online_features_response,
                full_feature_names=full_feature_names,
                table=view,
                output_len=size,
                include_feature_view_version_metadata=include_feature_view_version_metadata,
            )

    def online_read(
        self,
        config: RepoConfig,
        table: FeatureView,
        entity_keys: list[EntityKey],
        requested_features: list[str] | None = None,
    ) -> list[tuple[datetime | None, dict[str, Value] | None]]:
        kinds = {feature.name: feature.dtype.to_value_type() for feature in table.features}
        names = list(requested_features or kinds)
        stamps, rows = self._read(config, table, [_key_values(key) for key in entity_keys], names)
        columns = [
            python_values_to_proto_values(list(column), kinds[name])
            for name, column in zip(names, zip(*rows, strict=True), strict=False)
        ]
        return [
            (None, None)
            if stamp is None
            else (packing.EPOCH + timedelta(microseconds=stamp), dict(zip(names, values, strict=True)))
            for stamp, *values in zip(stamps, *columns, strict=True)
        ]

    def _read(
        self, config: RepoConfig, view: FeatureView, keys: Iterable[Sequence[Any]], names: list[str]
    ) -> lookups.Rows:
        """As offline, a row older than the view's ttl is not there."""
        ttl = getattr(view, "ttl", None)  # an on-demand view has none
        oldest = (time.time() - ttl.total_seconds()) * 1e6 if ttl else -float("inf")
        absent = [None] * len(names)
        stamps: list[int | None] = []
        rows: list[list[Any]] = []
        places: dict[bytes, list[int] | None] = {}
        for record in self.backend(config).get(_name(config, view), packing.keys(keys)):
            if record is None or (stamp := packing.stamp_of(record)) < oldest:
                stamps.append(None)
                rows.append(absent)
                continue
            values, layout = packing.values_of(record), record[packing.LAYOUT]
            if layout not in places:
                places[layout] = self._places(config, layout, names)
            if (wanted := places[layout]) is not None:
                values.append(None)  # for a feature that is newer than the record
                values = [values[place] for place in wanted]
            stamps.append(stamp)
            rows.append(values)
        return stamps, rows

    def _places(self, config: RepoConfig, layout: bytes, names: list[str]) -> list[int] | None:
        """Where each name stands in a layout, or None if they are the layout."""
        if layout not in self._layouts:
            [record] = self.backend(config).get(packing.LAYOUTS, [layout])
            if record is None:
                raise LookupError("The online store has lost a list of feature names. Run `lookback build --force`.")
            self._layouts[layout] = packing.values_of(record)
        if names == self._layouts[layout]:
            return None
        place = {name: i for i, name in enumerate(self._layouts[layout])}
        return [place.get(name, -1) for name in names]

    def write_batches(
        self, config: RepoConfig, view: FeatureView, batches: Iterable[pa.RecordBatch], *, replace: bool
    ) -> None:
        """Batches hold the view's keys and features, and `__stamp`."""
        names = [feature.name for feature in view.features]
        layout = self._store_layout(config, names)

        def packed() -> Iterator[Batch]:
            for batch in batches:
                key_columns = [lookups.python_values(batch[key]) for key in lookups.key_names(view)]
                keys = packing.keys(zip(*key_columns, strict=True) if key_columns else [()] * len(batch))
                stamps = batch["__stamp"].cast(pa.timestamp("us", "UTC")).cast(pa.int64()).to_numpy().tolist()
                rows = zip(*(lookups.python_values(batch[name]) for name in names), strict=True)
                yield list(zip(keys, packing.records(layout, stamps, rows), strict=True))

        self.backend(config).put(_name(config, view), packed(), replace=replace)

    def note(self, config: RepoConfig, view: FeatureView) -> list[Any]:
        """What `write_note` last said of a view. A replacement or loss of its rows takes the note with it."""
        [record] = self.backend(config).get(_name(config, view), [packing.NOTE])
        return packing.values_of(record) if record else []

    def write_note(self, config: RepoConfig, view: FeatureView, values: list[Any]) -> None:
        _, record = packing.layout(values)
        self.backend(config).put(_name(config, view), [[(packing.NOTE, record)]])

    def online_write_batch(
        self,
        config: RepoConfig,
        table: FeatureView,
        data: list[tuple[EntityKey, dict[str, Value], datetime, datetime | None]],
        progress: Callable[[int], Any] | None,
    ) -> None:
        names = [feature.name for feature in table.features]
        rows = ([feast_value_type_to_python_type(row[1].get(name, Value())) for name in names] for row in data)
        records = packing.records(self._store_layout(config, names), (packing.micros(row[2]) for row in data), rows)
        keys = packing.keys(_key_values(row[0]) for row in data)
        self.backend(config).put(_name(config, table), [list(zip(keys, records, strict=True))])
        if progress:
            progress(len(data))

    def _store_layout(self, config: RepoConfig, names: list[str]) -> bytes:
        layout, record = packing.layout(names)
        self.backend(config).put(packing.LAYOUTS, [[(layout, record)]])
        return layout

    def erase(self, config: RepoConfig, views: Sequence[FeatureView], is_gone: Callable[[str, Any], bool]) -> None:
        """Delete each record for one of whose keys `is_gone` holds, given the key's name and value, without a trace.

        The workspace's own file is included where it has given way to Redis.
        """
        backend = self.backend(config)
        file = Path(config.repo_path or ".", LookbackOnlineStoreConfig().location).resolve()
        backends = [backend]
        if isinstance(backend, RedisBackend):
            backend.drop_drafts(config.project)
            backends += [SqliteBackend(file)] if file.exists() else []
        for backend in backends:
            for view in views:
                names = lookups.key_names(view)
                entity_keys = (key for key in backend.keys(_name(config, view)) if key != packing.NOTE)
                gone = [key for key in entity_keys if any(map(is_gone, names, packing.key_values(key)))]
                if gone:
                    backend.delete(_name(config, view), gone)
            backend.compact()

    def update(self, config: RepoConfig, tables_to_delete: Sequence[FeatureView], *args: Any, **kwargs: Any) -> None:
        for view in tables_to_delete:
            self.backend(config).drop(_name(config, view))

    def teardown(self, config: RepoConfig, tables: Sequence[FeatureView], entities: Sequence[Any]) -> None:
        self.update(config, tables)


def _name(config: RepoConfig, view: FeatureView) -> str:
    return f"{config.project}:{view.name}"


def _key_values(key: EntityKey) -> list[Any]:
    named: Mapping[str, Value] = dict(zip(key.join_keys, key.entity_values, strict=True))
    return [feast_value_type_to_python_type(named[name]) for name in sorted(named) if name != DUMMY_ENTITY_ID]
