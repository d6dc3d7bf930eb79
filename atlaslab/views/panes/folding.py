"""Fold the cold parts of a crowded graph into groups, so that what is hot can be seen."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

SMALL = 10  # A graph of this many items is shown whole.
MODEST = 32  # Up to this many, only cold items are folded.
KEPT = 8  # Beyond that, only this many of the hottest stay.
COLD = 0.002  # of the graph's weight
PIECES = 4  # No fold takes more than one such piece of the items, so folds nest only log n deep.


def fold(
    weights: np.ndarray, edges: Sequence[tuple[int, int]], entries: Sequence[int]
) -> np.ndarray:
    """Give each item the number of its group. Items that stay are alone in theirs.

    The hot items stay, with the forks at which the ways to them part.
    Whatever lies between two items that stay, or trails after one, becomes a group.
    """
    count = len(weights)
    if count <= SMALL:
        return np.arange(count)
    hottest = np.argsort(-weights, kind="stable")[: MODEST if count <= MODEST else KEPT]
    stays = {int(item) for item in hottest if weights[item] >= COLD * weights.sum()}
    stays.add(int(hottest[0]))
    parent, order = _spanning_tree(count, edges, entries)

    # The item that stays to which each item leads, if any. The tree's root has the number `count`.
    leads_to = [-1] * (count + 1)
    size = [1] * (count + 1)
    for item in reversed(order):
        size[parent[item]] += size[item]
        if item in stays:
            leads_to[item] = item
        if leads_to[item] >= 0:
            if leads_to[parent[item]] >= 0:
                stays.add(parent[item])
            leads_to[parent[item]] = leads_to[item]

    children: dict[int, list[int]] = defaultdict(list)
    for item in sorted(order, key=size.__getitem__, reverse=True):
        children[parent[item]].append(item)
    # Depth first and small branches first, so that each piece of a long group hangs together.
    members: dict[tuple[str, int], list[int]] = defaultdict(list)
    pending = [(child, ("after", count)) for child in children[count]]
    while pending:
        item, group = pending.pop()
        if item in stays:
            members["alone", item].append(item)
            group = ("after", item)
        else:
            if leads_to[item] >= 0:
                group = ("before", leads_to[item])
            members[group].append(item)
        pending += [(child, group) for child in children[item]]

    most = max(MODEST, count // PIECES + 1)
    groups = np.empty(count, np.int64)
    pieces = [each[at : at + most] for each in members.values() for at in range(0, len(each), most)]
    for number, piece in enumerate(pieces):
        groups[piece] = number
    return groups


def _spanning_tree(
    count: int, edges: Sequence[tuple[int, int]], entries: Sequence[int]
) -> tuple[list[int], list[int]]:
    """Each item's parent in a breadth-first tree under the root `count`, and the visiting order."""
    successors = _successors(count, edges)
    parent = [-1] * count
    order: list[int] = []
    visited = 0
    # Threads and signal handlers start where no edge leads, hence the later seeds.
    for seeds in (entries, *([item] for item in range(count))):
        for seed in seeds:
            if parent[seed] < 0:
                parent[seed] = count
                order.append(seed)
        while visited < len(order):
            item = order[visited]
            visited += 1
            for target in successors[item]:
                if parent[target] < 0:
                    parent[target] = item
                    order.append(target)
    return parent, order


def reverse_postorder(
    count: int, edges: Iterable[tuple[int, int]], entries: Sequence[int]
) -> list[int]:
    """The items in an order in which only an edge that closes a cycle goes backwards."""
    successors = _successors(count, edges)
    seen = [False] * count
    finished: list[int] = []
    walk = [(-1, iter([*entries, *range(count)]))]
    while walk:
        item, onward = walk[-1]
        target = next((each for each in onward if not seen[each]), None)
        if target is None:
            walk.pop()
            finished.append(item)
        else:
            seen[target] = True
            walk.append((target, reversed(successors[target])))
    return finished[-2::-1]


def _successors(count: int, edges: Iterable[tuple[int, int]]) -> list[list[int]]:
    successors: list[list[int]] = [[] for _ in range(count)]
    for source, target in edges:
        successors[source].append(target)
    return successors
