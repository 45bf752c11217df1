"""Simulated rows with a known signal."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
from scipy.special import expit

from lookback.modelling.encoding import STAMP
from lookback.modelling.rows import Rows

FEATURES = ["signal", "money", "sometimes", "constant", "never", "close"]


def frame(entities=300, dates=3, seed=0):
    random, count = np.random.default_rng(seed), entities * dates
    signal, close = random.normal(size=count), random.integers(4, size=count)
    missing = random.random(count) < 0.3
    bought = random.random(count) < expit(1.5 * signal + missing + close - 2)
    return pd.DataFrame(
        {
            "id": [f"c{entity}" for entity in range(entities)] * dates,
            STAMP: np.repeat([datetime(2021, month + 1, 1, tzinfo=UTC) for month in range(dates)], entities),
            "signal": signal,
            "money": random.lognormal(3, 2, count) - 20,
            "sometimes": np.where(missing, np.nan, random.random(count)),
            "constant": 7.0,
            "never": np.nan,
            "close": 1 + close * 1e-8,  # float32 cannot tell these apart
            "bought": bought.astype(int),
            "spent": bought * random.gamma(2, 50 * np.exp(signal / 2)),
        }
    )


def rows(table):
    return Rows.of(table, "id", FEATURES, "bought", "spent")
