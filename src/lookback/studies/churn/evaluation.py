"""The saved model and its baselines on the test rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lookback.modelling import metrics
from lookback.modelling.ranking import Offer
from lookback.modelling.tuning import TunedForest
from lookback.studies.dated import MODEL, RECENCY, Sample

BASELINES = {"longest_idle_first": (RECENCY, 1), "newest_first": ("tenure_days", -1)}


@dataclass(frozen=True)
class Contact:
    """Of making the offer to all at or above the threshold, on an average test date."""

    threshold: float
    customers: float
    contacted: float
    churners_reached: float
    profit: float
    profit_of_contacting_all: float


@dataclass(frozen=True)
class Results:
    sample: Sample
    forest: TunedForest
    offer: Offer
    seed: int
    scores: dict[str, np.ndarray]
    rankings: dict[str, metrics.RankingQuality]
    probabilities: metrics.ProbabilityQuality
    confusion: metrics.Confusion
    deciles: pd.DataFrame
    contact: Contact


def evaluate(sample: Sample, forest: TunedForest, offer: Offer, seed: int) -> Results:
    test = sample.test
    probability = forest.calibration(forest.model(test.matrix))
    scores = {MODEL: probability}
    scores |= {
        name: sign * np.nan_to_num(test.column(of)) for name, (of, sign) in BASELINES.items() if of in test.features
    }

    dates, chosen = len(test.dates()), probability >= offer.break_even
    profits = test.labels * offer.value * offer.success - offer.cost
    totals = len(test), chosen.sum(), test.labels[chosen].sum(), profits[chosen].sum(), profits.sum()
    return Results(
        sample,
        forest,
        offer,
        seed,
        scores,
        rankings=metrics.compare_rankings(test, scores, seed),
        probabilities=metrics.probability_quality(test.labels, probability),
        confusion=metrics.confusion(test.labels, probability, forest.threshold),
        deciles=metrics.decile_table(test, probability),
        contact=Contact(offer.break_even, *(float(total / dates) for total in totals)),
    )
