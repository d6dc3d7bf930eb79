"""Single random numbers, drawn by NumPy's C routines from NumPy's own stream."""

import ctypes
import functools
from collections.abc import Sequence

import llvmlite.binding as llvm
import numpy as np

from atlaslab.arrays.native.code import F64, FALSE, I8, I64, ONE, PTR, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.runtime import Failure

_ROUTINES = ("standard_uniform", "standard_normal", "bounded_uint64")


@functools.cache
def are_available() -> bool:
    """NumPy exports them for cffi, from the module that defines Generator."""
    library = ctypes.CDLL(np.random._generator.__file__)  # type: ignore[attr-defined]
    found = {name: getattr(library, f"random_{name}", None) for name in _ROUTINES}
    for name, routine in found.items():
        if routine:
            llvm.add_symbol(f"atlaslab_{name}", ctypes.cast(routine, ctypes.c_void_p).value)
    return all(found.values())


def draw(e: Emitter, name: str, stream: Value, args: Sequence[Value]) -> Value:
    b, state = e.b, e.b.inttoptr(stream, PTR)
    if name in ("randint", "integers"):
        e.check(e.test(args[0], "<", args[1]), Failure.DRAW)
        span, is_legacy = b.sub(b.sub(args[1], args[0]), ONE), name == "randint"
        # The old generator rejects what is beyond the span under a mask that covers it.
        unused = e.call("llvm.ctlz.i64", I64, b.or_(span, ONE), FALSE)
        mask = b.lshr(I64(-1), unused)
        return e.call(
            "atlaslab_bounded_uint64", I64, state, args[0], span, mask, I8(int(is_legacy))
        )
    if not args:
        return e.call(f"atlaslab_standard_{name}", F64, state)
    scale = args[1] if name == "normal" else b.fsub(args[1], args[0])
    usual = b.and_(b.fcmp_ordered(">", scale, F64(0)), b.fcmp_ordered("<", scale, F64(np.inf)))
    e.check(b.or_(usual, e.test(b.bitcast(scale, I64), "==", 0)), Failure.DRAW)
    return b.fadd(args[0], b.fmul(scale, e.call(f"atlaslab_standard_{name}", F64, state)))
