"""Does a churn model that was trained elsewhere work on this business?"""

from enum import StrEnum
from typing import Annotated

import typer
from pyspark.ml.classification import GBTClassifier, LogisticRegression, RandomForestClassifier

from lookback import engine
from lookback.errors import LookbackError
from lookback.modelling import learners
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.preprocessing import nulls_as_median
from lookback.progress import console, plain_errors, step
from lookback.studies import transfer
from lookback.workspace import Workspace

LOGISTIC = Learner("logistic regression", LogisticRegression, {"regParam": 0.01, "maxIter": 60}, nulls_as_median)
FOREST = Learner(
    "random forest",
    RandomForestClassifier,
    {"numTrees": 8, "maxDepth": 4, "subsamplingRate": 0.8, "featureSubsetStrategy": "sqrt"},
    nulls_as_median,
)
BOOSTED = Learner("boosted trees", GBTClassifier, {"maxIter": 30, "maxDepth": 5}, nulls_as_median)
# A strong penalty shares weight among features that say the same, so the target may lack any one of them.
ON_RANKS = Learner("logistic regression on ranks", LogisticRegression, {"regParam": 0.3}, nulls_as_median)


class Name(StrEnum):
    PRIOR = "prior"
    LOGISTIC = "logistic"
    FOREST = "forest"
    BOOSTED = "boosted"
    PORTABLE = "portable"


def main(
    method: Annotated[list[Name] | None, typer.Option(help="Run this one, beside the prior. Can be repeated.")] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="DATASET", help="A dataset to leave out. Can be repeated.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed of the trees.")] = 42,
) -> None:
    """Test churn models within, across and outside the loaded datasets. An interrupted run resumes."""
    workspace = Workspace.find()
    with step("Retrieving the harmonized customers"):
        sample = transfer.retrieve(workspace, without or ())
    customers = sample.customers

    experiments = [
        *transfer.within_dataset(customers),
        *transfer.pooled(customers),
        *transfer.leave_one_dataset_out(customers),
        *transfer.leave_one_domain_out(customers),
    ]
    portable = transfer.Portable(sample.catalogue, ON_RANKS, with_own_labels=[BOOSTED, learners.LOGISTIC])
    methods: dict[str, transfer.Method] = {
        Name.PRIOR: transfer.prior,
        Name.LOGISTIC: transfer.Single(LOGISTIC),
        Name.FOREST: transfer.Single(FOREST),
        Name.BOOSTED: transfer.Single(BOOSTED),
        Name.PORTABLE: portable,
    }
    methods = {str(name): fit for name, fit in methods.items() if name in (Name.PRIOR, *(method or Name))}

    with Fitter(engine.session(workspace), workspace.data, seed, memory=workspace.data / "transfer_fits") as fitter:
        outcomes = transfer.run(fitter, methods, experiments)
        failed = outcomes.failures["model"].tolist()
        # The model that is saved learns from every dataset, for a business that is none of them.
        saved = portable.for_unseen_datasets(fitter, customers)() if Name.PORTABLE in methods.keys() - failed else None

    with step("Writing the report"):
        published = transfer.publish(sample, outcomes, saved, seed)
    console.print(f"{published.summary}\nReport: {published.page}")
    if failed:
        raise LookbackError(f"{len(failed)} of the fits failed. The next run repeats only those.")
    fitter.forget()


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
