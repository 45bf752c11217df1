"""What a dbt model is made from."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

# Of the macros that Lookback writes, these say what has data and where, not what a feature means.
STATE = ("loaded_sources", "loaded_datasets", "loaded_bytes", "engine_project")


def ancestry(manifest: Mapping[str, Any], unique_id: str) -> dict[str, Any]:
    """The node with all the models, sources and macros that it depends on."""
    everything = manifest["nodes"] | manifest["sources"] | manifest["macros"]
    found: dict[str, Any] = {}
    waiting = [unique_id]
    while waiting:
        if (name := waiting.pop()) not in found and name in everything:
            found[name] = everything[name]
            waiting += [each for kind in found[name].get("depends_on", {}).values() for each in kind]
    return found


def code_digest(manifest: Mapping[str, Any], unique_id: str) -> str:
    """It changes with any edit that could change the meaning of the model's columns."""
    nodes = ancestry(manifest, unique_id)
    texts = {
        name: node.get("raw_code") or node.get("macro_sql") or node.get("relation_name")
        for name, node in nodes.items()
        if node["name"] not in STATE
    }
    return hashlib.sha256(json.dumps(texts, sort_keys=True).encode()).hexdigest()[:16]


def view_digests(manifest: Mapping[str, Any]) -> dict[str, str]:
    return {node["name"]: code_digest(manifest, node["unique_id"]) for node in feature_models(manifest)}


def feature_models(manifest: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        node
        for _, node in sorted(manifest["nodes"].items())
        if node["resource_type"] == "model" and "feature_view" in node["config"].get("meta", {})
    ]
