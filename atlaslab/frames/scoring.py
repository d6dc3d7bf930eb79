"""Acts on a model's guesses along a stream, and puts each instruction in one of four modes."""

from typing import NamedTuple

import numba
import numpy as np

from atlaslab.frames.predictors.model import SILENT, Guesses, Targets
from atlaslab.frames.stream import Piece, Stream

MODES = ("success", "unoptimized", "failure", "host")
SUCCESS, UNOPTIMIZED, FAILURE, HOST = range(4)
#: In `Verdicts.modes`: the position belongs to a frame that was launched earlier.
UNDER_WAY = -1


class Verdicts(NamedTuple):
    """What was decided at each position of a piece."""

    modes: np.ndarray
    #: How many paths the decision settled. Of a failure, the last is the one that went astray.
    spans: np.ndarray


class Score:
    """The running totals for one confidence threshold."""

    def __init__(self, targets: Targets, stream: Stream, threshold: float) -> None:
        self.threshold = threshold
        self.rows = targets.rows(stream)
        self.frame_starts = np.where(targets.launchable, targets.starts, -2)
        self.starts = np.where(targets.offered(stream), stream.starts, -1)
        self.sizes = stream.sizes
        self.instructions = np.zeros(len(MODES), np.int64)
        self.launches = np.zeros((len(self.rows), len(MODES)), np.int64)
        self.mode, self.owed = HOST, 0

    def read(self, piece: Piece, guesses: Guesses) -> Verdicts:
        verdicts = Verdicts(np.empty(piece.stop, np.int8), np.empty(piece.stop, np.int16))
        self.mode, self.owed = _score(
            piece.symbols, piece.weights, *guesses, self.threshold,
            self.rows, self.frame_starts, self.starts, self.sizes,
            self.mode, self.owed, self.instructions, self.launches, *verdicts,
        )  # fmt: skip
        return verdicts


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _score(
    symbols: np.ndarray, weights: np.ndarray, guesses: np.ndarray, confidence: np.ndarray,
    threshold: float, rows: np.ndarray, frame_starts: np.ndarray, starts: np.ndarray,
    sizes: np.ndarray, mode: int, owed: int, instructions: np.ndarray, launches: np.ndarray,
    modes: np.ndarray, spans: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """`owed` paths are still to come of the last decision, whose mode is `mode`."""
    length = rows.shape[1]
    for at in range(len(guesses)):
        symbol, guess = np.uint32(symbols[at]), guesses[at]
        settled = min(owed, weights[at])
        instructions[mode] += settled * sizes[symbol]
        owed -= settled
        rest = weights[at] - settled
        if rest == 0:
            modes[at] = UNDER_WAY
            continue
        mode, span = HOST, 1
        if starts[symbol] >= 0 and guess != SILENT:
            if confidence[at] < threshold:
                mode = UNOPTIMIZED
            elif guess >= 0 and frame_starts[guess] == starts[symbol]:
                # The stream ends in a BREAK, which matches no frame.
                matched = 0
                while matched < length and symbols[at + matched] == rows[guess, matched]:
                    matched += 1
                mode, span = (SUCCESS, length) if matched == length else (FAILURE, matched + 1)
                times = 1 if rest == 1 else (rest + span - 1) // span
                launches[guess, mode] += times
                owed = times * span - rest
        instructions[mode] += rest * sizes[symbol]
        modes[at], spans[at] = mode, span
    return mode, owed
