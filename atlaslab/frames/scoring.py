"""Acts on a model's guesses along a stream, and puts each instruction in one of four modes."""

from typing import NamedTuple

import numpy as np

from atlaslab.frames.predictors.model import SILENT, Guesses, Targets
from atlaslab.frames.stream import Piece, Stream
from atlaslab.trace.compiled import compiled

MODES = ("success", "unoptimized", "failure", "host")
SUCCESS, UNOPTIMIZED, FAILURE, HOST = range(4)
#: In `Verdicts.modes`: the position belongs to a frame that was launched earlier.
UNDER_WAY = -1
_TRUSTED = 0.85  # a guess this confident is acted on whatever the budget


class Verdicts(NamedTuple):
    """What was decided at each position of a piece."""

    modes: np.ndarray
    #: How many paths the decision settled. Of a failure, the last is the one that went astray.
    spans: np.ndarray


class Policy(NamedTuple):
    """When a guess is acted on."""

    confidence: float
    #: As failures so far near this share of the instructions so far, more confidence is needed.
    budget: float | None = None

    def __str__(self) -> str:
        if self.budget is None:
            return f"at confidence {self.confidence:g}"
        return f"from confidence {self.confidence:g} up, with a failure budget of {self.budget:.1%}"


class Score:
    """The running totals under one policy."""

    def __init__(self, targets: Targets, stream: Stream, policy: Policy) -> None:
        self.policy = policy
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
            piece.symbols, piece.weights, *guesses,
            float(self.policy.confidence), self.policy.budget or np.inf,
            self.rows, self.frame_starts, self.starts, self.sizes,
            self.mode, self.owed, self.instructions, self.launches, *verdicts,
        )  # fmt: skip
        return verdicts


@compiled
def _score(
    symbols: np.ndarray, weights: np.ndarray, guesses: np.ndarray, confidence: np.ndarray,
    threshold: float, budget: float, rows: np.ndarray, frame_starts: np.ndarray,
    starts: np.ndarray, sizes: np.ndarray, mode: int, owed: int, instructions: np.ndarray,
    launches: np.ndarray, modes: np.ndarray, spans: np.ndarray,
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
            needed = threshold
            if guess >= 0 and threshold <= confidence[at] < _TRUSTED:
                done = instructions[0] + instructions[1] + instructions[2] + instructions[3]
                spent = instructions[FAILURE] / (budget * max(done, 1))
                # From three quarters of the budget on, the bar rises until it is all spent.
                needed += (_TRUSTED - threshold) * (4 * spent - 3)
            if confidence[at] < max(needed, threshold):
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
