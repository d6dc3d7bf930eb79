"""What a predictor decided at each place in a run, read back from any position."""

import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from atlaslab import progress
from atlaslab.frames.predictors.model import SILENT, Guesses, Session
from atlaslab.frames.route import failed_guard
from atlaslab.frames.scoring import FAILURE, MODES, UNDER_WAY, Score, Verdicts
from atlaslab.frames.stream import BREAK, PIECE, Piece, pieces

if TYPE_CHECKING:
    from atlaslab.frames.evaluation import Outcome

#: How many earlier paths a decision lists.
CONTEXT = 8


class Decision(NamedTuple):
    """Paths are ids, as in `Frame.paths`. None stands for whatever ran outside the scope."""

    position: int  # how many paths of the scope ran before it
    mode: str  # "success", "unoptimized", "failure" or "host"
    context: tuple[int | None, ...]  # the latest paths, oldest first
    frame: int | None  # the rank of the frame that was predicted, if one was
    confidence: float | None  # None if the predictor was not asked, or had nothing to go on
    actual: tuple[int | None, ...]  # a frame's worth of the paths that really came next
    #: Of a failure: how many paths went as predicted, and which of the frame's guards failed.
    matched: int | None
    guard: int | None
    #: How many paths it stands for. In a long repeat that is many alike decisions' worth.
    span: int


class Checkpoint(NamedTuple):
    position: int
    session: Session
    score: Score


def piece_size(paths: int) -> int:
    """Small enough that the pieces make a timeline."""
    return int(np.clip(paths // 400, 64, PIECE // 4))


def read_decisions(outcome: "Outcome", start: int, limit: int, misses: bool) -> list[Decision]:
    predictor, stream = outcome.predictor, outcome.scope.stream
    earlier = [point for point in outcome.checkpoints if point.position <= start]
    if earlier:
        resume, session, score = copy.deepcopy(earlier[-1])
    else:
        resume, session = -1, predictor.trained.start(stream)
        score = Score(predictor.targets, stream, outcome.policy)

    found: list[Decision] = []
    before = np.zeros(0, np.int32)
    with progress.step("Finding the place in the run", stream.paths) as step:
        for piece in pieces(stream, predictor.targets.shape(), piece_size(stream.paths)):
            if piece.position >= resume:
                guesses = session.predict(piece)
                verdicts = score.read(piece, guesses)
                if piece.position + piece.paths > start:
                    page = _Page(outcome, score, piece, before, guesses, verdicts)
                    found += page.decisions(start, limit - len(found), misses)
                    if len(found) == limit:
                        break
            before = np.append(before, piece.symbols[: piece.stop][-CONTEXT:])[-CONTEXT:]
            step.advance(piece.paths)
    return found


class _Page(NamedTuple):
    outcome: "Outcome"
    score: Score
    piece: Piece
    before: np.ndarray
    guesses: Guesses
    verdicts: Verdicts

    def decisions(self, start: int, limit: int, misses: bool) -> list[Decision]:
        modes, stop = self.verdicts.modes, self.piece.stop
        inside = self.piece.symbols[:stop] != BREAK
        weights = self.piece.weights[:stop] * inside
        ends = self.piece.position + np.cumsum(weights)
        wanted = (modes == FAILURE if misses else modes != UNDER_WAY) & inside & (ends > start)
        return [
            self._decision(at, max(int(ends[at] - weights[at]), start), int(ends[at]))
            for at in np.flatnonzero(wanted)[:limit].tolist()
        ]

    def _decision(self, at: int, position: int, end: int) -> Decision:
        frames, run, symbols = self.outcome.frames, self.outcome.run, self.piece.symbols
        mode, span = int(self.verdicts.modes[at]), int(self.verdicts.spans[at])
        guess, start = int(self.guesses.frames[at]), self.score.starts[symbols[at]]
        asked = start >= 0 and guess != SILENT
        frame = guess if guess >= 0 and self.score.frame_starts[guess] == start else None
        matched = guard = None
        if mode == FAILURE:
            matched = span - 1
            astray = symbols[at + matched]
            blocks = run.paths.blocks(astray - 1).tolist() if astray != BREAK else []
            guard = failed_guard(frames[guess].route, matched, blocks)
        context = np.append(self.before, symbols[max(at - CONTEXT, 0) : at])[-CONTEXT:]
        return Decision(
            position,
            MODES[mode],
            self._ids(context),
            frame,
            float(self.guesses.confidence[at]) if asked else None,
            self._ids(symbols[at : at + frames.length]),
            matched,
            guard,
            end - position + span - 1,
        )

    def _ids(self, symbols: np.ndarray) -> tuple[int | None, ...]:
        return tuple(
            id_ if id_ >= 0 else None for id_ in self.outcome.scope.stream.ids[symbols].tolist()
        )
