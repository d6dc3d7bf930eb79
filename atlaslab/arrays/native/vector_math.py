"""exp, log and their kin for several elements at once, from the C library's libmvec.

Where it has no routine, the function is left to NumPy, whose own may be vectorised.
"""

import ctypes
import functools
import platform
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target

_SAME = "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh cbrt hypot erf erfc"
FUNCTIONS = {name: name for name in _SAME.split()} | {"power": "pow", "arctan2": "atan2"}
FUNCTIONS |= {f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
_BINARY = ("power", "arctan2", "hypot")
_LIBRARY = "libmvec.so.1"


def is_simple_power(exponent: Any) -> bool:
    """Whether a few products and a square root give this power."""
    if exponent is None or isinstance(exponent, complex | np.complexfloating):
        return False
    return bool(abs(exponent) <= 8 and float(2 * float(exponent)).is_integer())


@functools.cache
def library() -> tuple[Any, str, int] | None:
    """The library, the letter that names this processor's routines, and their width in bytes."""
    features = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
    machines = {"x86_64": ("d", 32) if "+avx2" in features else ("b", 16), "aarch64": ("n", 16)}
    try:
        found = (ctypes.CDLL(_LIBRARY), *machines[platform.machine()])
    except (OSError, KeyError):
        return None
    llvm.load_library_permanently(_LIBRARY)
    return found


def c_name(name: str, dtype: np.dtype) -> str:
    return FUNCTIONS[name] + "f" * (dtype.itemsize == 4)


def routine(name: str, dtype: np.dtype) -> tuple[str, int] | None:
    """The symbol, and how many elements it takes."""
    if (found := library()) is None:
        return None
    loaded, letter, width = found
    lanes = width // dtype.itemsize
    symbol = f"_ZGV{letter}N{lanes}{'v' * (1 + (name in _BINARY))}_{c_name(name, dtype)}"
    return (symbol, lanes) if hasattr(loaded, symbol) else None


def pure(module: ir.Module, name: str, kind: Any, count: int) -> ir.Function:
    if name not in module.globals:
        function = ir.Function(module, ir.FunctionType(kind, [kind] * count), name)
        set.update(function.attributes, ["nounwind", "willreturn", "memory(none)"])
    return module.globals[name]


def function(module: ir.Module, name: str, dtype: np.dtype, kind: Any) -> ir.Function:
    """A function of single elements, which LLVM's vectoriser swaps for the wide routine.

    It calls that routine too, so that equal elements give equal results wherever they lie.
    """
    single = f"element.{c_name(name, dtype)}"
    if single in module.globals:
        return module.globals[single]
    symbol, lanes = routine(name, dtype)  # type: ignore[misc]
    count = 1 + (name in _BINARY)
    wide = pure(module, symbol, ir.VectorType(kind, lanes), count)
    made = pure(module, single, kind, count)
    b = ir.IRBuilder(made.append_basic_block())
    lane, everywhere = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), lanes)([0] * lanes)
    blank = wide.return_value.type(ir.Undefined)
    args = [
        b.shuffle_vector(b.insert_element(blank, a, lane), blank, everywhere) for a in made.args
    ]
    b.ret(b.extract_element(b.call(wide, args), lane))
    made.linkage = "linkonce_odr"  # Were it internal, LLVM might change its signature.
    variant = f"_ZGV_LLVM_N{lanes}{'v' * count}_{single}({symbol})"
    set.update(made.attributes, ["noinline", f'"vector-function-abi-variant"="{variant}"'])
    return made
