"""Running the checks, and writing what they found."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lookback.audit import agreement, drift, leakage
from lookback.audit.findings import Finding, Verdict
from lookback.audit.scope import Scope
from lookback.errors import LookbackError, plural
from lookback.progress import step
from lookback.reports.page import Report
from lookback.store.repo import open_store
from lookback.tasks.publishing import publishing
from lookback.workspace import Workspace
from lookback.workspace.files import locked

CHECKS = ("leakage", "online", "drift")
COUNTED_AS = {Verdict.OK: "passed", Verdict.NOTICE: "notices", Verdict.FAULT: "failed", Verdict.SKIPPED: "skipped"}


@dataclass(frozen=True)
class Audit:
    findings: list[Finding]
    faults: int
    headline: str
    page: Path
    record: dict[str, Any]  # as metrics.json and `--json` have it


def audit(workspace: Workspace, checks: Collection[str], only_views: Collection[str], cuts: int) -> Audit:
    with locked(workspace.lock):
        store = open_store(workspace)
        scope = Scope.of(workspace, store, only_views)

        found: dict[str, list[Finding]] = {}
        if "leakage" in checks:
            in_dbt = {node["name"] for node in scope.nodes}
            found["leakage"] = list(leakage.check(workspace, scope.nodes, cuts))
            found["leakage"] += [
                Finding(
                    Verdict.SKIPPED, f"{view.name} is no model of the dbt project, so it was not checked for leaks."
                )
                for view in scope.views
                if view.name not in in_dbt
            ]
        for name, title, check in (
            ("online", "Comparing the stores", agreement.check),
            ("drift", "Measuring drift", drift.check),
        ):
            if name in checks:
                with step(title):
                    found[name] = list(check(workspace, store, scope.views, scope.models))

    findings = [finding for own in found.values() for finding in own]
    if not findings:
        raise LookbackError("There is nothing to audit. Run `lookback add` or `lookback load`, then `lookback build`.")
    faults = sum(finding.verdict is Verdict.FAULT for finding in findings)
    headline = _headline(found, faults)
    metrics = {
        name: [{"verdict": finding.verdict, "text": finding.text} for finding in own] for name, own in found.items()
    }
    tables = {name: table for finding in findings for name, table in finding.tables.items()}
    figures = {name: figure for finding in findings for name, figure in finding.figures.items()}
    record = {
        "verdict": _overall_verdict(findings),
        "headline": headline,
        "faults": faults,
        "counts": {name: _counts(found.get(name, ())) for name in CHECKS},
        "drifted": sorted({finding.drifted for finding in findings if finding.drifted}),
        **metrics,
    }
    with publishing(workspace, "audit", None) as (folder, page):
        Report(record, tables, figures).write(folder, __package__, found=found, record=record, asked=checks)
    return Audit(findings, faults, headline, page, record | {"report": str(page)})


def _overall_verdict(findings: Sequence[Finding]) -> str:
    verdicts = {finding.verdict for finding in findings}
    if Verdict.FAULT in verdicts:
        return "failed"
    return "not checked" if verdicts == {Verdict.SKIPPED} else "passed"


def _counts(findings: Sequence[Finding]) -> dict[str, int]:
    counts = {title: sum(finding.verdict is verdict for finding in findings) for verdict, title in COUNTED_AS.items()}
    return {"checked": len(findings) - counts["skipped"], **counts}


def _headline(found: Mapping[str, Sequence[Finding]], faults: int) -> str:
    """It claims nothing of a check that did not run."""
    verdicts = [finding.verdict for findings in found.values() for finding in findings]
    skipped = verdicts.count(Verdict.SKIPPED)
    ran = len(verdicts) - skipped
    fault_count = plural(faults, "fault") if faults else "No faults"
    parts = [f"{fault_count} in {plural(ran, 'check')}." if ran else "Nothing was checked."]
    if skipped:
        parts.append(f"{skipped} could not run.")
    if left_out := [name for name in CHECKS if not found.get(name)]:
        parts.append(f"Not looked at: {', '.join(left_out)}.")
    return " ".join(parts)
