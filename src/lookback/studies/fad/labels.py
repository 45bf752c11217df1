"""What counts as a fad: a rule on each curve's change points, and a cluster with the shape of a spike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from ruptures import Pelt

from lookback.errors import LookbackError
from lookback.studies.fad import kshape

USUAL_WEEKS = 26  # the lengths and the penalty below are for curves of so many, and are scaled to others
LATEST_PEAK, LAST_WEEKS = 10, 4
PENALTY, WEEKS_BETWEEN_CHANGES = 2, 5
SHARE_OF_A_SPIKE = 0.8  # of all its sales, in too few weeks for PELT to set them apart
SPIKE_LIKENESS = 0.85


@dataclass(frozen=True)
class Rule:
    """What a fad's curve does. Weeks count from 0, the launch week."""

    weeks: int = USUAL_WEEKS
    latest_peak: int = LATEST_PEAK
    last_weeks: int = LAST_WEEKS
    least_fall: float = 0.8  # a lasting product often falls by half after its launch
    fewest_sales: float = 20  # below this, a curve's shape is luck
    seasons: bool = True  # whether curves are corrected for the shop's

    @classmethod
    def of(
        cls,
        weeks: int,
        *,
        latest_peak: int | None,
        last_weeks: int | None,
        least_fall: float,
        fewest_sales: float,
        seasons: bool,
    ) -> "Rule":
        latest_peak = _scaled(LATEST_PEAK, weeks) if latest_peak is None else latest_peak
        last_weeks = last_weeks or _scaled(LAST_WEEKS, weeks)
        if latest_peak + last_weeks >= weeks:
            raise LookbackError(
                f"A peak in week {latest_peak} would lie in the last {last_weeks} of {weeks} weeks. "
                "Lower --latest-peak or --last-weeks, or raise --curve-weeks."
            )
        return cls(weeks, latest_peak, last_weeks, least_fall, fewest_sales, seasons)

    def curves(self, products: pd.DataFrame) -> np.ndarray:
        """The curves in rows of the macro `product_curves`, each scaled to its peak."""
        curves = np.stack(products["corrected_curve" if self.seasons else "curve"].tolist())
        if curves.shape[1] != self.weeks:
            raise LookbackError(f"Its fads are told from {self.weeks} weeks, and the curves have {curves.shape[1]}.")
        return curves


def _scaled(weeks: int, length: int) -> int:
    return max(round(weeks * length / USUAL_WEEKS), 1)


@dataclass(frozen=True)
class Labels:
    rule: Rule
    curves: np.ndarray
    centroids: np.ndarray
    fad_clusters: list[int]
    cluster: np.ndarray
    rules: dict[str, np.ndarray]  # which curves meet `pelt`, `kshape`, and as `fad` both with enough sales

    @property
    def is_fad(self) -> np.ndarray:
        return self.rules["fad"]


def fit_shapes(curves: np.ndarray, clusters: int, seed: int) -> tuple[np.ndarray, list[int]]:
    """The centroids, and which are fads: the one most like a spike, and any other that is much like one."""
    centroids = kshape.fit(curves, clusters, seed)
    weeks = np.arange(curves.shape[1]) * USUAL_WEEKS / curves.shape[1]
    spikes = [
        np.minimum((weeks + 1) / (peak + 1), 0.5 ** ((weeks - peak) / half_life))
        for peak in (0, 2, 4, 6)
        for half_life in (1, 2, 3)
    ]
    likeness = kshape.correlations(centroids, np.array(spikes))
    return centroids, np.flatnonzero(likeness >= min(likeness.max(), SPIKE_LIKENESS)).tolist()


def label(curves: np.ndarray, total_sales: np.ndarray, shapes: tuple[np.ndarray, Sequence[int]], rule: Rule) -> Labels:
    """Each curve is scaled to its peak, and `shapes` are those of `fit_shapes`."""
    centroids, fad_clusters = shapes
    cluster = kshape.assign(curves, centroids)
    rules = {"pelt": _rises_and_falls(curves, rule), "kshape": np.isin(cluster, fad_clusters)}
    rules["fad"] = rules["pelt"] & rules["kshape"] & (total_sales >= rule.fewest_sales)
    return Labels(rule, curves, centroids, list(fad_clusters), cluster, rules)


def _rises_and_falls(curves: np.ndarray, rule: Rule) -> np.ndarray:
    """An early peak, a deep fall and a change point. A rise before the fall is a second one, so any number will do."""
    has_fallen = curves[:, -rule.last_weeks :].mean(axis=1) < 1 - rule.least_fall
    marks = (curves.argmax(axis=1) <= rule.latest_peak) & has_fallen
    step, penalty = _scaled(WEEKS_BETWEEN_CHANGES, rule.weeks), PENALTY * rule.weeks / USUAL_WEEKS
    busiest = np.lib.stride_tricks.sliding_window_view(curves, step, axis=1).sum(axis=2).max(axis=1)
    unsettled = marks & (busiest < SHARE_OF_A_SPIKE * curves.sum(axis=1))
    marks[unsettled] = [len(Pelt("rbf", jump=step).fit(curve).predict(pen=penalty)) > 1 for curve in curves[unsettled]]
    return marks
