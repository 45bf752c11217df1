"""Feast's definitions, from dbt's manifest and the schemas of the tables that dbt built."""

import json
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset
from feast import Entity, FeatureService, FeatureView, Field, types
from feast.infra.offline_stores.contrib.spark_offline_store.spark_source import SparkSource

from lookback import engine
from lookback.errors import LookbackError
from lookback.store import descriptions, folders, lineage
from lookback.store.readers import SparkReader, local_place, totals_of
from lookback.store.registry import UNDATED
from lookback.workspace import Workspace

MONTH_COLUMN, MONTH_FORMAT = "stamp_month", "%Y-%m"
# Of Spark's plain types, as far as Feast tells them apart.
ARROW_TYPES = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint"), pa.int64()),
    **dict.fromkeys(("float", "double", "decimal"), pa.float64()),
    **dict.fromkeys(("timestamp", "date"), pa.timestamp("us")),
    "boolean": pa.bool_(),
    "string": pa.string(),
}
FEAST_TYPES = (
    (pa.types.is_boolean, types.Bool),
    (pa.types.is_integer, types.Int64),
    (pa.types.is_floating, types.Float64),
    (pa.types.is_decimal, types.Float64),
    (pa.types.is_string, types.String),
    (pa.types.is_binary, types.Bytes),
    (pa.types.is_timestamp, types.UnixTimestamp),
    (pa.types.is_date, types.UnixTimestamp),
)


def from_dbt(project: Path) -> dict[str, Entity | FeatureView | FeatureService]:
    """Feast's definitions for the built dbt models that have `feature_view` in their meta.

    Each such model becomes a feature view, and a feature service of the same name. The workspace's
    `feature_repo/definitions.py` calls this, so that no feature is declared twice.

    Args:
        project: The folder of a dbt project that has been built.

    Returns:
        The entities, views and services, each under a label that is unique among them.

    Examples:
        >>> from pathlib import Path
        >>> from lookback.store.definitions import from_dbt
        >>> from_dbt(Path("dbt_project"))["view grocery_features"].entities
        ['household_id']
    """
    manifest = project / "target" / "manifest.json"
    if not manifest.exists():
        raise LookbackError(f"dbt has not run in {project} yet. Run `lookback build`.")
    workspace = Workspace.find()  # Feast runs definitions in their folder, and the project may lie elsewhere
    graph = json.loads(manifest.read_bytes())
    digests = lineage.view_digests(workspace, graph, project)
    entities: dict[str, Entity] = {}
    views, services = [], defaultdict(list)
    for node in lineage.feature_models(graph):
        meta = node["config"]["meta"]
        _check(node)
        if schema := built_schema(workspace, node):
            views.append(_view(node, graph, schema=schema, entities=entities, code=digests[node["name"]]))
            for service in dict.fromkeys([node["name"], *meta.get("feature_services", [])]):
                services[service].append(views[-1])
    return {
        **{f"entity {name}": entity for name, entity in entities.items()},
        **{f"view {view.name}": view for view in views},
        **{f"service {name}": FeatureService(name=name, features=[*members]) for name, members in services.items()},
    }


def _check(node: dict[str, Any]) -> None:
    if node["config"]["materialized"] not in ("table", "incremental"):
        raise LookbackError(f"The feature model {node['name']} must be a table. Set materialized='table' on it.")
    if "labels" in node["config"]["meta"]:
        raise LookbackError(f"{node['name']} holds labels, which look ahead, so it cannot be a feature view.")


def built_schema(workspace: Workspace, node: Mapping[str, Any]) -> pa.Schema | None:
    """A built model's schema, read from its files if possible. Only the engine knows the types of other partitions."""
    source = SparkSource(table=f"{node['schema']}.{node['alias']}")
    if totals := totals_of(workspace, source):
        types = {name: ARROW_TYPES.get(kind.partition("(")[0]) for name, kind in totals.state.schema.items()}
        if all(types.values()):
            return pa.schema(types)
    place = local_place(workspace, source)
    if place and set(folders.partition_columns(place)) <= {MONTH_COLUMN}:
        return pyarrow.dataset.dataset(place, partitioning="hive").schema
    if engine.session(workspace).catalog.tableExists(source.get_table_query_string()):
        return SparkReader(workspace).schema(source)
    return None


def _view(
    node: dict[str, Any], graph: dict[str, Any], *, schema: pa.Schema, entities: dict[str, Entity], code: str
) -> FeatureView:
    name, declared = node["name"], node["config"]["meta"]["feature_view"]
    keys = declared.get("entities", [])
    timestamp, created = declared.get("timestamp", "event_timestamp"), declared.get("created")
    if absent := [column for column in (*keys, timestamp, created) if column and column not in schema.names]:
        raise LookbackError(f"The feature model {name} has no column {', '.join(absent)}. Add it, or mend its meta.")

    by_month = MONTH_COLUMN in schema.names
    left_out = {timestamp, created, MONTH_COLUMN, *declared.get("not_features", [])}
    meanings = descriptions.of_columns(Workspace.find(), node, [name for name in schema.names if name not in left_out])
    fields = {
        column.name: Field(
            name=column.name,
            dtype=_feast_type(name, column.name, column.type),
            description=node["columns"].get(column.name, {}).get("description") or meanings[column.name],
        )
        for column in schema
        if column.name not in left_out
    }
    for key in keys:
        value_type = fields[key].dtype.to_value_type()
        if entities.setdefault(key, Entity(name=key, value_type=value_type)).value_type != value_type:
            raise LookbackError(f"The key {key} has another type in {name} than elsewhere. Cast it to string in both.")

    tags = {tag: declared[tag] for tag in ("grain", "step", "timezone", "event_time") if tag in declared}
    if declared.get("static"):
        tags["static"] = "true"
    if parents := [
        graph["nodes"][parent_id] for parent_id in node["depends_on"]["nodes"] if parent_id in graph["nodes"]
    ]:
        tags["events"] = parents[0]["relation_name"] or ""
    if weeks := [parent["alias"] for parent in parents if "product_weeks" in parent["config"]["meta"]]:
        tags["weeks"] = weeks[0]
    source = SparkSource(
        name=name,
        table=f"{node['schema']}.{node['alias']}",
        timestamp_field=timestamp,
        created_timestamp_column=created,
        date_partition_column=MONTH_COLUMN if by_month else None,
        date_partition_column_format=MONTH_FORMAT if by_month else None,
        tags=tags,
    )
    source.created_timestamp = source.last_updated_timestamp = UNDATED
    return FeatureView(
        name=name,
        entities=[entities[key] for key in keys],
        schema=list(fields.values()),
        source=source,
        ttl=timedelta(days=declared.get("ttl_days", 0)),
        online=declared.get("online", True),
        description=node["description"].strip(),
        tags={"code": code},
    )


def _feast_type(model: str, column: str, kind: pa.DataType) -> types.FeastType:
    if pa.types.is_list(kind):
        return types.Array(_feast_type(model, column, kind.value_type))
    for matches, feast_type in FEAST_TYPES:
        if matches(kind):
            return feast_type
    raise LookbackError(f"{model}.{column} is a {kind}, which Feast cannot serve. Cast it, or list it in not_features.")
