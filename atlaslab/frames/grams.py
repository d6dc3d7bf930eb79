"""Counts of every sequence of paths up to some length, in a trie with suffix links.

Each position is counted once, at the node of the longest sequence that ends there. Shorter
sequences get their counts afterwards, along the links.
"""

import math
from dataclasses import dataclass

import numba
import numpy as np

from atlaslab import progress
from atlaslab.frames.stream import BREAK, Shape, Stream, pieces
from atlaslab.trace.compiled import compiled

#: A stream with more distinct sequences than this is sampled.
MAX_NODES = 1 << 21
#: A stream longer than this gets a quarter of them, since each miss of the cache costs time.
LONG = 20_000_000
WINDOW = 256
_MIX = 0x1E3779B97F4A7C15
_PARENT, _SYMBOL, _LINK, _DEPTH = range(4)


@dataclass(frozen=True, eq=False)
class Level:
    """The sequences of one length, in order of first appearance."""

    parents: np.ndarray  # into the level before
    symbols: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True, eq=False)
class Grams:
    levels: tuple[Level, ...]
    #: Whether only some windows of the stream were counted.
    sampled: bool

    def counts(self, length: int) -> np.ndarray:
        return self.levels[length - 1].counts

    def sums(self, length: int, values: np.ndarray) -> np.ndarray:
        """For each sequence of this length, the sum of its symbols' values."""
        totals = np.zeros(1, np.int64)
        for level in self.levels[:length]:
            totals = totals[level.parents] + values[level.symbols]
        return totals

    def firsts(self, length: int) -> np.ndarray:
        """The first symbol of each sequence of this length."""
        symbols = self.levels[0].symbols
        for level in self.levels[1:length]:
            symbols = symbols[level.parents]
        return symbols

    def spell(self, length: int, chosen: np.ndarray) -> np.ndarray:
        """A row of symbols for each chosen sequence."""
        rows = np.empty((len(chosen), length), np.int32)
        for column in reversed(range(length)):
            level = self.levels[column]
            rows[:, column], chosen = level.symbols[chosen], level.parents[chosen]
        return rows


