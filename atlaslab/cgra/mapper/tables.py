"""The arrays that the compiled search works on."""

from typing import NamedTuple

import numpy as np


class Layout(NamedTuple):
    """A graph, the tiles, and where and when each node runs just now."""

    # For each edge, sorted by source:
    src: np.ndarray
    dst: np.ndarray
    lag: np.ndarray  # distance times interval
    pull: np.ndarray  # how much its length matters; 0 for an ordering edge
    urgency: np.ndarray  # the price of each cycle that it is late, which grows while it is
    # For each node:
    latency: np.ndarray
    kind: np.ndarray
    first: np.ndarray  # its edges are touching[first[node]:first[node + 1]]
    touching: np.ndarray
    tile: np.ndarray
    time: np.ndarray
    last_start: int  # in the shortest schedule there could be, which starts at 0
    overhang: float  # the price of each cycle by which a node starts outside that
    # For each tile, as in Fabric:
    hops: np.ndarray
    allowed: np.ndarray
    nearest: np.ndarray
    supply: np.ndarray
    occupant: np.ndarray  # [tile, slot]: a node or -1. A spatial array has one slot.


class Traffic(NamedTuple):
    """The routes just now. Resource [tile, 0] is a tile's registers, [tile, way] a link from it."""

    ways: np.ndarray
    first_out: np.ndarray  # a node's outgoing edges are first_out[node]:first_out[node + 1]
    path: np.ndarray  # [edge, age]: a tile
    steps: np.ndarray  # [edge]: the age at which the value is used; 0 while it has no route
    load: np.ndarray  # [tile, way, slot]: distinct values there
    toll: np.ndarray  # [tile, way, slot]: what a history of congestion adds to its price
    registers: int
    troubled: np.ndarray  # [edge]: whether it is late or overloads something
    work: np.ndarray  # [0]: steps taken by the router, which is how budgets are counted
    # Scratch space:
    shared: np.ndarray  # [age, tile]: a bit for each way that the value already takes to get here
    came_from: np.ndarray
    price: np.ndarray
    frontier: np.ndarray
    lifted: np.ndarray
    saved_path: np.ndarray
    saved_steps: np.ndarray
