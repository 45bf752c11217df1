"""`lookback build`: dbt build, feast apply, and the latest period online."""

import hashlib
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from datetime import date
from importlib import import_module
from pathlib import Path

from lookback import engine
from lookback.engine.catalog import RAW_SCHEMA
from lookback.errors import LookbackError
from lookback.progress import status_console, step
from lookback.warehouse import completeness, dbt
from lookback.warehouse.totals import stored
from lookback.workspace import Workspace, generations, installed, shipped, sources
from lookback.workspace.files import listing, locked, replacing

# What dbt and the engine write into the project, which changes no table.
BY_PRODUCTS = {"target", "logs", "profiles.yml", ".user.yml", "__pycache__"} | {
    f"loaded_{what}.sql" for what in ("sources", "bytes", "until")
}
# A project that reads these, or a Redis store, can change with no file of the workspace changing.
OUTSIDE_INPUTS = re.compile(
    rb"env_var\((?!'DBT_PROJECT_DIR')|current_(date|time)|\bnow\(|run_started_at"
    rb"|\b(parquet|csv|json|orc)\.`|^\s*location:.*(://|\$)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Published:
    view: str
    keys: list[str]
    features: int
    entities: int
    as_of: str | None

    def summary(self) -> str:
        online = f"online as of {self.as_of}" if self.as_of else "online"
        return (
            f"{self.view}: {self.features} features of {self.entities:,} entities by {', '.join(self.keys)}, {online}."
        )


def build(workspace: Workspace, as_of: date | None = None, *, force: bool = False) -> list[Published]:
    record = workspace.last_build
    with locked(workspace.lock):
        shipped.update(workspace)
        inputs = _inputs(workspace, as_of)
        last = json.loads(record.read_text()) if record.exists() else {}
        if not force and inputs and last.get("inputs") == inputs and last["outputs"] == _outputs(workspace):
            status_console.print("Nothing has changed since the last build. `--force` builds anyway.", style="dim")
            return [Published(**view) for view in last["views"]]

        record.unlink(missing_ok=True)
        views = _build(workspace, as_of, force)
        (workspace.data / "last_as_of").write_text(str(as_of or ""))
        if _reads_only_raw_tables(workspace):
            with replacing(record) as draft:
                state = {"inputs": inputs, "outputs": _outputs(workspace), "views": list(map(asdict, views))}
                draft.write_text(json.dumps(state))
        return views


def last_as_of(workspace: Workspace) -> date | None:
    """The date that the last build was given, if any."""
    given = workspace.data / "last_as_of"
    return date.fromisoformat(day) if given.exists() and (day := given.read_text()) else None


def _build(workspace: Workspace, as_of: date | None, force: bool) -> list[Published]:
    if sources.any_in_place(workspace):
        engine.announce(workspace, measure=True)
    if not as_of:
        for line in completeness.lines(workspace):
            status_console.print(line)
    if workspace.models.exists() and _edited_since_build(workspace):
        from lookback.scoring.meaning import note_corrections

        note_corrections(workspace)
    with ThreadPoolExecutor(1) as pool:
        for module in ("lookback.scoring.meaning", "lookback.store.materialize"):  # with Feast, these take seconds
            pool.submit(import_module, module)
        with step("Building and testing the dbt models"):
            variables = {"as_of": str(as_of)} if as_of else {}
            # Unit tests check the SQL, not the data: `dbt test` runs them.
            options = ["--exclude-resource-type", "unit_test", *(["--full-refresh"] if force else [])]
            dbt.run(workspace, "build", *options, variables=variables)

    _retire_unused_totals(workspace)

    from lookback.scoring.meaning import check_saved_models
    from lookback.store import lineage, materialize, queries, repo

    with step("Putting the latest period online"):
        store = repo.apply(workspace)
        # A static task is served only so that its list can leave out the outcomes that have happened.
        models = lineage.feature_models(dbt.manifest(workspace))
        views, tasks = [], {model["name"] for model in models if "task" in model["config"]["meta"]}
        for view in sorted(store.list_feature_views(), key=lambda view: view.name):
            if view.online:
                entities, stamp = materialize.publish(store, view, force=force)
                day = f"{stamp:%Y-%m-%d}" if stamp and not queries.Table.of(view).is_static else None
                if view.name not in tasks:
                    views.append(Published(view.name, view.join_keys, len(view.features), entities, day))
    for refusal in check_saved_models(workspace, store):
        status_console.print(f"Warning: {refusal}", style="yellow")
    if not views and not sources.raw_tables(workspace):
        raise LookbackError("There is no data to build on. Run `lookback add` or `lookback load` first.")
    return views


def _retire_unused_totals(workspace: Workspace) -> None:
    """Those of models that have since got another materialization, which knows nothing of totals."""
    for node in dbt.manifest(workspace)["nodes"].values():
        if node["resource_type"] == "model" and node["config"]["materialized"] in ("view", "incremental"):
            generations.retire(stored.link_of(workspace, node["schema"], node["alias"]))


def _inputs(workspace: Workspace, as_of: date | None) -> str | None:
    """A digest of all that a build reads, or None if some of that lies outside the workspace."""
    if workspace.endpoint or os.environ.get("LOOKBACK_ONLINE_STORE") or sources.any_in_place(workspace):
        return None
    options = as_of, sources.saved_options(workspace), completeness.of_sources(workspace)
    digest = hashlib.sha256(repr((options, listing(workspace.raw), listing(installed.PACKAGE, "*.py"))).encode())
    for folder in (workspace.dbt_project, workspace.feature_repo):
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not BY_PRODUCTS.intersection(path.relative_to(folder).parts):
                content = path.read_bytes()
                if OUTSIDE_INPUTS.search(content):
                    return None
                digest.update(bytes(path) + content)
    return digest.hexdigest()


def _edited_since_build(workspace: Workspace) -> bool:
    applied = max((written for _, _, written in listing(workspace.data / "feast", "registry.db")), default=0)
    project = workspace.dbt_project
    return any(
        written > applied and not BY_PRODUCTS.intersection(Path(path).relative_to(project).parts)
        for path, _, written in listing(project)
    )


def _outputs(workspace: Workspace) -> str:
    """Notices a table that was since dropped or rebuilt by plain dbt, and a deleted or changed store."""
    listings = listing(workspace.warehouse), listing(workspace.data / "feast", "registry.db")
    return hashlib.sha256(repr((listings, sorted(workspace.data.glob("feast/*.db")))).encode()).hexdigest()


def _reads_only_raw_tables(workspace: Workspace) -> bool:
    manifest = dbt.manifest(workspace)
    models = [node for node in manifest["nodes"].values() if node["resource_type"] == "model"]
    return all(source["schema"] == RAW_SCHEMA for source in manifest["sources"].values()) and all(
        model["depends_on"]["nodes"] for model in models
    )
