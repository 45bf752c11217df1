"""The check for leaks: models of features and of labels are built from cut sources, and compared with the real ones."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from pyspark.sql import SparkSession

from lookback import engine
from lookback.audit import rebuilds
from lookback.audit.feature_leaks import FeatureCheck
from lookback.audit.findings import Finding, Verdict
from lookback.audit.label_leaks import LabelCheck
from lookback.audit.rebuilds import Cut, Model
from lookback.audit.scope import features_beside, has_labels
from lookback.progress import counted
from lookback.warehouse import dbt
from lookback.workspace import Workspace

Check = FeatureCheck | LabelCheck


def check(workspace: Workspace, nodes: Sequence[dict[str, Any]], count: int) -> Iterator[Finding]:
    manifest, spark = dbt.manifest(workspace), engine.session(workspace)
    rebuilds.require_comparable(workspace, manifest)
    checks = []
    for planned in _planned(workspace, manifest, nodes, count):
        if obstacle := _unreachable(spark, planned) or planned.obstacle():
            yield obstacle
        else:
            checks.append(planned)

    compared: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for cut, own in counted(list(_by_cut(checks).items()), "Rebuilding from cut sources"):
        with dbt.scratch(workspace):
            tables = rebuilds.rebuild(workspace, manifest, cut, [planned.model for planned in own])
            for planned in own:
                compared[planned.model.name] += planned.compare(spark, tables[planned.model.name], cut)
    for planned in checks:
        finding = planned.finding(pd.DataFrame(compared[planned.model.name]))
        if finding.verdict is Verdict.OK and (uncut := rebuilds.uncut_sources(manifest, planned.model)):
            whole = f"These sources have no time, and were taken whole: {', '.join(uncut)}."
            finding = replace(finding, text=f"{finding.text} {whole}")
        yield finding


def _planned(
    workspace: Workspace, manifest: dict[str, Any], nodes: Sequence[dict[str, Any]], count: int
) -> Iterator[Check]:
    """Labels take the cuts of their source's features, so that one rebuild serves both."""
    spark, cuts = engine.session(workspace), {}

    def cuts_of(model: Model) -> list[Cut]:
        if model.name not in cuts:
            cuts[model.name] = model.cuts(spark, count)
        return cuts[model.name]

    for node in nodes:
        if not has_labels(node):
            model = Model.of(workspace, manifest, node)
            yield FeatureCheck(model, cuts_of(model))
        elif beside := features_beside(manifest, node):
            features = Model.of(workspace, manifest, beside)
            model = Model.of(workspace, manifest, node, usual_timezone=features.timezone.key)
            shared = cuts_of(features) if spark.catalog.tableExists(model.table) else []
            yield LabelCheck.of(spark, model, shared, beside["config"]["meta"]["feature_view"].get("entities", []))
        else:
            model = Model.of(workspace, manifest, node)
            yield LabelCheck.of(spark, model, cuts_of(model), entities=[])


def _unreachable(spark: SparkSession, planned: Check) -> Finding | None:
    is_static = planned.model.node["config"]["meta"].get("feature_view", {}).get("static")
    if is_static or not planned.cuts or not (direct := rebuilds.read_directly(spark, planned.model)):
        return None
    cure = "Name it with ref() or source(), so that it can be cut off."
    return Finding(Verdict.FAULT, f"{planned.model.name} cannot be checked for leaks, as it reads {direct}. {cure}")


def _by_cut(checks: Sequence[Check]) -> Mapping[Cut, list[Check]]:
    by_cut = defaultdict(list)
    for planned in checks:
        for cut in planned.cuts:
            by_cut[cut].append(planned)
    return by_cut
