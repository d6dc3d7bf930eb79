"""The floor and the ceiling for a predictor."""

from dataclasses import dataclass

import numpy as np

from atlaslab.frames.matching import Matcher
from atlaslab.frames.predictors.model import NO_FRAME, SILENT, Guesses, Model, Targets
from atlaslab.frames.stream import Piece, Stream
from atlaslab.trace.compiled import compiled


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
        length = self.targets.length
        frames = starting(self.matcher.ending[0][self.matcher.read(piece)], length)
        # A tie launches at once, which moves what a long repeat has left over to its end.
        frames[advantages(frames, self.targets.sizes, length) < 0] = NO_FRAME
        return Guesses(frames[: piece.stop], np.ones(piece.stop, np.float32))


def starting(ending: np.ndarray, length: int) -> np.ndarray:
    """The frame that starts at each position, given the one that ends at each."""
    return np.pad(ending, (0, length - 1), constant_values=NO_FRAME)[length - 1 :]


def advantages(frames: np.ndarray, sizes: np.ndarray, length: int) -> np.ndarray:
    """How many more instructions can be covered by launching each frame than by waiting a path.

    This is weighted interval scheduling, backwards from the end.
    """
    best = np.zeros(len(frames) + length, np.int64)
    gains = np.zeros(len(frames), np.int64)
    _fill_gains(frames, sizes, length, best, gains)
    return gains


@compiled
def _fill_gains(
    frames: np.ndarray, sizes: np.ndarray, length: int, best: np.ndarray, gains: np.ndarray
) -> None:
    for at in range(len(frames) - 1, -1, -1):
        if frames[at] >= 0:
            gains[at] = sizes[frames[at]] + best[at + length] - best[at + 1]
        best[at] = best[at + 1] + max(gains[at], 0)
