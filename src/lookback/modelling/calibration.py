"""From scores to probabilities, without changing their order."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

EDGE = 1e-12  # a forest can say exactly 0 or 1, whose log-odds are infinite
SLOPES = (0.05, 5.0)  # above zero, so that a luckless validation set cannot flatten or reverse the ranking


@dataclass(frozen=True)
class Calibration:
    """Platt scaling: a straight line in log-odds. Unlike isotonic regression, it makes no ties."""

    slope: float = 1.0
    intercept: float = 0.0

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * _log_odds(scores) + self.intercept)

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        """The line of greatest likelihood. The scores must be of rows that the model did not learn from."""
        from sklearn.linear_model import LogisticRegression  # slow to import, and serving does not need it

        log_odds = _log_odds(scores)
        centred = log_odds - np.average(log_odds, weights=weights)
        line = LogisticRegression(C=np.inf, tol=1e-10).fit(centred[:, None], labels, sample_weight=weights)
        slope = float(np.clip(line.coef_.item(), *SLOPES))
        return cls(slope).centred(scores, labels, weights)

    def centred(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None) -> "Calibration":
        """The same slope, with the intercept at which the mean probability is the share of positive labels."""
        from scipy.optimize import brentq

        margin, rate = self.slope * _log_odds(scores), np.average(labels, weights=weights)
        reach = np.abs(margin).max() + abs(logit(rate)) + 1
        shift = brentq(lambda shift: np.average(expit(margin + shift), weights=weights) - rate, -reach, reach)
        return replace(self, intercept=shift)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(scores.clip(EDGE, 1 - EDGE))
