"""The most instructions that the top k frames cover without overlap, for 32 values of k at once.

This is weighted interval scheduling. With `best[i]` the most that can be covered up to position
i, and a frame of `length` paths ending there,

    best[i] = max(best[i - 1], best[i - length] + size)

Each k is a lane of one vector, in which a frame that ranks below k gains nothing.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from atlaslab.frames.stream import Piece
from atlaslab.trace.compiled import compiled

LANES = 32
_FOLD = 1 << 30  # lanes have 32 bits, so what they hold moves to the totals now and then


class Tiling:
    """Covers a stream with the first `first + 1`, ..., `first + LANES` frames of one length."""

    def __init__(self, length: int, sizes: np.ndarray, ending: np.ndarray, first: int) -> None:
        self.length = length
        # A row for each frame, and a last one for positions where none ends.
        sizes = np.append(sizes, 0)
        within = np.arange(len(sizes))[:, None] <= first + np.arange(LANES)
        self.gains = _aligned(len(sizes))
        self.gains[:] = sizes[:, None] * within
        self.rows = np.where(ending < 0, len(sizes) - 1, ending).astype(np.uint32)
        self.ring = _aligned(1 << length.bit_length())
        self.skipped = np.zeros(len(sizes), np.int64)
        self.totals = np.zeros(LANES, np.int64)
        self.now = 0

    def read(self, piece: Piece, states: np.ndarray) -> None:
        self.now = _tile(
            states[: piece.stop], piece.weights, self.rows, self.gains, self.length,
            _FOLD // max(int(self.gains.max()), 1), self.ring, self.now, self.skipped, self.totals,
        )  # fmt: skip

    def covered(self) -> np.ndarray:
        return self.totals + self.ring[self.now] + self.skipped @ self.gains.astype(np.int64)


def _aligned(rows: int) -> np.ndarray:
    """Vectors that straddle no more cache lines than they must."""
    room = np.zeros(rows * LANES + 16, np.int32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * LANES].reshape(rows, LANES)


@intrinsic
def _relax(_: Any, ring: Any, now: Any, before: Any, back: Any, gains: Any, row: Any) -> Any:
    """`ring[now] = maximum(ring[before], ring[back] + gains[row])` as vector instructions.

    Written as a loop it is several times slower, since the rows might overlap.
    """
    vector = ir.VectorType(ir.IntType(32), LANES)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def address(array: int, index: int) -> Any:
            data = context.make_array(signature.args[array])(
                context, builder, arguments[array]
            ).data
            at = context.cast(builder, arguments[index], signature.args[index], numba.uint64)
            return builder.gep(builder.bitcast(data, vector.as_pointer()), [at])

        def load(array: int, index: int) -> Any:
            return builder.load(address(array, index), align=4, typ=vector)

        without, taking = load(0, 2), builder.add(load(0, 3), load(4, 5))
        best = builder.select(builder.icmp_signed(">", taking, without), taking, without)
        builder.store(best, address(0, 1), align=4)
        return context.get_dummy_value()

    return numba.void(ring, now, before, back, gains, row), generate


@compiled
def _tile(
    states: np.ndarray, weights: np.ndarray, rows: np.ndarray, gains: np.ndarray, length: int,
    safe: int, ring: np.ndarray, now: int, skipped: np.ndarray, totals: np.ndarray,
) -> int:  # fmt: skip
    mask = len(ring) - 1
    batch = max(safe // length, 1)
    for start in range(0, len(states), batch):
        for at in range(np.uint64(start), np.uint64(min(start + batch, len(states)))):
            row, steps = rows[np.uint32(states[at])], weights[at]
            before, now = now, (now + 1) & mask
            _relax(ring, now, before, (now - length) & mask, gains, row)  # type: ignore
            if steps > 1:
                # Deep in a repeat, every `length` paths add exactly one frame.
                skipped[row] += (steps - 1) // length
                for _ in range((steps - 1) % length):
                    before, now = now, (now + 1) & mask
                    _relax(ring, now, before, (now - length) & mask, gains, row)  # type: ignore
        for lane in range(LANES):
            best = ring[now, lane]
            totals[lane] += best
            for slot in range(len(ring)):
                ring[slot, lane] -= best
    return now
