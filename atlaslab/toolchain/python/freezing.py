"""A function with the helpers and globals that it uses, as bytes that another process compiles."""

import dis
import inspect
import linecache
import marshal
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numba
from numba.extending import is_jitted

from atlaslab.errors import AtlasError
from atlaslab.toolchain.texts import read_text

# Numba has its own versions of their functions.
_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
# The options of @njit that change what a function computes.
_MEANINGFUL = ("boundscheck", "error_model", "fastmath")


@dataclass(frozen=True)
class Frozen:
    """`pickled` loads as a Numba dispatcher, and the code of every function that it may call."""

    name: str
    file: str
    signature: inspect.Signature
    pickled: bytes
    texts: dict[str, str]


def freeze(function: Callable[..., Any]) -> Frozen:
    plain = _plain(function)
    if not isinstance(plain, FunctionType):
        raise AtlasError(
            f"{function!r} is not a plain Python function. Write one with def, and call it there."
        )
    if plain.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        raise AtlasError(
            f"{plain.__name__} does no work when it is called, since it yields or is async. "
            "Load a function that loops over it."
        )
    freezer = _Freezer()
    root = freezer.function(function)
    codes = [each.code for each in freezer.seen.values()]
    try:
        pickled = cloudpickle.dumps((root, [_Code(code) for code in codes]))
    except Exception as error:
        raise AtlasError(
            f"{plain.__name__} uses a global that cannot be compiled in ({error}). "
            "Let it use only numbers, arrays, tuples and other such functions."
        ) from None
    texts = {file_of(code): _text_of(code) for code in codes}
    signature = inspect.signature(plain, follow_wrapped=False)
    known = {file: text for file, text in texts.items() if text}
    return Frozen(plain.__name__, file_of(plain.__code__), signature, pickled, known)


def file_of(code: CodeType) -> str:
    return os.path.abspath(code.co_filename)  # noqa: PTH100 (links are left as they are)


def _text_of(code: CodeType) -> str:
    """A notebook's cell has no file, but Python keeps its lines for tracebacks."""
    file = Path(code.co_filename)
    return read_text(file) if file.is_file() else "".join(linecache.getlines(code.co_filename))


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of its inner functions and comprehensions."""
    waiting = [code]
    while waiting:
        yield (each := waiting.pop())
        waiting += [inner for inner in each.co_consts if isinstance(inner, CodeType)]


def _plain(function: object) -> object:
    """What @njit or @al.optimize was given."""
    return getattr(function, "py_func", function)


class _Code:
    """cloudpickle would leave out the name of its file."""

    def __init__(self, code: CodeType) -> None:
        self.marshalled = marshal.dumps(code, 2)  # Later versions vary with reference counts.

    def __reduce__(self) -> tuple[Any, ...]:
        return marshal.loads, (self.marshalled,)


class _Function:
    """Unpickles as a dispatcher. Its globals come second, since they may lead back to it."""

    def __init__(self, plain: FunctionType, options: dict[str, Any]) -> None:
        self.code, self.defaults, self.options = plain.__code__, plain.__defaults__, options
        self.globals: dict[str, object] = {}
        self.cells: list[object] = []

    def __reduce__(self) -> tuple[Any, ...]:
        made = (_Code(self.code), self.defaults, self.options)
        return _dispatcher, made, (self.globals, self.cells), None, None, _fill


class _Module(dict[str, object]):
    """Unpickles as a module with these attributes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ModuleType, ("frozen",), dict(self)


def _dispatcher(code: CodeType, defaults: tuple[Any, ...] | None, options: dict[str, Any]) -> Any:
    cells = tuple(CellType() for _ in code.co_freevars)
    return numba.njit(
        FunctionType(code, {"__name__": "__main__"}, None, defaults, cells), **options
    )


def _fill(dispatcher: Any, state: tuple[dict[str, object], list[object]]) -> None:
    dispatcher.py_func.__globals__.update(state[0])
    for cell, value in zip(dispatcher.py_func.__closure__ or (), state[1], strict=True):
        cell.cell_contents = value


class _Freezer:
    def __init__(self) -> None:
        self.seen: dict[object, _Function] = {}

    def function(self, function: Any) -> _Function:
        if function in self.seen:
            return self.seen[function]
        plain: Any = _plain(function)
        given = function.targetoptions if is_jitted(function) else {}
        options = {name: given[name] for name in _MEANINGFUL if name in given}
        if is_jitted(function) and function.locals:
            options["locals"] = function.locals
        frozen = self.seen[function] = _Function(plain, options)
        codes = list(nested(plain.__code__))
        names = list(dict.fromkeys(name for code in codes for name in code.co_names))
        read = (i for code in codes for i in dis.get_instructions(code))
        for name in dict.fromkeys(i.argval for i in read if i.opname == "LOAD_GLOBAL"):
            if name in plain.__globals__:
                frozen.globals[name] = self._value(plain.__globals__[name], names)
        frozen.cells = [self._value(cell.cell_contents, names) for cell in plain.__closure__ or ()]
        return frozen

    def _value(self, value: Any, names: list[str], within: tuple[ModuleType, ...] = ()) -> object:
        """`names` has every attribute that the code may read from a module."""
        if isinstance(value, ModuleType) and _is_users(value.__name__) and value not in within:
            # A stub's lazy names are not in the module's dictionary yet.
            present = (name for name in names if name in dir(value))
            return _Module(
                (name, self._value(getattr(value, name), names, (*within, value)))
                for name in present
            )
        plain = _plain(value) if callable(value) else None
        if not isinstance(plain, FunctionType) or not _is_users(plain.__module__ or ""):
            return value
        # A run is traced on one thread, where a parallel loop is a loop.
        is_pfor = plain.__name__ == "pfor" and plain.__module__.startswith("atlaslab.")
        return range if is_pfor else self.function(value)


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
