"""What the study leaves behind: a report, a saved model and a few lines in the terminal."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from lookback.files import replacing
from lookback.modelling.metrics import feature_summary, reliability
from lookback.modelling.saved import SavedModel
from lookback.reports import figures
from lookback.reports.holes import holes
from lookback.reports.page import Report
from lookback.studies.propensity.evaluation import MODEL, Results
from lookback.studies.propensity.record import card_of, metrics_of

TITLES = {
    MODEL: "Model",
    "reference_forest": "Reference forest",
    "most_recent_first": "Most recent first",
    "most_frequent_first": "Most frequent first",
    "own_average": "Each customer's own average",
    "overall_average": "One average for everyone",
}


def publish(results: Results) -> Path:
    """Write the report and the model, and return the page. Neither replaces its forerunner until both are written."""
    sample, classifier, name = results.sample, results.classifier, _name(results)
    workspace = sample.history.workspace
    metrics = metrics_of(results)
    tables = _tables(results) | {"candidates": pd.DataFrame(metrics["candidates"])}
    model = SavedModel(card_of(results, name), classifier.model, classifier.calibration, results.amount)
    with replacing(workspace.reports / name) as report_folder, replacing(workspace.models / name) as model_folder:
        Report(metrics, tables, _figures(results, tables)).write(
            report_folder,
            __package__,
            name=name,
            results=results,
            sample=sample,
            data=metrics["data"],
            titles=TITLES,
            holes=holes(sample.events_per_day),
        )
        model.write(model_folder)
    return workspace.reports / name / "report.html"


def summary(results: Results) -> str:
    dates = len(results.rankings[MODEL].roc_auc_by_date)
    kind = results.classifier.choice.best.name
    lines = [
        f"Saved {_name(results)}: {kind}, for a purchase within {results.sample.horizon}.",
        f"Test AUC over {dates} date{'s' if dates > 1 else ''}, with its 95% interval:",
    ]
    for name, quality in results.rankings.items():
        auc = quality.roc_auc
        lines.append(f"  {TITLES[name]:<20} {auc.value:.3f}  ({auc.low:.3f} to {auc.high:.3f})")
    for first, last in holes(results.sample.events_per_day):
        lines.append(f"The input has no events from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    return "\n".join(lines)


def _name(results: Results) -> str:
    return f"propensity_{results.sample.history.name}"


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    sample, test = results.sample, results.sample.test
    importances = pd.DataFrame({"feature": test.features, "importance": results.classifier.model.importances})
    auc_by_date = [
        {"scorer": name, "date": date.date(), "roc_auc": auc.value, "low": auc.low, "high": auc.high}
        for name, quality in results.rankings.items()
        for date, auc in quality.roc_auc_by_date.items()
    ]
    predictions = {sample.history.entity: test.entities, "as_of": test.stamps, "bought": test.labels}
    predictions |= {"probability" if name == MODEL else name: scores for name, scores in results.scores.items()}
    if results.expected_sales is not None:
        predictions |= {"spent": test.amounts, "expected_sales": results.expected_sales}
    return {
        "auc_by_date": pd.DataFrame(auc_by_date),
        "deciles": results.deciles,
        "calibration": reliability(test.labels, results.scores[MODEL]),
        "importances": importances.sort_values("importance", ascending=False, kind="stable"),
        "feature_summary": feature_summary(sample.rows),
        "test_predictions": pd.DataFrame(predictions),
    }


def _figures(results: Results, tables: dict[str, pd.DataFrame]) -> dict[str, Figure]:
    sample, split = results.sample, results.sample.split
    scorers = {TITLES[name]: quality for name, quality in results.rankings.items()}
    parts = {"Training": split.train, "Validation": split.validation, "Test": split.test}
    return {
        "timeline": figures.timeline(parts, sample.horizon, sample.events_per_day, holes(sample.events_per_day)),
        "gains": figures.gains(scorers, "buyers"),
        "calibration": figures.calibration(tables["calibration"]),
        "roc": figures.roc(scorers, "buyers", "non-buyers"),
        "precision_recall": figures.precision_recall(scorers, "buyers"),
        "importances": figures.importances(tables["importances"].set_index("feature")["importance"]),
    }
