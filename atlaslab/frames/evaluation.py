"""Replaying a run under a predictor."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab import progress
from atlaslab.checks import whole_number
from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.frames.decisions import Checkpoint, Decision, piece_size, read_decisions
from atlaslab.frames.mining import Frames
from atlaslab.frames.predictors.model import Guesses, Session
from atlaslab.frames.scope import Scope
from atlaslab.frames.scoring import FAILURE, MODES, SUCCESS, Policy, Score
from atlaslab.frames.stream import Piece, Stream, ahead, pieces
from atlaslab.trace.run import Run

if TYPE_CHECKING:
    import pandas as pd

    from atlaslab.frames.prediction import Predictor

_CHECKPOINTS = 16
_QUICK = 1 << 20  # positions that are replayed too soon to need a checkpoint
_SLICES = 400
TRAINING_NOTE = "This is the run that it was trained on, so expect less of other inputs."


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Displayed):
    """How the instructions of the mined scope were run. The four shares add up to 1."""

    predictor: "Predictor"
    scope: Scope
    policy: Policy
    #: In a frame that was launched and held.
    success: float
    #: On the host, because the predictor was not confident enough.
    unoptimized: float
    #: On the host after a rollback, up to and including the path whose guard failed.
    failure: float
    #: On the host, because no frame starts there, or the predictor expected none or had no context.
    host: float
    #: For each frame, how often it was launched, and how often it then rolled back.
    invocations: tuple[int, ...]
    failures: tuple[int, ...]
    #: Whether the trace is the one that the predictor was trained on.
    on_training_run: bool
    #: Rows of a position along the run and the instructions in each mode until then.
    timeline: np.ndarray
    checkpoints: tuple[Checkpoint, ...]

    @property
    def frames(self) -> Frames:
        return self.predictor.frames

    @property
    def run(self) -> Run:
        return self.scope.run

    @property
    def instructions(self) -> int:
        return self.scope.stream.instructions

    @property
    def paths(self) -> int:
        """How many paths the scope ran. Positions along the run count these."""
        return self.scope.stream.paths

    @property
    def accuracy(self) -> float | None:
        """The share of launches that held, or None if there were none."""
        launches = sum(self.invocations)
        return 1 - sum(self.failures) / launches if launches else None

    def decisions(
        self, start: int = 0, limit: int = 100, *, misses: bool = False
    ) -> list[Decision]:
        """What was predicted and what happened, from position `start` on; or only the misses."""
        start, limit = whole_number("start", start, least=0), whole_number("limit", limit)
        return read_decisions(self, start, limit, misses)

    def explain(self, decision: Decision) -> str:
        """One of `decisions`, in a sentence."""
        if decision.frame is None and decision.mode == "host":
            if decision.confidence is None:
                return "No frame starts here, or the predictor has nothing to go on."
            return "The predictor expects none of the frames, or waits for a better one."
        if decision.mode == "unoptimized" or decision.frame is None:
            return "The predictor is not confident enough, so the host runs this path."
        if decision.mode == "success":
            repeated = decision.span > self.frames.length
            return "Every guard held" + (f", for {decision.span:,} paths." if repeated else ".")
        if decision.guard is None:
            return "The run ended or was diverted inside the frame, which rolled back."
        guard = self.frames[decision.frame].guards[decision.guard]
        return (
            f"Guard {decision.guard + 1} failed: {guard} went another way. The frame rolled back."
        )

    def to_dict(self) -> dict[str, Any]:
        names = (*MODES, "instructions", "invocations", "failures", "on_training_run")
        return (
            {"model": self.predictor.model}
            | self.policy._asdict()
            | {name: getattr(self, name) for name in names}
        )

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each frame."""
        table = self.frames.to_pandas()[["name", "place", "size"]]
        table = table.assign(invocations=self.invocations, failures=self.failures)
        held = (table.invocations - table.failures) * table["size"]
        return table.assign(success=held / self.instructions)

    def __repr__(self) -> str:
        shares = ", ".join(f"{mode} {getattr(self, mode):.1%}" for mode in MODES)
        where = " on its training run" if self.on_training_run else ""
        return f'<Outcome of "{self.predictor.model}"{where}: {shares}>'


def evaluate(predictor: "Predictor", run: Run, policies: Sequence[Policy]) -> list[Outcome]:
    """A guess does not depend on the policy, so one replay serves them all."""
    frames, targets = predictor.frames, predictor.targets
    check_run(frames.run, run)
    scope = frames.scope.within(run, frames.kernel)
    stream = scope.stream
    if not stream.instructions:
        raise AtlasError("That run recorded no instructions. Evaluate one that ran for longer.")

    scores = [Score(targets, stream, each) for each in policies]
    timeline = [np.zeros((len(scores), 1 + len(MODES)), np.int64)]
    checkpoints: list[tuple[int, Session, list[Score]]] = []
    with progress.step("Replaying the run under the predictor", stream.paths) as step:
        for piece, guesses, saved in ahead(_guess(predictor, stream)):
            if saved:
                checkpoints.append((piece.position, saved, copy.deepcopy(scores)))
            for score in scores:
                score.read(piece, guesses)
            end = piece.position + piece.paths
            if end * _SLICES >= len(timeline) * stream.paths or end == stream.paths:
                timeline.append(np.array([[end, *score.instructions] for score in scores]))
            step.advance(piece.paths)

    same = _same_trace(frames.run, run)
    return [
        Outcome(
            predictor,
            scope,
            score.policy,
            *(score.instructions / stream.instructions).tolist(),
            tuple(score.launches[:, [SUCCESS, FAILURE]].sum(axis=1).tolist()),  # type: ignore[call-arg]
            tuple(score.launches[:, FAILURE].tolist()),
            same,
            np.array(timeline)[:, index],
            tuple(Checkpoint(at, state, saved[index]) for at, state, saved in checkpoints),
        )
        for index, score in enumerate(scores)
    ]


def _guess(
    predictor: "Predictor", stream: Stream
) -> Iterator[tuple[Piece, Guesses, Session | None]]:
    """Each piece and its guesses. Now and then, also the model's state before it."""
    session = predictor.trained.start(stream)
    since = saved_at = 0
    for piece in pieces(stream, predictor.targets.shape(), piece_size(stream.paths)):
        saved = None
        if since >= _QUICK and (piece.position - saved_at) * _CHECKPOINTS >= stream.paths:
            saved, since, saved_at = copy.deepcopy(session), 0, piece.position
        since += piece.stop
        yield piece, session.predict(piece), saved


def check_run(trained_on: Run, run: Run) -> None:
    if not isinstance(run, Run):
        raise AtlasError(
            f"evaluate needs a run, not {type(run).__name__}. Pass `program.run(...)`; "
            "the scope is the one that was mined."
        )
    if run.code.key != trained_on.code.key:
        raise AtlasError(
            f"The predictor was trained on {trained_on.name}, and this is a run of another program "
            f"or build ({run.name}), whose paths differ. Evaluate a run of the same Program."
        )


def _same_trace(one: Run, other: Run) -> bool:
    """Also true of a saved copy, or of a rerun that did exactly the same."""
    if one is other:
        return True
    pairs = (one.paths.id, other.paths.id), (one.steps.count, other.steps.count)
    return one.args == other.args and all(np.array_equal(*pair) for pair in pairs)
