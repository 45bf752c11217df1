"""Will a new product spike and die?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Annotated, Any

import typer

from lookback.errors import LookbackError
from lookback.modelling.candidates import DEFAULT, learners_for
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import Learner
from lookback.modelling.preprocessing import nulls_as_zero
from lookback.modelling.rows import Rows
from lookback.modelling.selection import Fold, choose, refit
from lookback.progress import console, plain_errors, step
from lookback.tasks import options
from lookback.workspace import Workspace

BOTH = {"learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
SELECTION: dict[str, Any] = {"least_information": 0.001, "most_correlation": 0.85, "most": 20}
STACK = {
    "selection": SELECTION,
    "folds": 5,
    "light": BOTH | {"num_leaves": 31, "min_child_samples": 20, "subsample_freq": 1},
    "extreme": BOTH | {"max_depth": 6},
}
# The ensemble is the average of these two. Each prepares its own inputs.
procedure = partial(Learner, preprocess=nulls_as_zero, is_procedure=True)
STACKED_TREES = procedure("stack of trees", "lookback.studies.fad.stacked_trees:procedure", STACK)
LSTM = procedure("LSTM", "lookback.studies.fad.network:procedure", {})


def candidates(wanted: Sequence[str], train: Rows) -> list[Learner]:
    """Plain learners stand alone, so the ensemble is saved only if it beats each of them."""
    plain = [
        replace(learner, name=learner.name.replace("linear model", "logistic regression"), is_averaged=False)
        for learner in learners_for(wanted or DEFAULT, train)
    ]
    if wanted:
        return plain
    if not (find_spec("keras") and find_spec("jax")):
        console.print("The LSTM is left out, as the `lstm` extra is not installed.")
        return [*plain, STACKED_TREES]
    return [*plain, STACKED_TREES, LSTM]


def main(
    on: Annotated[str | None, typer.Option(metavar="NAME", help="fashion, or orders added with --product.")] = None,
    decision_week: Annotated[
        int | None, typer.Option(min=3, max=13, metavar="N", help="Decide after N weeks: at first 5, then as last set.")
    ] = None,
    curve_weeks: Annotated[
        int | None, typer.Option(min=8, max=104, metavar="N", help="A curve's length: at first 26, then as last set.")
    ] = None,
    latest_peak: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="A fad peaks at most N weeks after its launch week (10 of 26)."),
    ] = None,
    last_weeks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Its fall is measured in its last N weeks (4 of 26).")
    ] = None,
    least_fall: Annotated[
        float, typer.Option(min=0.01, max=0.99, help="The least fall of a fad, as a share of its peak.")
    ] = 0.8,
    fewest_sales: Annotated[float, typer.Option(min=0, help="The fewest sales of a fad, over its whole curve.")] = 20,
    seasons: Annotated[bool, typer.Option(help="Correct curves for how busy the rest of the shop was.")] = True,
    learner: options.Learners = None,
    missed_fad_cost: Annotated[
        float, typer.Option(min=0, help="The cost of reordering a product that then dies.")
    ] = 10_000,
    false_alarm_cost: Annotated[
        float, typer.Option(min=0, help="The cost of holding back a product that lasts.")
    ] = 1_000,
    currency: Annotated[str, typer.Option(help="The currency of those costs.")] = "EUR",
    seed: options.Seed = 42,
) -> None:
    """Tell fads from lasting products in their first weeks, test that on later launches, and write a report."""
    if not all(map(find_spec, ("xgboost", "imblearn", "ruptures"))):
        raise LookbackError("This study needs the `fad` extra. In Lookback's checkout, run: pip install '.[fad]'")
    from lookback.studies.fad import decision, evaluation, labels, outputs, sample, selection

    workspace = Workspace.find()
    source = sample.Source.open(workspace, on, decision_week, curve_weeks)
    rule = labels.Rule.of(
        source.curve_weeks,
        latest_peak=latest_peak,
        last_weeks=last_weeks,
        least_fall=least_fall,
        fewest_sales=fewest_sales,
        seasons=seasons,
    )
    with step("Retrieving and profiling the products"):
        # Features stop at the decision week. The latest launches are the test.
        launches = sample.retrieve(source)

    with step(f"Labelling {len(launches.products):,} curves"):
        curves = rule.curves(launches.products)
        shapes = labels.fit_shapes(curves[launches.among("training")], clusters=5, seed=seed)
        marks = labels.label(curves, launches.products["total_sales"].to_numpy(), shapes, rule)
        train, validation, test = launches.parts(marks.is_fad)
        before_test = launches.before_test(marks.is_fad)

    learners = candidates(learner or [], train)
    with Fitter.of(workspace, learners, seed) as fitter:
        with step(f"Choosing a model on {len(train):,} products"):
            choice = choose(fitter, [Fold(train, validation)], learners, merit=evaluation.pooled_auc, near_tie=0)
        with step(f"Fitting again, testing on {len(test):,} later products and writing the report"):
            fits = evaluation.refit_all(fitter, choice, before_test)
            [deployed] = refit(fitter, choice, launches.rows(marks.is_fad))
            selected = None if learner else selection.select(train, seed, **SELECTION)
            costs = decision.Costs(missed_fad_cost, false_alarm_cost, currency)
            results = evaluation.Results(launches, choice, before_test, fits=fits, test=test, costs=costs, seed=seed)
            page, summary = outputs.publish(results, marks, selected, deployed)
    console.print(f"{summary}\nReport: {page}")


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
