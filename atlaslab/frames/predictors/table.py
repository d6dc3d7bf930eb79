"""The default predictor: contexts of many orders vote for the frame that followed them before.

Each context has a slot in one hashed table, holding the frame that it expects and its recent
record of being right. A vote counts for what that record has proved to be worth, which online
logistic regression learns, so the winner's share of the vote is a calibrated probability.
"""

import copy
from typing import NamedTuple

import numba
import numpy as np

from atlaslab import progress
from atlaslab.frames.matching import Matcher
from atlaslab.frames.predictors.model import NO_FRAME, SILENT, Guesses, Model, Targets
from atlaslab.frames.stream import UNKNOWN, Piece, Stream, pieces

#: The contexts are the last so many paths, and three more: see `_predict`.
ORDERS = (2, 4, 8, 20, 64)
CONTEXTS = len(ORDERS) + 3
SLOT_BITS = 19
#: Training on more positions than this reads evenly spaced pieces of the run.
TRAINING_POSITIONS = 6_000_000

_RATE = 0.02
_SURE = 0.998  # nothing is learnt from a guess that was right with this confidence
_CHOICES = 255  # frames for one block; a slot has 8 bits for its choice, and 0 means none
_RING = 256
_MIX = 0x1E3779B97F4A7C15
_POWERS = np.array([pow(_MIX, order, 1 << 64) for order in ORDERS], np.uint64).view(np.int64)
# A record is a 1 followed by a bit for each of the last five guesses, or, from 63 up, a streak.
_GRADES = np.array([*range(64), *(64 + int(2 * np.log2(n)) for n in range(1, 193))], np.uint8)


class _Memory(NamedTuple):
    """What is learnt. Frames that start at one block are a group."""

    slots: np.ndarray  # 16 bits of tag, 8 of choice and 8 of record
    trust: np.ndarray  # [group, context, grade]: the weight of a vote
    leaning: np.ndarray  # [hash of the last path, choice]: the odds before any vote


class _Past(NamedTuple):
    """What is remembered of the run being read."""

    scalars: np.ndarray
    keys: np.ndarray  # of each context, at the latest position
    hashes: np.ndarray  # of every path so far, at the latest positions
    callers: np.ndarray
    local: np.ndarray  # for each group, a byte for each of the latest paths from its block
    # The guesses whose frames have not ended yet: (group, leaning, slots..., tags...), votes, odds.
    waiting: np.ndarray
    votes: np.ndarray
    odds: np.ndarray


class Table(Model):
    threshold = 0.7
    context = 8

    def __init__(self, targets: Targets, stream: Stream, adapt: bool = True) -> None:
        """With `adapt`, it goes on learning from the part of a run that it has already seen."""
        self.targets, self.adapt = targets, adapt
        blocks = np.unique(targets.starts[targets.launchable])
        self.members = [
            np.flatnonzero((targets.starts == block) & targets.launchable)[:_CHOICES]
            for block in blocks
        ]
        self.blocks = blocks
        widest = 1 + max(map(len, self.members), default=0)
        trust = np.zeros((len(blocks), CONTEXTS, _GRADES.max() + 1), np.float32)
        trust[:, :, 1:] = 0.2
        trust[:, :, [3, 7, 15, 31]], trust[:, :, 63:] = 0.6, 1.0
        self.memory = _Memory(
            np.zeros(1 << SLOT_BITS, np.uint32), trust, np.zeros((4096, widest), np.float32)
        )
        self._train(stream)

    def _train(self, stream: Stream) -> None:
        reader = _Reader(self, stream, self.memory, learn=True)
        spent = 0
        with progress.step("Training the predictor", stream.paths) as step:
            for piece in pieces(stream, self.targets.shape(), size=1 << 16):
                if spent <= TRAINING_POSITIONS * (0.25 + 0.75 * piece.position / stream.paths):
                    reader.predict(piece)
                    spent += piece.stop
                step.advance(piece.paths)

    def start(self, stream: Stream) -> "_Reader":
        return _Reader(self, stream, copy.deepcopy(self.memory), learn=self.adapt)


