"""The shipped macros, gathered into a folder that git ignores. A macro of the user's takes its namesake's place."""

import re
from pathlib import Path

import yaml

from lookback.workspace import Workspace, installed
from lookback.workspace.shipped import marks

FOLDER = "dbt_project/macros/shipped"
GATHERED = f"{FOLDER}/macros.sql"
RESCUED = "dbt_project/macros/edited.sql"  # where a macro goes that was edited in the gathered file
HEADER = "{# To change one of these macros, define its namesake in a file of your own. #}\n"
COMMENT = re.compile(r"(?s)\{#.*?#\}")
DEFINITION = re.compile(r"(?s)\{%-?\s*(macro|materialization|test)\s+(\w+).*?\{%-?\s*end\1\s*-?%\}")


def originals() -> list[str]:
    """The paths of the installed files."""
    return [path.relative_to(installed.ROOT).as_posix() for path in _files(installed.ROOT)]


def gathered(workspace: Workspace) -> dict[str, str]:
    """The text of the folder's files, by their paths."""
    own = _files(workspace.root)
    defined = _defined(own)
    described = {macro["name"] for macro in _descriptions(own)}

    shipped = _files(installed.ROOT)
    sql = "\n\n".join([HEADER, *_texts(shipped, ".sql")])
    sql = DEFINITION.sub(lambda found: "" if found.groups() in defined else found[0], sql)
    descriptions = [macro for macro in _descriptions(shipped) if macro["name"] not in described]
    return {
        f"{FOLDER}/.gitignore": "*\n",
        GATHERED: marks.marked(GATHERED, sql),
        f"{FOLDER}/macros.yml": yaml.safe_dump({"version": 2, "macros": descriptions}, sort_keys=False),
    }


def overriding(workspace: Workspace) -> list[str]:
    """The paths of the user's files that define a shipped macro."""
    shipped = _defined(_files(installed.ROOT))
    return [
        path.relative_to(workspace.root).as_posix() for path in _files(workspace.root) if _defined([path]) & shipped
    ]


def edited_in_place(workspace: Workspace) -> list[str]:
    """The definitions that the user has changed or added in the gathered file."""
    if not (workspace.root / GATHERED).is_file() or marks.unedited_text(workspace.root, GATHERED) is not None:
        return []
    [text] = _texts([workspace.root / GATHERED], ".sql")
    elsewhere = "".join(_texts([*_files(installed.ROOT), *_files(workspace.root)], ".sql"))
    return [found[0] for found in DEFINITION.finditer(text) if found[0] not in elsewhere]


def _defined(paths: list[Path]) -> set[tuple[str, ...]]:
    return {found.groups() for text in _texts(paths, ".sql") for found in DEFINITION.finditer(COMMENT.sub("", text))}


def _files(root: Path) -> list[Path]:
    """Those of a project's macros and generic tests that a person wrote."""
    folders = root / "dbt_project" / "macros", root / "dbt_project" / "tests" / "generic"
    found = sorted(path for folder in folders for suffix in ("sql", "yml") for path in folder.rglob(f"*.{suffix}"))
    return [
        path
        for path in found
        if path.parent != root / FOLDER and not path.match("loaded_*.sql") and not path.parent.name.startswith(".")
    ]


def _texts(paths: list[Path], suffix: str) -> list[str]:
    return [path.read_text(encoding="utf-8", errors="replace") for path in paths if path.suffix == suffix]


def _descriptions(paths: list[Path]) -> list[dict[str, str]]:
    found = []
    for text in _texts(paths, ".yml"):
        try:
            found += (yaml.safe_load(text) or {}).get("macros", [])
        except yaml.YAMLError:
            continue  # dbt will name the file and the line
    return found
