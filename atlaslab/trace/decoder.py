"""Read a trace from start to end, in bounded memory."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.trace import automaton as a
from atlaslab.trace.calls import ROOT, Calls, Effect, Meaning
from atlaslab.trace.code import Code
from atlaslab.trace.compiled import compiled
from atlaslab.trace.flow import Exit
from atlaslab.trace.hashing import Table, insert, with_room
from atlaslab.trace.numbering import JUMP_WORD, WIDE
from atlaslab.trace.ragged import Ints, Ragged
from atlaslab.trace.recorder import STRIDE
from atlaslab.trace.store import Trace
from atlaslab.trace.tallies import Tallies

_STRETCH = 1 << 17
_PADDING = 8  # zero words behind a chunk, more than the longest record
_DAMAGED = "The trace is damaged. The program may have written over it through a stray pointer."
# Closes a path that was under way when its thread ended.
_JUMP_NOWHERE = np.array([JUMP_WORD, 0, 0, 0], np.uint16).tobytes()


class Stretch(NamedTuple):
    """Consecutive steps of one thread: `steps[i]` ran `repeats[i]` times in a row."""

    thread: int
    steps: NDArray[np.int32]
    repeats: Ints


class _Reader:
    """Drives the automaton through the chunks of a trace."""

    def __init__(self, code: Code, trace: Trace, moves: Ints, known: Table) -> None:
        self.trace, self.moves, self.known = trace, moves, known
        self.registers = np.zeros(a.MISSED_ID + 1, np.int64)
        self.stack = np.full(1, a.frame_of(ROOT))
        self._guesses = np.zeros(a.GUESSES, np.uint32)
        self._jumps = np.zeros((2, 3), np.int64)
        self._may_jump = bool((code.numbering.exit == Exit.SETJMP).any())
        self._words = np.zeros(1 + STRIDE // 2 + _PADDING, np.uint16)

    def chunks(self) -> Iterator[tuple[int, bytes]]:
        try:
            for thread, chunks in groupby(self.trace.read(STRIDE), lambda chunk: chunk[0]):
                self.registers[[a.DEPTH, a.CURRENT]] = 0, a.state_of(ROOT, True)
                yield from chunks
                yield thread, _JUMP_NOWHERE
        except zstandard.ZstdError as error:
            raise AtlasError(_DAMAGED) from error

    def load(self, data: bytes) -> int:
        """Take a chunk, and make room for all that it can do. Returns its length in words."""
        progress.check()
        raw, words = self._words[1:].view(np.uint8), len(data) // 2 + _PADDING
        raw[: len(data)] = np.frombuffer(data, np.uint8)
        raw[len(data) :][: 2 * _PADDING] = 0
        self.registers[a.AT], self.registers[a.WRITTEN] = 1, 0
        if (deepest := self.registers[a.DEPTH] + 2 * words) > len(self.stack):
            self.stack = np.pad(self.stack, (0, deepest))
        if self._may_jump:
            self._jumps = with_room(self._jumps, self.registers[a.JUMPS] + words // 4)
        return words

    def advance(self, order: NDArray[np.int32], repeats: Ints) -> bool:
        return a.advance(
            self._words, self.registers, self.stack, self.moves, self.known, self._guesses,
            self._jumps, order, repeats,
        )  # fmt: skip


class Survey:
    """The first pass over a trace, which finds its moves and counts them."""

    def __init__(self, code: Code, trace: Trace) -> None:
        self.calls = Calls(code)
        self.meanings: list[Meaning] = []
        # For each thread, the sites of its pending calls and then of where it stood at its end.
        self.stacks: dict[int, list[int]] = {}
        self._reader = reader = _Reader(
            code, trace, np.zeros(128 * a.MOVE_FIELDS, np.int64), np.zeros((1024, 3), np.int64)
        )
        unlisted = np.empty(0, np.int32), np.empty(0, np.int64)
        chunks = len(trace.chunks())
        self.tallies = Tallies(chunks)
        with progress.step(f"Reading the trace of {code.name}", chunks) as step:
            for thread, data in reader.chunks():
                if data is _JUMP_NOWHERE:
                    self.stacks[thread] = self._standing()
                    self.calls.start_thread()
                reader.load(data)
                while not reader.advance(*unlisted):
                    self._learn(*reader.registers[a.MISSED_KEY :].tolist())
                self.tallies.add(self.moves, last=data is _JUMP_NOWHERE)
                step.advance(data is not _JUMP_NOWHERE)
        self.known = reader.known

    @property
    def moves(self) -> Ints:
        return self._reader.moves[: len(self.meanings) * a.MOVE_FIELDS].reshape(-1, a.MOVE_FIELDS)

    def _standing(self) -> list[int]:
        reader = self._reader
        pending = (reader.stack[1 : reader.registers[a.DEPTH] + 1] & a.LOW_HALF).tolist()
        last = int(reader.registers[a.CURRENT] >> 32) - 1
        return pending + [last] * (self.calls.sites.items[last].exit in (Exit.FLOW, Exit.TAIL))

    def _learn(self, key: int, identity: int) -> None:
        try:
            effect, meaning = self.calls.move((key >> 32) - 1, key & a.LOW_HALF, identity)
        except ValueError as error:
            raise AtlasError(_DAMAGED) from error
        reader, start = self._reader, len(self.meanings) * a.MOVE_FIELDS
        self.meanings.append(meaning)
        signed = identity if identity < WIDE else -identity
        if start == len(reader.moves):
            reader.moves = np.pad(reader.moves, (0, start))
        reader.moves[start : start + a.COUNT] = key, signed, *self._fields(effect)
        # A table this sparse seldom needs a second probe, which is a mispredicted branch.
        reader.known = with_room(reader.known, 2 * len(self.meanings))
        insert(reader.known, key, identity, start)

    def _fields(self, effect: Effect) -> tuple[int, ...]:
        state = a.state_of(effect.site, self.calls.sites.items[effect.site].exit != Exit.FLOW)
        lower, upper, *_ = *effect.pushes, ROOT, ROOT
        frames = a.frame_of(lower), a.frame_of(upper)
        return state, 1 - effect.pops, *frames, len(effect.pushes) - effect.pops, effect.kind


class Replayer(NamedTuple):
    """What a survey leaves for later passes."""

    code: Code
    trace: Trace
    moves: Ints
    known: Table
    # Numbers from `first_script` up stand for these lists of steps, each repeated so many times.
    scripts: Ragged
    script_times: Ints
    first_script: int
    tallies: Tallies

    def totals(self) -> Iterator[tuple[Ints, Ints]]:
        """For each tallied part, steps and their counts. A step may be listed more than once."""
        for moved, counts in self.tallies.parts:
            steps = self.moves[moved, a.STEP :].ravel()
            times = counts.ravel()
            plain, played = (steps >= 0) & (steps < self.first_script), steps >= self.first_script
            if not played.any():
                yield steps[plain], times[plain]
                continue
            rows = Ragged(self.scripts.offsets, np.arange(len(self.script_times)))
            rows = rows.take(steps[played] - self.first_script)
            spelt = self.scripts.values[rows.values]
            often = self.script_times[rows.values] * rows.spread(times[played])
            yield np.append(steps[plain], spelt), np.append(times[plain], often)

    def stretches(self) -> Iterator[Stretch]:
        reader = _Reader(self.code, self.trace, self.moves.flatten(), self.known)
        for thread, data in reader.chunks():
            room = reader.load(data)
            order, repeats = np.empty(room, np.int32), np.ones(room, np.int64)
            reader.advance(order, repeats)
            written = reader.registers[a.WRITTEN]
            if written and not len(self.script_times):
                yield Stretch(thread, order[:written], repeats[:written])
                continue
            done = 0
            while done < written:
                steps, times = np.empty(_STRETCH, np.int32), np.empty(_STRETCH, np.int64)
                done, filled = _play(
                    order[:written], repeats, done, self.first_script, *self.scripts,
                    self.script_times, steps, times,
                )  # fmt: skip
                yield Stretch(thread, steps[:filled], times[:filled])


@compiled
def _play(
    order: NDArray[np.int32],
    repeats: Ints,
    at: int,
    first_script: int,
    offsets: Ints,
    script_steps: Ints,
    script_times: Ints,
    steps: NDArray[np.int32],
    times: Ints,
) -> tuple[int, int]:
    """Copy from `at` on, with scripts spelt out, until the room is used. Returns both positions."""
    filled = 0
    while at < len(order) and filled < len(steps):
        script = order[at] - first_script
        if script < 0:
            steps[filled], times[filled] = order[at], repeats[at]
            filled += 1
        elif filled + offsets[script + 1] - offsets[script] > len(steps):
            break
        else:
            for row in range(offsets[script], offsets[script + 1]):
                steps[filled], times[filled] = script_steps[row], script_times[row]
                filled += 1
        at += 1
    return at, filled
