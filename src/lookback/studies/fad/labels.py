"""What counts as a fad: a rule on each curve's change points, and a cluster with the shape of a spike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ruptures import Pelt

from lookback.studies.fad import kshape

FEWEST_SALES = 20  # below this, a curve's shape is luck
PENALTY = 2
LATEST_PEAK = 10
LAST_WEEKS = 4
LEAST_FALL = 0.8  # a lasting product often falls by half after its launch
SPIKE_LIKENESS = 0.85


@dataclass(frozen=True)
class Labels:
    centroids: np.ndarray
    fad_clusters: list[int]
    cluster: np.ndarray
    rules: dict[str, np.ndarray]  # which curves meet `pelt`, `kshape`, and as `fad` both with enough sales

    @property
    def is_fad(self) -> np.ndarray:
        return self.rules["fad"]


def fit_shapes(curves: np.ndarray, clusters: int, seed: int) -> tuple[np.ndarray, list[int]]:
    """The centroids, and which are fads: the one most like a spike, and any other that is much like one."""
    centroids, weeks = kshape.fit(curves, clusters, seed), np.arange(curves.shape[1])
    spikes = [
        np.minimum((weeks + 1) / (peak + 1), 0.5 ** ((weeks - peak) / half_life))
        for peak in (0, 2, 4, 6)
        for half_life in (1, 2, 3)
    ]
    likeness = kshape.correlations(centroids, np.array(spikes))
    return centroids, np.flatnonzero(likeness >= min(likeness.max(), SPIKE_LIKENESS)).tolist()


def label(curves: np.ndarray, total_sales: np.ndarray, centroids: np.ndarray, fad_clusters: Sequence[int]) -> Labels:
    """Each curve is scaled to its peak."""
    cluster = kshape.assign(curves, centroids)
    rules = {"pelt": _rises_and_falls(curves), "kshape": np.isin(cluster, fad_clusters)}
    rules["fad"] = rules["pelt"] & rules["kshape"] & (total_sales >= FEWEST_SALES)
    return Labels(centroids, list(fad_clusters), cluster, rules)


def _rises_and_falls(curves: np.ndarray) -> np.ndarray:
    """An early peak, a deep fall and a change point. A rise before the fall is a second one, so any number will do."""
    marks = (curves.argmax(axis=1) <= LATEST_PEAK) & (curves[:, -LAST_WEEKS:].mean(axis=1) < 1 - LEAST_FALL)
    marks[marks] = [len(Pelt(model="rbf").fit(curve).predict(pen=PENALTY)) > 1 for curve in curves[marks]]
    return marks
