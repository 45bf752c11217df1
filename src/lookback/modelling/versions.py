"""Every model that was saved under a name. The one in use is a copy of one of them."""

import shutil
from pathlib import Path

from lookback.errors import LookbackError
from lookback.files import locked, replacing
from lookback.modelling.card import Card
from lookback.modelling.saved import FILE, SavedModel, read_card
from lookback.workspace import Workspace, checked_name


def _folder(workspace: Workspace, name: str) -> Path:
    return workspace.models / checked_name(name) / "versions"


def kept(workspace: Workspace, name: str) -> list[int]:
    return sorted(int(path.name) for path in _folder(workspace, name).glob("[0-9]*"))


def card(workspace: Workspace, name: str, version: int) -> Card:
    if version not in kept(workspace, name):
        raise LookbackError(f"{name} no longer has a version {version}.")
    return read_card(_folder(workspace, name) / str(version) / FILE, name)


def save(workspace: Workspace, model: SavedModel) -> int:
    """Keep the model as the next version of its name, and put it to use."""
    name = model.card.name
    _folder(workspace, name).mkdir(parents=True, exist_ok=True)
    with locked(workspace.models / name / "lock"):
        version = max(kept(workspace, name), default=0) + 1
        with replacing(_folder(workspace, name) / str(version)) as draft:
            model.with_card(version=version).write(draft)
        _use(workspace, name, version)
    return version


def roll_back(workspace: Workspace, name: str, to: int | None) -> int:
    """Put this version to use, or else the one before that in use."""
    versions = kept(workspace, name)
    if to is None:
        current = SavedModel.load(workspace, name).card.version
        to = max((each for each in versions if each < current), default=None)
    if to is None or to not in versions:
        known = ", ".join(map(str, versions)) or "none"
        raise LookbackError(f"{name} has no such version to go back to. Name one with --to. Its versions: {known}.")
    SavedModel.read(_folder(workspace, name) / str(to) / FILE, name)
    _use(workspace, name, to)
    return to


def _use(workspace: Workspace, name: str, version: int) -> None:
    with replacing(workspace.models / name / FILE) as draft:
        shutil.copyfile(_folder(workspace, name) / str(version) / FILE, draft)
