"""The blend, its calibration and its threshold, all from the validation rows."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from lookback.modelling.calibration import Calibration
from lookback.modelling.metrics import Confusion, confusion, probability_quality
from lookback.modelling.predictors import Average, Predictor
from lookback.modelling.rows import Rows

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


@dataclass(frozen=True)
class Ensemble:
    blend: Average
    calibration: Calibration
    threshold: float
    sweep: pd.DataFrame

    def with_members(self, trees: Predictor, lstm: Predictor) -> "Ensemble":
        """The same weights, calibration and threshold, on members that were fitted again."""
        return replace(self, blend=Average((trees, lstm), self.blend.weights))


def decide(trees: Predictor, lstm: Predictor, validation: Rows, costs: Costs) -> Ensemble:
    """The LSTM's share, in tenths, has the least log loss, and the threshold the least cost."""
    labels, first, second = validation.labels, trees(validation.matrix), lstm(validation.matrix)
    share = min(
        (tenths / 10 for tenths in range(11)),
        key=lambda share: probability_quality(labels, (1 - share) * first + share * second).log_loss,
    )
    blend = Average((trees, lstm), (1 - share, share))
    calibration = Calibration.fit(scores := blend(validation.matrix), labels)
    counts = [confusion(labels, calibration(scores), float(threshold)) for threshold in THRESHOLDS]
    sweep = pd.DataFrame([asdict(each) | {"cost": costs.of(each)} for each in counts])
    cheapest = sweep["threshold"][sweep["cost"] == sweep["cost"].min()]
    return Ensemble(blend, calibration, float(cheapest.iloc[len(cheapest) // 2]), sweep)
