"""k-Shape (Paparrizos and Gravano, 2015): clusters of curves that look alike at any shift and scale.

On 26 points, the correlations of all curves with all shifts of all centroids are one matrix product.
"""

import numpy as np

MOST_FITTED = 10_000  # centroids of 26 points have long settled by then
STARTS = 30
MOST_ROUNDS = 100
CURVES_AT_ONCE = 10_000


def fit(curves: np.ndarray, clusters: int, seed: int) -> np.ndarray:
    """The centroids with the least `objective` of several starts, on a bounded sample."""
    random = np.random.default_rng(seed)
    sample = _unit(curves[random.permutation(len(curves))[:MOST_FITTED]])
    starts = (sample[random.choice(len(sample), clusters, replace=False)] for _ in range(STARTS))
    return min((_refined(sample, start) for start in starts), key=lambda centroids: objective(sample, centroids))


def assign(curves: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    return _matches(_unit(curves), _unit(centroids))[0]


def objective(curves: np.ndarray, centroids: np.ndarray) -> float:
    """The mean squared shape-based distance to the nearest centroid."""
    return float(((1 - correlations(curves, centroids)) ** 2).mean())


def correlations(curves: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Each curve's highest correlation with any of the shapes, at any shift."""
    return _matches(_unit(curves), _unit(shapes))[2]


def _unit(curves: np.ndarray) -> np.ndarray:
    centred = curves - curves.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-12)


def _shifts(curves: np.ndarray) -> np.ndarray:
    """Curves x shifts x points, as a view. Zeros fill what a shift leaves empty."""
    length = curves.shape[1]
    return np.lib.stride_tricks.sliding_window_view(np.pad(curves, ((0, 0), (length - 1, length - 1))), length, axis=1)


def _matches(curves: np.ndarray, centroids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each curve's best centroid, the shift of that centroid, and their correlation."""
    shifted = _shifts(centroids).reshape(-1, curves.shape[1])
    blocks = np.split(curves, range(CURVES_AT_ONCE, len(curves), CURVES_AT_ONCE))
    best = np.concatenate([(block @ shifted.T).argmax(axis=1) for block in blocks])
    cluster, shift = np.divmod(best, 2 * curves.shape[1] - 1)
    return cluster, shift, (curves * shifted[best]).sum(axis=1)


def _refined(curves: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    best, least = centroids, np.inf
    for _ in range(MOST_ROUNDS):
        cluster, shift, correlation = _matches(curves, centroids)
        loss = ((1 - correlation) ** 2).mean()
        if loss > least * (1 - 1e-4):
            break
        best, least = centroids, loss
        aligned = _shifts(curves)[np.arange(len(curves)), -1 - shift]
        centroids = _unit(np.array([_shape(aligned[cluster == i], old) for i, old in enumerate(centroids)]))
    return best


def _shape(aligned: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The curve with the greatest sum of squared correlations with these."""
    if not aligned.any():
        return otherwise
    centred = aligned - aligned.mean(axis=1, keepdims=True)
    axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
    return axis if (centred @ axis).sum() >= 0 else -axis
