"""The floor and the ceiling for a predictor."""

from dataclasses import dataclass

import numba
import numpy as np

from atlaslab.frames.matching import Matcher
from atlaslab.frames.predictors.model import NO_FRAME, SILENT, Guesses, Model, Targets
from atlaslab.frames.stream import Piece, Stream


class MostFrequent(Model):
    """Always the commonest frame that starts at this block, with its share as the confidence."""

    def __init__(self, targets: Targets, stream: Stream, counts: np.ndarray) -> None:
        self.favourites = {}
        for rank in np.lexsort((-np.arange(len(counts)), counts)):
            if targets.launchable[rank]:
                start = targets.starts[rank]
                arrivals = stream.counts[stream.starts == start].sum()
                self.favourites[start] = rank, counts[rank] / arrivals

    def start(self, stream: Stream) -> "_Fixed":
        frames = np.full(len(stream.ids), SILENT, np.int32)
        confidence = np.zeros(len(stream.ids), np.float32)
        for start, (rank, share) in self.favourites.items():
            frames[stream.starts == start], confidence[stream.starts == start] = rank, share
        return _Fixed(frames, confidence)


@dataclass
class _Fixed:
    frames: np.ndarray
    confidence: np.ndarray

    def predict(self, piece: Piece) -> Guesses:
        symbols = piece.symbols[: piece.stop]
        return Guesses(self.frames[symbols], self.confidence[symbols])


class Oracle(Model):
    """Reads the future, and launches the frames that together cover the most."""

    def __init__(self, targets: Targets) -> None:
        self.targets = targets

    def start(self, stream: Stream) -> "_Foresight":
        return _Foresight(self.targets, Matcher([self.targets.rows(stream)], len(stream.ids)))


@dataclass
class _Foresight:
    targets: Targets
    matcher: Matcher

    def predict(self, piece: Piece) -> Guesses:
        ending = self.matcher.ending[0][self.matcher.read(piece)]
        frames = _plan(ending, self.targets.sizes, self.targets.length)
        return Guesses(frames[: piece.stop], np.ones(piece.stop, np.float32))


@numba.njit(cache=True, nogil=True)
def _plan(ending: np.ndarray, sizes: np.ndarray, length: int) -> np.ndarray:
    """Weighted interval scheduling, backwards from the end of the lookahead.

    A tie launches at once, which moves the paths that a long repeat has left over to its end.
    """
    best = np.zeros(len(ending) + 1, np.int64)
    frames = np.full(len(ending), NO_FRAME, np.int32)
    for at in range(len(ending) - length, -1, -1):
        frame, best[at] = ending[at + length - 1], best[at + 1]
        if frame >= 0 and sizes[frame] + best[at + length] >= best[at]:
            frames[at], best[at] = frame, sizes[frame] + best[at + length]
    return frames
