"""The protocol of every task: choose on validation, test once, and fit the choice on all that is known."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any

import typer

from lookback.modelling.candidates import DEFAULT, for_all_rows, learners_for
from lookback.modelling.fitting import Fitter
from lookback.modelling.ranking import Offer
from lookback.modelling.selection import Choice, choose, refit
from lookback.progress import console, plain_errors, step
from lookback.tasks import backtesting, options
from lookback.tasks.baselines import plain_baselines
from lookback.tasks.dataset import Dataset
from lookback.tasks.gains import source_gains
from lookback.tasks.outputs import Trained, publish
from lookback.tasks.run import Run
from lookback.tasks.task import Task


def train(
    task: Task,
    wanted: Sequence[Any] = (),
    *,
    test_from: date | str | None = None,
    backtest: int = 0,
    cost: float = 2,
    value: float | None = None,
    success_rate: float = 0.2,
    without: Sequence[str] = (),
    confirm: Sequence[str] = (),
    distributed: bool = False,
    seed: int = 0,
) -> Trained:
    task = task.overruled(without=without, confirmed=confirm)
    if distributed:  # this process then holds a sample of each part, and every fit learns from the whole part
        task, wanted = task.distributed(), for_all_rows(wanted)
    periods = backtesting.periods(task, backtest)
    with step("Retrieving features and labels"):
        dataset = task.dataset(test_from)
    default_value = 1 if dataset.rows.is_regression else 100
    offer = Offer(cost, value or default_value, success_rate)

    def chosen(rows: Dataset) -> Choice:
        candidates = learners_for(wanted or DEFAULT, rows.train_rows)
        return choose(fitter, rows.folds(seed), candidates, without=rows.calendar)

    with Fitter.of(task.workspace, learners_for(wanted, dataset.train_rows), seed) as fitter:
        with step(f"Choosing a model on {dataset.before_test.total:,} rows"):
            choice = chosen(dataset)
            gains = source_gains(fitter, dataset, choice)
        tested, deployed = refit(fitter, choice, dataset.before_test, dataset.known)
        history = backtesting.backtest(task, periods, lambda past: refit(fitter, chosen(past), past.before_test)[0])
        with step(f"Fitting the choice again, testing it on {len(dataset.test_rows):,} rows and writing the report"):
            run = Run(dataset, choice, tested, plain_baselines(dataset), offer, seed, gains=gains, backtest=history)
            return publish(run, deployed)


def main(
    task: Annotated[str, typer.Argument(hidden=True)],
    learner: options.Learners = None,
    test_from: options.TestFrom = None,
    backtest: Annotated[int, typer.Option(min=0, max=100, metavar="N", help="Also fit and test at N past dates.")] = 0,
    cost: options.Cost = 2,
    value: Annotated[
        float | None, typer.Option(min=0.0001, help="The value of a positive (100), or of one unit (1).")
    ] = None,
    success_rate: options.SuccessRate = 0.2,
    without: options.Without = None,
    confirm: options.Confirm = None,
    distributed: Annotated[
        bool, typer.Option("--distributed", help="Retrieve in Spark, and fit MLlib on all rows and all cores.")
    ] = False,
    seed: options.Seed = 0,
) -> None:
    """Answer a task's question, test that on rows that it has not seen, and write a report and a model."""
    trained = Task.open(task).train(
        *(learner or ()),
        test_from=test_from.date() if test_from else None,
        backtest=backtest,
        cost=cost,
        value=value,
        success_rate=success_rate,
        without=without or (),
        confirm=confirm or (),
        distributed=distributed,
        seed=seed,
    )
    console.print(trained.summary)


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
