"""k-Shape and the fad labels on simulated curves. Both sides' centroids are judged by k-Shape's own objective."""

import numpy as np

from benchmarks.measuring import Comparison, Outcome, timed
from lookback.simulate import fashion
from lookback.studies.fad import kshape, labels

CLUSTERS, SEED = 5, 42


def _sales(count: int) -> np.ndarray:
    _, sales = fashion.plant(fashion.Retailer(products=2 * count, seed=1))
    launch = (sales > 0).argmax(axis=1)
    mature = np.flatnonzero((launch > 0) & (launch + 26 <= sales.shape[1]))[:count]
    return sales[mature[:, None], launch[mature, None] + np.arange(26)]


def compare(count: int, baseline: bool) -> Comparison:
    sales = _sales(count)
    curves = sales / sales.max(axis=1, keepdims=True)
    ours: dict[str, float] = {}
    with timed(ours, "clusters"):
        centroids = kshape.fit(curves, CLUSTERS, SEED)
        kshape.assign(curves, centroids)
    ours["objective, thousandths"] = 1000 * kshape.objective(curves, centroids)
    with timed(ours, "all labels"):
        labels.label(curves, sales.sum(axis=1), labels.fit_shapes(curves, CLUSTERS, SEED), labels.Rule())
    return Comparison(f"{len(curves):,} curves", Outcome(ours, {}), "tslearn", _tslearn(curves) if baseline else None)


def _tslearn(curves: np.ndarray) -> Outcome:
    from tslearn.clustering import KShape
    from tslearn.preprocessing import TimeSeriesScalerMeanVariance

    figures: dict[str, float] = {}
    scaled = TimeSeriesScalerMeanVariance().fit_transform(curves[:, :, None])
    KShape(CLUSTERS, random_state=SEED).fit(scaled[:50])  # compiles it, which is not counted
    with timed(figures, "clusters"):
        fitted = KShape(CLUSTERS, n_init=3, random_state=SEED).fit(scaled)
    return Outcome(
        figures | {"objective, thousandths": 1000 * kshape.objective(curves, fitted.cluster_centers_[:, :, 0])}, {}
    )
