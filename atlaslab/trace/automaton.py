"""The compiled core of the reader: a pushdown automaton over the words of a trace.

Its state is where the last path ended and a shadow of the call stack. What a word does in a
state is a move, which calls.py works out the first time; after that it is one look-up, and no
branch depends on what kind of path it is.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from atlaslab.trace.compiled import compiled, internal
from atlaslab.trace.hashing import Table, find
from atlaslab.trace.numbering import END_WORD, WIDE
from atlaslab.trace.ragged import Ints

# A move's fields. It writes LOWER and UPPER on the stack from `depth + PLACE` up, and changes the
# depth by GROWTH. STATE and the top of the stack then give the next key, by a bitwise and.
# ID is negated if it takes two words.
# STEP and CYCLE, its step and its loop's step or -1, are filled in after the first pass.
KEY, ID, STATE, PLACE, LOWER, UPPER, GROWTH, KIND, COUNT, TRIPS, STEP, CYCLE = range(12)
MOVE_FIELDS = 12
# Kinds. A counted move has a trip count behind its word, and the two jumps a frame's address.
PLAIN, COUNTED, RETRY, SET_JUMP, LONG_JUMP = range(5)
# The registers, which are kept between calls.
AT, DEPTH, CURRENT, WRITTEN, JUMPS, MISSED_KEY, MISSED_ID = range(7)
LOW_HALF = (1 << 32) - 1
GUESSES, _SPREAD = 1 << 16, 257

_index: Any = np.uint64  # An unsigned index spares numba's test for a negative one.


def state_of(site: int, reads_stack: bool) -> int:
    return (site + 1) << 32 | LOW_HALF * reads_stack


def frame_of(site: int) -> int:
    return site | ~LOW_HALF


@internal
def _slot(words: NDArray[np.uint16], at: int) -> int:
    return _index((_SPREAD * words[_index(at - 1)] + words[_index(at)]) % GUESSES)


@compiled
def advance(
    words: NDArray[np.uint16],
    registers: Ints,
    stack: Ints,
    moves: Ints,
    known: Table,
    guesses: NDArray[np.uint32],
    jumps: Table,
    order: NDArray[np.int32],
    repeats: Ints,
) -> bool:
    """Make moves up to the zero word, and return True; or up to an unknown move.

    `words` starts with one that is not read as a record.

    `known` finds a move by key and id, and `guesses` has the move last made for each pair of words.
    If `order` has room, each move's step and its loop's step are listed there.
    """
    at, depth, state = registers[AT], registers[DEPTH], registers[CURRENT]
    written, finished = registers[WRITTEN], False
    while not finished:
        start, identity, key = at, np.int64(words[_index(at)]), state & stack[_index(depth)]
        if identity >= WIDE:
            at += 1
            identity = (identity - WIDE) << 16 | np.int64(words[_index(at)])
        slot = _slot(words, at)
        move = np.int64(guesses[slot])
        if moves[_index(move + KEY)] != key or abs(moves[_index(move + ID)]) != identity:
            finished = identity == END_WORD
            row = _index(find(known, key, identity))
            if finished or known[row, 1] == 0:
                at, registers[MISSED_KEY], registers[MISSED_ID] = start, key, identity
                break
            move = guesses[slot] = known[row, 2]
        # Nearly all words are plain and well guessed. A loop of their own keeps to the registers.
        # It fetches ahead, since a processor may make each load wait for earlier stores' addresses.
        slot = _slot(words, at + 1)
        while True:
            at += 1
            word, guess = np.int64(words[_index(at)]), np.int64(guesses[slot])
            slot = _slot(words, at + 1)
            place = depth + moves[_index(move + PLACE)]
            lower, upper = moves[_index(move + LOWER)], moves[_index(move + UPPER)]
            state, depth = moves[_index(move + STATE)], depth + moves[_index(move + GROWTH)]
            if len(order):
                step = order[_index(written)] = moves[_index(move + STEP)]
                written += step >= 0
            moves[_index(move + COUNT)] += 1
            stack[_index(place)], stack[_index(place + 1)] = lower, upper
            kind = moves[_index(move + KIND)]
            if (
                kind != PLAIN
                or moves[_index(guess + ID)] != word
                or moves[_index(guess + KEY)] != state & stack[_index(depth)]
            ):
                break
            move = guess
        if kind == PLAIN:
            continue
        if kind == RETRY:
            at -= 1 + (moves[_index(move + ID)] < 0)
            continue
        payload = np.int64(words[_index(at)]) | np.int64(words[_index(at + 1)]) << 16
        payload |= np.int64(words[_index(at + 2)]) << 32
        at += 3
        if kind == COUNTED:
            # With no count, the program died on its way in, and no zero word follows.
            finished, trips = bool(payload == 0), payload - (payload > 0)
            moves[_index(move + TRIPS)] += trips
            if len(order):
                order[_index(written)] = moves[_index(move + CYCLE)]
                repeats[_index(written)] = trips + (trips == 0)
                written += trips > 0
            continue
        row = _index(find(jumps, payload, 1))
        if kind == SET_JUMP:
            registers[JUMPS] += jumps[row, 1] == 0
            jumps[row, 0], jumps[row, 1] = payload, 1
            jumps[row, 2] = depth << 32 | stack[depth] & LOW_HALF
        elif 0 < jumps[row, 2] >> 32 <= depth + 1:
            depth = jumps[row, 2] >> 32
            stack[depth] = jumps[row, 2] | ~LOW_HALF
    registers[AT], registers[DEPTH], registers[CURRENT] = at, depth, state
    registers[WRITTEN] = written
    return finished
