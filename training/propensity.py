"""Who will buy in the next few periods, and how much will they spend?"""

from dataclasses import asdict
from typing import Annotated

import typer

from lookback.modelling.candidates import learners_for
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import BOOSTED_TREES, LOGISTIC
from lookback.modelling.ranking import Offer
from lookback.modelling.selection import choose, refit
from lookback.modelling.splits import month_ends
from lookback.progress import console, plain_errors, step
from lookback.studies import propensity
from lookback.tasks import options, retrieval
from lookback.tasks.baselines import Baseline, by_activity
from lookback.tasks.gains import source_gains
from lookback.tasks.outputs import publish
from lookback.tasks.run import Run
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
        typer.Option("--with", metavar="NAME", help="More features of the same customers. Can be repeated."),
    ] = None,
    learner: options.Learners = None,
    cost: options.Cost = 2,
    value: Annotated[float, typer.Option(min=0.01, help="The value of one purchase that is won.")] = 100,
    success_rate: options.SuccessRate = 0.2,
    without: options.Without = None,
    confirm: options.Confirm = None,
    seed: options.Seed = 125,
) -> None:
    """Predict who will buy and how much, test that on later dates, and write a report and a model."""
    task = propensity.task(Workspace.find(), on, horizon=horizon, outcome=outcome, also=also or [])
    task = task.overruled(without=without or (), confirmed=confirm or ())
    with step("Retrieving features and labels"):
        # One reference date a month. The outcomes of each part are complete before the next part begins.
        split = task.split(month_ends)
        dataset = retrieval.at_dates(task, split, propensity.MOST_ROWS)
    earlier, test = dataset.before_test, dataset.test_rows
    candidates = learners_for(learner or [LOGISTIC, BOOSTED_TREES], dataset.train_rows)
    forest, poisson = propensity.forest_and_poisson(on_engine=any(candidate.is_mllib for candidate in candidates))

    with Fitter.of(task.workspace, candidates, seed) as fitter:
        # The figure to beat: a forest on window totals and calendar parts. It fits while the choice is made.
        reference = fitter.start(forest, earlier, without=propensity.timing_features(earlier))
        spenders = [propensity.spenders(rows) for rows in (earlier, dataset.known)]
        amounts = [rows and fitter.start(poisson, rows, without=dataset.calendar) for rows in spenders]

        with step(f"Fitting candidates on {len(dataset.train_rows):,} rows"):
            choice = choose(fitter, dataset.folds(seed), candidates, optional=dataset.calendar)
            gains = source_gains(fitter, dataset, choice)
        with step(f"Fitting the choice again, testing it on {len(test):,} later rows and writing the report"):
            tested, deployed = refit(fitter, choice, earlier, dataset.known)
            tested_amount, deployed_amount = (fit.result() if fit else None for fit in amounts)
            baselines = {"reference_forest": Baseline("Reference forest", reference.result()(test.matrix))}
            offer = Offer(cost, value, success_rate)
            run = Run(dataset, choice, tested, baselines | by_activity(dataset), offer, seed, gains=gains)
            run = propensity.with_sales(run, tested_amount)
            sales = {name: asdict(errors) for name, errors in run.sales.amounts.items()} if run.sales else {}
            trained = publish(run, deployed, amount=deployed_amount, advises=False, metrics={"sales": sales})
    console.print(trained.summary)


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
