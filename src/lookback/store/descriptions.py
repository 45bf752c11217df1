"""What each feature means, for Feast's registry, `dbt docs` and the reports. A model's YAML overrules it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lookback.errors import LookbackError
from lookback.store.repo import open_store, references
from lookback.warehouse import wording
from lookback.workspace import Workspace, sources

KEY = "The key: whom or what the row is about."
OF_A_LAUNCH = {
    "early_sales": "Sales in the first {weeks} weeks.",
    "peak_sales": "Sales in the best of the first {weeks} weeks.",
    "peak_week": "Which of the first {weeks} weeks sold most, with the launch week as 0.",
    "velocity_ratio": "The second week's sales over the first's.",
    "acceleration": "The third week's sales over the second's.",
    "latest_growth": "Sales in the last of the first {weeks} weeks, over those of the week before.",
    "peak_to_w0_ratio": "The best week's sales over the launch week's.",
    "gini": "How unevenly sales are spread over the first {weeks} weeks, where 0 is evenly.",
    "channels": "The number of channels that sold it in the first {weeks} weeks.",
    "buyers": "The number of buyers in the first {weeks} weeks.",
    "repeat_rate": "The share of those early buyers who bought it on more than one day.",
    "gap_variation": "The spread of the days between early sales, over their mean.",
}


def of_columns(workspace: Workspace, node: Mapping[str, Any], columns: Sequence[str]) -> dict[str, str]:
    """A description of each key and feature of a feature model. A column that no macro made goes by its name."""
    meta, source = node["config"]["meta"], node["name"].removesuffix("_features")
    keys = meta["feature_view"].get("entities", [])
    features, declared = [name for name in columns if name not in keys], meta.get("rolling_features", {})
    titles = wording.describe(features, called=dict(_measures(declared)))
    described = {name: f"{found.title[:1].upper()}{found.title[1:]}." for name, found in titles.items()}
    described |= _by_argument(declared)
    if launch := meta.get("launch_features"):
        described |= _of_a_launch(launch["weeks"], launch["attributes"])
    if meta["feature_view"].get("static") and source in sources.raw_tables(workspace):
        staged = sources.staging_names(sources.record(workspace, source))
        described |= {name: f"The column “{header}” of {source}." for header, name in staged.items()}
    return described | dict.fromkeys(keys, KEY)


def _measures(declared: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Words for the parts of splits, and for ratios. They go into a pattern, in which braces are doubled."""
    for name, (above, below) in declared.get("ratios", {}).items():
        if name not in wording.MEASURES and not name.endswith("_mean"):
            yield name, f"{wording.spaced(above)} over {wording.spaced(below)}"
    for prefix, split in declared.get("splits", {}).items():
        values = (
            split["values"] if isinstance(split["values"], Mapping) else {value: value for value in split["values"]}
        )
        where = f"{wording.spaced(split['measure'])} where {wording.spaced(split['by'])} is"
        for key, value in values.items():
            suffix = re.sub("[^a-z0-9]+", "_", str(key).lower()).strip("_")
            yield f"{prefix}_{suffix}", f"{where} “{value}”".replace("{", "{{").replace("}", "}}")
        yield f"{prefix}_other", f"{where} anything else"


def _by_argument(declared: Mapping[str, Any]) -> dict[str, str]:
    return {
        **{
            f"days_since_{name}": f"Days since the last event with {sql}."
            for name, sql in declared.get("since", {}).items()
        },
        **{name: f"The latest known value of {sql}." for name, sql in declared.get("latest", {}).items()},
        **{name: f"The {wording.spaced(name)}, as it stood at the stamp." for name in declared.get("attributes", ())},
        **{
            name: f"{wording.spaced(name).capitalize()}, worked out as {sql}."
            for name, sql in declared.get("derived", {}).items()
        },
    }


def _of_a_launch(weeks: int, attributes: Sequence[str]) -> dict[str, str]:
    described = {name: words.format(weeks=weeks) for name, words in OF_A_LAUNCH.items()}
    for week in range(weeks):
        described[f"sales_w{week}"] = f"Sales in week {week + 1} since the launch, with a stockout repaired."
        described[f"shape_w{week}"] = f"Sales in week {week + 1}, as a share of those in the best of the first {weeks}."
    return described | {name: f"The commonest {wording.spaced(name)} in its early sales." for name in attributes}


def of_features(workspace: Workspace, view: str, features: Sequence[str]) -> dict[str, str]:
    """The description of each of a model's features, as Feast's registry has it."""
    registered = {
        f"{name}:{column}": text for name, own in _registered(workspace).items() for column, text in own.items()
    }
    return {name: registered.get(full, "") for name, full in zip(features, references(view, features), strict=True)}


def add_to_dbt_docs(manifest: Any, project: Path) -> None:
    """Describe the feature columns in dbt's manifest. A macro makes them, so no YAML file lists them."""
    from dbt.artifacts.resources import ColumnInfo

    with suppress(LookbackError):  # the project is in no workspace
        registered = _registered(Workspace.find(project))
        models = [node for node in manifest.nodes.values() if node.resource_type == "model"]
        for model in models:
            for name, text in registered.get(model.name, {}).items():
                markdown = re.sub(r"[][\\`*_<>&]", r"\\\g<0>", text)
                column = model.columns.setdefault(name, ColumnInfo(name=name))
                column.description = column.description or markdown


def _registered(workspace: Workspace) -> dict[str, dict[str, str]]:
    return {
        view.name: {column.name: column.description for column in (*view.entity_columns, *view.features)}
        for view in open_store(workspace).list_feature_views()
    }
