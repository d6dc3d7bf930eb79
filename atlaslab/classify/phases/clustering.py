"""PCA, a median filter, k-means and the silhouette.

These few lines stand in for scikit-learn's, whose import takes longer than all the rest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from atlaslab.trace.ragged import Ints

_MOST_ROUNDS = 30


class Clustering(NamedTuple):
    labels: Ints
    silhouette: float


def principal_components(rows: np.ndarray, most: int) -> np.ndarray:
    rows = rows[:, rows.any(axis=0)]
    centred = rows - rows.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :most]
    # An axis has no sign of its own.
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return centred @ axes


def median_filter(rows: np.ndarray, reach: int) -> np.ndarray:
    """Each value becomes the median of those up to `reach` rows away."""
    padded = np.pad(rows, ((reach, reach), (0, 0)), mode="reflect")
    return np.sort(sliding_window_view(padded, 2 * reach + 1, axis=0))[..., reach]


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    lengths = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.maximum(lengths - 2 * points @ others.T, 0)


def silhouette(distances: np.ndarray, labels: Ints) -> float:
    """The mean over points of how much nearer their own cluster is than the next, up to 1."""
    member = labels[:, None] == np.unique(labels)
    if member.shape[1] < 2:
        return 0.0
    sizes, sums = member.sum(axis=0), distances @ member
    others = member @ sizes - 1
    own = sums[member] / np.maximum(others, 1)
    nearest = np.where(member, np.inf, sums / sizes).min(axis=1)
    return float(np.mean((others > 0) * (nearest - own) / np.maximum(own, nearest).clip(1e-300)))


def k_means(points: np.ndarray, most: int, tolerance: float) -> Iterator[Clustering]:
    """A clustering for each k from 2, until every point is within `tolerance` of a centre.

    Nothing is random: each k starts from the last one's centres and the point that helps most.
    """
    squares = squared_distances(points, points)
    distances, centres = np.sqrt(squares), points.mean(axis=0, keepdims=True)
    for _ in range(most - 1):
        errors = squared_distances(points, centres).min(axis=1)
        if errors.max() < tolerance**2:
            return
        added = np.minimum(squares, errors).sum(axis=1).argmin()
        centres, labels = _settle(points, np.vstack([centres, points[added]]))
        yield Clustering(labels, silhouette(distances, labels))


def _settle(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, Ints]:
    labels = np.full(len(points), -1)
    for _ in range(_MOST_ROUNDS):
        before, labels = labels, squared_distances(points, centres).argmin(axis=1)
        if np.array_equal(before, labels):
            break
        member = np.unique(labels)[:, None] == labels
        centres = member @ points / member.sum(axis=1, keepdims=True)
    return centres, labels
