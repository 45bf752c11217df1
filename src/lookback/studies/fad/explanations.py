"""Why the tested model says what it does, of the test products as a whole and of two of them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lookback.modelling.predictors import Average
from lookback.modelling.rows import Rows
from lookback.modelling.saved import SavedModel

MOST_EXPLAINED = 1000
DRIVERS = 5


@dataclass(frozen=True)
class Case:
    """A test product that was a fad."""

    product: str
    probability: float
    base: float
    shap: pd.Series  # by "feature = value"
    counterfactuals: pd.DataFrame


@dataclass(frozen=True)
class Explanations:
    inputs: pd.DataFrame  # of some test products. A category is its share of fads before the test
    shap: pd.DataFrame
    cases: dict[str, Case]

    @classmethod
    def of(cls, model: SavedModel, train: Rows, test: Rows) -> "Explanations":
        classifier, decision = model.classifier, model.card.decision
        if classifier is None or decision is None:
            raise TypeError("Only a classifier with a decision has fads that it caught and missed.")
        probability = model.predict(test.matrix)["probability"]
        is_flagged = probability >= decision.threshold
        cases = {}
        for name, flagged in (("caught", True), ("missed", False)):
            fads = np.flatnonzero((test.labels == 1) & (is_flagged == flagged))
            if len(fads):
                median = fads[np.argsort(probability[fads], kind="stable")[len(fads) // 2]]
                fad, opposites = test.where(slice(median, median + 1)), train.where(train.labels != flagged)
                cases[name] = _case(model, classifier, fad, opposites, flagged=flagged)
        some, names = test.about(MOST_EXPLAINED), list(test.features)
        inputs = pd.DataFrame(some.matrix, columns=names)
        for name in test.categories:
            inputs[name] = inputs[name].map(pd.Series(train.labels).groupby(train.column(name)).mean())
        shap = pd.DataFrame(classifier.contributions(some.matrix), columns=names)
        return cls(inputs, shap.loc[:, shap.any()], cases)


def _case(model: SavedModel, classifier: Average, fad: Rows, opposites: Rows, *, flagged: bool) -> Case:
    """Each of the strongest drivers, and then all of them, gets the value that is typical of `opposites`."""
    card, [own], [shap] = model.card, fad.matrix, classifier.contributions(fad.matrix)
    columns = np.flatnonzero(shap)
    typical = np.array(
        [
            values.mode().get(0, np.nan) if name in card.codes else values.median()
            for name, values in pd.DataFrame(opposites.matrix, columns=list(card.features)).items()
        ]
    )
    strongest = columns[np.argsort(shap[columns] * (-1 if flagged else 1), kind="stable")]
    drivers = strongest[typical[strongest] != own[strongest]][:DRIVERS]
    typical = np.where(np.isin(np.arange(len(own)), drivers), typical, own)
    changed = np.array([*(np.where(np.arange(len(own)) == column, typical, own) for column in drivers), typical])
    rescored = model.predict(changed)["probability"]

    def shown(values: np.ndarray) -> list[str]:
        return [*(card.encoding.shown(card.features[column], values[column]) for column in drivers), ""]

    table = {"feature": [*(card.features[column] for column in drivers), "all of these"], "value": shown(own)}
    table |= {"changed_to": shown(typical), "action": model.actions(rescored) or []}
    titles = [
        f"{card.features[column]} = {card.encoding.shown(card.features[column], own[column])}" for column in columns
    ]
    log_odds = np.average(
        [member.whole_margin(fad.matrix)[0] for member in classifier.members], weights=classifier.weights
    )
    return Case(
        product=fad.entities[0],
        probability=float(model.predict(fad.matrix)["probability"][0]),
        base=float(log_odds - shap.sum()),
        shap=pd.Series(shap[columns], titles),
        counterfactuals=pd.DataFrame(table).assign(probability=rescored),
    )
