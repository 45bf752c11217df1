"""What an audit looks at: everything, or what `--view` names."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from feast import FeatureStore, FeatureView

from lookback.errors import LookbackError
from lookback.modelling.saved import SavedModel, saved_names
from lookback.store import lineage
from lookback.tasks.question import Question
from lookback.tasks.views import ENDING, view_name
from lookback.warehouse import dbt
from lookback.workspace import Workspace


@dataclass(frozen=True)
class Scope:
    nodes: list[dict[str, Any]]  # the dbt models of features, and then those of labels
    views: list[FeatureView]
    models: list[SavedModel]

    @classmethod
    def of(cls, workspace: Workspace, store: FeatureStore, names: Collection[str]) -> "Scope":
        """A feature model brings its source's labels and saved models, and a task its features and its own model."""
        manifest = dbt.manifest(workspace)
        features = {node["name"]: node for node in lineage.feature_models(manifest) if not has_labels(node)}
        labels = {node["name"]: node for _, node in sorted(manifest["nodes"].items()) if has_labels(node)}
        views = {view.name: view for view in store.list_feature_views()}
        known = {*features, *labels, *views}
        if unknown := set(names) - known:
            raise LookbackError(
                f"There is no feature model or task {min(unknown)}. Choose from: {', '.join(sorted(known))}."
            )

        named = set(names) or known
        wanted = set(named)
        for name, node in labels.items():
            if name in named:
                wanted.update(_views_of_task(node, known))
            elif (beside := features_beside(manifest, node)) and beside["name"] in named:
                wanted.add(name)
        saved = [SavedModel.load(workspace, name) for name in saved_names(workspace)]
        return cls(
            nodes=[node for name, node in (features | labels).items() if name in wanted],
            views=[views[name] for name in sorted(wanted & set(views))],
            models=[
                model for model in saved if named & {model.card.name, model.card.view} and not model.needs_whole_table
            ],
        )


def has_labels(node: Mapping[str, Any]) -> bool:
    meta = node["config"].get("meta", {})
    return node["resource_type"] == "model" and bool(meta.get("task") or meta.get("labels"))


def features_beside(manifest: Mapping[str, Any], labels: Mapping[str, Any]) -> dict[str, Any] | None:
    """The feature model of the source that a task names, or else one that is made from the same events."""
    features = {node["name"]: node for node in lineage.feature_models(manifest)}
    if "task" in labels["config"]["meta"]:
        return next((features[name] for name in _views_of_task(labels, features)[:1] if name in features), None)
    parents = set(labels["depends_on"]["nodes"])
    siblings = [
        name for name, node in features.items() if name.endswith(ENDING) and parents & set(node["depends_on"]["nodes"])
    ]
    namesakes = [name for name in siblings if labels["name"].startswith(name.removesuffix(ENDING))]
    return next((features[name] for name in (*namesakes, *siblings)), None)


def _views_of_task(node: Mapping[str, Any], known: Collection[str]) -> list[str]:
    """The feature views that a task reads, with that of its own source first."""
    if "task" not in node["config"]["meta"]:
        return []
    question = Question.of(node["name"], node["config"]["meta"]["task"])
    linking = [link.partition(":")[0] for link in question.related.values() if ":" in link]
    return [view_name(source, known) for source in (question.source, *question.also, *question.related, *linking)]
