"""`lookback remove`: a source, a task or a study's model, with its data."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from feast.errors import FeastObjectNotFoundException

from lookback import engine
from lookback.engine import catalog
from lookback.errors import LookbackError, listed
from lookback.loading import generating, labels
from lookback.modelling import versions
from lookback.store import lineage
from lookback.store.online import LookbackOnlineStore
from lookback.store.repo import open_store
from lookback.tasks.catalogue import HISTORY, LINKS, declared_tasks, folder_of
from lookback.tasks.declarations import model_file
from lookback.warehouse import completeness, dbt
from lookback.warehouse.totals.stored import SUFFIX
from lookback.workspace import KEPT, Workspace, checked_name, generations, sources
from lookback.workspace.files import locked, replacing


@dataclass(frozen=True)
class Target:
    name: str
    kind: str
    folder: Path | None = None  # of its dbt models, if that goes too
    raw_tables: tuple[str, ...] = ()
    dbt_models: frozenset[str] = frozenset()
    has_model: bool = False


def remove(workspace: Workspace, name: str) -> str:
    """The files that show the target to exist are removed last, so the same command finishes a run that was killed."""
    with locked(workspace.lock):
        target = _target(workspace, checked_name(name))
        if dependents := sorted(set(_dependents(workspace, target))):
            raise LookbackError(
                f"{name} was not removed, as these depend on it: {listed(dependents, 20)}. Remove or edit them first."
            )
        if target.has_model:
            for top in (workspace.reports, workspace.scores, workspace.samples, workspace.models):
                shutil.rmtree(top / name, ignore_errors=True)
        if target.dbt_models or target.raw_tables:
            _remove_views(workspace, target)
            _drop_tables(workspace, target)
            shutil.rmtree(workspace.reports / "audit", ignore_errors=True)
            _strike_from_manifest(workspace, target)
            for table in target.raw_tables:
                completeness.clear(workspace, table)
                generations.remove(workspace.raw / table)
            if target.folder:
                with replacing(target.folder) as empty:  # in one step, as half of a folder would stop every build
                    empty.mkdir()
                target.folder.rmdir()
            workspace.last_build.unlink(missing_ok=True)
            engine.tell_dbt(workspace)
    return f"Removed the {target.kind} {name}, with its data."


def _target(workspace: Workspace, name: str) -> Target:
    loaded = sources.raw_tables(workspace)
    folder = workspace.dbt_project / "models" / "added" / name
    if folder.is_dir():
        return Target(name, "source", folder, (name,), _models_in(workspace, folder, generating.model_names(name)))
    folder = folder_of(workspace, name)
    if folder.is_dir():
        table = f"{name}_labels"
        has_labels = (folder / f"_{name}__labels.yml").exists() or (
            table in loaded and labels.TASK in sources.record(workspace, table)
        )
        dbt_models = _models_in(workspace, folder, [name + HISTORY, name + LINKS])
        raw_tables = (table,) if has_labels else ()
        return Target(name, "task", folder, raw_tables=raw_tables, dbt_models=dbt_models, has_model=True)
    if name in declared_tasks(workspace):
        if file := model_file(workspace, name):
            raise LookbackError(
                f"{name} is a dbt model that you wrote. Delete {file.relative_to(workspace.root)} first."
            )
        return Target(name, "task", dbt_models=frozenset([name]), has_model=True)
    known = sources.known_tables(workspace)
    stored = {*loaded, *(home.name for home in workspace.raw.glob(f"{generations.HOME}/*"))}  # half removed ones too
    datasets = {table.dataset for table in known if table.name in stored}
    if name in datasets:
        tables = tuple(table.name for table in known if table.dataset == name)
        return Target(name, "dataset", None, tables, _built_from(workspace, name))
    if (workspace.models / name).is_dir():
        return Target(name, "model", has_model=True)
    if name in stored and name not in {table.name for table in known}:  # its dbt models were deleted by hand
        return Target(name, "source", None, (name,), _built_from(workspace, name))
    added = {folder.name for folder in workspace.dbt_project.glob("models/added/[a-z]*")}
    names = sorted({*added, *datasets, *declared_tasks(workspace), *versions.names(workspace)})
    raise LookbackError(f"There is no source, task or model {name}. There are: {listed(names, 40) or 'none'}.")


def _models_in(workspace: Workspace, folder: Path, usual: list[str]) -> frozenset[str]:
    """The dbt models in a folder, and those `usual` ones whose file is gone, as dbt leaves their tables behind."""
    present = [path.stem for path in folder.rglob("*") if path.suffix in (".sql", ".py")]
    return frozenset([*present, *(model for model in usual if model_file(workspace, model) is None)])


def _manifest(workspace: Workspace) -> dict[str, Any]:
    with suppress(LookbackError):
        return dbt.manifest(workspace)
    return {"nodes": {}, "sources": {}, "macros": {}}


def _built_from(workspace: Workspace, dataset: str) -> frozenset[str]:
    """The models of its own folder that read a dbt source. A later build remakes those that other datasets share."""
    manifest = _manifest(workspace)
    declared = {key: source for key, source in manifest["sources"].items() if source["source_name"] == dataset}
    homes = {Path(source["original_file_path"]).parts[:2] for source in declared.values()}
    return frozenset(
        node["name"]
        for key, node in manifest["nodes"].items()
        if node["resource_type"] == "model"
        and Path(node["original_file_path"]).parts[:2] in homes
        and declared.keys() & lineage.ancestry(manifest, key).keys()
    )


def _dependents(workspace: Workspace, target: Target) -> Iterator[str]:
    """The models and tasks that use the target. Files are searched as text, as a task may not be built yet."""
    for model in versions.names(workspace):
        card = versions.card_in_use(workspace, model)
        if card and not (target.has_model and model == target.name) and target.dbt_models.intersection(card.views):
            yield f"the model {model}"
    if target.kind == "model":
        return
    models, name = "|".join(map(re.escape, sorted(target.dbt_models))) or "(?!)", target.name
    uses = re.compile(
        rf"""\bref\([^)]*['"]({models})['"]|\bsource\(\s*['"]{name}['"]"""
        rf"""|\b(source|also|related)['"]?\s*[=:]\s*([\[{{][^\]}}]*?)?['"]?\b({name}|{models})['"\],:\n]"""
    )
    own_folders = [target.folder] if target.folder else []
    if target.kind == "dataset":
        own_folders = [file.parent for model in target.dbt_models if (file := model_file(workspace, model))]
    for top in ("models", "snapshots", "tests"):
        for path in (workspace.dbt_project / top).rglob("*"):
            is_own = any(map(path.is_relative_to, own_folders))
            if path.suffix in (".sql", ".py", ".yml") and not is_own and uses.search(path.read_text(encoding="utf-8")):
                is_asked = path.parent.parent == folder_of(workspace, name).parent
                yield f"the task {path.parent.name}" if is_asked else str(path.relative_to(workspace.root))


