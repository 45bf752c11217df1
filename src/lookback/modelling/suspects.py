"""Features that predict the label so well by themselves that they probably contain it."""

import numpy as np

from lookback.modelling.ranking import Ranking
from lookback.modelling.rows import Rows

ALMOST_PERFECT = 0.98
ROWS_PER_CLASS = 5000


def suspects(rows: Rows) -> dict[str, float]:
    """The AUC of each feature that is almost perfect alone, in whichever direction is better."""
    classes = [np.flatnonzero(rows.labels == label) for label in (0, 1)]
    sample = rows.where(np.concatenate([positions[:: 1 + len(positions) // ROWS_PER_CLASS] for positions in classes]))
    aucs = {name: _best_auc(sample.labels, sample.column(name)) for name in rows.used if name not in rows.categories}
    return {name: auc for name, auc in aucs.items() if auc >= ALMOST_PERFECT}


def _best_auc(labels: np.ndarray, values: np.ndarray) -> float:
    """A null is tried as the lowest value and as the highest."""
    is_null = np.isnan(values)
    imputed = [np.where(is_null, end, values) for end in (-np.inf, np.inf)] if is_null.any() else [values]
    return 0.5 + max(abs(Ranking.of(labels, scores).roc_auc() - 0.5) for scores in imputed)


def warnings(found: dict[str, float]) -> list[str]:
    return [
        f"{name} alone predicts the outcome almost perfectly (AUC {auc:.3f}), so it may leak it. Run `lookback audit`."
        for name, auc in found.items()
    ]
