"""A model and its baselines on rows that it has not learned from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from lookback.modelling import metrics
from lookback.modelling.intervals import Estimate
from lookback.modelling.ranges import Range
from lookback.modelling.rows import Rows

MODEL = "model"


@dataclass(frozen=True)
class Evaluation:
    """Its figures for a yes or no are `rankings`, `probabilities` and `confusion`, and for a number `amounts`."""

    rows: Rows
    scores: Mapping[str, np.ndarray]  # MODEL's first, and then each baseline's
    seed: int
    threshold: float = 0.5  # the probability from which the answer is taken to be yes
    interval: Range | None = None

    @property
    def predictions(self) -> np.ndarray:
        return self.scores[MODEL]

    @cached_property
    def rankings(self) -> dict[str, metrics.RankingQuality]:
        return metrics.compare_rankings(self.rows, self.scores, self.seed)

    @cached_property
    def probabilities(self) -> metrics.ProbabilityQuality:
        return metrics.probability_quality(self.rows.labels, self.predictions)

    @cached_property
    def confusion(self) -> metrics.Confusion:
        return metrics.confusion(self.rows.labels, self.predictions, self.threshold)

    @cached_property
    def amounts(self) -> dict[str, metrics.AmountQuality]:
        return {name: metrics.amount_quality(self.rows.labels, scores) for name, scores in self.scores.items()}

    @cached_property
    def mae_behind(self) -> dict[str, Estimate]:
        """Each forecast's mean absolute error, less the model's."""
        return metrics.compare_errors(self.rows, self.scores, self.seed)

    @cached_property
    def coverage(self) -> float | None:
        """The share of the outcomes that lie within their interval."""
        if self.interval is None:
            return None
        low, high = self.interval(self.predictions)
        return float(((low <= self.rows.labels) & (self.rows.labels <= high)).mean())

    @cached_property
    def deciles(self) -> pd.DataFrame:
        return metrics.decile_table(self.rows, self.predictions)

    def record(self) -> dict[str, Any]:
        """`test` and `baselines`, as metrics.json has them."""
        if self.rows.is_regression:
            records = {name: asdict(quality) for name, quality in self.amounts.items()}
            test, behind = records.pop(MODEL) | {"interval_coverage": self.coverage}, self.mae_behind
            leads = {name: _estimate_record("mae_behind_model", behind[name]) for name in records}
        else:
            records = {name: _ranking_record(quality) for name, quality in self.rankings.items()}
            test = records.pop(MODEL) | asdict(self.probabilities) | asdict(self.confusion)
            leads = {
                name: _estimate_record("roc_auc_behind_model", self.rankings[name].roc_auc_behind) for name in records
            }
        return {"test": test, "baselines": {name: record | leads[name] for name, record in records.items()}}


def _ranking_record(quality: metrics.RankingQuality) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name in ("roc_auc", "pr_auc", "lift_at_10"):
        record |= _estimate_record(name, getattr(quality, name))
    by_date = {f"{date:%Y-%m-%d}": estimate.value for date, estimate in quality.roc_auc_by_date.items()}
    return record | {"roc_auc_by_date": by_date, "roc_auc_pooled": quality.roc_auc_pooled}


def _estimate_record(name: str, estimate: Estimate) -> dict[str, Any]:
    return {name: estimate.value, f"{name}_interval": [estimate.low, estimate.high]}