def count_grams(stream: Stream, depth: int, max_nodes: int = MAX_NODES) -> Grams:
    stride = 1
    while True:
        trie = _Trie(depth, max_nodes // 4 if stream.paths > LONG else max_nodes)
        reached = trie.read(stream, stride)
        if reached is None:
            return Grams(trie.levels(), sampled=stride > 1)
        stride *= min(8, math.ceil(2 * stream.paths / reached))


class _Trie:
    def __init__(self, depth: int, max_nodes: int) -> None:
        self.depth = depth
        self.max_nodes = max(max_nodes, 2 * depth * WINDOW)  # one window always fits
        self.nodes = np.zeros((self.max_nodes + depth, 4), np.int32)
        self.counts = np.zeros(self.max_nodes + depth, np.int64)
        self.hashes = np.zeros_like(self.counts)
        self.slots = np.zeros((1 << 12, 2), np.int64)
        self.used, self.state = 1, 0

    def read(self, stream: Stream, stride: int) -> int | None:
        """Count one window in `stride`. If the trie fills, return how many paths that took."""
        # Windows at regular distances could keep step with the program.
        random = np.random.default_rng(0)
        skip = 0
        with progress.step("Counting sequences of paths", stream.paths) as step:
            for piece in pieces(stream, Shape(head=self.depth)):
                while skip < piece.stop:
                    stop = piece.stop if stride == 1 else min(skip + WINDOW, piece.stop)
                    done = self._add(piece.symbols[:stop], piece.weights, skip)
                    if done < stop:
                        return piece.position + int(piece.weights[:done].sum())
                    skip = stop
                    if stride > 1:
                        skip += int(random.uniform(0.5, 1.5) * (stride - 1) * WINDOW)
                        self.state = 0
                skip -= piece.stop
                step.advance(piece.paths)
        return None

    def _add(self, symbols: np.ndarray, weights: np.ndarray, done: int) -> int:
        while True:
            room = min(len(self.slots) // 4, self.max_nodes)
            done, self.state, self.used = _count(
                symbols, weights, done, self.state, self.depth,
                self.nodes, self.hashes, self.counts, self.slots, self.used, room,
            )  # fmt: skip
            if done == len(symbols) or room == self.max_nodes:
                return done
            # The table starts small so that it stays in the processor's cache when it can.
            old, self.slots = self.slots, np.zeros((2 * len(self.slots), 2), np.int64)
            _rehash(old, self.slots, self.hashes)

    def levels(self) -> tuple[Level, ...]:
        nodes, counts = self.nodes[: self.used], self.counts
        members = [np.flatnonzero(nodes[:, _DEPTH] == depth) for depth in range(self.depth + 1)]
        place = np.zeros(self.used, np.int32)
        for level in reversed(members[1:]):
            np.add.at(counts, nodes[level, _LINK], counts[level])
            place[level] = np.arange(len(level))
        return tuple(
            Level(place[nodes[level, _PARENT]], nodes[level, _SYMBOL], counts[level])
            for level in members[1:]
        )


@numba.njit(inline="always")
def _find(slots: np.ndarray, hashed: int, key: int) -> int:
    mask = len(slots) - 1
    at = ((hashed ^ hashed >> 32) * _MIX >> 38) & mask
    while slots[at, 0] != key and slots[at, 0] != 0:
        at = (at + 1) & mask
    return at


@compiled
def _rehash(old: np.ndarray, new: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(old)):
        if old[row, 0]:
            at = _find(new, hashes[old[row, 1] >> 32], old[row, 0])
            new[at, 0], new[at, 1] = old[row, 0], old[row, 1]


@compiled
def _count(
    symbols: np.ndarray, weights: np.ndarray, done: int, state: int, depth: int, nodes: np.ndarray,
    hashes: np.ndarray, counts: np.ndarray, slots: np.ndarray, used: int, room: int,
) -> tuple[int, int, int]:  # fmt: skip
    """A slot maps (node, symbol) to the child, and to the state that follows it.

    That state is the child itself or, at full depth, the child's link. A slot is placed by a
    rolling hash of the child's symbols, so finding it does not wait for the slot before, and
    misses of the cache overlap.
    """
    oldest = 1
    for _ in range(depth - 1):
        oldest *= _MIX
    hashed, rolling = hashes[state], done + depth - 1
    while done < len(symbols) and used < room:
        symbol = symbols[done] + 0  # widened to 64 bits
        if symbol == BREAK:
            done += 1
            state, hashed, rolling = 0, 0, done + depth - 1
            continue
        hashed = hashed * _MIX + symbol
        first = at = _find(slots, hashed, symbol << 24 | state)
        # A new sequence needs its suffixes too, down to one that is already known.
        parent, longer = state, 0
        while slots[at, 0] == 0:
            nodes[used, _PARENT], nodes[used, _SYMBOL] = parent, symbol
            nodes[used, _DEPTH] = nodes[parent, _DEPTH] + 1
            hashes[used] = hashes[parent] * _MIX + symbol
            slots[at, 0], slots[at, 1] = symbol << 24 | parent, used << 32 | used
            longer = used
            used += 1
            if parent == 0:
                break
            parent = nodes[parent, _LINK]
            at = _find(slots, hashes[parent] * _MIX + symbol, symbol << 24 | parent)
            nodes[longer, _LINK] = slots[at, 1] >> 32 if slots[at, 0] else used
        child = slots[first, 1] >> 32
        if longer and nodes[child, _DEPTH] == depth:
            slots[first, 1] = child << 32 | nodes[child, _LINK]
        counts[child] += weights[done]
        state = slots[first, 1] & 0xFFFFFFFF
        if done >= rolling:
            hashed -= symbols[done - depth + 1] * oldest
        else:
            hashed = hashes[state]
        done += 1
    return done, state, used
