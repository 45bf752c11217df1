"""The tables and figures of a run's report."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import pandas as pd
from matplotlib.figure import Figure

from lookback.modelling import metrics
from lookback.modelling.evaluation import MODEL
from lookback.reports import figures as draw
from lookback.reports import forecasts
from lookback.tasks.advice import profit_curve
from lookback.tasks.run import Run
from lookback.warehouse.wording import Wording

ROWS_TO_SUMMARIZE = 100_000


def tables(run: Run, wordings: Mapping[str, Wording]) -> dict[str, pd.DataFrame]:
    dataset, evaluation = run.dataset, run.evaluation
    weights = pd.DataFrame({"feature": dataset.rows.features, "importance": run.tested.model.importances})
    weights = weights[weights["feature"].isin(dataset.rows.used)]
    weights["meaning"] = [wordings[name].title for name in weights["feature"]]
    made = {
        "candidates": pd.DataFrame(run.metrics["candidates"]),
        "importances": weights.sort_values("importance", ascending=False, kind="stable"),
        "feature_summary": metrics.feature_summary(dataset.rows.about(ROWS_TO_SUMMARIZE)),
        "test_predictions": _test_predictions(run),
    }
    if evaluation.rows.is_regression:
        names = {"positives": "total", "predicted_rate": "predicted_mean", "observed_rate": "observed_mean"}
        made["deciles"] = evaluation.deciles.rename(columns=names)
    else:
        expected = run.sales.predictions if run.sales else None
        made["deciles"] = metrics.decile_table(evaluation.rows, evaluation.predictions, expected)
        made["calibration"] = metrics.reliability(evaluation.rows.labels, evaluation.predictions)
        made["classes"] = run.classes.reset_index()
    if not evaluation.rows.is_regression and dataset.split:
        made["auc_by_date"] = pd.DataFrame(
            {"scorer": name, "date": date.date(), "roc_auc": auc.value, "low": auc.low, "high": auc.high}
            for name, quality in evaluation.rankings.items()
            for date, auc in quality.roc_auc_by_date.items()
        )
    return made | ({} if run.backtest is None else {"backtest": run.backtest})


def _test_predictions(run: Run) -> pd.DataFrame:
    task, evaluation, test = run.dataset.task, run.evaluation, run.dataset.test_rows
    label, prediction = task.words.columns
    columns = {task.view.entity: test.entities, "as_of": test.stamps if task.horizon else None, label: test.labels}
    columns |= {prediction if name == MODEL else name: scores for name, scores in evaluation.scores.items()}
    if evaluation.interval:
        columns["low"], columns["high"] = evaluation.interval(evaluation.predictions)
    if run.sales:
        columns |= {"spent": run.sales.rows.labels, "expected_sales": run.sales.predictions}
    return pd.DataFrame(columns)


def figures(
    run: Run, made: Mapping[str, pd.DataFrame], holes: Sequence[tuple[datetime, datetime]]
) -> dict[str, Figure]:
    task, evaluation, split, contact = run.dataset.task, run.evaluation, run.dataset.split, run.contact
    words = task.words
    drawn = {
        "profit": draw.profit(profit_curve(evaluation, run.offer), contact.contacted / contact.customers),
        "importances": draw.importances(made["importances"].set_index("meaning")["importance"]),
    }
    if evaluation.rows.is_regression:
        drawn["deciles"] = forecasts.by_decile(made["deciles"], words.quantity)
    else:
        scorers = {run.titles[name]: quality for name, quality in evaluation.rankings.items()}
        drawn |= {
            "gains": draw.gains(scorers, words.positives),
            "calibration": draw.calibration(made["calibration"]),
            "roc": draw.roc(scorers, words.positives, words.negatives),
            "precision_recall": draw.precision_recall(scorers, words.positives),
        }
    if split:
        parts = {"Training": split.train, "Validation": split.validation, "Test": split.test}
        dated = {name: stamps for name, stamps in parts.items() if stamps}
        drawn["timeline"] = draw.timeline(dated, split.horizon, task.view.activity, holes)
    if run.backtest is not None:
        figure, label = ("mae", "Mean absolute error") if evaluation.rows.is_regression else ("roc_auc", "AUC")
        by_date = run.backtest.pivot(index="date", columns="scorer", values=figure)
        by_date = by_date[[name for name in run.titles if name in by_date]].rename(columns=run.titles)
        drawn["backtest"] = forecasts.over_time(by_date, label)
    return drawn
