"""Feast's batch engine: the latest rows go to the online store as a stream of Arrow batches."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from feast import FeatureStore, FeatureView, RepoConfig
from feast.infra.common.materialization_job import MaterializationJob, MaterializationJobStatus, MaterializationTask
from feast.infra.compute_engines.base import ComputeEngine
from feast.infra.compute_engines.local.job import LocalMaterializationJob
from feast.infra.online_stores.online_store import OnlineStore
from feast.infra.registry.base_registry import BaseRegistry
from feast.repo_config import FeastConfigBaseModel
from feast.utils import _convert_arrow_to_proto

from lookback.store import queries
from lookback.store.online import LookbackOnlineStore
from lookback.store.readers import fastest_reader, local_files
from lookback.workspace import Workspace
from lookback.workspace.files import listing


class LookbackComputeEngineConfig(FeastConfigBaseModel):
    type: str = "lookback.store.materialize.LookbackComputeEngine"


class LookbackComputeEngine(ComputeEngine):
    def update(self, *args: Any, **kwargs: Any) -> None:
        """The engine has no infrastructure."""

    def teardown_infra(self, *args: Any, **kwargs: Any) -> None:
        """The engine has no infrastructure."""

    def _materialize_one(self, registry: BaseRegistry, task: MaterializationTask, **kwargs: Any) -> MaterializationJob:
        view, config = task.feature_view, self.repo_config
        if task.disable_event_timestamp:  # all rows count, and count as new
            now = pa.scalar(datetime.now(UTC))
            batches = (
                batch.drop_columns("__stamp").append_column("__stamp", pa.repeat(now, len(batch)))
                for batch in _latest(config, view, None, None)
            )
            _write(config, self.online_store, view, batches, replace=False)
        else:
            _write(
                config, self.online_store, view, _latest(config, view, task.start_time, task.end_time), replace=False
            )
        return LocalMaterializationJob(view.name, MaterializationJobStatus.SUCCEEDED)


def publish(store: FeatureStore, view: FeatureView, *, force: bool = True) -> tuple[int, datetime | None]:
    """Make the online rows of a view those of its table, and return their number and their latest stamp.

    Unlike materializing, this also removes what the table no longer has: a deleted customer, or periods after a new,
    earlier as-of date. A view with a stream source is merged, since its newest rows may be nowhere else.
    Unless forced, nothing is written where the table's files are those that were last published.
    """
    online, source = store.provider.online_store, queries.spark_source(view.batch_source)
    place = local_files(Workspace.find(store.config.repo_path), source)
    columns = view.features, view.join_keys, queries.Table.of(view).features
    files = place and hashlib.sha256(repr((listing(place), columns)).encode()).hexdigest()
    if isinstance(online, LookbackOnlineStore) and not force:
        match online.note(store.config, view):
            case [published, rows, stamp] if files and published == files:
                return rows, stamp
    seen: list[tuple[int, datetime]] = []

    def counted() -> Iterator[pa.RecordBatch]:
        for batch in _latest(store.config, view, None, None):
            if len(batch):
                seen.append((len(batch), pc.max(batch["__stamp"]).as_py()))
                yield batch

    _write(store.config, online, view, counted(), replace=view.stream_source is None)
    stamp = max((stamp for _, stamp in seen), default=None)
    if stamp and stamp != view.most_recent_end_time:
        store.registry.apply_materialization(view, store.project, stamp, stamp)
    rows = sum(rows for rows, _ in seen)
    if isinstance(online, LookbackOnlineStore):
        online.write_note(store.config, view, [files, rows, stamp])
    return rows, stamp


def _latest(
    config: RepoConfig, view: FeatureView, start: datetime | None, end: datetime | None
) -> Iterator[pa.RecordBatch]:
    if getattr(view, "feature_transformation", None) or getattr(view, "aggregations", None):
        raise ValueError(f"The view {view.name} transforms its rows. Write that step as a dbt model.")
    table = queries.Table.of(view)
    with fastest_reader(Workspace.find(config.repo_path), [table.source]) as reader:
        yield from queries.latest_batches(reader, table, start, end)


def _write(
    config: RepoConfig, online: OnlineStore, view: FeatureView, batches: Iterator[pa.RecordBatch], *, replace: bool
) -> None:
    if isinstance(online, LookbackOnlineStore):
        online.write_batches(config, view, batches, replace=replace)
        return
    source = queries.spark_source(view.batch_source)
    times = {"__stamp": source.timestamp_field, "__created": source.created_timestamp_column or "__created"}
    keys = {key.name: key.dtype.to_value_type() for key in view.entity_columns}
    for batch in batches:
        named = batch.rename_columns([times.get(name, name) for name in batch.schema.names])
        online.online_write_batch(config, view, _convert_arrow_to_proto(named, view, keys), None)
