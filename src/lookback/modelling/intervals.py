"""Confidence intervals that allow for one entity having several rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lookback.modelling.rows import Rows

RESAMPLES = 500
LEVEL = 0.95
MOST_ROWS = 100_000

Figures = Callable[[np.ndarray], np.ndarray]  # from a weight for each row


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: np.ndarray) -> "Estimate":
        """A percentile interval. Resamples in which the figure is undefined are NaN, and are left out."""
        if np.isnan(resampled).all():
            return cls(float(value), np.nan, np.nan)
        low, high = np.nanquantile(resampled, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
        return cls(float(value), float(low), float(high))


def bootstrap(rows: Rows, figures_of: Callable[[np.ndarray], Figures], seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Some figures of all the rows, and of each resample of their entities. `figures_of` is given a mask of the rows.

    Of very many rows only some entities are resampled, and the spread that they show is scaled to the number of all.
    """
    units, _ = pd.factorize(rows.units, sort=True)
    random, everyone = np.random.default_rng(seed), np.ones(len(rows), dtype=bool)
    figures = figures_of(everyone)
    observed = figures(np.ones(len(rows)))
    if len(rows) <= MOST_ROWS:
        return observed, np.array([figures(weights) for weights in _weights(units, random)])
    chosen = (random.random(units.max() + 1) < MOST_ROWS / len(rows))[units]
    figures = figures_of(chosen)
    resampled = np.array([figures(weights) for weights in _weights(pd.factorize(units[chosen])[0], random)])
    deviations = resampled - figures(np.ones(chosen.sum()))
    return observed, observed + deviations * np.sqrt(chosen.mean())


def _weights(units: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """How often each row is drawn, in each resample. An entity is drawn with all of its rows."""
    count = units.max() + 1
    for _ in range(RESAMPLES):
        yield np.bincount(random.integers(count, size=count), minlength=count)[units].astype(float)
