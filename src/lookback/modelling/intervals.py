"""Confidence intervals that allow for one entity having several rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

RESAMPLES = 500
LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: np.ndarray) -> "Estimate":
        """A percentile interval. Resamples in which the figure is undefined are NaN, and are left out."""
        low, high = np.nanquantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return cls(float(value), float(low), float(high))


def resampled_weights(entities: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """How often each row is drawn, in each bootstrap resample. An entity is drawn with all of its rows."""
    codes, distinct = pd.factorize(entities, sort=True)
    random = np.random.default_rng(seed)
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(len(distinct), size=len(distinct)), minlength=len(distinct))[codes]
