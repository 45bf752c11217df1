"""The saved model, its members and its baselines on the test products, with explanations."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lookback.modelling.card import Card, Decision
from lookback.modelling.evaluation import MODEL, Evaluation
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.modelling.saved import SavedModel
from lookback.studies.fad.boosting import Stack
from lookback.studies.fad.decision import Costs, Ensemble
from lookback.studies.fad.sample import ELIGIBILITY, Sample

MOST_EXPLAINED = 1000
DRIVERS = 5


@dataclass(frozen=True)
class Case:
    """A test product that was a fad."""

    product: str
    probability: float
    base: float
    pulls: pd.Series  # SHAP values, by "feature = value"
    counterfactuals: pd.DataFrame


@dataclass(frozen=True)
class Results:
    model: SavedModel
    ensemble: Ensemble
    costs: Costs
    train: Rows
    test: Rows
    evaluation: Evaluation
    inputs: pd.DataFrame  # of some test products, as the trees see them
    shap: pd.DataFrame
    cases: dict[str, Case]

    @property
    def earns_its_keep(self) -> bool:
        return all(
            quality.pr_auc_behind.low > 0
            for name, quality in self.evaluation.rankings.items()
            if name not in (MODEL, "stack")
        )


def evaluate(
    sample: Sample,
    train: Rows,
    test: Rows,
    stack: Stack,
    ensemble: Ensemble,
    logistic: Predictor,
    costs: Costs,
    seed: int,
) -> Results:
    source, decision = sample.source, Decision(ensemble.threshold, "hold back", "reorder")
    card = Card(
        source.model, source.view, sample.key, sample.features, (ELIGIBILITY,), decision=decision, codes=sample.codes
    )
    model = SavedModel(card, ensemble.blend, ensemble.calibration)
    probability = model.predict(test.matrix)["probability"]
    others = {"stack": stack.predictor, **stack.members, "lstm": ensemble.blend.members[1], "mllib_logistic": logistic}
    scores = {MODEL: probability} | {name: each(test.matrix) for name, each in others.items()}
    scores["prior"] = np.full(len(test), train.labels.mean())
    together = replace(test, stamps=test.stamps[:1].repeat(len(test)))  # a week has too few launches to rank alone

    encoding = stack.predictor.preprocessing
    names, some = np.array(test.features)[encoding.sources], test.matrix[:: 1 + len(test) // MOST_EXPLAINED]
    cases = {}
    for name, flagged in (("caught", True), ("missed", False)):
        if len(among := np.flatnonzero((test.labels == 1) & ((probability >= ensemble.threshold) == flagged))):
            middle = among[np.argsort(probability[among], kind="stable")[len(among) // 2]]
            cases[name] = _case(model, stack, test, middle, train.where(train.labels != flagged), flagged)
    return Results(
        model,
        ensemble,
        costs,
        train,
        test,
        Evaluation(together, scores, seed, threshold=ensemble.threshold),
        pd.DataFrame(encoding(some), columns=names),
        pd.DataFrame(stack.shap(some)[:, :-1], columns=names),
        cases,
    )


def _case(model: SavedModel, stack: Stack, test: Rows, row: int, opposites: Rows, flagged: bool) -> Case:
    """Each of the strongest drivers, and then all of them, gets the value that is typical of `opposites`."""
    card, own, columns = model.card, test.matrix[row], stack.predictor.preprocessing.sources
    *pulls, base = stack.shap(own[None])[0]
    typical = np.array(
        [
            values.mode().get(0, np.nan) if name in card.codes else values.median()
            for name, values in pd.DataFrame(opposites.matrix, columns=list(card.features)).items()
        ]
    )
    strongest = columns[np.argsort(np.array(pulls) * (-1 if flagged else 1), kind="stable")]
    drivers = strongest[typical[strongest] != own[strongest]][:DRIVERS]
    typical = np.where(np.isin(np.arange(len(own)), drivers), typical, own)
    changed = np.array([*(np.where(np.arange(len(own)) == column, typical, own) for column in drivers), typical])
    rescored = model.predict(changed)["probability"]

    def shown(values: np.ndarray) -> list[str]:
        return [*(card.encoding.shown(card.features[column], values[column]) for column in drivers), ""]

    table = {"feature": [*(card.features[column] for column in drivers), "all of these"], "value": shown(own)}
    table |= {"changed_to": shown(typical), "action": model.actions(rescored) or []}
    labels = [
        f"{card.features[column]} = {card.encoding.shown(card.features[column], own[column])}" for column in columns
    ]
    probability = float(model.predict(own[None])["probability"][0])
    return Case(
        test.entities[row],
        probability,
        base,
        pd.Series(pulls, labels),
        pd.DataFrame(table).assign(probability=rescored),
    )
