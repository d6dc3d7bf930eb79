"""Nested sets of nodes, as both detectors find them."""

from typing import NamedTuple

import numpy as np

from atlaslab.trace.ragged import Ints


class Forest(NamedTuple):
    """Regions in depth-first order, so the descendants of `k` are `k + 1` up to `stop[k]`."""

    owner: Ints  # for each node, its innermost region or -1
    parent: Ints
    stop: Ints
    header: Ints
    entries: Ints

    @classmethod
    def ordered(
        cls, owner: Ints, parent: Ints, header: Ints, entries: Ints, rank: Ints
    ) -> "Forest":
        """From regions in any order. Siblings are sorted by `rank`."""
        children: list[list[int]] = [[] for _ in range(len(parent) + 1)]
        parents = parent.tolist()
        for region in np.argsort(rank, kind="stable")[::-1].tolist():
            children[parents[region]].append(region)
        order, stack = [], children[-1]
        while stack:
            order.append(stack.pop())
            stack += children[order[-1]]
        size = [1] * (len(parent) + 1)
        for region in reversed(order):
            size[parents[region]] += size[region]
        renumbered = np.full(len(parent) + 1, -1)  # the last entry leaves -1 as it is
        renumbered[order] = np.arange(len(order))
        stop = np.arange(len(order)) + np.array(size)[order]
        return cls(
            renumbered[owner], renumbered[parent[order]], stop, header[order], entries[order]
        )

    def keeping(self, kept: np.ndarray) -> "Forest":
        """Without the regions that `kept` leaves unmarked, whose nodes and children move up."""
        before = np.concatenate([[0], np.cumsum(kept)])
        nearest = np.append(np.where(kept, before[:-1], -2), -1)
        while (dropped := np.flatnonzero(nearest == -2)).size:
            nearest[dropped] = nearest[self.parent[dropped]]
        parent, stop = nearest[self.parent[kept]], before[self.stop[kept]]
        return Forest(nearest[self.owner], parent, stop, self.header[kept], self.entries[kept])

    def members(self, region: int) -> np.ndarray:
        """Marks the nodes of a region, its children's included."""
        return (self.owner >= region) & (self.owner < self.stop[region])

    def inclusive(self, own: np.ndarray) -> np.ndarray:
        """From a figure for each region's own nodes to one that includes its children."""
        running = np.cumsum(np.concatenate([np.zeros((1, *own.shape[1:]), own.dtype), own]), axis=0)
        return running[self.stop] - running[:-1]
