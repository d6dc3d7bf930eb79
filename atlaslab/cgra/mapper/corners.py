"""Which top left corners of the array to try.

Whether a corner is on the list, and what happens there, depends on the tiles inside it and on
nothing else. A larger array therefore tries all that a smaller one would, and cannot do worse.
"""

from typing import NamedTuple

import numpy as np

from .attempt import Task

# A corner is square, or small, or has its sides from a list. A large graph's attempts are dear,
# so its lists are short.
LARGE_GRAPH = 256
SMALL_AREA, TINY_AREA = 64, 24
SIDES, FEW_SIDES = (*range(1, 9), 10, 12, 16, 20, 24, 32), (4, 8, 16, 32)
FEW_SQUARES = (5, 6, 7, 10, 12, 16, 20, 24, 28, 32)
# More room no longer helps a graph that fills no more than this share of a corner's slots.
ROOMY_LOOP, ROOMY_FRAME, ROOMY_SPATIAL = 0.25, 0.1, 0.4


class Corner(NamedTuple):
    ii: int  # no mapping on it can have less
    rows: int
    cols: int


def corners(task: Task) -> list[Corner]:
    """The corners worth trying, the likeliest first."""
    graph, cgra, allowed = task.graph, task.cgra, task.needs.allowed
    rows, cols = np.indices((cgra.rows, cgra.cols)).reshape(2, -1) + 1
    large = len(graph.nodes) > LARGE_GRAPH
    listed = (rows == cols) & (np.isin(rows, FEW_SQUARES) | (not large))
    if not cgra.spatial:
        sides = FEW_SIDES if large else SIDES
        listed |= np.isin(rows, sides) & np.isin(cols, sides)
        listed |= rows * cols <= (TINY_AREA if large and graph.once else SMALL_AREA)

    def per_corner(grids: np.ndarray) -> np.ndarray:
        return grids.cumsum(-1).cumsum(-2).reshape(*grids.shape[:-2], -1)

    supply = per_corner(allowed)
    within = per_corner(allowed[None] & ~allowed[:, None]) == 0
    demand = np.einsum("ckn,k->cn", within, np.bincount(task.needs.kind, minlength=len(allowed)))
    fits = (supply >= (demand if cgra.spatial else 1)).all(axis=0)
    if cgra.spatial and len(graph.nodes) <= SMALL_AREA:
        # So that a narrow array has one too: the corners with no smaller one that would fit.
        listed |= per_corner(fits.reshape(cgra.rows, cgra.cols)) == 1
    listed &= fits
    rows, cols, supply, demand = rows[listed], cols[listed], supply[:, listed], demand[:, listed]

    timing, _ = task.deps.critical_path if graph.once else task.deps.recurrence
    ii = np.maximum(timing, (-(-demand // supply)).max(axis=0))
    slots = ROOMY_SPATIAL if cgra.spatial else ii * (ROOMY_FRAME if graph.once else ROOMY_LOOP)
    # Axis -2 is a smaller corner, which may make the larger one on axis -1 needless.
    smaller, larger = supply[:, :, None], supply[:, None, :]
    serves = ((demand[:, None, :] <= smaller * slots) | (smaller == larger)).all(axis=0)
    for side in (rows, cols):
        serves &= (side[:, None] <= side) & (side[:, None] >= np.minimum(side, 4))
    np.fill_diagonal(serves, False)
    kept = map(Corner._make, np.stack([ii, rows, cols], axis=1)[~serves.any(axis=0)].tolist())
    return sorted(kept, key=lambda c: (c.ii, -min(c.rows, c.cols), -c.rows, -c.cols))
