"""How the loops over traces and graphs are compiled, and kept for the next process."""

import functools
import hashlib
import inspect
from collections.abc import Callable
from numbers import Number
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys

Function = Callable[..., Any]

# They allocate nothing, so they can do without numba's reference counts, which would otherwise
# be updated, atomically, for each array at each call and at many branches.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# For functions that only compiled code calls. With no wrapper for Python, they compile sooner.
_UNWRAPPED: dict[str, Any] = {**_OPTIONS, "no_cpython_wrapper": True}
internal: Callable[[Function], Function] = njit(**_UNWRAPPED)


def compiled(function: Function) -> Function:
    """Machine code in place of `function`, made at its first call after installing."""
    dispatcher: Any = njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own first loads all that compiling would need, SciPy included: half a second.
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        # Numba watches only the function's own file, and so would outlive an upgrade of another.
        return (*super()._index_key(sig, codegen), _built_from(self._py_func))


@functools.cache
def _built_from(function: Function) -> str:
    """A digest of the code and the constants that are compiled into `function`."""
    parts, waiting, seen = [repr(_OPTIONS)], [function], {function}
    while waiting:
        each = waiting.pop()
        code = each.__code__
        parts += [repr(code.co_code), repr(code.co_names)]
        values = [*code.co_consts, *map(each.__globals__.get, code.co_names)]
        for module in filter(inspect.ismodule, values[:]):
            values += map(vars(module).get, code.co_names)
        for value in values:
            if isinstance(value, Dispatcher) and value.py_func not in seen:
                seen.add(value.py_func)
                waiting.append(value.py_func)
            elif isinstance(value, Number | tuple):
                parts.append(repr(value))
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()
