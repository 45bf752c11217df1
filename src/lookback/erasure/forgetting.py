"""`lookback forget`. The list is written first and every step works from it, so any run finishes a killed one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lookback.erasure import leftovers, raw_tables
from lookback.erasure.keys import Keys
from lookback.erasure.outputs import erase_from_lists, erase_from_outputs
from lookback.errors import LookbackError, listed, plural
from lookback.loading import names, raw
from lookback.loading.formats import packing
from lookback.loading.values import columns
from lookback.loading.values.columns import Spelling
from lookback.progress import step
from lookback.warehouse import building, dbt, duck
from lookback.workspace import Workspace, sources
from lookback.workspace.files import locked, scratch
from lookback.workspace.forgotten import Forgotten


def forget(workspace: Workspace, key: str, values: Sequence[str], files: Sequence[Path] = ()) -> str:
    """Erase these entities, and return what happened."""
    with locked(workspace.lock):
        keys = Keys.read(workspace)
        key_names = keys.named(key)
        ids = _ids(workspace, key, values, files)
        forgotten = Forgotten.read(workspace)
        are_new = not all(forgotten.has(key, value) for value in ids)
        for name in key_names:
            forgotten = forgotten.extended(name, ids, keys.columns(name))
        with step("Erasing from the raw tables"):
            with scratch(workspace.data) as folder:
                trial = replace(forgotten, path=folder / forgotten.path.name)
                trial.save()
                raw_tables.require_rows_to_stay(workspace, trial)
            workspace.unfinished_erasure.touch()
            forgotten.save()
            lost = raw_tables.erase(workspace, forgotten)

    failure = None
    if workspace.dbt_results.exists() or any(workspace.warehouse.glob("[!.]*")):  # otherwise nothing was ever built
        try:
            building.build(workspace, building.last_as_of(workspace))
        except LookbackError as error:
            failure = error
    with locked(workspace.lock), step("Erasing from old files, models, scores, reports, the online store and logs"):
        still_had_them = _erase_leftovers(workspace, forgotten)
        if failure:
            cause = str(failure).partition("\nIts whole log")[0]  # which has just been removed
            raise LookbackError(
                "Their rows are erased, but tables that were worked out from those could not be built again. "
                f"Mend this, and run the same command:\n{cause}"
            )
        _require_builds_to_leave_them_out(workspace, still_had_them)
        workspace.unfinished_erasure.unlink()

    count = f"{len(ids):,} {'entity' if len(ids) == 1 else 'entities'}"
    notes = [f"raw.{table} lost {plural(rows, 'row')}." for table, rows in lost.items()]
    notes += [
        f"{table} is read in place, so its files are as they were. Builds pass over those rows."
        for table in sources.raw_tables(workspace)
        if "query" in sources.record(workspace, table)
    ]
    if are_new and not notes:
        notes.append("No source had a row of theirs. If one should have, check the spelling.")
    return "\n  ".join([f"Forgot {count} by {' and '.join(key_names)}. Later loads leave them out.", *notes])


def _erase_leftovers(workspace: Workspace, forgotten: Forgotten) -> set[str]:
    """Return the tables of the warehouse that still had them. The online store is last, as Redis may be down."""
    leftovers.remove_old_files(workspace)
    tables = leftovers.erase_from_tables(workspace, forgotten)
    leftovers.erase_from_models(workspace, forgotten)
    tops = workspace.scores, workspace.samples, workspace.reports
    for model in {path.name for top in tops for path in top.glob("[a-z]*")}:
        erase_from_outputs(workspace, model)
    erase_from_lists(workspace)
    leftovers.remove_logs(workspace)
    leftovers.erase_online(workspace, forgotten)
    return tables


def _ids(workspace: Workspace, key: str, values: Sequence[str], files: Sequence[Path]) -> set[str]:
    """The ids to forget, spelt as a load would store them."""
    texts = list(values)
    with scratch(workspace.data) as folder:
        for path in packing.with_pipes_saved(files, folder):
            texts += _listed_in(workspace, path, key)
    if not texts:
        raise LookbackError("Name the ids to forget, or a file of them with --file.")
    with duck.connect(workspace) as connection:
        spelt = connection.execute(
            f"select value, {columns.identifier('value')} from (select unnest(?) as value)", [texts]
        ).fetchall()
    if unreadable := [repr(text) for text, found in spelt if found is None]:
        raise LookbackError(f"These are blank or have lost digits, so nothing was erased: {listed(unreadable, 5)}.")
    return {found for _, found in spelt}


def _listed_in(workspace: Workspace, path: Path, key: str) -> list[str]:
    """A table with the key among its columns, or one id on each line."""
    if not path.is_file():
        raise LookbackError(f"There is no file at {path}.")

    def read(spelling: Spelling) -> list[str]:
        with raw.open_files(workspace, [path], spelling) as upload:
            column = columns.text(names.find_column(key, upload.types, path))
            return [text for (text,) in upload.connection.execute(f"select {column} from file").fetchall() if text]

    try:
        return read(Spelling())
    except LookbackError as as_a_table:
        try:
            return read(Spelling(columns=[key]))
        except LookbackError:
            raise as_a_table from None


def _require_builds_to_leave_them_out(workspace: Workspace, tables: set[str]) -> None:
    """A table that was just built from erased sources, and had them all the same, has them from somewhere else."""
    nodes = dbt.manifest(workspace)["nodes"].values() if tables else ()
    built = {node["alias"].lower() for node in nodes if node["config"].get("materialized") in ("table", "seed")}
    if returning := sorted(tables & built):
        raise LookbackError(
            f"They are erased from {listed(returning)} for now, but come from a seed, an outside table or a key "
            "that SQL puts together, so a build would bring them back. Take them out there, and run this again."
        )
