"""Where behaviour changes, from a row of features for each window.

k-means proposes boundaries, best silhouette first. The silhouette cannot choose one cluster, and is
high for any noise that takes two values, so a boundary must also be a step that stands out of the
noise around it. Each part is then examined alone, where smaller differences show.
"""

from itertools import pairwise

import numpy as np

from atlaslab import progress
from atlaslab.classify.phases.clustering import k_means, median_filter, principal_components
from atlaslab.classify.phases.features import BLOCK_COLUMNS
from atlaslab.trace.ragged import Ints

COMPONENTS = 12
FEWEST_WINDOWS = 3  # of a phase
#: Going round the same clusters this often is a steady loop.
REPEATS = 5
_MOST_CLUSTERS = 10
_SMALLEST_STEP = 0.05  # about 5% in a loop's length
# A step is this many times the change over as long a time beside it, and the median deviation.
_OVER_DRIFT, _OVER_NOISE = 3, 7
_OTHER_CODE = 1.0  # Parts whose blocks are this far apart need no sharp step between them.


def smoothed(rows: np.ndarray, shortest: int) -> np.ndarray:
    """The first principal components, without their peaks."""
    return median_filter(principal_components(rows, COMPONENTS), min(2, shortest // 2))


def find_boundaries(rows: np.ndarray, shortest: int, weights: Ints | None = None) -> list[int]:
    """The first window of each phase, and the number of windows.

    The `weights` of a phase's windows, each 1 by default, add up to at least `shortest`.
    """
    weights = np.ones(len(rows), np.int64) if weights is None else weights
    found, waiting = {0, len(rows)}, [(0, len(rows))]
    while waiting:
        start, stop = waiting.pop()
        progress.check()
        cuts = [start + cut for cut in _split(rows[start:stop], weights[start:stop], shortest)]
        if len(cuts) > 2:
            found.update(cuts)
            waiting += pairwise(cuts)
    return sorted(found)


def group_alike(rows: np.ndarray, cuts: list[int]) -> list[int]:
    """A cluster for each phase, numbered as they first appear. Neighbours never share one."""
    parts = [rows[start:stop] for start, stop in pairwise(cuts)]
    means = np.array([np.median(part, axis=0) for part in parts])
    spreads = np.array([np.median(_lengths(p - m)) for p, m in zip(parts, means, strict=True)])
    clusters = [0]
    for at in range(1, len(parts)):
        reach = np.maximum(_SMALLEST_STEP, np.minimum(spreads[:at], spreads[at]))
        apart = _lengths(means[:at] - means[at]) / reach
        apart[np.equal(clusters, clusters[-1])] = np.inf
        clusters.append(clusters[apart.argmin()] if apart.min() < 1 else max(clusters) + 1)
    return clusters


def _split(rows: np.ndarray, weights: Ints, shortest: int) -> list[int]:
    if len(rows) < 2 * FEWEST_WINDOWS or weights.sum() < 2 * shortest:
        return []
    tried = k_means(smoothed(rows, shortest), _MOST_CLUSTERS, _SMALLEST_STEP / 4)
    steady = np.zeros(len(rows) + 1, bool)
    for labels, _ in sorted(tried, key=lambda each: -each.silhouette):
        changes = np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
        for start, stop in _cycles(changes, labels[changes[:-1]], shortest):
            steady[start + 1 : stop] = True
        cuts = _without_short(rows, weights, changes[~steady[changes]].tolist(), shortest)
        if len(cuts := _without_weak(rows, cuts, shortest)) > 2:
            return cuts
    return []


def _cycles(changes: Ints, labels: Ints, shortest: int) -> list[tuple[int, int]]:
    """The spans that keep going round the same clusters. `labels` has one for each visit."""
    lengths = np.diff(changes)
    usual = {label: np.median(lengths[labels == label]) for label in set(labels.tolist())}
    recurs = (np.bincount(labels) >= REPEATS)[labels]
    passing = (lengths < shortest) | recurs & (lengths <= [3 * usual[each] for each in labels])
    spans = []
    for first, stop in np.flatnonzero(np.diff(passing, prepend=0, append=0)).reshape(-1, 2):
        last_visit = {labels[at]: at for at in range(first, stop)}
        end = first
        for at in range(first, stop):
            end = max(end, last_visit[labels[at]])
            if at == end:  # No cluster so far comes back.
                if np.bincount(labels[first : end + 1]).max() >= REPEATS:
                    spans.append((changes[first], changes[end + 1]))
                first = at + 1
    return spans


def _without_short(rows: np.ndarray, weights: Ints, cuts: list[int], shortest: int) -> list[int]:
    """The shortest part joins the neighbour that it is more like, until none is too short."""
    while len(cuts) > 2:
        lengths = np.diff(cuts)
        short = (lengths < FEWEST_WINDOWS) | (np.add.reduceat(weights, cuts[:-1]) < shortest)
        if not short.any():
            break
        at = int(np.where(short, lengths, len(rows)).argmin())
        ends = [end for end in (at, at + 1) if 0 < end < len(cuts) - 1]
        del cuts[min(ends, key=lambda end: _lengths(_change(rows, *cuts[end - 1 : end + 2])))]
    return cuts


def _without_weak(rows: np.ndarray, cuts: list[int], shortest: int) -> list[int]:
    while len(cuts) > 2:
        inner = range(1, len(cuts) - 1)
        strengths = [
            _strength(rows, cuts[at - 1], cuts[at], cuts[at + 1], shortest) for at in inner
        ]
        if min(strengths) >= 1:
            break
        del cuts[1 + int(np.argmin(strengths))]
    return cuts


def _strength(rows: np.ndarray, start: int, cut: int, stop: int, reach: int) -> float:
    """At least 1 for a real boundary."""
    change = _change(rows, start, cut, stop)
    distance = float(_lengths(change))
    if distance < _SMALLEST_STEP:
        return distance / _SMALLEST_STEP
    # The windows at the cut may hold some of both sides. Each side is read away from it.
    sides = rows[max(start, cut - reach) : cut - 1][::-1], rows[cut + 1 : min(stop, cut + reach)]
    before, after = (side @ change / distance for side in sides)
    (near, far), (next_, later) = (map(np.median, np.array_split(x, 2)) for x in (before, after))
    drift = max(near - far, later - next_)  # only in the direction of the step
    noise = np.median(np.abs(np.append(before - np.median(before), after - np.median(after))))
    sharp = (next_ - near) / max(_SMALLEST_STEP, _OVER_DRIFT * drift, _OVER_NOISE * noise)
    return float(max(sharp, _lengths(change[:BLOCK_COLUMNS]) / _OTHER_CODE))


def _change(rows: np.ndarray, start: int, cut: int, stop: int) -> np.ndarray:
    return rows[cut:stop].mean(axis=0) - rows[start:cut].mean(axis=0)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)
