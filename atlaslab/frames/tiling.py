"""The most instructions that the top k frames cover without overlap, for 32 values of k at once.

This is weighted interval scheduling. With `best[i]` the most that can be covered up to position
i, and a frame of `length` paths ending there,

    best[i] = max(best[i - 1], best[i - length] + size)

Each k is a lane of one vector, in which a frame that ranks below k gains nothing.
"""

from typing import Any, no_type_check

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, models, register_model

from atlaslab.frames.stream import Piece
from atlaslab.trace.compiled import compiled

LANES = 32
_VECTOR = ir.VectorType(ir.IntType(32), LANES)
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


class _Lanes(numba.types.Type):
    """A row as one LLVM vector, which stays in registers. A loop over lanes is far slower."""

    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, type_: _Lanes) -> None:
        super().__init__(manager, type_, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of the row that the first two arguments name."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    row = context.cast(builder, arguments[1], signature.args[1], numba.uint64)
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


@intrinsic
def _load(_: Any, rows: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, *call: Any) -> Any:
        return builder.load(_address(context, builder, *call), align=4, typ=_VECTOR)

    return _Lanes()(rows, row), generate


@intrinsic
def _relax(_: Any, rows: Any, row: Any, best: Any, back: Any, gain: Any) -> Any:
    """`rows[row] = maximum(best, back + gain)`, which is also the result."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        without, taking = arguments[2], builder.add(*arguments[3:])
        better = builder.select(builder.icmp_signed(">", taking, without), taking, without)
        builder.store(better, _address(context, builder, signature, arguments), align=4)
        return better

    return _Lanes()(rows, row, best, back, gain), generate


@compiled
@no_type_check
def _tile(
    states: np.ndarray, weights: np.ndarray, rows: np.ndarray, gains: np.ndarray, length: int,
    safe: int, ring: np.ndarray, now: int, skipped: np.ndarray, totals: np.ndarray,
) -> int:  # fmt: skip
    mask = len(ring) - 1
    batch = max(safe // length, 1)
    for start in range(0, len(states), batch):
        best = _load(ring, now)
        for at in range(np.uint64(start), np.uint64(min(start + batch, len(states)))):
            row, repeats = rows[np.uint32(states[at])], weights[at] - 1
            now = (now + 1) & mask
            best = _relax(ring, now, best, _load(ring, (now - length) & mask), _load(gains, row))
            if repeats:
                # Deep in a repeat, every `length` paths add exactly one frame.
                skipped[row] += repeats // length
                for _ in range(repeats % length):
                    now = (now + 1) & mask
                    best = _relax(
                        ring, now, best, _load(ring, (now - length) & mask), _load(gains, row)
                    )
        for lane in range(LANES):
            covered = ring[now, lane]
            totals[lane] += covered
            for slot in range(len(ring)):
                ring[slot, lane] -= covered
    return now