class _Reader:
    def __init__(self, table: Table, stream: Stream, memory: _Memory, *, learn: bool) -> None:
        targets, widest = table.targets, memory.leaning.shape[1]
        rows = targets.rows(stream)
        self.memory, self.learn = memory, learn
        self.length, self.shape = targets.length, targets.shape()
        self.matcher = Matcher([rows], len(stream.ids))

        # For each symbol: a word to hash, its group, its nesting, the frame that only repeats it.
        self.facts = np.full((len(stream.ids), 4), -1, np.int64)
        self.facts[:, 0] = (stream.ids.astype(np.int64) + 2) * _MIX
        self.facts[:, 0] ^= self.facts[:, 0] >> 29
        self.facts[:, 2] = stream.nesting
        repeating = np.flatnonzero((rows == rows[:, :1]).all(axis=1) & (rows[:, 0] >= 0))
        self.facts[rows[repeating, 0], 3] = repeating
        # For each group: how many choices it has, and then their frames.
        self.frames = np.zeros((len(table.members), widest), np.int32)
        choices = np.zeros(len(rows) + 1, np.int32)
        for group, members in enumerate(table.members):
            self.facts[stream.starts == table.blocks[group], 1] = group
            self.frames[group, : len(members) + 1] = len(members) + 1, *members
            choices[members] = np.arange(1, len(members) + 1)
        self.choices = choices[self.matcher.ending[0]]

        self.past = _Past(
            np.zeros(8, np.int64),
            np.zeros(CONTEXTS, np.int64),
            np.zeros(_RING, np.int64),
            np.zeros(_RING, np.int64),
            np.zeros(len(table.members), np.int64),
            np.full((self.length, 2 + 2 * CONTEXTS), -1, np.int32),
            np.zeros((self.length, CONTEXTS), np.uint16),
            np.zeros((self.length, widest), np.float32),
        )

    def predict(self, piece: Piece) -> Guesses:
        guesses = Guesses(np.full(piece.stop, SILENT, np.int32), np.zeros(piece.stop, np.float32))
        _predict(
            piece.symbols, piece.left, self.choices[self.matcher.read(piece)], self.facts,
            self.frames, self.shape.head, self.shape.near, self.learn,
            *self.memory, *self.past, *guesses,
        )  # fmt: skip
        return guesses


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _predict(
    symbols: np.ndarray, lefts: np.ndarray, ended: np.ndarray, facts: np.ndarray,
    frames: np.ndarray, head: int, near: int, learn: bool,
    slots: np.ndarray, trust: np.ndarray, leaning: np.ndarray,
    scalars: np.ndarray, keys: np.ndarray, hashes: np.ndarray, callers: np.ndarray, local: np.ndarray,
    waiting: np.ndarray, votes: np.ndarray, odds: np.ndarray,
    guesses: np.ndarray, confidence: np.ndarray,
) -> None:  # fmt: skip
    turn, time, last, streak = scalars[0], scalars[1], scalars[2], scalars[3]
    changes, depth, word = scalars[4], scalars[5], scalars[6]
    for at in range(len(guesses)):
        symbol = np.uint32(symbols[at])
        group, left = facts[symbol, 1], np.int64(lefts[at])
        if facts[symbol, 2] & 1 and streak < head:
            depth += 1
            callers[depth & (_RING - 1)] = word
        waiting[turn, 0] = -1
        if streak >= head and not UNKNOWN < left <= near and group == facts[last, 1]:
            # Far into a repeat, with no end in sight: more of the same.
            guesses[at], confidence[at] = facts[last, 3], _SURE
        elif group >= 0:
            whole = hashes[time & (_RING - 1)]
            for context in range(len(ORDERS)):
                earlier = hashes[(time - ORDERS[context]) & (_RING - 1)]
                keys[context] = whole - earlier * _POWERS[context]
            # The last four paths that differ, and how far the loop has to go.
            keys[CONTEXTS - 3] = changes * _MIX + left
            # The two innermost calls.
            caller, outer = callers[depth & (_RING - 1)], callers[(depth - 1) & (_RING - 1)]
            keys[CONTEXTS - 2] = (caller * _MIX + outer) * _MIX + word
            # The last eight paths that started here, whatever ran between them.
            keys[CONTEXTS - 1] = local[group]
            row = ((word + left * 64 + group) * _MIX >> 40) & (len(leaning) - 1)
            waiting[turn, 0], waiting[turn, 1] = group, row
            _vote(keys, frames[group, 0], slots, trust, leaning, waiting, votes, odds, turn)
            best = 1
            for choice in range(2, frames[group, 0]):
                if odds[turn, choice] > odds[turn, best]:
                    best = choice
            if odds[turn, 0] < 0.9:
                guesses[at], confidence[at] = frames[group, best], odds[turn, best]
            else:
                guesses[at], confidence[at] = NO_FRAME, odds[turn, 0]

        # Only now is the path at this position known, and with it the fate of the oldest guess.
        turn = turn + 1 if turn + 1 < len(waiting) else 0
        if learn and waiting[turn, 0] >= 0 and odds[turn, ended[at]] < _SURE:
            choices = frames[waiting[turn, 0], 0]
            _learn(ended[at], choices, slots, trust, leaning, waiting, votes, odds, turn)
        word = facts[symbol, 0]
        streak = min(streak + 1, head + 1) if symbol == last else 1
        last = symbol
        if streak == 1:
            changes = changes << 16 | word & 0xFFFF
        if streak <= head:
            hashes[(time + 1) & (_RING - 1)] = hashes[time & (_RING - 1)] * _MIX + word
            time += 1
            depth -= facts[symbol, 2] >> 1
            if group >= 0:
                local[group] = local[group] << 8 | word & 0xFF
    scalars[0], scalars[1], scalars[2], scalars[3] = turn, time, last, streak
    scalars[4], scalars[5], scalars[6] = changes, depth, word


