"""What to do: whom it pays to contact today, and what the same advice would have earned in the test."""

from dataclasses import dataclass

import numpy as np

from lookback.errors import LookbackError
from lookback.modelling.evaluation import Evaluation
from lookback.modelling.ranking import Offer
from lookback.modelling.saved import SavedModel
from lookback.scoring.latest import Latest
from lookback.store.repo import open_store
from lookback.tasks.baselines import usual_sales
from lookback.tasks.task import Task

MOST_ENTITIES = 100_000  # whose scores today's figures are estimated from
SHARES = np.linspace(0, 1, 201)


@dataclass(frozen=True)
class Contact:
    """What making the offer to all at or above the threshold brings, on an average test date."""

    threshold: float
    customers: float
    contacted: float
    churners_reached: float  # the sum of their labels, whatever the task
    profit: float
    profit_of_contacting_all: float

    @classmethod
    def of(cls, evaluation: Evaluation, offer: Offer) -> "Contact":
        labels, chosen = evaluation.rows.labels, evaluation.predictions >= offer.break_even
        profits = labels * offer.value * offer.success - offer.cost
        dates = len(evaluation.rows.lists())
        return cls(
            threshold=offer.break_even,
            customers=len(labels) / dates,
            contacted=float(chosen.sum() / dates),
            churners_reached=float(labels[chosen].sum() / dates),
            profit=float(profits[chosen].sum() / dates),
            profit_of_contacting_all=float(profits.sum() / dates),
        )


def profit_curve(evaluation: Evaluation, offer: Offer) -> np.ndarray:
    """The profit of each top share in SHARES, on an average test date."""
    curves = []
    for places in evaluation.rows.lists().values():
        ranked = evaluation.rows.labels[places[np.argsort(-evaluation.predictions[places], kind="stable")]]
        profits = np.concatenate([[0], np.cumsum(ranked * offer.value * offer.success - offer.cost)])
        curves.append(np.interp(SHARES, np.linspace(0, 1, len(profits)), profits))
    return np.mean(curves, axis=0)


@dataclass(frozen=True)
class Today:
    """The list that `lookback score` would write now."""

    as_of: str | None
    listed: float
    contacted: float
    expected: float  # the sum of all scores: the number of yeses, or the total, that is to come
    expected_of_contacted: float
    expected_profit: float
    usual_sales: float | None  # of all on the list, over one horizon
    usual_sales_of_contacted: float | None

    @classmethod
    def of(cls, task: Task, model: SavedModel, offer: Offer) -> "Today | None":
        """None if nobody can be scored now, as when a further source has not caught up."""
        card = model.card
        try:
            latest = Latest.open(task.workspace, open_store(task.workspace), card, in_spark=task.labels.in_spark)
        except LookbackError:
            return None
        sample = latest.matrix(MOST_ENTITIES)
        matrix = sample[model.eligible(sample)]
        if not len(matrix):
            return None
        scale, scores = latest.count() / len(sample), model.predict(matrix)[model.score_name]
        chosen = scores >= offer.break_even
        sales = usual_sales(matrix, card.features, task.horizon) if task.horizon else None
        return cls(
            as_of=latest.day,
            listed=scale * len(scores),
            contacted=scale * int(chosen.sum()),
            expected=scale * float(scores.sum()),
            expected_of_contacted=scale * float(scores[chosen].sum()),
            expected_profit=scale * float((scores[chosen] * offer.value * offer.success - offer.cost).sum()),
            usual_sales=None if sales is None else scale * float(sales.sum()),
            usual_sales_of_contacted=None if sales is None else scale * float(sales[chosen].sum()),
        )
