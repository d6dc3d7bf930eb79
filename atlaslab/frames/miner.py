"""Ranks the sequences of a stream and works out their coverage, remembering both."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.frames.grams import MAX_NODES, Grams, count_grams
from atlaslab.frames.matching import Matcher
from atlaslab.frames.stream import Shape, Stream, pieces
from atlaslab.frames.tiling import LANES, Tiling

#: Lengths up to this one are mined together, so that a slider can move among them at once.
TOGETHER = 10
MAX_PATHS_IN_FRAMES = 50_000


@dataclass(frozen=True, eq=False)
class Ranking:
    """Sequences of one length, best first."""

    rows: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray
    #: Instructions covered by the first one, the first two, and so on.
    covered: np.ndarray
    #: False if they were chosen from a sample. Their counts and coverage are exact either way.
    exhaustive: bool


@dataclass(frozen=True)
class Limits:
    max_size: int | None = None
    banned: frozenset[int] = frozenset()  # symbols
    #: Whether a sequence may start with a path that has no block.
    empty_start: bool = True


class Miner:
    """What has been mined of one stream. It is given the stream each time, and does not keep it."""

    def __init__(self, max_nodes: int = MAX_NODES) -> None:
        self._max_nodes = max_nodes
        self._grams: dict[int, Grams] = {}
        self._rankings: dict[tuple[int, Limits], tuple[int, Ranking]] = {}
        self._lock = threading.RLock()

    def grams(self, stream: Stream, length: int) -> Grams:
        depth = max(length, TOGETHER)
        with self._lock:
            if depth not in self._grams:
                self._grams = {key: grams for key, grams in self._grams.items() if key == TOGETHER}
                self._grams[depth] = count_grams(stream, depth, self._max_nodes)
            return self._grams[depth]

    def rank(self, stream: Stream, length: int, top: int, limits: Limits) -> Ranking:
        """At least the best `top` sequences, if there are that many."""
        if self._rankings.get((length, limits), (0,))[0] < top:
            with self._lock:
                self._mine(stream, length, -(-top // LANES) * LANES, limits)
        return self._rankings[length, limits][1]

    def _mine(self, stream: Stream, length: int, top: int, limits: Limits) -> None:
        wanted = range(1, TOGETHER + 1) if length <= TOGETHER and top == LANES else [length]
        lengths = [each for each in wanted if self._rankings.get((each, limits), (0,))[0] < top]
        if not lengths:
            return
        grams = self.grams(stream, length)
        spare = 2 if grams.sampled else 1
        groups = [_candidates(stream, grams, each, spare * top, limits) for each in lengths]
        if min(len(groups[-1]), top) * lengths[-1] > MAX_PATHS_IN_FRAMES:
            most = MAX_PATHS_IN_FRAMES // length // LANES * LANES
            raise AtlasError(
                f"That is too many frames of {length} paths. Ask for top={most} or less."
            )
        if grams.sampled:
            matcher, _ = _survey(stream, groups, tile=False)
            groups = [
                rows[_best(matcher.counts(index, len(rows)) * stream.sizes[rows].sum(axis=1), top)]
                for index, rows in enumerate(groups)
            ]
        matcher, covered = _survey(stream, groups, tile=True)
        for index, rows in enumerate(groups):
            counts, sizes = matcher.counts(index, len(rows)), stream.sizes[rows].sum(axis=1)
            ranking = Ranking(rows, counts, sizes, covered[index], not grams.sampled)
            self._rankings[rows.shape[1], limits] = top, ranking


def _best(weights: np.ndarray, top: int) -> np.ndarray:
    """The heaviest `top` that weigh anything. Of equals, the earlier comes first."""
    least = np.partition(weights, -top)[-top] if len(weights) > top else 0
    heavy = np.flatnonzero(weights >= max(least, 1))
    return heavy[np.argsort(-weights[heavy], kind="stable")[:top]]


def _candidates(stream: Stream, grams: Grams, length: int, top: int, limits: Limits) -> np.ndarray:
    banned = np.isin(np.arange(len(stream.ids)), list(limits.banned))
    most = np.inf if limits.max_size is None else limits.max_size
    sizes = grams.sums(length, stream.sizes)
    allowed = (sizes <= most) & (grams.sums(length, banned) == 0)
    if not limits.empty_start:
        allowed &= stream.sizes[grams.firsts(length)] > 0
    rows = grams.spell(length, _best(grams.counts(length) * sizes * allowed, top))
    if grams.sampled:
        # A very long repeat takes few positions, so that a sample can miss it altogether.
        allowed = (stream.sizes * length <= most) & ~banned
        heavy = _best(stream.counts * stream.sizes * allowed, top).astype(np.int32)
        rows = np.unique(np.vstack([rows, np.repeat(heavy[:, None], length, axis=1)]), axis=0)
    return rows


def _survey(
    stream: Stream, groups: Sequence[np.ndarray], *, tile: bool
) -> tuple[Matcher, list[np.ndarray]]:
    """One pass that counts the groups' sequences and, if asked, covers the stream with them."""
    matcher = Matcher(groups, len(stream.ids))
    bands = [
        [
            Tiling(rows.shape[1], stream.sizes[rows].sum(axis=1), ending, first)
            for first in range(0, len(rows) * tile, LANES)
        ]
        for rows, ending in zip(groups, matcher.ending, strict=True)
    ]
    tilings = [tiling for band in bands for tiling in band]
    shape = Shape(head=2 * max(rows.shape[1] for rows in groups))
    with (
        progress.step("Measuring the coverage of frames", stream.paths) as step,
        ThreadPoolExecutor(progress.cores()) as pool,
    ):
        for piece in pieces(stream, shape):
            states = matcher.read(piece)
            for future in [pool.submit(tiling.read, piece, states) for tiling in tilings]:
                future.result()
            step.advance(piece.paths)
    return matcher, [
        np.array([tiling.covered() for tiling in band], np.int64).ravel()[: len(rows)]
        for rows, band in zip(groups, bands, strict=True)
    ]