@numba.njit(inline="always")
def _vote(
    keys: np.ndarray, choices: int, slots: np.ndarray, trust: np.ndarray, leaning: np.ndarray,
    waiting: np.ndarray, votes: np.ndarray, odds: np.ndarray, turn: int,
) -> None:  # fmt: skip
    """Leave the probability of each choice in `odds[turn]`."""
    group, row = waiting[turn, 0], waiting[turn, 1]
    for choice in range(choices):
        odds[turn, choice] = leaning[row, choice]
    for context in range(CONTEXTS):
        key = keys[context] + (group * CONTEXTS + context + 1) * _MIX
        key = (key ^ key >> 32) * _MIX
        index, tag = (key >> 40) & (len(slots) - 1), (key >> 24) & 0xFFFF
        waiting[turn, 2 + context], waiting[turn, 2 + CONTEXTS + context] = index, tag
        slot = np.int64(slots[index])
        vote = (slot & 0xFFFF) * ((slot >> 16 == tag) & ((slot >> 8) & 0xFF < choices))
        votes[turn, context] = vote
        odds[turn, vote >> 8] += trust[group, context, _GRADES[vote & 0xFF]]
    most, total = odds[turn, 0], np.float32(0)
    for choice in range(1, choices):
        most = max(most, odds[turn, choice])
    for choice in range(choices):
        # (1 + x/32)^32 is near enough to exp(x), and much quicker.
        power = max(np.float32(1) + (odds[turn, choice] - most) / np.float32(32), np.float32(0.5))
        for _ in range(5):
            power *= power
        odds[turn, choice] = power
        total += power
    for choice in range(choices):
        odds[turn, choice] *= np.float32(1) / total


@numba.njit(inline="always")
def _learn(
    truth: int, choices: int, slots: np.ndarray, trust: np.ndarray, leaning: np.ndarray,
    waiting: np.ndarray, votes: np.ndarray, odds: np.ndarray, turn: int,
) -> None:  # fmt: skip
    group, row = waiting[turn, 0], waiting[turn, 1]
    surprised = odds[turn, truth] < 0.95
    for choice in range(choices):
        odds[turn, choice] = np.float32(_RATE) * (np.float32(choice == truth) - odds[turn, choice])
        leaning[row, choice] += odds[turn, choice]
    for context in range(CONTEXTS):
        vote = votes[turn, context]
        trust[group, context, _GRADES[vote & 0xFF]] += odds[turn, vote >> 8]
        index, tag = waiting[turn, 2 + context], np.int64(waiting[turn, 2 + CONTEXTS + context])
        slot = np.int64(slots[index])
        if slot >> 16 == tag:
            choice = (slot >> 8) & 0xFF
            record = _NEXT[slot & 0xFF, np.int64(choice == truth)]
            choice = truth if record & 0x100 else choice
            slots[index] = tag << 16 | choice << 8 | record & 0xFF
        elif surprised:
            slots[index] = tag << 16 | truth << 8 | 1


def _next_record(record: int, right: bool) -> int:
    """Bit 8 says to change the slot's choice: after a second miss in a row, or a first guess."""
    if right and record >= 63:
        return min(record + 1, 255)
    longer = min(record, 63) << 1 | right
    give_up = not right and (record == 1 or (record < 63 and not record & 1))
    return (longer if longer < 64 else 32 | longer & 31) | give_up << 8


_NEXT = np.array([[_next_record(r, False), _next_record(r, True)] for r in range(256)], np.int16)
