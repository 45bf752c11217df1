"""`lookback models`: the versions of models, side by side."""

from dataclasses import dataclass

import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling import versions
from lookback.modelling.card import Card
from lookback.workspace import Workspace

FIGURES = {"roc_auc": "AUC", "mae": "mean absolute error"}


@dataclass(frozen=True)
class Version:
    version: int
    state: str  # in use, candidate, earlier or damaged
    card: Card | None

    def cells(self) -> dict[str, object]:
        """The version's row of the table, by column title."""
        cells: dict[str, object] = {"Version": self.version, "State": self.state}
        if self.card is None:
            return cells
        metrics, parts = self.card.metrics, self.card.data_range
        for metric, title in FIGURES.items():
            if metric in metrics.get("test", {}):
                baselines = metrics.get("baselines", {}).values()
                scores = [baseline[metric] for baseline in baselines if baseline.get(metric) is not None]
                best = min(scores, default=None) if metric == "mae" else max(scores, default=None)
                cells[f"Test {title}"] = f"{metrics['test'][metric]:,.3f}"
                cells["Best baseline"] = "" if best is None else f"{best:,.3f}"
        if held_out := metrics.get("held_out_roc_auc"):
            cells["Mean AUC on unseen datasets"] = f"{sum(held_out.values()) / len(held_out):.3f}"
        test = parts.get("test", {})
        if "rows" in test:
            cells["Test rows"] = f"{test['rows']:,}"
            if test.get("dates"):
                cells["Test from"] = test["dates"][0]
        last_fit = parts.get("deployed") or parts.get("final_fit") or {}
        if last_fit.get("outcomes_before"):
            cells["Learned up to"] = last_fit["outcomes_before"]
        return cells | {"Features": str(len(self.card.features)), "Method": metrics.get("model", "")}


def of(workspace: Workspace, name: str) -> list[Version]:
    live, found = versions.card_in_use(workspace, name), []
    for number in versions.kept(workspace, name):
        state = "candidate" if versions.is_candidate(workspace, name, number) else "earlier"
        try:
            card = versions.card(workspace, name, number)
        except LookbackError:
            found.append(Version(number, "damaged", None))
        else:
            found.append(Version(number, "in use" if live and live.version == number else state, card))
    return found or ([Version(live.version, "in use", live)] if live else [])


def lines(workspace: Workspace, only: str | None) -> list[str]:
    names = versions.names(workspace)
    if only and only not in names:
        raise LookbackError(f"There is no model {only}. Saved models: {', '.join(names) or 'none'}.")
    output = []
    for name in [only] if only else names:
        history = of(workspace, name)
        table = pd.DataFrame([version.cells() for version in history]).fillna("").to_string(index=False)
        output += [name, *(f"  {line}" for line in table.splitlines())]
        for version in history:
            if version.state == "candidate" and version.card and version.card.metrics.get("gate", {}).get("causes"):
                output.append(f"  Version {version.version} was held back: {version.card.metrics['gate']['causes']}.")
    return output or ["There are no models yet. Make one with `lookback train`."]
