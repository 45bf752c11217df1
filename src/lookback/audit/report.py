"""Running the checks, and writing what they found."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lookback.audit import agreement, drift, leakage
from lookback.audit.findings import Finding, Verdict
from lookback.errors import LookbackError
from lookback.files import locked
from lookback.modelling.saved import SavedModel, saved_names
from lookback.progress import step
from lookback.reports.page import Report
from lookback.store import lineage
from lookback.store.repo import open_store
from lookback.tasks.publishing import publishing
from lookback.warehouse import dbt
from lookback.workspace import Workspace

CHECKS = ("leakage", "online", "drift")


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    faults: int
    headline: str
    page: Path


def audit(workspace: Workspace, checks: Collection[str], only_views: Collection[str], cuts: int) -> Audit:
    with locked(workspace.lock):
        store, nodes = open_store(workspace), lineage.feature_models(dbt.manifest(workspace))
        known = {node["name"] for node in nodes} | {view.name for view in store.list_feature_views()}
        if unknown := set(only_views) - known:
            raise LookbackError(f"There is no feature model {min(unknown)}. Choose from: {', '.join(sorted(known))}.")
        wanted = set(only_views) or known
        views = sorted((view for view in store.list_feature_views() if view.name in wanted), key=lambda view: view.name)
        saved = (SavedModel.load(workspace, name) for name in saved_names(workspace))
        models = [model for model in saved if model.card.view in wanted and not model.needs_whole_table]

        found: dict[str, list[Finding]] = {}
        if "leakage" in checks:
            found["leakage"] = list(leakage.check(workspace, [node for node in nodes if node["name"] in wanted], cuts))
            found["leakage"] += [
                Finding(Verdict.SKIPPED, f"{name} is no model of the dbt project, so it was not checked for leaks.")
                for name in sorted(wanted - {node["name"] for node in nodes})
            ]
        for name, title, check in (
            ("online", "Comparing the stores", agreement.check),
            ("drift", "Measuring drift", drift.check),
        ):
            if name in checks:
                with step(title):
                    found[name] = list(check(workspace, store, views, models))

    findings = [each for own in found.values() for each in own]
    if not findings:
        raise LookbackError("There is nothing to audit. Run `lookback add` or `lookback load`, then `lookback build`.")
    faults = sum(each.verdict is Verdict.FAULT for each in findings)
    headline = _headline(found, faults)
    metrics = {name: [{"verdict": each.verdict, "text": each.text} for each in own] for name, own in found.items()}
    tables = {name: table for each in findings for name, table in each.tables.items()}
    figures = {name: figure for each in findings for name, figure in each.figures.items()}
    with publishing(workspace, "audit", None) as (folder, page):
        Report({"faults": faults, **metrics}, tables, figures).write(
            folder, __package__, found=found, headline=headline
        )
    return Audit(findings, faults, headline, page)


def _headline(found: Mapping[str, Sequence[Finding]], faults: int) -> str:
    """It claims nothing of a check that did not run."""
    verdicts = [finding.verdict for findings in found.values() for finding in findings]
    skipped = verdicts.count(Verdict.SKIPPED)
    ran = len(verdicts) - skipped
    parts = [
        f"{faults or 'No'} fault{'' if faults == 1 else 's'} in {ran} check{'' if ran == 1 else 's'}."
        if ran
        else "Nothing was checked."
    ]
    parts += [f"{skipped} could not run."] if skipped else []
    if left_out := [name for name in CHECKS if not found.get(name)]:
        parts.append(f"Not looked at: {', '.join(left_out)}.")
    return " ".join(parts)
