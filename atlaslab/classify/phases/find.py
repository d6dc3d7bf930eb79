"""`find_phases`."""

import math
from itertools import pairwise
from types import MappingProxyType

import numpy as np

from atlaslab.checks import share, whole_number
from atlaslab.classify.phases.boundaries import (
    FEWEST_WINDOWS,
    find_boundaries,
    group_alike,
    smoothed,
)
from atlaslab.classify.phases.clustering import silhouette, squared_distances
from atlaslab.classify.phases.features import describe, loop_depths, window_mix
from atlaslab.classify.phases.mix import KINDS, node_mix
from atlaslab.classify.phases.naming import listed, main_kernels
from atlaslab.classify.phases.result import Phase, Phases, Window
from atlaslab.classify.phases.windows import Windows, cut
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernels
from atlaslab.trace.run import Run

MOST_WINDOWS = 4096


def find_phases(run: Run | Kernels, *, windows: int = 512, shortest: float = 0.05) -> Phases:
    """The stretches of a run in which it behaves steadily, in order.

    The run is cut into `windows` of equal length. No phase is less than the share `shortest` of it,
    or a fifth of that in its deeper loop nests. Given a run's kernels, the phases list those in
    place of the default ones.
    """
    most = whole_number("windows", windows, MOST_WINDOWS)
    shortest = share("shortest", shortest)
    kernels = run if isinstance(run, Kernels) else find_kernels(run)
    run = kernels.run
    counted = cut(run, most)
    if not len(counted):
        return Phases(kernels, (), 0.0, counted, np.zeros((0, 1)))
    least = max(FEWEST_WINDOWS, math.ceil(shortest * len(counted)))
    mix = window_mix(counted, node_mix(run))
    # A phase holds several iterations of a loop before their length says anything about it.
    rows = describe(run, counted, mix, longest=least * run.instructions / len(counted) / 4)
    # A small matrix product beside a large one is a phase, but filling its arrays is not.
    depths = loop_depths(run, counted)
    cuts = find_boundaries(rows, least, np.where(depths > max(2.5, depths.mean() - 0.5), 5, 1))
    clusters, edges = group_alike(rows, cuts), counted.edges.tolist()

    # The windows at a boundary hold some of the neighbour's work.
    cores = [(start + (start > 0), stop - (stop < len(counted))) for start, stop in pairwise(cuts)]
    activity = np.array([_kernel_shares(kernels, counted, *core) for core in cores])
    mains = main_kernels(kernels, activity, clusters)

    phases = []
    for index, (first, last) in enumerate(cores):
        inside = listed(activity[index])
        operations = mix[first:last].sum(axis=0)
        typical = first + _most_typical(rows[first:last])
        shares = dict(zip(KINDS, (operations / operations.sum()).tolist(), strict=True))
        phases.append(
            Phase(
                run, index, edges[cuts[index]], edges[cuts[index + 1]], clusters[index],
                Window(edges[typical], edges[typical + 1]),
                tuple(kernels[at] for at in inside), tuple(activity[index, inside].tolist()),
                mains[index], MappingProxyType(shares),
            )
        )  # fmt: skip
    points = smoothed(rows, least)
    distances = np.sqrt(squared_distances(points, points))
    score = silhouette(distances, np.repeat(clusters, np.diff(cuts)))
    return Phases(kernels, tuple(phases), score, counted, points)


def _most_typical(rows: np.ndarray) -> int:
    """The row nearest to the mean. Among equals, the one nearest to the middle."""
    distances = np.linalg.norm(rows - rows.mean(axis=0), axis=1)
    return int((distances + np.abs(np.linspace(-1e-3, 1e-3, len(rows)))).argmin())


def _kernel_shares(kernels: Kernels, windows: Windows, start: int, stop: int) -> np.ndarray:
    graph = kernels.run.graph
    ran = windows.counted(start, stop, len(graph)) * graph.code.sizes[graph.block]
    own = np.bincount(kernels.owner + 1, ran, len(kernels) + 1)[1:]
    return kernels.forest.inclusive(own) / ran.sum()
