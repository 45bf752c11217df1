"""What a dbt model is made from."""

import hashlib
import json
import os
import re
from collections.abc import Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import yaml

from lookback.workspace import Workspace, sources
from lookback.workspace.files import digest

# These say what has data and how far a build goes, not what a feature means.
GENERATED_MACROS = "macros/loaded_*.sql"
BUILD_VARS = ("as_of", "horizons")
ENV_VAR = re.compile(r"""env_var\(\s*\\?['"](\w+)""")


def ancestry(manifest: Mapping[str, Any], unique_id: str) -> dict[str, Any]:
    """The node with all the models, sources and macros that it depends on."""
    everything = manifest["nodes"] | manifest["sources"] | manifest["macros"]
    found: dict[str, Any] = {}
    waiting = [unique_id]
    while waiting:
        if (name := waiting.pop()) not in found and name in everything:
            found[name] = everything[name]
            waiting += [parent for parents in found[name].get("depends_on", {}).values() for parent in parents]
    return found


def code_digest(manifest: Mapping[str, Any], unique_id: str) -> str:
    """A digest that changes with any edit of the SQL and macros behind the model."""
    return digest(_code(ancestry(manifest, unique_id)))


def view_digests(workspace: Workspace, manifest: Mapping[str, Any], project: Path | None = None) -> dict[str, str]:
    """For each feature model, a digest of all that decides the meaning of its columns.

    That is its code, its seeds, the vars, and the environment variables and saved options that the code names.
    `project` is the folder of the manifest's dbt project, by default the workspace's.
    """
    project = project or workspace.dbt_project
    variables, options = _vars(project, manifest), sources.saved_options(workspace)
    digests = {}
    for model in feature_models(manifest):
        nodes = ancestry(manifest, model["unique_id"])
        code = _code(nodes)
        text = json.dumps([code, variables])
        digests[model["name"]] = digest(
            {
                "code": code,
                "view": model["config"]["meta"]["feature_view"],
                "seeds": {name: _seed(node) for name, node in nodes.items() if node["resource_type"] == "seed"},
                "vars": variables,
                "environment": {name: os.environ.get(name) for name in ENV_VAR.findall(text)},
                "options": options if "saved_options" in text else {},
            }
        )
    return digests


def _code(nodes: Mapping[str, Any]) -> dict[str, str | None]:
    return {
        name: node.get("raw_code") or node.get("macro_sql") or node.get("relation_name")
        for name, node in nodes.items()
        if not fnmatch(node["original_file_path"], GENERATED_MACROS)
    }


def _seed(node: Mapping[str, Any]) -> list[Any]:
    """dbt's own checksum of a file over 1 MiB is only its path."""
    file = Path(node["root_path"], node["original_file_path"])
    too_large = node["checksum"]["name"] == "path" and file.exists()
    checksum = hashlib.sha256(file.read_bytes()).hexdigest() if too_large else node["checksum"]["checksum"]
    return [checksum, node["config"].get("column_types")]


def _vars(project: Path, manifest: Mapping[str, Any]) -> list[str]:
    """The vars of the project, its packages and dbt's command line, none of which the manifest has."""
    files = [project / "dbt_project.yml", *sorted(project.glob("dbt_packages/*/dbt_project.yml"))]
    scopes = [yaml.safe_load(file.read_bytes()).get("vars") or {} for file in files]
    results = project / "target" / "run_results.json"
    if results.exists():
        last_run = json.loads(results.read_bytes())
        if last_run["metadata"]["invocation_id"] == manifest["metadata"]["invocation_id"]:
            scopes.append(last_run["args"].get("vars") or {})
    return [f"{name}: {value!r}" for scope in scopes for name, value in _without_build_vars(scope).items()]


def _without_build_vars(scope: Mapping[str, Any]) -> dict[str, Any]:
    """Vars may also be set under the name of a package."""
    kept = {
        name: _without_build_vars(value) if isinstance(value, dict) else value
        for name, value in scope.items()
        if name not in BUILD_VARS
    }
    return {name: value for name, value in kept.items() if value != {}}


def feature_models(manifest: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        node
        for _, node in sorted(manifest["nodes"].items())
        if node["resource_type"] == "model" and "feature_view" in node["config"].get("meta", {})
    ]
