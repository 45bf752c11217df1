"""Bringing a workspace's shipped files to the installed version."""

from contextlib import suppress
from pathlib import Path

from lookback.errors import LookbackError
from lookback.progress import status_console
from lookback.workspace import Workspace, installed, sources
from lookback.workspace.files import replacing
from lookback.workspace.shipped import macros, marks, scripts

SETTINGS = ("dbt_project/dbt_project.yml", "feature_repo/definitions.py", "feature_repo/feature_store.yaml")
MADE_FROM = {"telco_ibm": "telco"}  # models that read a raw table which another folder declares
# The first release's macros for features work only with each other, so an edit of one keeps them all.
GRID_MACROS = (
    "dbt_project/macros/features/",
    "dbt_project/macros/project/refresh_plan.sql",
    "dbt_project/macros/project/table.sql",
    "dbt_project/tests/generic/primary_key.sql",
)
NEEDS_CURRENT_MACROS = "dbt_project/models/sparkify/sparkify_features.sql"
STILL_FITTING = ("/periods.sql", ".yml")


def update(workspace: Workspace, *, new: bool = False) -> None:
    """Write what is due, and never over an edit. Each step is a rename, so it is safe to kill and to repeat."""
    if _is_checkout(workspace):
        return
    changes = [_remove_copied_macros(workspace), _update_files(workspace, new), _gather_macros(workspace)]
    for folder in _needed(workspace) - _laid_out(workspace):
        _lay_out(workspace, folder)
    if any(changes) and not new:
        status_console.print("Brought the shipped files of this workspace up to date.")
        if kept := edited(workspace):
            status_console.print(f"These have your edits, so they stay as they are: {', '.join(kept)}.")


def _remove_copied_macros(workspace: Workspace) -> bool:
    """The first release copied them into each workspace."""
    copied = [name for name in marks.unmarked() if name.startswith(("dbt_project/macros", "dbt_project/tests/generic"))]
    unedited = [name for name in copied if _is_unedited(workspace, name)]
    if _edited_grid_macros(workspace):
        unedited = [name for name in unedited if not name.startswith(GRID_MACROS)]
    for path in (workspace.root / name for name in unedited):
        path.unlink(missing_ok=True)
        with suppress(OSError):  # the folder holds other files
            path.parent.rmdir()
    return bool(unedited)


def _edited_grid_macros(workspace: Workspace) -> list[str]:
    if not (workspace.root / "dbt_project/macros/project/refresh_plan.sql").is_file():
        return []
    names = (name for name in marks.unmarked() if name.startswith(GRID_MACROS) and not name.endswith(STILL_FITTING))
    return [name for name in names if (workspace.root / name).is_file() and not _is_unedited(workspace, name)]


def require_current_macros(workspace: Workspace) -> None:
    if not _is_checkout(workspace) and (names := _edited_grid_macros(workspace)):
        raise LookbackError(
            f"Your edits to {', '.join(names)} keep this workspace on the feature macros of Lookback 0.1.0, which "
            "cannot build a new source. Move those files out of the dbt project. To make the edits again, start from "
            "`lookback eject`."
        )


def _update_files(workspace: Workspace, new: bool) -> bool:
    models = {name: text for folder in _laid_out(workspace) for name, text in _models(folder).items()}
    if _edited_grid_macros(workspace):
        models.pop(NEEDS_CURRENT_MACROS, None)
    changed = False
    for name, text in (_always() | models).items():
        if (workspace.root / name).is_file():
            is_due = marks.unedited_text(workspace.root, name) not in (None, text)
        else:  # a file that every release has shipped was deleted or moved on purpose
            is_due = new or name not in marks.unmarked()
        if is_due:
            _write(workspace.root / name, marks.marked(name, text))
            changed = True
    return changed


def _gather_macros(workspace: Workspace) -> bool:
    if definitions := macros.edited_in_place(workspace):
        rescued = workspace.root / macros.RESCUED
        earlier = [rescued.read_text(encoding="utf-8")] if rescued.exists() else []
        _write(rescued, "\n\n".join([*earlier, *definitions]) + "\n")
    changed = False
    for name, text in macros.gathered(workspace).items():
        path = workspace.root / name
        if not path.is_file() or path.read_text(encoding="utf-8") != text:
            _write(path, text)
            changed = True
    return changed


def edited(workspace: Workspace) -> list[str]:
    """The shipped files that the user has made their own, and those that replace a macro. No fix reaches them."""
    if _is_checkout(workspace):
        return []
    models = (name for folder in _laid_out(workspace) for name in _models(folder))
    present = (name for name in (*marks.unmarked(), *_always(), *models) if (workspace.root / name).is_file())
    return sorted({name for name in (*present, *macros.overriding(workspace)) if not _is_unedited(workspace, name)})


def eject(workspace: Workspace, name: str) -> None:
    """Put a training script, a file of macros or a dataset's folder of models into the workspace, to be edited."""
    folders = {f"dbt_project/models/{folder.name}": folder.name for folder in installed.model_folders()}
    files = [*scripts.pointers(), *macros.originals()]
    if name in folders:
        _lay_out(workspace, folders[name])
    elif name not in files:
        raise LookbackError(f"Lookback ships no {name}. Choose from: {', '.join([*files, *folders])}.")
    elif name in edited(workspace) or _is_checkout(workspace):
        raise LookbackError(f"{name} is yours already. Move it away first to get the installed one.")
    else:
        _write(workspace.root / name, marks.comment(name, "Copied from Lookback, and yours to edit.") + _read(name))
        _gather_macros(workspace)


def _is_unedited(workspace: Workspace, name: str) -> bool:
    return (workspace.root / name).is_file() and marks.unedited_text(workspace.root, name) is not None


def _is_checkout(workspace: Workspace) -> bool:
    """Its files are the originals, which git keeps up to date."""
    return (workspace.root / "src" / "lookback" / "workspace" / "installed.py").exists()


def _always() -> dict[str, str]:
    return {name: _read(name) for name in SETTINGS} | scripts.pointers()


def _models(folder: str) -> dict[str, str]:
    """With the tests that read them."""
    paths = (
        path for part in ("models", "tests") for path in (installed.ROOT / "dbt_project" / part / folder).rglob("*.*")
    )
    names = sorted(path.relative_to(installed.ROOT).as_posix() for path in paths if path.suffix in (".sql", ".yml"))
    return {name: _read(name) for name in names}


def _laid_out(workspace: Workspace) -> set[str]:
    """The folders of which the workspace has a file, wherever it now keeps it."""
    own = {path.name for path in (workspace.dbt_project / "models").rglob("*.*")}
    return {
        folder.name for folder in installed.model_folders() if any(path.name in own for path in folder.rglob("*.*"))
    }


def _needed(workspace: Workspace) -> set[str]:
    """A dataset's models come into the workspace with its data, and a study's with any dataset of it."""
    loaded = sources.raw_tables(workspace)
    tables = [table for table in sources.known_tables(workspace) if table.name in loaded]
    wanted = {name for table in tables for name in (table.folder, table.study, MADE_FROM.get(table.name))}
    return {folder.name for folder in installed.model_folders() if folder.name in wanted}


def _lay_out(workspace: Workspace, folder: str) -> None:
    for name, text in _models(folder).items():
        if not (workspace.root / name).exists():
            _write(workspace.root / name, marks.marked(name, text))


def _read(name: str) -> str:
    return (installed.ROOT / name).read_text(encoding="utf-8")


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
