"""What errors cost, and the threshold at which they cost least."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from lookback.modelling.metrics import Confusion, confusion

THRESHOLDS = np.arange(1, 100) / 100


@dataclass(frozen=True)
class Costs:
    missed_fad: float
    false_alarm: float
    currency: str

    def of(self, counts: Confusion) -> float:
        return counts.false_negatives * self.missed_fad + counts.false_positives * self.false_alarm

    def returns(self, counts: Confusion) -> dict[str, float | None]:
        """Doing nothing misses every fad."""
        nothing = (counts.true_positives + counts.false_negatives) * self.missed_fad
        spent, benefit = counts.false_positives * self.false_alarm, nothing - self.of(counts)
        return {
            "cost": self.of(counts),
            "cost_of_doing_nothing": nothing,
            "cost_of_flagging_all": (counts.false_positives + counts.true_negatives) * self.false_alarm,
            "benefit": benefit,
            "roi": benefit / spent if spent else None,
        }


def cheapest_threshold(labels: np.ndarray, probabilities: np.ndarray, costs: Costs) -> tuple[float, pd.DataFrame]:
    """Also return the counts and the cost at each threshold. The rows must be new to the model."""
    at_thresholds = [confusion(labels, probabilities, float(threshold)) for threshold in THRESHOLDS]
    sweep = pd.DataFrame([asdict(counts) | {"cost": costs.of(counts)} for counts in at_thresholds])
    cheapest = sweep["threshold"][sweep["cost"] == sweep["cost"].min()]
    return float(cheapest.iloc[len(cheapest) // 2]), sweep