def _remove_views(workspace: Workspace, target: Target) -> None:
    store = open_store(workspace)
    views = [view for view in store.list_feature_views() if view.name in target.dbt_models]
    for service in store.list_feature_services():
        if target.dbt_models.intersection(projection.name for projection in service.feature_view_projections):
            store.registry.delete_feature_service(service.name, store.project)
    online = store.provider.online_store
    online.teardown(store.config, views, [])
    if isinstance(online, LookbackOnlineStore):
        online.backend(store.config).compact()
    for view in views:
        store.registry.delete_feature_view(view.name, store.project)
        with suppress(FeastObjectNotFoundException):
            store.registry.delete_data_source(view.name, store.project)


def _drop_tables(workspace: Workspace, target: Target) -> None:
    built = {node["name"]: node for node in _manifest(workspace)["nodes"].values() if node["resource_type"] == "model"}
    places = {
        (built[name]["schema"], built[name]["alias"]) if name in built else (workspace.schema, name)
        for name in target.dbt_models
    }
    address = engine.reach(workspace)
    with catalog.statements(address) as run:
        for schema, alias in places:
            own = re.compile(rf"{re.escape(alias.lower())}(__totals_\d+|__previous|__draft_\w+)?")
            catalog.drop(run, schema, own)
            shutil.rmtree(workspace.table_folder(schema, alias), ignore_errors=True)
            for ending in (SUFFIX, KEPT):
                generations.remove(workspace.table_folder(schema, alias + ending))
    catalog.unregister(workspace, address, target.raw_tables)


def _strike_from_manifest(workspace: Workspace, target: Target) -> None:
    """Parsing the project again would make every edit since the last build look built."""
    manifest = _manifest(workspace)
    if kept := {key: node for key, node in manifest["nodes"].items() if node["name"] not in target.dbt_models}:
        with replacing(workspace.dbt_project / "target" / "manifest.json") as draft:
            draft.write_text(json.dumps(manifest | {"nodes": kept}))
