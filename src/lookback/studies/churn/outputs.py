"""What the study leaves behind: a report, a saved model and a few lines in the terminal."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lookback.modelling.metrics import RankingQuality, class_table
from lookback.modelling.saved import Card, Decision, SavedModel
from lookback.reports import figures
from lookback.reports.page import Report
from lookback.studies import dated
from lookback.studies.churn.evaluation import Results
from lookback.studies.churn.sample import ELIGIBILITY, Source
from lookback.studies.dated import MODEL
from lookback.studies.publishing import publishing

TITLES = {MODEL: "Model", "longest_idle_first": "Longest idle first", "newest_first": "Newest first"}


def publish(results: Results, source: Source) -> Path:
    sample, forest, name, caveat = results.sample, results.forest, source.model, source.caveat
    classes = class_table(results.confusion, "cancelled", "stayed")
    metrics = _metrics(results, classes) | {"caveat": caveat}
    tables = dated.shared_tables(sample, results.rankings, results.scores, forest.model.importances, "cancelled") | {
        "grid": forest.grid,
        "classes": classes.reset_index(),
        "deciles": results.deciles,
        "pruned": pd.DataFrame(
            [(kept, each) for kept, rest in forest.groups.items() for each in rest], columns=["kept", "pruned"]
        ),
    }
    drawn = dated.shared_figures(sample, _scorers(results), tables, "churners", "stayers")
    profits = [each.profit(figures.GRID, results.offer) for each in results.rankings[MODEL].rankings]
    contact = results.contact
    drawn["profit"] = figures.profit(
        np.mean(profits, axis=0) * contact.customers, contact.contacted / contact.customers
    )

    card = Card(
        name,
        sample.history.view,
        sample.history.entity,
        sample.rows.features,
        (ELIGIBILITY,),
        metrics["data"],
        parameters={
            "horizon": sample.horizon.periods,
            "grain": str(sample.horizon.grain),
            "outcome": sample.outcome,
            "seed": results.seed,
            "learners": {forest.learner.name: dict(forest.learner.parameters)},
            "offer": asdict(results.offer),
        },
        metrics={key: value for key, value in metrics.items() if key != "data"},
        decision=Decision(contact.threshold, "contact", "leave"),
    )
    model = SavedModel(card, forest.model, forest.calibration)
    with publishing(sample.history.workspace, name, model, sample.train) as (folder, page):
        context = {"name": name, "results": results, "sample": sample, "data": metrics["data"], "titles": TITLES}
        Report(metrics, tables, drawn).write(folder, __package__, caveat=caveat, **context)
    return page


def summary(results: Results, source: Source) -> str:
    counts, contact, ranking = results.confusion, results.contact, results.rankings[MODEL]
    lines = [
        f"Saved {source.model}: a random forest, for a cancellation within {results.sample.horizon}.",
        *dated.summary_lines(results.sample, _scorers(results)),
        f"Average precision {ranking.pr_auc.value:.3f}, where {results.probabilities.positive_rate:.1%} cancel. "
        f"Of the churn class: precision {counts.precision:.2f}, recall {counts.recall:.2f}.",
        f"It pays to contact from a probability of {contact.threshold:.0%}: {contact.contacted:,.0f} of "
        f"{contact.customers:,.0f} customers on an average test date, for a profit of {contact.profit:,.0f}.",
    ]
    return "\n".join([*lines, *([source.caveat] if source.caveat else [])])


def _scorers(results: Results) -> dict[str, RankingQuality]:
    return {TITLES[name]: quality for name, quality in results.rankings.items()}


def _metrics(results: Results, classes: pd.DataFrame) -> dict[str, Any]:
    test = dated.ranking_record(results.rankings[MODEL]) | asdict(results.probabilities) | asdict(results.confusion)
    return {
        "model": results.forest.learner.name,
        "test": test | {"classes": classes.to_dict("index")},
        "baselines": dated.baseline_records(results.rankings),
        "grid": results.forest.grid.to_dict("records"),
        "contact": asdict(results.offer) | asdict(results.contact),
        "data": dated.data_range(results.sample),
    }
