"""How a workspace stands, as `lookback status --json` gives it."""

from collections.abc import Iterator
from typing import Any

from feast import FeatureStore

from lookback import engine
from lookback.audit.history import FIGURES
from lookback.errors import LookbackError
from lookback.modelling import versions
from lookback.modelling.saved import SavedModel
from lookback.scoring.meaning import require_same_features
from lookback.store import computed, queries
from lookback.store.online import LookbackOnlineStore
from lookback.store.readers import column, fastest_reader, local_place, totals_of
from lookback.store.repo import open_store
from lookback.tasks.catalogue import declared_tasks
from lookback.tasks.task import Task
from lookback.warehouse import building, completeness, duck
from lookback.warehouse.sql import DUCKDB, duckdb_files
from lookback.workspace import Workspace, raw_manifest, shipped, sources
from lookback.workspace.forgotten import Forgotten

Record = dict[str, Any]


def of(workspace: Workspace) -> Record:
    """Items of one kind have the same fields, with None for what does not apply."""
    shipped.update(workspace)
    store = open_store(workspace)
    models = list(_models(workspace, store))
    return {
        "workspace": str(workspace.root),
        "engine": _engine_state(workspace),
        "edited_files": shipped.edited(workspace),
        "built_as_of": building.last_as_of(workspace),
        "forgotten_entities": len(frozenset().union(*Forgotten.read(workspace).digests.values())),
        "unfinished_erasure": workspace.unfinished_erasure.exists(),
        "sources": list(_sources(workspace)),
        "views": list(_views(workspace, store, models)),
        "tasks": list(_tasks(workspace)),
        "models": models,
    }


def _engine_state(workspace: Workspace) -> str:
    if workspace.endpoint:
        return "named in engine.yaml"
    return "running" if engine.running(workspace) else "stopped"


def _sources(workspace: Workspace) -> Iterator[Record]:
    unbuilt, complete = sources.loaded_since_build(workspace), completeness.of_sources(workspace)
    with duck.connect(workspace) as connection:
        for table in sources.raw_tables(workspace):
            folder = sources.raw_folder(workspace, table)
            manifest = raw_manifest.read(folder)
            record, found = manifest.record, complete.get(table)
            first = last = None
            if manifest.files and (time := sources.time_column(record)):
                files, column_name = duckdb_files(folder / file.name for file in manifest.files), DUCKDB.name(time)
                span = f"select min({column_name})::date, max({column_name})::date from {files}"
                [(first, last)] = connection.execute(span).fetchall()
            yield {
                "name": table,
                "rows": None if "query" in record else manifest.rows,
                "first_day": first,
                "last_day": last,
                "static": sources.is_static(record),
                "fetched_from": record["feed"]["title"] if "feed" in record else None,
                "last_file": None if "feed" in record else next(reversed(record.get("files", {}).values()), None),
                "complete_before": found and found.before,
                "completeness_is_stated": bool(found and found.stated),
                "notes": list(found.notes()) if found else [],
                "loaded_after_build": table in unbuilt,
            }


def _views(workspace: Workspace, store: FeatureStore, models: list[Record]) -> Iterator[Record]:
    for view in sorted(store.list_feature_views(), key=lambda view: view.name):
        table, online = queries.Table.of(view), store.provider.online_store
        stamps = rows = last = entities = published = None
        if totals := totals_of(workspace, table.source):
            calendar = computed.stamps(totals)
            stamps, last = len(calendar), calendar[-1]
        elif local_place(workspace, table.source):
            with fastest_reader(workspace, [table.source]) as reader:
                relation = queries.rows(reader, table)
                [rows] = column(reader, f"select count(*) from {relation}")
                [last] = column(reader, f"select max(__stamp) from {relation}")
        if view.online and isinstance(online, LookbackOnlineStore):
            _, entities, published = online.note(store.config, view) or (None, 0, None)
        yield {
            "name": view.name,
            "features": len(view.features),
            "stamps": stamps,
            "rows": rows,
            "last_stamp": last.isoformat() if last and not table.is_static else None,
            "online": view.online,
            "entities_online": entities,
            "online_as_of": published.isoformat() if published and not table.is_static else None,
            "used_by": [model["name"] for model in models if view.name in model["views"]],
        }


def _tasks(workspace: Workspace) -> Iterator[Record]:
    for name in declared_tasks(workspace):
        try:
            yield {"name": name, "label": Task.open(name, workspace).words.label, "problem": None}
        except LookbackError as error:
            yield {"name": name, "label": None, "problem": str(error)}


def _models(workspace: Workspace, store: FeatureStore) -> Iterator[Record]:
    for name in versions.names(workspace):
        card, problem, kept = None, None, versions.kept(workspace, name)
        try:
            model = SavedModel.load(workspace, name)
            card = model.card
            require_same_features(workspace, store, model)
        except LookbackError as error:
            problem = str(error)
        lists = sorted((workspace.scores / name).glob("*.parquet"))
        tested = card.metrics.get("test", {}) if card else {}
        yield {
            "name": name,
            "version": card and card.version,
            "versions": kept,
            "candidates": [version for version in kept if versions.is_candidate(workspace, name, version)],
            "views": card.views if card else [],
            "test": {key: tested[key] for key in FIGURES if key in tested},
            "last_scored_as_of": lists[-1].stem if lists else None,
            "problem": problem,
        }
