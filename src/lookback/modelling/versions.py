"""Every model that was saved under a name. The one in use is a copy of one of them."""

import shutil
from pathlib import Path

from lookback.errors import LookbackError
from lookback.modelling import migration, samples
from lookback.modelling.card import Card
from lookback.modelling.samples import Samples
from lookback.modelling.saved import FILE, SavedModel, read_card
from lookback.workspace import Workspace, checked_name
from lookback.workspace.files import locked, replacing

CANDIDATE = "candidate"  # a file beside a version that has never been in use
NO_SAMPLES = Samples()


def _folder(workspace: Workspace, name: str) -> Path:
    return workspace.models / checked_name(name) / "versions"


def names(workspace: Workspace) -> list[str]:
    """The names of all saved models, with those that have no version in use."""
    files = (*workspace.models.glob(f"[a-z]*/{FILE}"), *workspace.models.glob(f"[a-z]*/versions/[0-9]*/{FILE}"))
    return sorted({file.relative_to(workspace.models).parts[0] for file in files})


def kept(workspace: Workspace, name: str) -> list[int]:
    return sorted(int(path.name) for path in _folder(workspace, name).glob("[0-9]*"))


def card(workspace: Workspace, name: str, version: int) -> Card:
    if version not in kept(workspace, name):
        raise LookbackError(f"{name} no longer has a version {version}.")
    return read_card(_folder(workspace, name) / str(version) / FILE, name)


def card_in_use(workspace: Workspace, name: str) -> Card | None:
    """The card of the version in use, or None if there is no such model or it is damaged."""
    try:
        return read_card(workspace.models / checked_name(name) / FILE, name)
    except (FileNotFoundError, LookbackError):
        return None


def is_candidate(workspace: Workspace, name: str, version: int) -> bool:
    return (_folder(workspace, name) / str(version) / CANDIDATE).exists()


def save(workspace: Workspace, model: SavedModel, rows: Samples = NO_SAMPLES, *, use: bool = True) -> int:
    """Keep the model as the next version of its name, and put it to use or leave it as a candidate."""
    name = model.card.name
    _folder(workspace, name).mkdir(parents=True, exist_ok=True)
    migration.migrate(workspace, name)
    with locked(workspace.models / name / "lock"):
        version = max(kept(workspace, name), default=0) + 1
        model = model.with_card(version=version)
        shutil.rmtree(samples.folder_of(workspace, model.card), ignore_errors=True)  # those of a killed run
        rows.write(workspace, model.card)
        with replacing(_folder(workspace, name) / str(version)) as draft:
            model.write(draft)
            (draft / CANDIDATE).touch()
        if use:
            _use(workspace, name, version)
    return version


def promote(workspace: Workspace, name: str, version: int | None) -> int:
    """Put this version to use, or else the latest."""
    if not (versions := kept(workspace, name)):
        raise LookbackError(f"There is no model {name}. Saved models: {', '.join(names(workspace)) or 'none'}.")
    if (version := versions[-1] if version is None else version) not in versions:
        raise LookbackError(f"{name} has no version {version}. Its versions: {', '.join(map(str, versions))}.")
    migration.migrate(workspace, name)
    with locked(workspace.models / name / "lock"):
        SavedModel.read(_folder(workspace, name) / str(version) / FILE, name)
        _use(workspace, name, version)
    return version


def roll_back(workspace: Workspace, name: str, to: int | None) -> int:
    """Put this version to use, or else the last earlier one that has been."""
    versions = kept(workspace, name)
    if to is None:
        current = SavedModel.load(workspace, name).card.version
        earlier = (version for version in versions if version < current and not is_candidate(workspace, name, version))
        to = max(earlier, default=None)
    if to is None or to not in versions:
        known = ", ".join(map(str, versions)) or "none"
        raise LookbackError(f"{name} has no such version to go back to. Name one with --to. Its versions: {known}.")
    return promote(workspace, name, to)


def _use(workspace: Workspace, name: str, version: int) -> None:
    with replacing(workspace.models / name / FILE) as draft:
        shutil.copyfile(_folder(workspace, name) / str(version) / FILE, draft)
    (_folder(workspace, name) / str(version) / CANDIDATE).unlink(missing_ok=True)
