"""The saved model and its baselines on the test rows."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lookback.modelling import metrics
from lookback.modelling.predictors import Predictor
from lookback.modelling.rows import Rows
from lookback.modelling.selection import Classifier
from lookback.periods import Grain
from lookback.studies.dated import MODEL, RECENCY, Sample
from lookback.studies.propensity.wording import Outcome

DAYS = {Grain.DAY: 1, Grain.WEEK: 7, Grain.MONTH: 365.25 / 12}


@dataclass(frozen=True)
class Results:
    sample: Sample
    classifier: Classifier
    amount: Predictor | None
    seed: int
    scores: dict[str, np.ndarray]  # for each test row, from the model first and then each baseline
    expected_sales: np.ndarray | None
    rankings: dict[str, metrics.RankingQuality]
    probabilities: metrics.ProbabilityQuality
    confusion: metrics.Confusion
    deciles: pd.DataFrame
    sales: dict[str, metrics.AmountQuality]  # the model and each baseline; empty without a regression


def evaluate(
    sample: Sample, classifier: Classifier, amount: Predictor | None, reference: Predictor, seed: int
) -> Results:
    test, grain = sample.test, sample.horizon.grain
    probability = classifier.calibration(classifier.model(test.matrix))
    sign = -1 if sample.outcome == Outcome.LAPSE else 1
    scores = {
        MODEL: probability,
        "reference_forest": reference(test.matrix),
        "most_recent_first": -sign * test.column(RECENCY),
    }
    if frequency := _longest_window(test, "active_days", grain) or _longest_window(test, "orders", grain):
        scores["most_frequent_first"] = sign * np.nan_to_num(test.column(frequency[1]))

    expected, sales = None, {}
    if amount and test.amounts is not None:
        expected = probability * amount(test.matrix)
        forecasts = {MODEL: expected} | _plain_sales_forecasts(sample)
        sales = {name: metrics.amount_quality(test.amounts, forecast) for name, forecast in forecasts.items()}

    return Results(
        sample,
        classifier,
        amount,
        seed,
        scores,
        expected,
        rankings=metrics.compare_rankings(test, scores, seed),
        probabilities=metrics.probability_quality(test.labels, probability),
        confusion=metrics.confusion(test.labels, probability, classifier.threshold),
        deciles=metrics.decile_table(test, probability, expected),
        sales=sales,
    )


def _plain_sales_forecasts(sample: Sample) -> dict[str, np.ndarray]:
    test, horizon = sample.test, sample.horizon
    forecasts = {}
    if (window := _longest_window(test, "sales", horizon.grain)) and "tenure_days" in test.features:
        periods, feature = window
        # At least one horizon, so that last week's first purchase is not taken for a weekly habit.
        observed = np.maximum(np.minimum(test.column("tenure_days") / DAYS[horizon.grain], periods), horizon.periods)
        forecasts["own_average"] = np.nan_to_num(test.column(feature) / observed * horizon.periods).clip(min=0)
    if (known := sample.before_test.amounts) is not None:
        forecasts["overall_average"] = np.full(len(test), known.mean())
    return forecasts


def _longest_window(rows: Rows, measure: str, grain: Grain) -> tuple[int, str] | None:
    """Its length in periods, and the feature's name. Users choose the windows."""
    matches = (re.fullmatch(rf"{measure}_(\d+){grain[0]}", name) for name in rows.features)
    return max(((int(match[1]), match[0]) for match in matches if match), default=None)
