"""Who will buy in the next few periods, and how much will they spend?"""

from typing import Annotated

import typer

from lookback import engine
from lookback.history import History
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import BOOSTED_TREES, FOREST, LOGISTIC, POISSON
from lookback.modelling.selection import choose, refit
from lookback.modelling.splits import ABOUT_FOUR_WEEKS, Horizon, split_by_time
from lookback.progress import console, plain_errors, step
from lookback.studies import propensity
from lookback.workspace import Workspace


def main(
    on: Annotated[str, typer.Option(metavar="NAME", help="The source, as named in `lookback add`.")],
    horizon: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Periods to look forward. By default, about four weeks.")
    ] = None,
    outcome: Annotated[
        propensity.Outcome, typer.Option(help="A lapse is no purchase within the horizon.")
    ] = propensity.Outcome.PURCHASE,
    also: Annotated[
        list[str] | None,
        typer.Option("--with", metavar="NAME", help="More features of the same customers. Repeatable."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For the trees and the intervals.")] = 125,
) -> None:
    """Predict who will buy and how much, test that on later dates, and write a report and a model."""
    workspace = Workspace.find()
    history = History.open(workspace, on)
    others = [History.open(workspace, name) for name in dict.fromkeys(also or ())]
    ahead = Horizon(horizon or ABOUT_FOUR_WEEKS[history.grain], history.grain)

    spark = engine.session(workspace)
    with step("Retrieving features and labels"):
        # One reference date a month. The outcomes of each part are complete before the next part begins.
        stamps, events = history.stamps(), history.events_per_day()
        split = split_by_time(propensity.reference_dates(stamps, ahead, events), ahead, complete_before=stamps[-1])
        sample = propensity.retrieve(history, split, ahead, events, others=others, outcome=outcome)
    known = sample.before_test

    with Fitter(spark, workspace.data, seed) as fitter:
        # The figure to beat: a forest on window totals and calendar parts. It fits while the choice is made.
        reference = fitter.start(FOREST, known, without=propensity.timing_features(known))

        with step(f"Fitting candidates on {len(sample.train):,} rows"):
            choice = choose(
                fitter,
                sample.train,
                sample.validation,
                quick=[LOGISTIC, BOOSTED_TREES],
                slow=[FOREST],
                doubtful=propensity.CALENDAR,
            )

        with step(f"Fitting the {choice.best.name} on {len(known):,} rows"):
            classifier = refit(fitter, choice, known, sample.validation)

        with step("Fitting the amount spent, and finishing the reference forest"):
            # Expected sales are the probability of a purchase times the amount spent given one.
            amount = None
            if spenders := propensity.spenders(sample):
                amount = fitter.start(POISSON, spenders, target=spenders.amounts, without=propensity.CALENDAR).result()
            baseline = reference.result()

    # Nothing is learned from here on.
    with step(f"Testing on {len(sample.test):,} later rows and writing the report"):
        results = propensity.evaluate(sample, classifier, amount, baseline, seed)
        page = propensity.publish(results)
    console.print(propensity.summary(results))
    console.print(f"Report: {page}")


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
