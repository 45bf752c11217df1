"""Who will cancel their subscription in the next few periods?"""

from typing import Annotated

import typer
from pyspark.ml.classification import RandomForestClassifier

from lookback import engine
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.preprocessing import min_max
from lookback.modelling.ranking import Offer
from lookback.modelling.splits import Horizon
from lookback.modelling.tuning import tune_forest
from lookback.progress import console, plain_errors, step
from lookback.studies import churn, telco
from lookback.workspace import Workspace

FOREST = Learner(
    "random forest",
    RandomForestClassifier,
    # MLlib would merge leaves that vote for one class. Where few cancel that is nearly all, and the ranking is lost.
    {"pruneTree": False, "minInstancesPerNode": 20, "cacheNodeIds": True},
    min_max,
)


def main(
    on: Annotated[str | None, typer.Option(metavar="NAME", help="sparkify, telco, or a log of your own.")] = None,
    horizon: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Periods to look forward. By default, as its labels say.")
    ] = None,
    cost: Annotated[float, typer.Option(min=0, help="Of contacting one customer.")] = 2,
    value: Annotated[float, typer.Option(min=0.01, help="Of keeping one.")] = 100,
    success_rate: Annotated[
        float, typer.Option(min=0.001, max=1, help="The share of leavers that a contact keeps.")
    ] = 0.2,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For the folds, the trees and the intervals.")] = 2020,
) -> None:
    """Predict who will cancel, test that on later dates, and write a report and a model."""
    workspace = Workspace.find()
    if on == "telco":  # its billing events are synthetic, so they are built only on demand
        telco.build_features(workspace)
    source = churn.Source.open(workspace, on)

    spark = engine.session(workspace)
    with step("Retrieving features and labels"):
        # Features end at each stamp and the label begins there. The latest dates are the test.
        sample = churn.retrieve(source.history, Horizon(horizon or source.horizon, source.history.grain))
    train = sample.train

    with Fitter(spark, workspace.data, seed) as fitter, step(f"Tuning the forest on {len(train):,} rows"):
        forest = tune_forest(
            fitter,
            FOREST,
            train,
            churn.folds(train, 4, seed),
            trees=[100, 200],
            depths=[8, 10],
            most_correlation=0.85,
            without=churn.unused_features(train),
        )

    # Nothing is learned from here on.
    with step(f"Testing on {len(sample.test):,} later rows and writing the report"):
        results = churn.evaluate(sample, forest, Offer(cost, value, success_rate), seed)
        page = churn.publish(results, source)
    console.print(churn.summary(results, source))
    console.print(f"Report: {page}")


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
