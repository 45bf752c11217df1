"""Feast's offline store over the tables that dbt builds."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from feast import FeatureView, OnDemandFeatureView, RepoConfig
from feast.data_source import DataSource
from feast.infra.offline_stores.offline_store import OfflineStore
from feast.infra.registry.base_registry import BaseRegistry
from feast.repo_config import FeastConfigBaseModel
from feast.utils import make_tzaware

from lookback.store import queries
from lookback.store.jobs import Job, PointInTimeJob, Request
from lookback.store.point_in_time import Join
from lookback.store.queries import Table
from lookback.store.readers import Reader, SparkReader, local_place, totals_of
from lookback.warehouse import sql
from lookback.workspace import Workspace

RowsInRange = Callable[[Reader, Table, datetime | None, datetime | None], str]


class LookbackOfflineStoreConfig(FeastConfigBaseModel):
    type: str = "lookback.store.offline.LookbackOfflineStore"


class LookbackOfflineStore(OfflineStore):
    supports_filter_by_created_timestamp = True

    @staticmethod
    def get_historical_features(
        config: RepoConfig,
        feature_views: list[FeatureView],
        feature_refs: list[str],
        entity_df: Any,
        registry: BaseRegistry,
        project: str,
        full_feature_names: bool = False,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
        filter_by_created_timestamp: bool = False,
    ) -> PointInTimeJob:
        workspace = Workspace.find(config.repo_path)
        joins = [
            _join(view, feature_refs, full_names=full_feature_names, once_created=filter_by_created_timestamp)
            for view in feature_views
        ]
        if entity_df is None and end_date:
            entity_df = _entities_seen(
                workspace, joins, start_date and make_tzaware(start_date), make_tzaware(end_date)
            )
        on_demand = OnDemandFeatureView.get_requested_odfvs(feature_refs, project, registry)
        return PointInTimeJob(workspace, entity_df, Request(feature_refs, joins, full_feature_names, on_demand))

    @staticmethod
    def pull_latest_from_table_or_query(
        config: RepoConfig,
        data_source: DataSource,
        join_key_columns: list[str],
        feature_name_columns: list[str],
        timestamp_field: str,
        created_timestamp_column: str | None,
        start_date: datetime,
        end_date: datetime,
    ) -> Job:
        times = {"__stamp": timestamp_field, "__created": created_timestamp_column}
        return _pull(
            config,
            data_source,
            queries.latest,
            keys=join_key_columns,
            features=feature_name_columns,
            times=times,
            start=start_date,
            end=end_date,
        )

    @staticmethod
    def pull_all_from_table_or_query(
        config: RepoConfig,
        data_source: DataSource,
        join_key_columns: list[str],
        feature_name_columns: list[str],
        timestamp_field: str,
        created_timestamp_column: str | None = None,
        start_date: datetime | None = None,
        end_date: datetime | None = None,
    ) -> Job:
        times = {"__stamp": timestamp_field, "__created": created_timestamp_column}
        return _pull(
            config,
            data_source,
            queries.between,
            keys=join_key_columns,
            features=feature_name_columns,
            times=times,
            start=start_date,
            end=end_date,
        )

    def validate_data_source(self, config: RepoConfig, data_source: DataSource) -> None:
        workspace, source = Workspace.find(config.repo_path), queries.spark_source(data_source)
        if not local_place(workspace, source) and not totals_of(workspace, source):
            self.get_table_column_names_and_types_from_data_source(config, data_source)

    def get_table_column_names_and_types_from_data_source(
        self, config: RepoConfig, data_source: DataSource
    ) -> Iterable[tuple[str, str]]:
        reader = SparkReader(Workspace.find(config.repo_path))
        return reader.spark.sql(f"select * from {reader.source(queries.spark_source(data_source))}").dtypes


def _join(view: FeatureView, references: list[str], *, full_names: bool, once_created: bool) -> Join:
    table, alias = Table.of(view), view.projection.name_to_use()
    asked = [feature for owner, _, feature in (reference.rpartition(":") for reference in references) if owner == alias]
    return Join(
        table,
        frame_keys={key: view.projection.join_key_map.get(key, key) for key in table.keys},
        outputs={feature: f"{alias}__{feature}" if full_names else feature for feature in asked},
        once_created=once_created and bool(table.source.created_timestamp_column),
    )


def _entities_seen(workspace: Workspace, joins: list[Join], start: datetime | None, end: datetime) -> str:
    """Without an entity frame, Feast means every entity with a row in the range, as of its end."""
    reader = SparkReader(workspace)
    keys = sorted({column for join in joins for column in join.frame_keys.values()})
    selects = []
    for join in joins:
        own = {column: sql.SPARK.name(key) for key, column in join.frame_keys.items()}
        columns = "".join(f"{own.get(column, 'null')} as {sql.SPARK.name(column)}, " for column in keys)
        found = queries.between(reader, join.table, start, end)
        selects.append(f"select distinct {columns} {sql.SPARK.instant(end)} as event_timestamp from {found}")
    return " union ".join(selects)


def _pull(
    config: RepoConfig,
    data_source: DataSource,
    rows: RowsInRange,
    *,
    keys: list[str],
    features: list[str],
    times: dict[str, str | None],
    start: datetime | None,
    end: datetime | None,
) -> Job:
    """Feast names the stored columns here, and may name other times than the source does."""
    source = queries.spark_source(data_source.from_proto(data_source.to_proto()))
    source.field_mapping = {}
    source.timestamp_field, source.created_timestamp_column = times["__stamp"] or "", times["__created"] or ""
    table = Table(source, dict.fromkeys(keys), dict.fromkeys(features))

    def query(reader: Reader) -> str:
        name = reader.dialect.name
        columns = [*map(name, keys + features), *(f"{own} as {name(time)}" for own, time in times.items() if time)]
        return f"select {', '.join(columns)} from {rows(reader, table, start, end)} as pulled"

    return Job(Workspace.find(config.repo_path), [source], query)
