"""`lookback status`."""

from collections.abc import Iterator

from lookback import duck, engine
from lookback.errors import LookbackError
from lookback.modelling import versions
from lookback.modelling.saved import SavedModel, saved_names
from lookback.scoring.meaning import require_same_features
from lookback.sql import DUCKDB, duckdb_files
from lookback.store import computed, queries
from lookback.store.online import LookbackOnlineStore
from lookback.store.readers import column, fastest_reader, local_place, totals_of
from lookback.store.repo import open_store
from lookback.tasks.catalogue import declared_tasks
from lookback.tasks.task import Task
from lookback.warehouse import building, completeness
from lookback.workspace import Workspace, raw_manifest, shipped, sources

FIGURES = {"roc_auc": "AUC", "mae": "mean absolute error"}


def lines(workspace: Workspace) -> Iterator[str]:
    state = "named in engine.yaml" if workspace.endpoint else "running" if engine.running(workspace) else "stopped"
    yield f"Workspace {workspace.root}. The engine is {state}."
    shipped.update(workspace)
    if edited := shipped.edited(workspace):
        yield f"Shipped files with your edits, which upgrades leave as they are: {', '.join(edited)}."
    for title, section in (("Sources", _sources), ("Feature tables", _tables), ("Tasks", _tasks), ("Models", _models)):
        yield title
        yield from [f"  {line}" for line in section(workspace)] or ["  None yet."]


def _sources(workspace: Workspace) -> Iterator[str]:
    unbuilt, complete = sources.loaded_since_build(workspace), completeness.of_sources(workspace)
    with duck.connect(workspace) as connection:
        for table in sources.raw_tables(workspace):
            folder = sources.raw_folder(workspace, table)
            manifest = raw_manifest.read(folder)
            record, files = manifest.record, duckdb_files(folder / file.name for file in manifest.files)
            parts = ["read in place"]
            if "query" not in record:
                time = sources.time_column(record)
                span = "".join(f", {end}({DUCKDB.name(time)})::date" for end in ("min", "max")) if time else ""
                [(rows, *days)] = connection.execute(f"select count(*) {span} from {files}").fetchall()
                parts = [f"{rows:,} rows", *([f"{days[0]} to {days[1]}"] if days else [])]
                parts += ["static"] if sources.is_static(record) else []
                parts += [f"last file {name}" for name in list(record.get("files", {}).values())[-1:]]
            parts += [complete[table].summary()] if table in complete else []
            parts += ["loaded after the last build"] if table in unbuilt else []
            yield f"{table}: {', '.join(parts)}"
            if table in complete:
                yield from (f"  {note}" for note in complete[table].notes())
    if as_of := building.last_as_of(workspace):
        yield f"The last build took every source to be complete before {as_of}, by --as-of."


def _tables(workspace: Workspace) -> Iterator[str]:
    store = open_store(workspace)
    for view in sorted(store.list_feature_views(), key=lambda view: view.name):
        table, online = queries.Table.of(view), store.provider.online_store
        parts = [f"{len(view.features)} features"]
        if totals := totals_of(workspace, table.source):
            stamps = computed.stamps(totals)
            parts += [f"{len(stamps):,} stamps", f"last stamp {stamps[-1]:%Y-%m-%d %H:%M} UTC"]
        elif local_place(workspace, table.source):
            with fastest_reader(workspace, [table.source]) as reader:
                rows = queries.rows(reader, table)
                [count], [last] = (
                    column(reader, f"select {each} from {rows}") for each in ("count(*)", "max(__stamp)")
                )
            parts.append(f"{count:,} rows")
            parts += [f"last stamp {last:%Y-%m-%d %H:%M} UTC"] if last and not table.is_static else []
        if not view.online:
            parts.append("offline only")
        elif isinstance(online, LookbackOnlineStore):
            _, entities, stamp = online.note(store.config, view) or (None, 0, None)
            as_of = f" as of {stamp:%Y-%m-%d %H:%M} UTC" if stamp and not table.is_static else ""
            parts.append(f"{entities:,} entities online{as_of}" if stamp else "nothing online")
        yield f"{view.name}: {', '.join(parts)}"


def _tasks(workspace: Workspace) -> Iterator[str]:
    for name in declared_tasks(workspace):
        try:
            yield f"{name}: {Task.open(name, workspace).words.label}"
        except LookbackError as error:
            yield f"{name}: {error}"


def _models(workspace: Workspace) -> Iterator[str]:
    store = open_store(workspace)
    for name in saved_names(workspace):
        try:
            model = SavedModel.load(workspace, name)
            require_same_features(workspace, store, model)
        except LookbackError as error:
            yield f"{name}: {error}"
            continue
        card = model.card
        parts = [f"version {card.version} of {len(versions.kept(workspace, name))}", f"on {', '.join(card.views)}"]
        tested = card.metrics.get("test", {})
        parts += [f"test {title} {tested[key]:,.3f}" for key, title in FIGURES.items() if key in tested]
        parts += [f"last scored as of {path.stem}" for path in sorted((workspace.scores / name).glob("*.parquet"))[-1:]]
        yield f"{name}: {', '.join(parts)}"
