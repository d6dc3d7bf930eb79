"""A function's arguments: copied, compared and described."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import typed
from numpy.lib.array_utils import byte_bounds

_CONTAINERS = (typed.Dict, typed.List, typed.Set)
_ALIGNMENT = 64
_MOST_CHARACTERS = 40


def copied(values: tuple[Any, ...]) -> tuple[Any, ...]:
    """A deep copy in which arrays keep their strides, and overlap as they did."""
    parts = list(_parts(values))
    arrays = sorted((a for a in parts if isinstance(a, np.ndarray) and a.size), key=byte_bounds)
    copies = {id(each): _refilled(each) for each in parts if isinstance(each, _CONTAINERS)}
    while arrays:
        (start, stop), count = byte_bounds(arrays[0]), 1
        while count < len(arrays) and byte_bounds(arrays[count])[0] < stop:
            stop, count = max(stop, byte_bounds(arrays[count])[1]), count + 1
        room = np.empty(stop - start + _ALIGNMENT, np.uint8)
        shift = (start - room.ctypes.data) % _ALIGNMENT - start
        for array in arrays[:count]:
            twin = np.ndarray(
                array.shape, array.dtype, room, array.ctypes.data + shift, array.strides
            )
            twin[...] = array
            twin.flags.writeable = array.flags.writeable
            copies[id(array)] = twin
        del arrays[:count]
    return copy.deepcopy(values, copies)


def _refilled(container: Any) -> Any:
    """Numba's own `copy` shares the arrays inside."""
    twin = container.copy()
    if not isinstance(container, typed.Set):
        keys = list(container) if isinstance(container, typed.Dict) else range(len(container))
        for key, value in zip(keys, copied(tuple(container[key] for key in keys)), strict=True):
            twin[key] = value
    return twin


def _parts(values: tuple[Any, ...]) -> Iterator[Any]:
    waiting = list(values)
    while waiting:
        value = waiting.pop()
        if isinstance(value, tuple | list):
            waiting += value
        else:
            yield value


def is_unchanged(before: object, after: object) -> bool:
    """False also where that is not quick to tell."""
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        bits = f"u{before.itemsize}" if before.itemsize in (1, 2, 4, 8) else before.dtype
        return np.array_equal(before.view(bits), after.view(bits))
    return before is after


def described(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}[{','.join(map(str, value.shape))}]"
    return literal(value) or f"<{type(value).__name__}>"


def literal(value: object) -> str:
    """A number or a short string as code, and otherwise nothing."""
    if not isinstance(value, int | float | complex | str | np.number | None):
        return ""
    text = repr(value.item() if isinstance(value, np.number) else value)
    return text if len(text) <= _MOST_CHARACTERS else ""
