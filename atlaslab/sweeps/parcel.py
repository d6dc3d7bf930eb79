"""The function and the grid's values as bytes, which go to each worker once and are never stored.

This module also knows how AtlasLab's results travel: without their locks, files and caches.
"""

import contextlib
import functools
import io
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

import cloudpickle

from atlaslab.errors import AtlasError
from atlaslab.sweeps import origin
from atlaslab.sweeps.grid import Axes
from atlaslab.trace.store import Trace

MAX_BYTES = 1 << 30
CACHED_FUNCTION = type(functools.cache(len))

_registry = threading.Lock()  # cloudpickle has one list of the modules to send whole.


def pack(function: Callable[..., Any], axes: Axes) -> bytes:
    """The user's own modules go along, since a worker may not have their files."""
    try:
        with _registry, _sending_own_modules():
            return _dump((function, axes))
    except AtlasError:
        raise
    except Exception:
        pass  # One of them holds, say, a lock. The workers may yet be able to import it.
    try:
        return _dump((function, axes))
    except Exception as error:
        raise AtlasError(
            f"The function, or a value that it uses, cannot be sent to a worker: {error}. "
            "Make such things as open files, locks and views inside the function."
        ) from error


def unpack(parcel: bytes) -> tuple[Callable[..., Any], Axes]:
    function, axes = cloudpickle.loads(parcel)
    return function, axes


def is_ours(value: object) -> bool:
    return str(type(value).__module__).startswith("atlaslab.")


def essence(result: object) -> dict[str, Any]:
    """The attributes of one of our results, less what it works out on demand."""
    kind = type(result)
    return {
        name: {} if name == "_made" else value  # the Kernel objects that a Kernels has handed out
        for name, value in vars(result).items()
        if not isinstance(getattr(kind, name, None), functools.cached_property)
    }


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Trace):
            _limit(value.size)
            chunks = [(c.stream, c.sequence, value.compressed(c)) for c in value.chunks()]
            return _trace, (chunks,)
        if isinstance(value, CACHED_FUNCTION) and origin.is_own(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if is_ours(value) and hasattr(type(value), "__dataclass_fields__"):
            state = essence(value) if hasattr(value, "__dict__") else None
            if state is not None:
                # A run's profile is small, and spares each worker a pass over the trace.
                state |= {name: vars(value)[name] for name in vars(value).keys() & {"_profile"}}
                return object.__new__, (type(value),), state
        return super().reducer_override(value)


def _dump(value: object) -> bytes:
    with io.BytesIO() as file:
        _Packer(file).dump(value)
        _limit(file.tell())
        return file.getvalue()


def _limit(size: int) -> None:
    if size > MAX_BYTES:
        raise AtlasError(
            f"The function uses {size / 1e9:.1f} GB of data, and at most 1 GiB can be sent to the "
            "workers. Save the data where they can read it, and open it inside the function."
        )


def _trace(chunks: list[tuple[int, int, bytes]]) -> Trace:
    trace = Trace()
    for chunk in chunks:
        trace.add(*chunk)
    return trace


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return functools.lru_cache(**parameters)(function)


@contextlib.contextmanager
def _sending_own_modules() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    files = origin.own_modules()
    # Compiled modules can only be imported, and so can the rest of their packages.
    compiled = {name.partition(".")[0] for name, file in files.items() if not file.endswith(".py")}
    names = {name for name in files if name.partition(".")[0] not in compiled} - already
    modules = [sys.modules[name] for name in names if sys.modules[name].__name__ == name]
    try:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
