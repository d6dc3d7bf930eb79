"""Ancestor questions about a forest, asked of many members at once."""

from collections.abc import Sequence

import numpy as np

TOP = -1


class Forest:
    """A forest in which parents come before their children. TOP is the parent of every root."""

    def __init__(self, parents: Sequence[int] | np.ndarray) -> None:
        self.parent = np.asarray(parents, dtype=np.int64)
        parent = self.parent.tolist()
        # TOP, being -1, indexes the spare last slot of each list.
        size = [1] * (len(parent) + 1)
        for member in reversed(range(len(parent))):
            size[parent[member]] += size[member]
        enter, free = [0] * len(size), [1] * len(size)
        for member, above in enumerate(parent):
            enter[member] = free[above]
            free[above] += size[member]
            free[member] = enter[member] + 1
        # In depth-first order, a member and its descendants are the range enter..leave.
        self.enter = np.array(enter)
        self.leave = self.enter + size

    def children(self, members: Sequence[int]) -> np.ndarray:
        """The children of any of `members` that are not among them, in depth-first order."""
        found = np.setdiff1d(np.flatnonzero(np.isin(self.parent, members)), members)
        return found[np.argsort(self.enter[found])]

    def holds(self, above: int | np.ndarray, below: int | np.ndarray) -> np.ndarray:
        """Whether `below` is `above` or descends from it."""
        return (self.enter[above] <= self.enter[below]) & (self.enter[below] < self.leave[above])

    def branch(self, trunk: Sequence[int], members: np.ndarray) -> np.ndarray:
        """For each member, the child of `trunk` that holds it, or TOP if none does."""
        children = self.children(trunk)
        if not len(children):
            return np.full(len(members), TOP)
        nearest = children[np.searchsorted(self.enter[children], self.enter[members], "right") - 1]
        return np.where(self.holds(nearest, members), nearest, TOP)

    def totals(self, members: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The weights added up over each member's subtree."""
        own = np.bincount(self.enter[members] + 1, weights, len(self.enter) + 1)
        before = np.cumsum(own)
        return before[self.leave] - before[self.enter]
