"""The 80% prediction interval of a number, from the errors on rows that the model did not learn from."""

from dataclasses import dataclass

import numpy as np

ENDS = (0.1, 0.9)
MOST_BINS = 10
ROWS_PER_BIN = 100
NEARLY = 0.2  # an end that comes this close to a whole number takes it in, as interpolation blurs the ends


@dataclass(frozen=True)
class Range:
    """Errors grow with the prediction, so their quantiles are kept for several sizes of it, and interpolated."""

    knots: np.ndarray  # the median prediction of each bin
    low: np.ndarray
    high: np.ndarray
    is_relative: bool  # whether those two multiply the prediction, or are added to it
    is_whole: bool  # whether the number is a count

    def __call__(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The interval always holds the prediction, which is a mean, even where nearly every outcome is 0."""
        errors = (np.interp(predictions, self.knots, end) for end in (self.low, self.high))
        low, high = (predictions * error if self.is_relative else predictions + error for error in errors)
        if self.is_whole:
            low, high = np.ceil(low - NEARLY), np.floor(high + NEARLY)
        return np.minimum(low, predictions), np.maximum(high, predictions)

    @classmethod
    def fit(cls, predictions: np.ndarray, actual: np.ndarray) -> "Range":
        """An error in the level of all the predictions is taken out first.

        The interval is for a later fit, which has learned from these rows and so does not make that error again.
        """
        is_relative = bool((predictions > 0).all() and actual.mean() > 0)
        if is_relative:
            predictions = predictions * actual.mean() / predictions.mean()
        else:
            predictions = predictions + actual.mean() - predictions.mean()
        errors = actual / predictions if is_relative else actual - predictions
        count = int(np.clip(len(actual) // ROWS_PER_BIN, 1, MOST_BINS))
        bins = np.array_split(np.argsort(predictions, kind="stable"), count)
        low, high = np.array([np.quantile(errors[rows], ENDS, method="nearest") for rows in bins]).T
        knots = np.array([np.median(predictions[rows]) for rows in bins])
        return cls(knots, low, high, is_relative, is_whole=bool((actual == actual.round()).all()))
