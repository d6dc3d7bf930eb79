"""A run's paths in order, in pieces of bounded size that the miner and the predictors read.

A path that repeats for long is not written out. Its first and last repeats are, and one position
with a large weight stands for the middle, where nothing changes from one repeat to the next.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from atlaslab import progress
from atlaslab.trace.compiled import compiled

#: The symbol for whatever lies outside the scope, and between two threads. No frame spans it.
BREAK = 0
#: In `Piece.left`: the loop has run longer than expected, or there is nothing to expect.
UNKNOWN = -2
PIECE = 1 << 18

Item = TypeVar("Item")
Chunks = Iterable[tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Stream:
    """Chunks of (symbols, repeats), and for each symbol what is known of its path."""

    chunks: Callable[[], Chunks]
    ids: np.ndarray  # the same in every run of the program; -1 for BREAK
    counts: np.ndarray
    sizes: np.ndarray
    starts: np.ndarray  # the block that the path starts at
    enters: np.ndarray  # the header of the loop that it enters from outside, or -1
    nesting: np.ndarray  # 1 if it starts a function, plus 2 if it returns from one

    @property
    def paths(self) -> int:
        return int(self.counts.sum())

    @property
    def instructions(self) -> int:
        return int(self.counts @ self.sizes)

    def symbols(self, ids: np.ndarray) -> np.ndarray:
        """The symbol of each path id, or -1 for a path that this stream does not have."""
        order = np.argsort(self.ids)
        found = order[np.searchsorted(self.ids, ids, sorter=order).clip(max=len(order) - 1)]
        return np.where(self.ids[found] == ids, found, -1)


class Piece(NamedTuple):
    """Positions up to `stop` are this piece's own. The next piece starts with the rest."""

    symbols: np.ndarray
    weights: np.ndarray
    #: How many more iterations the latest loop makes if it goes as it did the last few times.
    left: np.ndarray
    stop: int
    #: How many paths of the scope come before this piece, and how many are its own.
    position: int
    paths: int


class Shape(NamedTuple):
    """How much of a long repeat is written out."""

    head: int
    tail: int = 0
    #: Repeats this close to the expected end of their loop are written out too.
    near: int = UNKNOWN
    #: A weight is one more than a multiple of this, so it does not shift frames of this length.
    period: int = 1
    lookahead: int = 0


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The same items, each made on another core while the one before is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            progress.check()
            coming = pool.submit(next, items, None)
            yield item


def pieces(stream: Stream, shape: Shape, size: int = PIECE) -> Iterator[Piece]:
    """Cut the stream into pieces of about `size` positions."""
    return ahead(_cut(stream, shape, size))


def _cut(stream: Stream, shape: Shape, size: int) -> Iterator[Piece]:
    margin = shape.head + shape.tail + max(shape.near, 0) + 2 * shape.period + 8
    capacity = size + shape.lookahead + margin
    out: Any = tuple(np.empty(capacity, kind) for kind in (np.int32, np.int64, np.int8))
    # For each loop header: iterations so far, last trip count, its change, the expected count.
    loops = np.full((max(stream.starts.max(), stream.enters.max()) + 2, 4), -1, np.int64)
    held = np.array([BREAK, 0, UNKNOWN], np.int64)
    filled = position = 0

    def cut(stop: int) -> Piece:
        symbols, weights, left = (array[:filled] for array in out)
        paths = int(weights[:stop].sum()) - (stop - np.count_nonzero(symbols[:stop]))
        return Piece(symbols, weights, left, stop, position, int(paths))

    for symbols, repeats in _closed(stream.chunks()):
        done = 0
        while done < len(symbols):
            done, filled = _write_out(
                symbols, repeats, done, held, stream.starts, stream.enters, loops, shape,
                *out, filled, size + shape.lookahead,
            )  # fmt: skip
            if filled >= size + shape.lookahead:
                piece = cut(filled - shape.lookahead)
                yield piece
                out = tuple(map(np.empty_like, out))
                for new, old in zip(out, piece[:3], strict=True):
                    new[: shape.lookahead] = old[piece.stop :]
                filled, position = shape.lookahead, position + piece.paths
    out[0][filled], out[1][filled], out[2][filled] = BREAK, 1, UNKNOWN
    filled += 1
    yield cut(filled)


def _closed(chunks: Chunks) -> Chunks:
    for symbols, repeats in chunks:
        yield np.ascontiguousarray(symbols, np.int32), np.require(repeats, np.int64, ["C", "W"])
    yield np.array([BREAK], np.int32), np.ones(1, np.int64)


@compiled
def _write_out(
    symbols: np.ndarray, repeats: np.ndarray, done: int, held: np.ndarray, starts: np.ndarray,
    enters: np.ndarray, loops: np.ndarray, shape: Shape, out: np.ndarray, weights: np.ndarray,
    lefts: np.ndarray, filled: int, full: int,
) -> tuple[int, int]:  # fmt: skip
    """Each repeat is held until another path follows, since the next chunk may continue it."""
    symbol, count, left = held[0], held[1], held[2]
    while done < len(symbols) and filled < full:
        following, more = symbols[done], repeats[done]
        done += 1
        if following == symbol:
            count += more
            continue
        if symbol == BREAK:
            count = min(count, 1)
        if shape.near != UNKNOWN:
            header = starts[symbol]
            if loops[header, 0] >= 0:
                left = loops[header, 3] - loops[header, 0] - 1
                loops[header, 0] += count
            header = enters[symbol]
            if header >= 0:
                trips = loops[header, 0]
                change = trips - loops[header, 1]
                loops[header, 3] = trips + change * (change == loops[header, 2])
                loops[header, 0], loops[header, 1], loops[header, 2] = 0, trips, change
        at = 0
        while at < count:
            weight = 1
            if at >= shape.head and count - at > shape.tail:
                if left - at > shape.near:
                    weight = min(count - at - shape.tail, left - at - shape.near)
                elif left - at <= UNKNOWN:
                    weight = count - at - shape.tail
                weight -= (weight - 1) % shape.period
            out[filled], weights[filled] = symbol, weight
            lefts[filled] = max(UNKNOWN, min(left - at, shape.near + 1))
            filled += 1
            at += weight
        left -= count - (starts[following] != starts[symbol])
        symbol, count = following, more
    held[0], held[1], held[2] = symbol, count, left
    return done, filled
