"""A top left corner of an array, as the tables that the search reads."""

from __future__ import annotations

from functools import cached_property, lru_cache

import numpy as np

from ...trace.compiled import compiled
from ..architecture import Cgra, Tile
from ..graph import Dfg

UNREACHABLE = 10_000
# A move considers this many of the tiles nearest to its target.
NEAREST = 64


class Needs:
    """A graph's operations, in classes by the tiles that can run them."""

    def __init__(self, graph: Dfg, cgra: Cgra) -> None:
        self.cgra = cgra
        # Class 0 is every working tile, even if no operation may run on all of them.
        regions = {_region(cgra, ""): 0}
        ops = sorted({node.op for node in graph.nodes})
        class_of = {op: regions.setdefault(_region(cgra, op), len(regions)) for op in ops}
        self.kind = np.array([class_of[node.op] for node in graph.nodes])
        grids = np.frombuffer(b"".join(regions), np.bool_)
        self.allowed = grids.reshape(len(regions), cgra.rows, cgra.cols)


@lru_cache(maxsize=512)
def _region(cgra: Cgra, op: str) -> bytes:
    return bytes(cgra.supports((r, c), op) for r in range(cgra.rows) for c in range(cgra.cols))


class Fabric:
    """The tiles of one corner that can work together on a graph, numbered row by row."""

    allowed: np.ndarray  # [class, tile]

    def __init__(self, needs: Needs, rows: int, cols: int) -> None:
        self.rows, self.cols = rows, cols
        tiles = [(row, col) for row, col in np.argwhere(needs.allowed[0, :rows, :cols]).tolist()]
        self._lay_out(needs, tiles)
        if self.hops.max() == UNREACHABLE:
            islands = np.unique(self.hops < UNREACHABLE, axis=0)
            # Disabled tiles have cut the corner up: use the part with most room for the graph.
            counts = np.maximum(np.bincount(needs.kind, minlength=len(self.allowed)), 1e-9)
            counts[0] = len(needs.kind)
            best = max(islands, key=lambda island: (self.allowed[:, island].sum(1) / counts).min())
            self._lay_out(needs, [tile for tile, kept in zip(tiles, best, strict=True) if kept])
        # Classes that differ only outside the corner are one class here.
        distinct: dict[bytes, int] = {}
        merged = np.array([distinct.setdefault(r.tobytes(), len(distinct)) for r in self.allowed])
        self.allowed = self.allowed[np.unique(merged, return_index=True)[1]]
        self.kind = merged[needs.kind]
        # within[c, k]: whatever can run class k can run class c, so the two compete for tiles.
        self.within = ~(self.allowed[None] & ~self.allowed[:, None]).any(axis=2)
        self.demand = self.within @ np.bincount(self.kind, minlength=len(self.allowed))
        self.supply = self.allowed.sum(axis=1)

    def _lay_out(self, needs: Needs, tiles: list[Tile]) -> None:
        self.tiles = tiles
        number = {tile: index for index, tile in enumerate(tiles)}
        # Way 0 from a tile stays on it. The others are its links, then -1.
        ways = [
            [number[t], *(number[n] for n in needs.cgra.neighbours(t) if n in number)]
            for t in tiles
        ]
        width = max(map(len, ways))
        self.ways = np.array([each + [-1] * (width - len(each)) for each in ways], np.int16)
        self.hops = np.full((len(tiles), len(tiles)), UNREACHABLE, np.int16)
        _count_hops(self.ways, self.hops, np.empty(len(tiles), np.int16))
        rows, cols = np.array(tiles).T
        self.allowed = np.ascontiguousarray(needs.allowed[:, rows, cols])

    @cached_property
    def nearest(self) -> np.ndarray:
        """nearest[class, tile]: the tiles that can run the class, nearest first."""
        far = np.where(self.allowed[:, None], self.hops[None], np.int16(UNREACHABLE))
        return np.argsort(far, axis=2, kind="stable")[:, :, :NEAREST].astype(np.int16)

    def entrances(self, kind: int) -> int:
        """How many links lead into the tiles of a class from the other tiles."""
        inside = self.allowed[kind]
        beyond = self.ways[inside, 1:]
        return int(((beyond >= 0) & ~inside[beyond]).sum())


@compiled
def _count_hops(ways: np.ndarray, hops: np.ndarray, queue: np.ndarray) -> None:
    for source in range(len(ways)):
        hops[source, source] = 0
        queue[0] = source
        head, tail = 0, 1
        while head < tail:
            here = queue[head]
            head += 1
            for way in range(1, ways.shape[1]):
                there = ways[here, way]
                if there >= 0 and hops[source, there] == UNREACHABLE:
                    hops[source, there] = hops[source, here] + 1
                    queue[tail] = there
                    tail += 1
