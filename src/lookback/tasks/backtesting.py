"""The whole protocol again at each of several past dates, with only what was known then."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling import metrics
from lookback.modelling.encoding import STAMP
from lookback.modelling.evaluation import MODEL
from lookback.modelling.selection import Fitted
from lookback.progress import counted, status_console
from lookback.tasks import retrieval
from lookback.tasks.baselines import plain_baselines
from lookback.tasks.dataset import Dataset
from lookback.tasks.task import Task


def periods(task: Task, count: int) -> list[list[datetime]]:
    """The latest dates to test on, one at a time. Rows with stamps of their own are taken a month at a time."""
    if not count:
        return []
    if task.horizon is None:
        raise LookbackError(f"{task.name} has no dates, so there is nothing to backtest.")
    if task.labels.on_grid:
        return [[date] for date in retrieval.test_dates(task)[-count:]]
    some = replace(task, labels=task.labels.bounded(retrieval.MOST_ROWS))
    stamps = retrieval.given_rows(some)[STAMP].dt.tz_convert(task.view.timezone).drop_duplicates().sort_values()
    return [list(month) for _, month in stamps.groupby(stamps.dt.strftime("%Y-%m"))][-count:]


def backtest(task: Task, tests: Sequence[Sequence[datetime]], fit: Callable[[Dataset], Fitted]) -> pd.DataFrame | None:
    """A row for each date and scorer, with its AUC, or for a number its errors. It names the dates that it skips."""
    if not tests:
        return None
    results = []
    for period in counted(tests, "Backtesting"):
        try:
            dataset = retrieval.dataset(task, test_from=period[0], until=period[-1])
            model = fit(dataset)
        except LookbackError as error:
            status_console.print(f"The backtest leaves out {period[0]:%Y-%m-%d}. {error}")
            continue
        test = dataset.test_rows
        scores = {MODEL: model(test.matrix)} | {name: rule.scores for name, rule in plain_baselines(dataset).items()}
        for scorer, own in scores.items():
            if test.is_regression:
                errors = metrics.amount_quality(test.labels, own)
                figures = {"mae": errors.mae, "rmse": errors.rmse}
            else:
                figures = {"roc_auc": metrics.mean_auc(test, own)}
            results.append({"date": period[0].date(), "scorer": scorer, "rows": len(test), **figures})
    if not results:
        raise LookbackError(
            f"None of the last {len(tests)} dates of {task.name} can be backtested. Leave out --backtest."
        )
    return pd.DataFrame(results)
