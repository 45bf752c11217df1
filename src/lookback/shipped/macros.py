"""The shipped macros, gathered into one folder that git ignores. A macro of the user's own takes its namesake's place."""

import re
from pathlib import Path

import yaml

from lookback import installed
from lookback.workspace import Workspace

FOLDER = "dbt_project/macros/shipped"
HEADER = "{# Written by lookback, which replaces any edit. To change a macro, define its namesake in another file. #}\n"
COMMENT = re.compile(r"(?s)\{#.*?#\}")
DEFINITION = re.compile(r"(?s)\{%-?\s*(macro|materialization|test)\s+(\w+).*?\{%-?\s*end\1\s*-?%\}")


def originals() -> list[str]:
    """The paths of the installed files."""
    return [path.relative_to(installed.ROOT).as_posix() for path in _files(installed.ROOT)]


def gathered(workspace: Workspace) -> dict[str, str]:
    """The text of the folder's files, by their paths."""
    own = _files(workspace.root)
    defined = {found.groups() for text in _texts(own, ".sql") for found in DEFINITION.finditer(COMMENT.sub("", text))}
    described = {macro["name"] for macro in _descriptions(own)}

    shipped = _files(installed.ROOT)
    sql = "\n\n".join([HEADER, *_texts(shipped, ".sql")])
    descriptions = [macro for macro in _descriptions(shipped) if macro["name"] not in described]
    return {
        f"{FOLDER}/.gitignore": "*\n",
        f"{FOLDER}/macros.sql": DEFINITION.sub(lambda found: "" if found.groups() in defined else found[0], sql),
        f"{FOLDER}/macros.yml": yaml.safe_dump({"version": 2, "macros": descriptions}, sort_keys=False),
    }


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
