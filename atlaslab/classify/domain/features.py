"""A run as a short sequence of rows, which both models read. No name is ever a feature."""

import numpy as np

from atlaslab.classify.domain.traits import TRAITS, node_traits
from atlaslab.classify.phases.features import iteration_lengths, window_mix
from atlaslab.classify.phases.windows import cut
from atlaslab.kernels.find import loops
from atlaslab.trace.run import Run

LENGTH = 32
FEATURES = (
    *TRAITS,
    *(f"rare {trait}" for trait in TRAITS),
    "loop depth", "triangular", "multiplying loops", "multiplying nests", "loads",
)  # fmt: skip
_WINDOWS = 512  # as for phases, so that one pass serves both
_LOADS = [TRAITS.index("float load"), TRAITS.index("integer load")]
_DEEPEST = 5


def sequence(run: Run) -> np.ndarray:
    """[LENGTH, feature], in order of time."""
    windows, every, traits = cut(run, _WINDOWS), loops(run), node_traits(run)
    sizes = run.code.sizes[run.graph.block]
    depth = np.append(np.minimum(every.depths, _DEEPEST - 1) + 1, 0)[every.owner]
    # A run of few windows repeats them.
    starts = np.arange(LENGTH) * len(windows) // LENGTH
    sums = np.add.reduceat(window_mix(windows, np.c_[traits, sizes * depth, sizes]), starts)
    counts, depths = sums[:, :-2], sums[:, -2] / np.maximum(sums[:, -1], 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # In a triangular nest, iterations grow or shrink.
    drift = np.abs(iteration_lengths(run, windows, np.inf)).max(axis=1, initial=0)
    stops = np.maximum(np.append(starts[1:], len(windows)), starts + 1)
    triangular = [np.median(drift[a:b]) for a, b in zip(starts, stops, strict=True)]

    products = run.graph.count * traits[:, TRAITS.index("multiply")]
    nest = np.append(np.cumsum(every.parents < 0), 0)[every.owner]
    spread = [_how_many(np.bincount(group, products)) for group in (every.owner + 1, nest)]
    loads = counts[:, _LOADS].sum(axis=1)
    return np.c_[
        shares, np.log10(shares + 1e-4), depths, np.log10(np.add(triangular, 0.02)).clip(max=0),
        np.tile(spread, (LENGTH, 1)), loads / max(loads.max(), 1),
    ]  # fmt: skip


def _how_many(amounts: np.ndarray) -> float:
    """How many equal parts would be as spread out as these, up to a few."""
    return min(4.0, amounts.sum() ** 2 / max((amounts**2).sum(), 1))


def pooled(sequences: np.ndarray) -> np.ndarray:
    """One row for each sequence, for a model that knows no order.

    Filling arrays loads little, so windows are weighed by their loads. One of the means favours
    later windows, since setting up comes first.
    """
    rows, weights = sequences[..., :-1], sequences[..., -1:] + 1e-3
    later = weights * np.linspace(0, 1, LENGTH)[:, None] ** 4
    means = [(rows * each).sum(axis=-2) / each.sum(axis=-2) for each in (weights, later)]
    busy = weights >= 0.5 * weights.max(axis=-2, keepdims=True)
    overall = np.log10(rows[..., : len(TRAITS)].mean(axis=-2) + 1e-5)
    return np.concatenate([*means, np.where(busy, rows, -np.inf).max(axis=-2), overall], axis=-1)
