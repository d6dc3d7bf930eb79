"""What a window is described by: which blocks ran, its operation mix, and its loops' lengths.

Shares enter by their square roots, so that two windows with no block in common are √2 apart
however many blocks each has.
"""

import numpy as np

from atlaslab.classify.phases.windows import Windows
from atlaslab.kernels.find import loops
from atlaslab.trace.run import Run

_OWN_COLUMNS, _SHARED_COLUMNS = 192, 64
#: The first columns say which blocks ran.
BLOCK_COLUMNS = _OWN_COLUMNS + _SHARED_COLUMNS


def window_mix(windows: Windows, mix: np.ndarray) -> np.ndarray:
    """[window, column]: the totals of `mix`, which has a row for each node."""
    rows = zip(windows.nodes.offsets, windows.nodes.offsets[1:], strict=False)
    sums = [windows.counts[a:b] @ mix[windows.nodes.values[a:b]] for a, b in rows]
    return np.reshape(sums, (len(windows), mix.shape[1]))


def describe(run: Run, windows: Windows, mix: np.ndarray, longest: float) -> np.ndarray:
    """A row for each window. Iterations of more than `longest` instructions count as that long."""
    lengths = np.diff(windows.edges)[:, None]
    parts = np.sqrt(_blocks(run, windows) / lengths), np.sqrt(mix / lengths)
    return np.hstack([*parts, iteration_lengths(run, windows, longest)])


def loop_depths(run: Run, windows: Windows) -> np.ndarray:
    """For each window, how many loops were around its instructions, on average."""
    every = loops(run)
    depth = np.array([*every.depths, -1])[every.owner] + 1
    weighted = window_mix(windows, (depth * run.code.sizes[run.graph.block])[:, None])
    return weighted[:, 0] / np.diff(windows.edges)


def _blocks(run: Run, windows: Windows) -> np.ndarray:
    """The busiest nodes have a column each, so one function called from two places is told apart.
    The others share some by block."""
    graph = run.graph
    column = _OWN_COLUMNS + graph.block % _SHARED_COLUMNS
    busiest = np.argsort(-graph.instructions, kind="stable")[:_OWN_COLUMNS]
    column[busiest] = np.arange(len(busiest))
    return windows.total(column, BLOCK_COLUMNS, run.code.sizes[graph.block])


def iteration_lengths(run: Run, windows: Windows, longest: float) -> np.ndarray:
    """For each loop nest, the logarithm of how long an iteration took, where the nest was running.

    This tells the same code apart on data of different sizes.
    """
    every, nests = loops(run), windows.nests
    nest_of = np.full(len(run.graph), -1)
    nest_of[every.headers[nests]] = np.arange(len(nests))
    rounds = windows.total(nest_of, len(nests) + 1)
    # Nests are ranges of loops, so the ranges' ends cut the loops into a few groups.
    cuts = np.unique([0, *nests, *every.forest.stop[nests]])
    group = np.searchsorted(cuts, every.owner, side="right")
    before = windows.total(group, len(cuts) + 1, run.code.sizes[run.graph.block]).cumsum(axis=1)
    starts, stops = np.searchsorted(cuts, [nests, every.forest.stop[nests]])
    shares = (before[:, stops] - before[:, starts]) / np.diff(windows.edges)[:, None]

    table = np.zeros((len(windows), len(nests)))
    for nest, (latest, share) in enumerate(zip(windows.latest.T, shares.T, strict=True)):
        seen = np.flatnonzero(latest >= 0)
        if len(seen) < 2:
            continue
        took = np.diff(latest[seen]) / rounds[seen[1:], nest]
        # The last iteration went on at least until the last window that the nest ran in.
        ended = windows.edges[np.flatnonzero(share)[-1]]
        took = np.log(np.append(took, max(took[-1], ended - latest[seen[-1]])).clip(1, longest))
        # A window in which no iteration began lies inside the one that ends next.
        took = took[np.searchsorted(seen[1:], np.arange(len(windows)))]
        table[:, nest] = share * (took - np.average(took, weights=share))
    return table
