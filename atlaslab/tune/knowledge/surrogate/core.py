"""An out-of-order core and its branch predictor, run over a sequence of blocks.

The trace holds no values, so the core computes with made-up ones. They are right in one way: two
addresses that the program computes alike come out equal, so a load waits for the store that it
reads.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.trace.compiled import compiled
from atlaslab.trace.ragged import Ints

Floats = NDArray[np.float64]

# What an operation does. LINEAR is a + b * scale + c, and LOAD and STORE have their address in a.
LINEAR, PRODUCT, OPAQUE, LOAD, STORE, BRANCH = range(6)
KIND, TO, A, B, C, SCALE, UNIT = range(7)
# Missing the first cache makes an operation WAIT longer, and keeps the MEMORY busy.
SLOTS, LATENCY, BUSY, FORWARD, WAIT, MEMORY = range(6)
INTEGERS, LOADS, STORES, FLOATS, DIVIDER, FLOAT_DIVIDER, LINES, UNITS = range(8)

#: How many branches back each of the predictor's tables looks.
HISTORIES = np.array([0, 3, 7, 14, 28, 64, 140])
RING = 1 << 12
_MIX = 0x2545F4914F6CDD1D
_POWERS = np.array([pow(_MIX, int(n), 1 << 64) for n in HISTORIES], np.uint64).view(np.int64)
_WASTED = 0.4
_TAG, _TARGET, _CONFIDENCE = range(3)


class Listing(NamedTuple):
    """The operations of block `b` are the rows from `starts[b]` up to `starts[b + 1]`."""

    starts: Ints
    fields: Ints
    costs: Floats
    values: Ints  # of each register, at the start
    #: For each block, of how many of its branches one is left in the machine code, or 0 for none.
    kept: Ints
    #: The block that a branch which is not left would have gone to.
    stays: Ints


@compiled
def mispredictions(
    blocks: Ints, kept: Ints, stays: Ints, tables: Ints, passed: Ints, past: Ints, missed: Ints
) -> None:
    """Tagged tables over ever longer histories, of which the longest that matches guesses."""
    seen, entries = 0, tables.shape[1]
    for at in range(len(blocks) - 1):
        block, target = blocks[at], blocks[at + 1]
        passed[block] += 1
        if not kept[block] or (target == stays[block] and passed[block] < kept[block]):
            continue
        passed[block] = 0
        table, slot = len(HISTORIES), 0
        while table:
            table -= 1
            tag = _tag(past, seen, table, block)
            slot = (tag >> 20) % entries
            if tables[table, slot, _TAG] == tag:
                break
        right = tables[table, slot, _TARGET] == target
        confidence = min(3, tables[table, slot, _CONFIDENCE] + (1 if right else -1))
        tables[table, slot, _CONFIDENCE] = max(0, confidence)
        if confidence < 0:
            tables[table, slot, _TARGET] = target
        for longer in range(table + 1, 0 if right else len(HISTORIES)):
            tag = _tag(past, seen, longer, block)
            slot = (tag >> 20) % entries
            if not tables[longer, slot, _CONFIDENCE]:
                tables[longer, slot, _TAG], tables[longer, slot, _TARGET] = tag, target
                break
            tables[longer, slot, _CONFIDENCE] -= 1
        missed[at] = not right
        past[(seen + 1) % RING] = past[seen % RING] * _MIX + target
        seen += 1


@compiled
def _tag(past: Ints, seen: int, table: int, block: int) -> int:
    """`past` holds running hashes, so that of the last n targets is a difference of two."""
    history = past[seen % RING] - past[(seen - HISTORIES[table]) % RING] * _POWERS[table]
    return (history + block * 0x10001) * _MIX


@compiled
def run(
    blocks: Ints,
    missed: Ints,
    listing: Listing,
    limits: tuple[float, float, float, float],
    ready: Floats,
    free: Floats,
    flying: Floats,
    stored: Ints,
    stored_at: Floats,
    cycles: Floats,
) -> None:
    """Gives each block the cycles by which it put off retirement."""
    width, window, penalty, jump = limits
    starts, fields, costs, values, kept, _ = listing
    issued = retired = slots = jumped = 0.0
    oldest = newest = 0
    for at in range(len(blocks) - 1):
        block, before = blocks[at], retired
        for row in range(starts[block], starts[block + 1]):
            kind, unit = fields[row, KIND], fields[row, UNIT]
            a, b, c = fields[row, A], fields[row, B], fields[row, C]
            slots += costs[row, SLOTS]
            issued += costs[row, SLOTS] / width
            while oldest < newest and (
                slots - flying[oldest % RING, 0] > window or newest - oldest == RING
            ):
                issued = max(issued, flying[oldest % RING, 1])
                oldest += 1
            # A unit limits the rate of its operations, and not their order.
            free[unit] = max(free[unit], issued) + costs[row, BUSY]
            free[LINES] = max(free[LINES], issued) + costs[row, MEMORY]
            start = max(ready[a], ready[b], ready[c], free[unit] - costs[row, BUSY])
            done = start + costs[row, LATENCY] + costs[row, WAIT]
            value = values[a] + values[b] * fields[row, SCALE] + values[c]
            cell = (values[a] * _MIX >> 32) % len(stored)
            if kind == PRODUCT:
                value = values[a] * values[b]
            elif kind == OPAQUE:
                value = (value ^ value >> 29) * _MIX + row
            elif kind == STORE:
                stored[cell, 0], stored[cell, 1], stored_at[cell] = values[a], values[b], start
            elif kind == LOAD and stored[cell, 0] == values[a]:
                value = stored[cell, 1]
                done = max(done, stored_at[cell] + costs[row, FORWARD])
            elif kind == LOAD:
                value = (value ^ value >> 29) * _MIX
            elif kind == BRANCH and missed[at]:
                issued = max(issued, done + penalty)
            if costs[row, MEMORY]:
                done = max(done, free[LINES])
            ready[fields[row, TO]], values[fields[row, TO]] = done, value
            retired = max(retired, done)
            flying[newest % RING, 0], flying[newest % RING, 1] = slots, retired
            newest += 1
        if kept[block] and blocks[at + 1] != block + 1:
            # A jump also wastes the rest of the cycle's fetch.
            issued = jumped = max(issued + _WASTED / kept[block], jumped + jump / kept[block])
        retired = max(retired, issued)
        cycles[at] = retired - before
