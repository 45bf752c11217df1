"""Bringing a workspace's shipped files to the installed version."""

from contextlib import suppress
from pathlib import Path

from lookback import installed, sources
from lookback.errors import LookbackError, listed
from lookback.files import replacing
from lookback.progress import status_console
from lookback.shipped import macros, marks, scripts
from lookback.workspace import Workspace

SETTINGS = ("dbt_project/dbt_project.yml", "feature_repo/definitions.py", "feature_repo/feature_store.yaml")
MADE_FROM = {"telco_ibm": "telco"}  # models that read a raw table which another folder declares


def update(workspace: Workspace, *, new: bool = False) -> None:
    """Write what is due, and never over an edit. Each step is a rename, so it is safe to kill and to repeat."""
    root = workspace.root
    if _is_checkout(workspace):
        return
    changed = []
    for name in {*marks.unmarked(), *macros.originals()} - _always().keys() - _all_models().keys():
        if (root / name).is_file() and marks.unedited_text(root, name) is not None:
            _remove(root / name)
            changed.append(name)

    present = _laid_out(workspace)
    kept_current = _always() | {name: text for folder in present for name, text in _models(folder).items()}
    for name, text in kept_current.items():
        if (root / name).is_file():
            is_due = marks.unedited_text(root, name) not in (None, text)
        else:  # a file that every workspace has had was deleted or moved on purpose
            is_due = new or name not in marks.unmarked()
        if is_due:
            _write(root / name, marks.marked(name, text))
            changed.append(name)
    for folder in _needed(workspace) - present:
        _lay_out(workspace, folder)

    for name, text in macros.gathered(workspace).items():
        if not (root / name).is_file() or (root / name).read_text(encoding="utf-8") != text:
            _write(root / name, text)
            changed.append(name)
    if changed and not new:
        status_console.print("Brought the shipped files of this workspace up to date.")
        if kept := edited(workspace):
            status_console.print(f"These have your edits, so they stay as they are: {listed(kept, len(kept))}.")


def edited(workspace: Workspace) -> list[str]:
    """The shipped files that the user has made their own. No fix reaches them."""
    if _is_checkout(workspace):
        return []
    names = sorted({*marks.unmarked(), *macros.originals(), *_always(), *_all_models()})
    root = workspace.root
    return [name for name in names if (root / name).is_file() and marks.unedited_text(root, name) is None]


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
        for gathered, text in macros.gathered(workspace).items():
            _write(workspace.root / gathered, text)


def _is_checkout(workspace: Workspace) -> bool:
    """Its files are the originals, which git keeps up to date."""
    return (workspace.root / "src" / "lookback" / "installed.py").exists()


def _always() -> dict[str, str]:
    return {name: _read(name) for name in SETTINGS} | scripts.pointers()


def _models(folder: str) -> dict[str, str]:
    """With the tests that read them."""
    paths = (
        path for part in ("models", "tests") for path in (installed.ROOT / "dbt_project" / part / folder).rglob("*.*")
    )
    names = sorted(path.relative_to(installed.ROOT).as_posix() for path in paths if path.suffix in (".sql", ".yml"))
    return {name: _read(name) for name in names}


def _all_models() -> dict[str, str]:
    return {name: text for folder in installed.model_folders() for name, text in _models(folder.name).items()}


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


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):  # it holds other files
        path.parent.rmdir()
