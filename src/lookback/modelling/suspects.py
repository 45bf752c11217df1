"""Features that predict the label so well by themselves that they probably contain it."""

import numpy as np

from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows

ALMOST_PERFECT = 0.98
ROWS_OF_A_CLASS = 5000


def suspects(rows: Rows) -> dict[str, float]:
    """Each one's AUC, in whichever direction is better. A null counts as the lowest value, and then as the highest."""
    classes = (np.flatnonzero(rows.labels == label) for label in (0, 1))
    some = rows.where(np.concatenate([at[:: 1 + len(at) // ROWS_OF_A_CLASS] for at in classes]))
    found = {}
    for name in (name for name in rows.used if name not in rows.categories):
        values = some.column(name)
        ends = (-np.inf, np.inf) if np.isnan(values).any() else (0,)
        filled = (np.where(np.isnan(values), end, values) for end in ends)
        if (auc := 0.5 + max(abs(Ranking.of(some.labels, each).roc_auc() - 0.5) for each in filled)) >= ALMOST_PERFECT:
            found[name] = auc
    return found


def warnings(found: dict[str, float]) -> list[str]:
    return [
        f"{name} alone predicts the outcome almost perfectly (AUC {auc:.3f}), so it may leak it. Run `lookback audit`."
        for name, auc in found.items()
    ]
