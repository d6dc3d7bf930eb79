"""How the loops over traces and graphs are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit

# They allocate nothing, so they can do without numba's reference counts, which would otherwise
# be updated, atomically, for each array at each call and at many branches.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
compiled: Callable[[Callable[..., Any]], Callable[..., Any]] = njit(**_OPTIONS)
