"""The default predictor: contexts of many orders vote for the frame that followed them before.

Training also learns where a frame that would hold is better not launched, because waiting lets a
larger one in, or keeps in step with the loop.
"""

import copy

import numpy as np

from atlaslab import progress
from atlaslab.frames.matching import Matcher
from atlaslab.frames.predictors import voting
from atlaslab.frames.predictors.baselines import advantages, starting
from atlaslab.frames.predictors.model import NO_FRAME, SILENT, Guesses, Model, Targets
from atlaslab.frames.stream import Piece, Stream, pieces

#: Training on more positions than this reads evenly spaced pieces of the run.
TRAINING_POSITIONS = 4_000_000
_MOST_IN_GROUP = 255  # a slot has 8 bits for its choice


class Table(Model):
    threshold = 0.25
    budget = 0.045

    def __init__(self, targets: Targets, stream: Stream, adapt: bool = True) -> None:
        """With `adapt`, it goes on learning from the part of a run that it has already seen."""
        self.targets, self.adapt = targets, adapt
        self.groups = {
            block: np.flatnonzero((targets.starts == block) & targets.launchable)[:_MOST_IN_GROUP]
            for block in np.unique(targets.starts[targets.launchable]).tolist()
        }
        choices = 1 + max(map(len, self.groups.values()), default=0)
        self.memory = voting.Memory.blank(len(self.groups), choices)
        #: For each cue and frame, hashed: whether to wait.
        self.wait = np.zeros(voting.CUES, bool)
        if self.groups:
            self._train(stream)

    def _train(self, stream: Stream) -> None:
        reader = _Reader(self, stream, self.memory, learn=True)
        gains, spent = np.zeros(voting.CUES), 0
        with progress.step("Training the predictor", stream.paths) as step:
            for piece in pieces(stream, self.targets.shape(), size=1 << 16):
                if spent <= TRAINING_POSITIONS * (0.25 + 0.75 * piece.position / stream.paths):
                    gains += self._gains(reader, piece)
                    spent += piece.stop
                step.advance(piece.paths)
        self.wait[1:] = gains[1:] < 0

    def _gains(self, reader: "_Reader", piece: Piece) -> np.ndarray:
        """What launching gains over waiting, if only the good guesses are ever launched."""
        (frames, confidence), keys, states = reader.read(piece)
        truth = starting(reader.matcher.ending[0][states], self.targets.length)
        good = (frames == truth[: piece.stop]) & (frames >= 0) & (confidence >= 0.5)
        gains = advantages(
            np.where(good, frames, NO_FRAME), self.targets.sizes, self.targets.length
        )
        return np.bincount(keys[good], gains[good], voting.CUES)

    def start(self, stream: Stream) -> "_Reader":
        return _Reader(self, stream, copy.deepcopy(self.memory), learn=self.adapt)


class _Reader:
    def __init__(self, table: Table, stream: Stream, memory: voting.Memory, *, learn: bool) -> None:
        targets, widest = table.targets, memory.leaning.shape[1]
        rows = targets.rows(stream)
        self.memory, self.learn, self.wait, self.targets = memory, learn, table.wait, targets
        self.past = voting.Past.blank(len(table.groups), widest, targets.length)
        self.matcher = Matcher([rows], len(stream.ids))

        self.facts = np.full((len(stream.ids), voting.FACTS), -1, np.int64)
        words = (stream.ids.astype(np.int64) + 2) * voting.MIX
        self.facts[:, voting.WORD] = words ^ words >> 29
        self.facts[:, voting.NESTING] = stream.nesting
        self.facts[:, voting.START] = stream.starts
        self.facts[:, voting.ITERATES] = np.isin(stream.starts, stream.enters[stream.enters >= 0])
        repeating = np.flatnonzero((rows == rows[:, :1]).all(axis=1) & (rows[:, 0] >= 0))
        self.facts[rows[repeating, 0], voting.REPEATING] = repeating
        self.frames = np.zeros((len(table.groups), widest), np.int32)
        choices = np.zeros(len(rows) + 1, np.int16)
        for group, (block, members) in enumerate(table.groups.items()):
            self.facts[stream.starts == block, voting.GROUP] = group
            self.frames[group, : len(members) + 1] = len(members) + 1, *members
            choices[members] = np.arange(1, len(members) + 1)
        self.choices = choices[self.matcher.ending[0]]

    def read(self, piece: Piece) -> tuple[Guesses, np.ndarray, np.ndarray]:
        """The guesses, their keys in `wait`, and the matcher's states."""
        guesses = Guesses(np.full(piece.stop, SILENT, np.int32), np.zeros(piece.stop, np.float32))
        cues, states = np.full(piece.stop, -1, np.int32), self.matcher.read(piece)
        voting.predict(
            piece.symbols, piece.left, self.choices.take(states), self.facts, self.frames,
            self.targets.patience, self.targets.shape().near, self.learn,
            self.memory, self.past, *guesses, cues,
        )  # fmt: skip
        # Deep in a repeat there is no cue, and key 0 never waits.
        keys = ((cues + 7919 * guesses.frames) & (voting.CUES - 1)) * (cues >= 0)
        return guesses, keys, states

    def predict(self, piece: Piece) -> Guesses:
        guesses, keys, _ = self.read(piece)
        np.putmask(guesses.frames, self.wait.take(keys), NO_FRAME)
        return guesses
