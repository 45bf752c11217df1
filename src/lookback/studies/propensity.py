"""What is particular to the propensity study: its task, its reference forest and its expected sales."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from lookback.modelling.evaluation import MODEL, Evaluation
from lookback.modelling.learners import FOREST, POISSON, Learner
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.modelling.splits import ABOUT_FOUR_WEEKS, Horizon
from lookback.store.repo import open_store
from lookback.tasks.baselines import usual_sales
from lookback.tasks.labels import OUTCOME, Labels
from lookback.tasks.question import Question, Words
from lookback.tasks.run import Run
from lookback.tasks.task import Task
from lookback.tasks.views import open_views
from lookback.warehouse import dbt
from lookback.warehouse.wording import RECENCY
from lookback.workspace import Workspace, checked_name

MOST_ROWS = 200_000
TIMING = (RECENCY, "tenure_days", "active_days", "mean_gap_days", "last_gap_days", "gap_stddev_days", "overdue")


class Outcome(StrEnum):
    PURCHASE = "purchase"
    LAPSE = "lapse"


def task(workspace: Workspace, source: str, *, horizon: int | None, outcome: Outcome, also: list[str]) -> Task:
    """Its labels are those of the source's own model, NAME_labels."""
    question = Question(checked_name(source), str(outcome), where=f"{RECENCY} <= 364", also=tuple(also))
    views, _ = open_views(workspace, open_store(workspace), question)
    key, ahead = views[0].entity, Horizon(horizon or ABOUT_FOUR_WEEKS[views[0].grain], views[0].grain)
    views[0].require(RECENCY, "says who is eligible")
    labels = Labels.of_source(
        workspace, dbt.manifest(workspace), f"{source}_labels", key=key, flag="purchase_flag", horizon=ahead
    )
    if outcome is Outcome.LAPSE:
        columns = {OUTCOME: labels.columns[OUTCOME]}
        labels = replace(labels, columns=columns, is_reversed=True)
    question = replace(question, within=ahead.suffix, sql=labels.as_predicate)
    name, did = (f"lapse_{source}", "lapsed") if outcome is Outcome.LAPSE else (f"propensity_{source}", "bought")
    words = replace(Words.of(name, question, key), columns=(did, "probability"))
    return Task(workspace, name, question, views, labels, words, not_asked="No purchase in the last 52 weeks.")


def timing_features(rows: Rows) -> list[str]:
    """The features about when purchases were made, as against how much was bought in each window."""
    return [name for name in rows.features if name.startswith(TIMING) or "_decayed_rate_" in name]


def forest_and_poisson(*, on_engine: bool) -> tuple[Learner, Learner]:
    """The reference forest and the regression of amounts: MLlib's, or their like where nothing else needs Spark."""
    if on_engine:  # MLlib would merge leaves that vote for one class, and so lose their order
        return FOREST.with_parameters(pruneTree=False), POISSON
    forest = {
        "boosting_type": "rf",
        "n_estimators": FOREST.parameters["numTrees"],
        "max_depth": FOREST.parameters["maxDepth"],
        "num_leaves": 255,
        "min_child_samples": FOREST.parameters["minInstancesPerNode"],
        "max_bin": FOREST.parameters["maxBins"],
        "subsample": FOREST.parameters["subsamplingRate"],
        "subsample_freq": 1,
        "feature_fraction_bynode": float(FOREST.parameters["featureSubsetStrategy"]),
        "n_jobs": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    poisson = {"alpha": POISSON.parameters["regParam"], "solver": "newton-cholesky"}
    return (
        # For labels of 0 and 1, the squared error is the Gini impurity, and a leaf's mean its share of buyers.
        replace(FOREST, estimator="lightgbm:LGBMRegressor", parameters=forest),
        replace(POISSON, estimator="sklearn.linear_model:PoissonRegressor", parameters=poisson),
    )


def spenders(rows: Rows) -> Rows | None:
    """The rows that bought and spent something, with that as their label. None if the source has no amounts."""
    if rows.amounts is None or not (spent := (rows.labels == 1) & (rows.amounts > 0)).any():
        return None
    return replace(rows, labels=rows.amounts).where(spent)


def with_sales(run: Run, amount: Predictor | None) -> Run:
    """Expected sales are the probability of a purchase times the amount spent given one."""
    dataset, test = run.dataset, run.dataset.test_rows
    earlier, horizon = dataset.before_test.amounts, dataset.task.horizon
    if amount is None or test.amounts is None or earlier is None or horizon is None:
        return run
    forecasts = {MODEL: run.tested(test.matrix) * amount(test.matrix)}
    if (usual := usual_sales(test.matrix, test.features, horizon)) is not None:
        forecasts["own_average"] = usual
    forecasts["overall_average"] = np.full(len(test), earlier.mean())
    own_average = f"Each {dataset.task.words.one}'s own average"
    titles = {MODEL: "Model", "own_average": own_average, "overall_average": "One average for all"}
    return replace(run, sales=Evaluation(replace(test, labels=test.amounts), forecasts, run.seed), sales_titles=titles)
