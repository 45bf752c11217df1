"""Who will cancel their subscription in the next few periods?"""

import math
from functools import partial
from typing import Annotated

import typer

from lookback.modelling.candidates import learners_for
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.metrics import average_precision
from lookback.modelling.preprocessing import min_max
from lookback.modelling.pruning import correlated_groups
from lookback.modelling.ranking import Offer
from lookback.modelling.selection import choose, refit
from lookback.progress import console, plain_errors, step
from lookback.studies import churn, telco
from lookback.tasks import options
from lookback.tasks.outputs import publish
from lookback.tasks.run import Run
from lookback.workspace import Workspace

MOST_CORRELATION = 0.85
FOREST = Learner(
    "random forest",
    "pyspark.ml.classification:RandomForestClassifier",
    {
        "numTrees": 100,
        "maxDepth": 10,
        "maxBins": 16,
        "subsamplingRate": 0.3,
        "bootstrap": False,
        "pruneTree": False,  # MLlib would merge leaves that vote for one class, and where few cancel that is nearly all
        "cacheNodeIds": True,
    },
    min_max,
    select=partial(correlated_groups, threshold=MOST_CORRELATION),
    smaller=[{"numTrees": trees, "maxDepth": depth} for trees in (50, 100) for depth in (8, 10)],
    is_averaged=False,
    negatives_per_positive=5,
)


def main(
    on: Annotated[str | None, typer.Option(metavar="NAME", help="sparkify, telco, or a log of your own.")] = None,
    horizon: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Periods to look forward. By default, as its labels say.")
    ] = None,
    also: Annotated[
        list[str] | None, typer.Option("--with", metavar="SOURCE", help="More features of the same entities.")
    ] = None,
    without: options.Without = None,
    confirm: options.Confirm = None,
    test_from: options.TestFrom = None,
    learner: options.Learners = None,
    cost: options.Cost = 2,
    value: Annotated[float, typer.Option(min=0.01, help="The value of keeping one customer.")] = 100,
    success_rate: options.SuccessRate = 0.2,
    seed: options.Seed = 2020,
) -> None:
    """Predict who will cancel, test that on later dates, and write a report and a model."""
    workspace = Workspace.find()
    if on == "telco":  # its billing events are synthetic, so they are built only on demand
        telco.build_features(workspace, horizon)
    task = churn.task(workspace, on, horizon, also or ()).overruled(without=without or (), confirmed=confirm or ())
    with step("Retrieving features and labels"):
        # Features end at each stamp and the label begins there. The latest dates are the test.
        dataset = churn.dataset(task, test_from)
    train, test = dataset.before_test, dataset.test_rows
    # A rare outcome needs large leaves to be told from noise: 16 sampled rows each for 250 cancellations.
    forest = FOREST.with_parameters(minInstancesPerNode=math.ceil(math.sqrt(train.labels.sum())))
    candidates = learners_for(learner or [forest], train)

    with Fitter.of(workspace, candidates, seed) as fitter:
        with step(f"Cross-validating on {len(train):,} rows"):
            # A customer is in one fold, and each fold prunes and scales for itself.
            folds, unused = dataset.folds(seed), churn.unused_features(train)
            choice = choose(fitter, folds, candidates, merit=average_precision, without=unused)
        with step(f"Fitting the choice again, testing it on {len(test):,} later rows and writing the report"):
            tested, deployed = refit(fitter, choice, train, dataset.known)
            tables = churn.forest_tables(choice, train, MOST_CORRELATION)
            grid = tables["grid"].to_dict("records") if tables else []
            run = Run(dataset, choice, tested, churn.baselines(test), Offer(cost, value, success_rate), seed)
            trained = publish(run, deployed, metrics={"grid": grid}, tables=tables)
    console.print(trained.summary)


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
