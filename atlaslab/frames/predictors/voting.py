"""The inner loop of the table predictor.

Each context has a slot in one hashed table, holding the choice that it expects and its recent
record of being right. A vote counts for what that record has proved to be worth, which online
logistic regression learns, so a choice's share of the vote is a calibrated probability.

Frames that start at one block are a group. Within it, choice 0 is "none of them". Indices are
unsigned throughout, which spares Numba's test for negative ones and a third of the time.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from atlaslab.frames.predictors.model import NO_FRAME
from atlaslab.frames.stream import UNKNOWN
from atlaslab.trace.compiled import compiled

#: The contexts are the last so many paths, and three more: see `predict`.
ORDERS = (2, 5, 12, 48)
CONTEXTS = len(ORDERS) + 3
SLOTS, CUES, ROWS, RING = 1 << 18, 1 << 16, 1 << 12, 256
#: After the same outcome this many times in a row, a cue is believed without a vote.
HABIT = 96
SURE = 0.995  # nothing is learnt from a guess that was right with this confidence
RATE = 0.02
MIX = 0x1E3779B97F4A7C15
_POWERS = np.array([pow(MIX, order, 1 << 64) for order in (*ORDERS, 4)], np.uint64).view(np.int64)
# The columns of `facts`.
WORD, GROUP, NESTING, REPEATING, START, ITERATES = range(FACTS := 6)
# The columns of `calls`: 16 bits for each of the call's latest paths; its first block; the
# iterations that it has begun; and in a recursion, a bit for the iteration that each caller is in.
_PATHS, _ENTRY, _TRIPS, _CALLERS = range(4)
# The columns of `waiting`. A slot's index, its tag and its vote follow, for each context.
_GROUP, _CUE, _ROW, _VOTES = range(4)
_BY_HABIT = -1

u: Any = np.uint64


def _next_record(record: int, right: bool) -> int:
    """A record is a 1 and then a bit for each of up to five guesses or, from 63 up, a streak.

    Bit 8 of the result says to change the choice: after a first guess or a second miss in a row.
    """
    if right and record >= 63:
        return min(record + 1, 255)
    longer = min(record, 63) << 1 | right
    give_up = not right and (record == 1 or (record < 63 and not record & 1))
    return (longer if longer < 64 else 32 | longer & 31) | give_up << 8


_NEXT = np.array([_next_record(n >> 1, bool(n & 1)) for n in range(512)], np.int16)
_GRADE = np.array([*range(64), *(64 + int(2 * np.log2(n)) for n in range(1, 193))], np.int8)
_GRADES = int(_GRADE.max()) + 1


class Memory(NamedTuple):
    """What is learnt."""

    slots: np.ndarray  # 15 bits of tag, 8 of choice and 8 of record
    habits: np.ndarray  # for each cue, 8 bits of choice and 8 of how often in a row it came true
    trust: np.ndarray  # for each group, context and grade of record: the weight of a vote
    leaning: np.ndarray  # [hash of the last path, choice]: the odds before any vote

    @classmethod
    def blank(cls, groups: int, choices: int) -> "Memory":
        trust = np.zeros((groups, CONTEXTS, _GRADES), np.float32)
        trust[:, :, 1:] = 0.2
        trust[:, :, [3, 7, 15, 31]], trust[:, :, 63:] = 0.6, 1.0
        tables = np.zeros(SLOTS, np.int32), np.zeros(CUES, np.int32)
        return cls(*tables, trust.ravel(), np.zeros((ROWS, choices), np.float32))


class Past(NamedTuple):
    """What is remembered of the run being read."""

    scalars: np.ndarray
    keys: np.ndarray  # of each context, at the latest position
    hashes: np.ndarray  # of all the paths so far, at each of the latest positions
    calls: np.ndarray  # a row for each depth
    local: np.ndarray  # for each group, 8 bits for each of the latest paths from its block
    # A row for each guess whose frame has not ended yet.
    waiting: np.ndarray
    odds: np.ndarray

    @classmethod
    def blank(cls, groups: int, choices: int, length: int) -> "Past":
        words = (np.zeros(size, np.int64) for size in (7, CONTEXTS, RING, (RING, 4), groups))
        waiting = np.full((length, _VOTES + 3 * CONTEXTS), -1, np.int32)
        return cls(*words, waiting, np.zeros((length, choices), np.float32))  # type: ignore


@compiled
def predict(
    symbols: np.ndarray, lefts: np.ndarray, ended: np.ndarray, facts: np.ndarray,
    frames: np.ndarray, head: int, near: int, learn: bool, memory: Memory, past: Past,
    guesses: np.ndarray, confidence: np.ndarray, cues: np.ndarray,
) -> None:  # fmt: skip
    """`ended` is the choice that ends at each position. `frames[group]` is a count, then ranks."""
    scalars, keys, hashes, calls, local, waiting, odds = past
    turn, time, last, streak = u(scalars[0]), scalars[1], u(scalars[2]), scalars[3]
    changes, depth, word = scalars[4], scalars[5], scalars[6]
    for at in range(u(len(guesses))):
        symbol, left = u(symbols[at]), lefts[at]
        group = facts[symbol, GROUP]
        if facts[symbol, NESTING] & 1 and streak < head:
            depth += 1
            _enter(calls, depth, facts[symbol, START])
        own = u(depth & (RING - 1))
        waiting[turn, _GROUP] = -1
        if streak >= head and not UNKNOWN < left <= near and group == facts[last, GROUP]:
            # Far into a repeat, with no end in sight: more of the same.
            guesses[at], confidence[at] = facts[last, REPEATING], SURE
        elif group >= 0:
            whole = hashes[time & (RING - 1)]
            cue = whole - hashes[(time - 4) & (RING - 1)] * _POWERS[-1] + left * 4096 + group
            cues[at] = cue = _scramble(cue) & (CUES - 1)
            waiting[turn, _GROUP], waiting[turn, _CUE], waiting[turn, _ROW] = group, cue, _BY_HABIT
            habit, choices = memory.habits[cue], frames[u(group), 0]
            best, share = u(habit >> 8), np.float32(SURE)
            if habit & 0xFF < HABIT or best >= u(choices):
                for context in range(len(ORDERS)):
                    earlier = hashes[(time - ORDERS[context]) & (RING - 1)]
                    keys[context] = whole - earlier * _POWERS[context]
                # The last four paths that differ, and how far the loop has to go.
                keys[-3] = changes * MIX + left
                # The last paths of this call and of its caller, whatever the calls between did.
                outer = u(depth - 1 & (RING - 1))
                keys[-2] = (calls[own, _PATHS] & 0xFFFFFFFF) * MIX + depth
                keys[-2] += (calls[outer, _PATHS] & 0xFFFF) * 4096
                # The last eight paths that started here.
                keys[-1] = local[u(group)]
                row = word + left * 4096 + group
                if calls[own, _CALLERS]:
                    # A search that recurses from a loop treats the choices that its callers have
                    # taken differently. They say more than the shortest contexts, so replace those.
                    callers, trips = calls[own, _CALLERS], calls[own, _TRIPS]
                    taken = callers >> (trips & 63) & (1 << min(len(waiting), 8)) - 1
                    keys[0] = (taken + 1) * 4096 + calls[outer, _TRIPS] - trips
                    keys[1] = callers * MIX + trips
                    row += (taken + 1) << 24
                waiting[turn, _ROW] = _scramble(row) & (ROWS - 1)
                best, share = _vote(memory, keys, u(choices), waiting[turn], odds[turn])
            guesses[at], confidence[at] = frames[u(group), best] if best else NO_FRAME, share

        # Only now is the path at this position known, and with it the fate of the oldest guess.
        turn = turn + u(1) if turn + u(1) < u(len(waiting)) else u(0)
        if learn and waiting[turn, _GROUP] >= 0:
            truth, cue = ended[at], u(waiting[turn, _CUE])
            habit = memory.habits[cue]
            memory.habits[cue] = (
                habit + (habit & 0xFF < HABIT) if habit >> 8 == truth else truth << 8
            )
            if waiting[turn, _ROW] != _BY_HABIT and odds[turn, u(truth)] < SURE:
                choices = frames[u(waiting[turn, _GROUP]), 0]
                _learn(memory, truth, u(choices), waiting[turn], odds[turn])
        word = facts[symbol, WORD]
        streak = min(streak + 1, head + 1) if symbol == last else 1
        changes = changes if symbol == last else changes << 16 | word & 0xFFFF
        last = symbol
        if streak <= head:
            hashes[(time + 1) & (RING - 1)] = hashes[time & (RING - 1)] * MIX + word
            time += 1
            calls[own, _PATHS] = calls[own, _PATHS] << 16 | word & 0xFFFF
            calls[own, _TRIPS] += facts[symbol, ITERATES]
            depth -= facts[symbol, NESTING] >> 1
            if group >= 0:
                local[u(group)] = local[u(group)] << 8 | word & 0xFF
    scalars[0], scalars[1], scalars[2], scalars[3] = turn, time, last, streak
    scalars[4], scalars[5], scalars[6] = changes, depth, word


@numba.njit(inline="always")
def _enter(calls: np.ndarray, depth: int, entry: int) -> None:
    new, old = u(depth & (RING - 1)), u(depth - 1 & (RING - 1))
    recurses = (calls[old, _ENTRY] == entry) & (calls[old, _TRIPS] > 0)
    calls[new, _PATHS], calls[new, _ENTRY], calls[new, _TRIPS] = 0, entry, 0
    calls[new, _CALLERS] = (calls[old, _CALLERS] | 1 << (calls[old, _TRIPS] - 1 & 63)) * recurses


@numba.njit(inline="always")
def _scramble(key: int) -> int:
    return (key ^ key >> 32) * MIX >> 28


@numba.njit(inline="always")
def _vote(
    memory: Memory, keys: np.ndarray, choices: int, guess: np.ndarray, odds: np.ndarray
) -> tuple[int, Any]:
    """Fill `odds`. Returns the likeliest frame, unless "none" is all but certain, and its odds."""
    base, row = guess[_GROUP] * CONTEXTS, u(guess[_ROW])
    for choice in range(choices):
        odds[choice] = memory.leaning[row, choice]
    for context in range(CONTEXTS):
        key = _scramble(keys[context] + ((base + context) << 20))
        index, tag = key >> 16 & (SLOTS - 1), key & 0x7FFF
        slot = memory.slots[index]
        vote = (slot & 0xFFFF) * ((slot >> 16 == tag) & (u(slot >> 8 & 0xFF) < choices))
        at = _VOTES + 3 * context
        guess[at], guess[at + 1], guess[at + 2] = index, tag, vote
        odds[u(vote >> 8)] += memory.trust[u((base + context) * _GRADES + _GRADE[vote & 0xFF])]
    best = u(1)
    for choice in range(u(2), choices):
        best = choice if odds[choice] > odds[best] else best
    most, total = max(odds[0], odds[best]), np.float32(0)
    for choice in range(choices):
        # (1 + x/32)^32 is near enough to exp(x), and much quicker.
        power = max(np.float32(1) + (odds[choice] - most) * np.float32(1 / 32), np.float32(0.5))
        for _ in range(5):
            power *= power
        odds[choice] = power
        total += power
    scale = np.float32(1) / total
    for choice in range(choices):
        odds[choice] *= scale
    best = best if odds[0] < 0.9 else u(0)
    return best, odds[best]


@numba.njit(inline="always")
def _learn(memory: Memory, truth: int, choices: int, guess: np.ndarray, odds: np.ndarray) -> None:
    base, row = guess[_GROUP] * CONTEXTS, u(guess[_ROW])
    surprised = odds[u(truth)] < 0.95
    odds[u(truth)] -= np.float32(1)
    for choice in range(choices):
        odds[choice] *= np.float32(-RATE)  # now the step of gradient descent
        memory.leaning[row, choice] += odds[choice]
    for context in range(CONTEXTS):
        at = _VOTES + 3 * context
        index, tag, vote = u(guess[at]), guess[at + 1], guess[at + 2]
        memory.trust[u((base + context) * _GRADES + _GRADE[vote & 0xFF])] += odds[u(vote >> 8)]
        slot = memory.slots[index]
        record = _NEXT[(slot & 0xFF) << 1 | (slot >> 8 & 0xFF == truth)]
        kept = (truth << 8 if record >> 8 else slot & 0xFF00) | record & 0xFF
        other = tag << 16 | truth << 8 | 1 if surprised else slot
        memory.slots[index] = tag << 16 | kept if slot >> 16 == tag else other
