"""The datasets that the dbt project declares, and what each raw table says of where it came from."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from lookback.errors import LookbackError
from lookback.workspace import Workspace, generations, installed, raw_manifest
from lookback.workspace.files import replacing


@dataclass(frozen=True)
class KnownTable:
    dataset: str
    folder: str | None  # of the installed models, if only those declare it
    study: str | None
    name: str
    files: tuple[str, ...]
    optional: bool
    many_files: bool
    declared_only: bool
    sheet: str | None  # of a workbook
    kinds: dict[str, str]
    words: dict[str, dict[str, int]]

    def takes(self, path: Path) -> bool:
        return any(fnmatch(path.name.lower(), pattern.lower()) for pattern in self.files)


def known_tables(workspace: Workspace) -> list[KnownTable]:
    """The source tables whose `meta` names the files that they come from: the workspace's, then the shipped ones."""
    models = workspace.dbt_project / "models"
    own = [table for path in sorted(models.rglob("*.yml")) for table in _declared(path, None)]
    taken = {table.dataset for table in own} | {folder.name for folder in models.glob("added/*")}
    shipped = (
        table
        for folder in installed.model_folders()
        for path in sorted(folder.rglob("*.yml"))
        for table in _declared(path, folder.name)
    )
    return own + [table for table in shipped if table.dataset not in taken]


def _declared(path: Path, folder: str | None) -> Iterator[KnownTable]:
    text = path.read_text(encoding="utf-8")
    if "files:" not in text:
        return
    try:
        for source in _parsed(text).get("sources", []):
            yield from (_known(source, table, folder) for table in source["tables"] if "files" in _meta(table))
    except (yaml.YAMLError, KeyError) as error:
        raise LookbackError(
            f"{path} is no valid declaration of a source. Each table needs an identifier, "
            f"and each column a name and a data_type.\n{error}"
        ) from error


@lru_cache(maxsize=256)
def _parsed(text: str) -> dict[str, Any]:
    return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))  # that in C is ten times as fast


def _meta(node: dict[str, Any]) -> dict[str, Any]:
    return node.get("config", {}).get("meta", {})


def _known(source: dict[str, Any], table: dict[str, Any], folder: str | None) -> KnownTable:
    meta, columns = _meta(table), table["columns"]
    return KnownTable(
        dataset=source["name"],
        folder=folder,
        study=_meta(source).get("study"),
        name=table["identifier"],
        files=tuple(meta["files"]),
        optional=meta.get("optional", False),
        sheet=meta.get("sheet"),
        many_files=meta.get("many_files", False),
        declared_only=meta.get("declared_only", False),
        kinds={column["name"]: column["data_type"] for column in columns},
        words={column["name"]: _meta(column)["words"] for column in columns if "words" in _meta(column)},
    )


def raw_tables(workspace: Workspace) -> list[str]:
    return sorted(link.name for link in workspace.raw.glob("[a-z]*") if raw_manifest.find(link))


def raw_folder(workspace: Workspace, table: str) -> Path:
    """The table's current generation, which no later load changes."""
    return generations.current(workspace.raw / table) or workspace.raw / table


def any_in_place(workspace: Workspace) -> bool:
    return any("query" in record(workspace, table) for table in raw_tables(workspace))


def loaded_since_build(workspace: Workspace) -> list[str]:
    built = workspace.dbt_results.stat().st_mtime if workspace.dbt_results.exists() else 0
    manifests = {table: raw_manifest.find(raw_folder(workspace, table)) for table in raw_tables(workspace)}
    return [table for table, path in manifests.items() if path and path.stat().st_mtime > built]


def complete_datasets(workspace: Workspace) -> dict[str, str | None]:
    """Those that have data and lack no table that they need, each with its study."""
    present, datasets = set(raw_tables(workspace)), defaultdict(list)
    for table in known_tables(workspace):
        datasets[table.dataset].append(table)
    return {
        name: tables[0].study
        for name, tables in datasets.items()
        if any(table.name in present for table in tables)
        and all(table.optional or table.name in present for table in tables)
    }


def record(workspace: Workspace, table: str) -> dict[str, Any]:
    return raw_manifest.read(raw_folder(workspace, table)).record


def time_column(record: Mapping[str, Any]) -> str | None:
    """The stored column that says when each row happened, if the table has one."""
    return next((record["renames"][header] for header, kind in record["kinds"].items() if kind == "timestamp"), None)


def is_static(record: Mapping[str, Any]) -> bool:
    """Whether the table has one row for each entity, and so no time."""
    return "static" in record


def staging_names(record: Mapping[str, Any]) -> dict[str, str]:
    """The name that `add` gave each of the file's headers in the staging model. Empty for a source of version 0.1."""
    return record.get("staged", {})


def saved_options(workspace: Workspace) -> dict[str, Any]:
    """What commands have asked of later builds. dbt reads it through the macro of the same name."""
    return json.loads(workspace.options.read_text()) if workspace.options.exists() else {}


def save_options(workspace: Workspace, options: dict[str, Any]) -> None:
    with replacing(workspace.options) as draft:
        draft.write_text(json.dumps(options))
