"""Weights for an average of classifiers."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

SHRINKAGE = 20  # an L2 penalty on the summed log loss, so it matters only where the rows are few
LEAST_WEIGHT = 0.05  # a member with less is not worth its time in fitting and serving


def stacking_weights(log_odds: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The weights of least log loss. None is negative, and they add up to 1.

    `log_odds` is rows x classifiers, of rows that none of them learned from. The level and the slope of the average
    are free in this fit, as calibration sets them afterwards.
    """
    count = log_odds.shape[1]
    equal, centred = np.full(count, 1 / count), log_odds - log_odds.mean(axis=0)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercept = parameters[:-1], parameters[-1]
        margin, apart = centred @ weights + intercept, weights - weights.mean()
        loss = (np.logaddexp(0, margin) - labels * margin).sum() + SHRINKAGE * apart @ apart
        errors = expit(margin) - labels
        return loss, np.append(errors @ centred + 2 * SHRINKAGE * apart, errors.sum())

    bounds = [(0, None)] * count + [(None, None)]
    weights = minimize(loss_and_gradient, np.append(equal, 0), jac=True, bounds=bounds).x[:-1]
    if not weights.any():  # none of them is better than chance
        return equal
    weights[weights < min(LEAST_WEIGHT * weights.sum(), weights.max())] = 0
    return weights / weights.sum()
