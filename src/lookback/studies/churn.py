"""What is particular to the churn study: its task, its dates, its baselines and the tables of its forest."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import partial

import numpy as np
import pandas as pd

from lookback.errors import LookbackError
from lookback.modelling.pruning import correlated_groups
from lookback.modelling.rows import Rows
from lookback.modelling.selection import Choice
from lookback.modelling.splits import Horizon, spaced, split_by_time
from lookback.store.repo import open_store
from lookback.tasks import retrieval
from lookback.tasks.baselines import Baseline
from lookback.tasks.dataset import Dataset
from lookback.tasks.labels import OUTCOME, Labels
from lookback.tasks.question import Question, Words
from lookback.tasks.task import Task
from lookback.tasks.views import CALENDAR, open_views
from lookback.warehouse import dbt
from lookback.warehouse.wording import RECENCY, SUBSCRIBED, TENURE
from lookback.workspace import Workspace

ENDING = "_churn_labels"
CANCELLATIONS = "cancellations_lifetime"
MOST_ROWS = 100_000
MOST_TRAINING_DATES = 24


def task(workspace: Workspace, source: str | None, horizon: int | None, also: Sequence[str] = ()) -> Task:
    """The study's task. By default its source is Sparkify, or else the only one that has cancellations."""
    manifest, name = dbt.manifest(workspace), f"churn_{source}" if source else "churn"
    metas = {
        node["name"].removesuffix(ENDING): node["config"]["meta"]
        for node in manifest["nodes"].values()
        if node["resource_type"] == "model" and node["name"].endswith(ENDING)
    }
    if not source:
        source = next(iter(metas)) if len(metas) == 1 else "sparkify"
    if source not in metas:
        raise LookbackError(
            f"Name with --on a source that has cancellations. Built so far: {', '.join(metas) or 'none'}. "
            "For your own log, pass --kind and --cancelled to `lookback add`, then run `lookback build`."
        )
    question = Question(source, "cancellation", also=tuple(also))
    views, _ = open_views(workspace, open_store(workspace), question)
    view = views[0]
    if SUBSCRIBED in view.table.features:
        where, not_asked = SUBSCRIBED, "Is not subscribed."
    else:  # its first cancellation is for good
        view.require(CANCELLATIONS, "says who is still subscribed")
        where, not_asked = f"{CANCELLATIONS} <= 0", "Has already cancelled."
    ahead = Horizon(horizon or metas[source].get("labels", {}).get("horizon", 1), view.grain)
    labels = Labels.of_source(workspace, manifest, source + ENDING, key=view.entity, flag="cancelled", horizon=ahead)
    question = replace(question, within=ahead.suffix, where=where, sql=labels.as_predicate)
    words = Words.of(name, question, view.entity)
    words = replace(words, columns=("cancelled", "probability"), classes=("cancelled", "stayed"))
    caveat = metas[source].get("caveat")
    return Task(workspace, name, question, views, labels, words, not_asked=not_asked, caveat=caveat)


def dataset(task: Task, test_from: date | None = None) -> Dataset:
    """A reference date every week. The latest are the test, and folds take the place of validation dates."""
    dates = task.reference_dates(partial(spaced, days=7))
    some = task.labels.read(dates[-MOST_TRAINING_DATES:] or task.view.stamps[:1])[OUTCOME]
    if len(some) and not some.any():
        raise LookbackError(
            f"The features of {task.view.source} are built, but nobody in it cancels within {task.horizon} of a stamp, "
            "so there is nothing to learn from. Load a log that has cancellations."
        )
    split = split_by_time(dates, task.dated_horizon, validate=False, test_from=task.midnight(test_from))
    first = split.train[-MOST_TRAINING_DATES:][0]
    return retrieval.at_dates(task, replace(split, dates=tuple(date for date in dates if date >= first)), MOST_ROWS)


def unused_features(rows: Rows) -> list[str]:
    """The calendar, what is the same for all subscribers, and counts that also come as daily rates, since those grow
    with time observed."""
    rated = {name.partition("_per_day")[0] for name in rows.features if "_per_day" in name}
    rated.add(SUBSCRIBED if SUBSCRIBED in rows.features else "cancellations")
    return [name for name in rows.features if name in CALENDAR or re.sub(r"_(\d+[dwm]|lifetime)$", "", name) in rated]


def baselines(test: Rows) -> dict[str, Baseline]:
    rules = {"longest_idle_first": (RECENCY, 1), "newest_first": (TENURE, -1)}
    return {
        name: Baseline(name.replace("_", " ").capitalize(), sign * np.nan_to_num(test.column(feature)))
        for name, (feature, sign) in rules.items()
        if feature in test.features
    }


def forest_tables(choice: Choice, rows: Rows, most_correlation: float) -> dict[str, pd.DataFrame]:
    """The grid of sizes, and what the tested forest pruned. There are none if no forest was tried."""
    grid = [
        {
            "trees": candidate.learners[0].parameters["numTrees"],
            "depth": candidate.learners[0].parameters["maxDepth"],
            "pr_auc": candidate.merit,
            "pr_auc_std": float(np.std(candidate.merits, ddof=1)),
            "chosen": candidate is choice.best,
        }
        for candidate in choice.candidates
        if candidate.learners[0].select
    ]
    if not grid:
        return {}
    numbers = [name for name in rows.used if name not in (*choice.best.without, *rows.categories)]
    groups = correlated_groups(rows.with_features(numbers), most_correlation)
    pruned = [(kept, name) for kept, others in groups.items() for name in others]
    return {"grid": pd.DataFrame(grid), "pruned": pd.DataFrame(pruned, columns=["kept", "pruned"])}
