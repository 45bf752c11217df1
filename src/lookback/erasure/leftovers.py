"""Erasing forgotten entities from all that a build does not write anew."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lookback import engine
from lookback.engine.settings import SCRATCH as SCRATCH_SCHEMA
from lookback.errors import LookbackError
from lookback.loading.storage import exclusion
from lookback.modelling import migration, versions
from lookback.modelling.encoding import STAMP
from lookback.modelling.saved import FILE, SavedModel, read_card
from lookback.store.folders import WRITES_UNDER_WAY
from lookback.store.online import LookbackOnlineStore
from lookback.store.repo import open_store
from lookback.warehouse import dbt, duck
from lookback.warehouse.sql import duckdb_files
from lookback.warehouse.totals.stored import SUFFIX
from lookback.workspace import KEPT, Workspace, generations
from lookback.workspace.files import SCRATCH, clear_scratch, locked
from lookback.workspace.forgotten import GENERIC_NAMES, Forgotten, bare


def remove_old_files(workspace: Workspace) -> None:
    """Replaced generations, what killed commands left, and the audit, whose examples name entities."""
    for top in (workspace.raw, workspace.warehouse, *workspace.warehouse.glob("*.db")):
        for home in top.glob(f"{generations.HOME}/*"):
            generations.remove_replaced(top / home.name)
    for top in (workspace.data, workspace.reports):
        for parent in {left.parent for left in top.rglob(f"{SCRATCH}*")}:
            clear_scratch(parent, older_than=0.5)
    for _, folder in _tables(workspace):
        for unfinished in (path for start in WRITES_UNDER_WAY for path in folder.glob(f"{start}*")):
            shutil.rmtree(unfinished)
    shutil.rmtree(workspace.reports / "audit", ignore_errors=True)


def erase_from_tables(workspace: Workspace, forgotten: Forgotten) -> set[str]:
    """Erase from tables that a build does not rewrite, such as incremental models. Return those that lost rows."""
    changed = set()
    with duck.connect(workspace) as connection:
        for table, folder in _tables(workspace):
            state = folder / "state.json"
            stored_as = json.loads(state.read_bytes())["keys"] if state.exists() else {}  # of running totals
            for path in folder.rglob("[!.]*.parquet"):
                keys = _keys_among(connection.sql(f"from {duckdb_files([path])}").columns, stored_as, forgotten)
                if keys and exclusion.erase(connection, forgotten, path, keys):
                    changed.add(table.removesuffix(SUFFIX).removesuffix(KEPT))
    return changed


def _keys_among(columns: list[str], stored_as: Mapping[str, str], forgotten: Forgotten) -> dict[str, str]:
    """The key in each column that has one. A name such as `id` counts only in a table of features or labels."""
    called = {column: bare(column) for column in columns}
    called |= {column: bare(key) for key, column in stored_as.items() if column in columns}
    is_keyed = STAMP in columns or bool(stored_as)
    return {
        column: key
        for column, key in called.items()
        if key in forgotten.digests and (is_keyed or key not in GENERIC_NAMES)
    }


def _tables(workspace: Workspace) -> Iterator[tuple[str, Path]]:
    """The name and folder of each warehouse table. On a shared engine, those of other projects are left out."""
    nodes = dbt.manifest(workspace)["nodes"].values() if workspace.endpoint else ()
    own = {node.get("alias", "").lower() + ending for node in nodes for ending in ("", SUFFIX, KEPT)}
    for top in (workspace.warehouse, *workspace.warehouse.glob("*.db")):
        for place in top.glob("[!.]*"):
            if place.is_dir() and place.suffix != ".db" and (place.name in own or not workspace.endpoint):
                yield place.name, place.resolve()


def erase_online(workspace: Workspace, forgotten: Forgotten) -> None:
    store = open_store(workspace)
    views = [view for view in store.list_feature_views() if forgotten.digests.keys() & map(bare, view.join_keys)]
    online = store.provider.online_store
    if not isinstance(online, LookbackOnlineStore):
        raise LookbackError("They are gone from all but the online store, which is not Lookback's. Erase them there.")
    online.erase(store.config, views, forgotten.has)


def erase_from_models(workspace: Workspace, forgotten: Forgotten) -> None:
    """A model holds an entity's id only if the key is one of its categories. The id is replaced, and its code kept."""
    for name in versions.names(workspace):
        migration.migrate(workspace, name)
        with locked(workspace.models / name / "lock"):
            for path in (workspace.models / name).rglob(FILE):
                with suppress(LookbackError):
                    card = read_card(path, name)
                    codes = {feature: _without(forgotten, feature, own) for feature, own in card.codes.items()}
                    if codes != card.codes:
                        SavedModel.read(path, name).with_card(codes=codes).write_over(path)


def _without(forgotten: Forgotten, feature: str, codes: dict[str, int]) -> dict[str, int]:
    key = feature.rpartition(":")[2]
    return {f"(forgotten {code})" if forgotten.has(key, value) else value: code for value, code in codes.items()}


def remove_logs(workspace: Workspace) -> None:
    """The engine is stopped, as its memory and its shuffle files hold rows. The next command starts it."""
    engine.stop(workspace)
    for folder in (
        workspace.engine / "scratch",
        workspace.dbt_project / "logs",
        workspace.dbt_project / "target" / SCRATCH_SCHEMA,
    ):
        shutil.rmtree(folder, ignore_errors=True)
    for log in workspace.engine.glob("*.log"):
        log.unlink()
