"""Evenly spaced windows of a run's blocks, so that the work does not grow with the run."""

import numpy as np
from numpy.typing import NDArray

from atlaslab.trace.ragged import Ints, Ragged
from atlaslab.trace.run import Run

WINDOWS = 32
#: Only the end of a window is timed. The rest teaches the branch predictor what a real one knows.
WINDOW_BLOCKS, TIMED_BLOCKS = 150_000, 25_000


def sample(run: Run) -> tuple[NDArray[np.int32], NDArray[np.bool_]]:
    """Nodes of the run's graph in the order that they ran, and which of them to time."""
    steps = run.steps
    total = int(steps.count @ steps.nodes.lengths)
    spacing = -(-total // WINDOWS)
    length = min(spacing, WINDOW_BLOCKS)
    # An uneven spacing, which no period of the program's can stay in step with.
    jitter = np.random.default_rng(0).integers(spacing - length + 1, size=WINDOWS)
    opens = np.arange(WINDOWS) * spacing + jitter
    lengths, taken, now = steps.nodes.lengths, [], 0
    for _, order, repeats in run.replay():
        sizes = lengths[order] * repeats
        end = now + int(sizes.sum())
        for start in opens[(opens < end) & (opens + length > now)].tolist():
            window = max(start - now, 0), min(start + length, end) - now
            taken.append(_cut(steps.nodes, order, sizes, *window).astype(np.int32))
        now = end
    nodes = np.concatenate(taken)
    return nodes, np.arange(len(nodes)) % length >= length - TIMED_BLOCKS


def _cut(nodes: Ragged, order: np.ndarray, sizes: Ints, start: int, stop: int) -> Ints:
    ends, positions = np.cumsum(sizes), np.arange(start, stop)
    item = np.searchsorted(ends, positions, side="right")
    step = order[item]
    within = (positions - ends[item] + sizes[item]) % nodes.lengths[step]
    return nodes.values[nodes.offsets[step] + within]
