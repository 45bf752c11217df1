"""Will a new product spike and die?"""

from importlib.util import find_spec
from typing import Annotated

import typer

from lookback import engine
from lookback.errors import LookbackError
from lookback.modelling.fitting import Fitter
from lookback.modelling.learners import LOGISTIC
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.progress import console, plain_errors, step
from lookback.workspace import Workspace

EXTRA = ("lightgbm", "xgboost", "imblearn", "ruptures", "keras", "jax")
BOTH = {"learning_rate": 0.05, "subsample": 0.8, "colsample_bytree": 0.8}
LIGHTGBM = BOTH | {"num_leaves": 31, "min_child_samples": 20, "subsample_freq": 1}
XGBOOST = BOTH | {"max_depth": 6}


def main(
    on: Annotated[str | None, typer.Option(metavar="NAME", help="fashion, or orders added with --product.")] = None,
    decision_week: Annotated[
        int | None, typer.Option(min=3, max=13, metavar="N", help="Decide after N weeks: at first 5, then as last set.")
    ] = None,
    missed_fad_cost: Annotated[float, typer.Option(min=0, help="Of reordering a product that then dies.")] = 10_000,
    false_alarm_cost: Annotated[float, typer.Option(min=0, help="Of holding back one that lasts.")] = 1_000,
    currency: Annotated[str, typer.Option(help="Of those costs.")] = "EUR",
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, help="For the clusters, models and intervals.")] = 42,
) -> None:
    """Tell fads from lasting products in their first weeks, test that on later launches, and write a report."""
    if not all(map(find_spec, EXTRA)):
        raise LookbackError("This study needs the `fad` extra. In Lookback's checkout, run: pip install '.[fad]'")
    from lookback.studies.fad import boosting, decision, evaluation, labels, network, outputs, sample, selection

    workspace = Workspace.find()
    source = sample.Source.open(workspace, on, decision_week)
    with step("Retrieving and profiling the products"):
        # Features stop at the decision week. The latest launches are the test.
        products = sample.retrieve(source)

    with step(f"Labelling {len(products.products):,} curves"):
        centroids = labels.fit_shapes(products.curves[products.among("training")], clusters=5, seed=seed)
        marks = labels.label(products.curves, products.products["total_sales"].to_numpy(), *centroids)
        train, validation, test = products.parts(marks.is_fad)
        before_test = products.before_test(marks.is_fad)

    def fit(rows: Rows) -> tuple[selection.Selection, boosting.Stack, Predictor]:
        chosen = selection.select(rows, products.codes, seed, least_information=0.001, most_correlation=0.85, most=20)
        stack = boosting.stack(rows, chosen, seed, folds=5, light=LIGHTGBM, extreme=XGBOOST)
        return chosen, stack, network.fit_lstm(rows, seed)

    with Fitter(engine.session(workspace), workspace.data, seed) as fitter:
        baseline = fitter.start(LOGISTIC, before_test, without=products.codes)
        with step(f"Fitting on {len(train):,} products, to choose the blend and the threshold"):
            _, stack, lstm = fit(train)
            costs = decision.Costs(missed_fad_cost, false_alarm_cost, currency)
            ensemble = decision.decide(stack.predictor, lstm, validation, costs)
        with step(f"Fitting again on all {len(before_test):,} products before the test"):
            chosen, stack, lstm = fit(before_test)
            ensemble = ensemble.with_members(stack.predictor, lstm)
            logistic = baseline.result()

    # Nothing is learned from here on.
    with step(f"Testing on {len(test):,} later products and writing the report"):
        results = evaluation.evaluate(products, before_test, test, stack, ensemble, logistic, costs, seed)
        page, summary = outputs.publish(products, marks, chosen, results, seed)
    console.print(f"{summary}\nReport: {page}")


if __name__ == "__main__":
    with plain_errors():
        typer.run(main)
