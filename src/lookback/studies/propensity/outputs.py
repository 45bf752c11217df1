"""What the study leaves behind: a report, a saved model and a few lines in the terminal."""

from pathlib import Path

import pandas as pd

from lookback.modelling.metrics import RankingQuality
from lookback.modelling.saved import SavedModel
from lookback.reports.page import Report
from lookback.studies import dated
from lookback.studies.dated import MODEL
from lookback.studies.propensity.evaluation import Results
from lookback.studies.propensity.record import card_of, metrics_of
from lookback.studies.propensity.wording import WORDS, Outcome
from lookback.studies.publishing import publishing

TITLES = {
    MODEL: "Model",
    "reference_forest": "Reference forest",
    "most_recent_first": "Most recent first",
    "most_frequent_first": "Most frequent first",
    "own_average": "Each customer's own average",
    "overall_average": "One average for everyone",
}


def publish(results: Results) -> Path:
    """Write the report and the model, and return the page."""
    sample, classifier, name = results.sample, results.classifier, _name(results)
    workspace = sample.history.workspace
    metrics = metrics_of(results)
    tables = _tables(results) | {"candidates": pd.DataFrame(metrics["candidates"])}
    model = SavedModel(card_of(results, name), classifier.model, classifier.calibration, results.amount)
    words = _words(results)
    drawn = dated.shared_figures(sample, _scorers(results), tables, f"{words['one']}s", f"{words['other']}s")
    with publishing(workspace, name, model, sample.before_test) as (report_folder, page):
        Report(metrics, tables, drawn).write(
            report_folder,
            __package__,
            name=name,
            results=results,
            sample=sample,
            data=metrics["data"],
            titles=_titles(results),
            words=words,
        )
    return page


def summary(results: Results) -> str:
    kind = results.classifier.choice.best.name
    saved = f"Saved {_name(results)}: {kind}, for {_words(results)['event']} within {results.sample.horizon}."
    return "\n".join([saved, *dated.summary_lines(results.sample, _scorers(results))])


def _name(results: Results) -> str:
    return f"{_words(results)['study']}_{results.sample.history.name}"


def _words(results: Results) -> dict[str, str]:
    return WORDS[Outcome(results.sample.outcome)]


def _titles(results: Results) -> dict[str, str]:
    end = " last" if results.sample.outcome == Outcome.LAPSE else " first"
    return {name: title.replace(" first", end) for name, title in TITLES.items()}


def _scorers(results: Results) -> dict[str, RankingQuality]:
    return {_titles(results)[name]: quality for name, quality in results.rankings.items()}


def _tables(results: Results) -> dict[str, pd.DataFrame]:
    sample, importances = results.sample, results.classifier.model.importances
    tables = dated.shared_tables(sample, results.rankings, results.scores, importances, _words(results)["did"])
    if results.expected_sales is not None:
        tables["test_predictions"] = tables["test_predictions"].assign(
            spent=sample.test.amounts, expected_sales=results.expected_sales
        )
    return tables | {"deciles": results.deciles}
