"""Digests of code and values that outlast a restart, and change when the code or a value does.

Pickle serves only as a way to visit everything that a value holds. Where in doubt, digests differ.
"""

import dis
import functools
import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

from atlaslab.sweeps import origin
from atlaslab.sweeps.parcel import CACHED_FUNCTION, essence, is_ours
from atlaslab.toolchain import Build
from atlaslab.trace.code import Code
from atlaslab.trace.launch import Ending
from atlaslab.trace.store import Trace

_CODE = ["name", "code", "consts", "names", "varnames", "freevars", "cellvars", "exceptiontable"]
_CODE += ["argcount", "posonlyargcount", "kwonlyargcount", "flags"]
# What Python keeps on a class or a module for its own purposes.
_BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl"}
_BOOKKEEPING |= {"__builtins__", "__loader__", "__spec__", "__cached__", "__warningregistry__"}
_TIMED = {"seconds", "outcome"}


def fingerprints(function: object, axes: dict[str, list[Any]]) -> tuple[str, list[list[str]]]:
    """A digest of the function with all that it refers to, and one of each value on each axis."""
    words: set[str] = set()
    whole = _digest(function, words)
    return whole, [[_digest(value, set(words)) for value in values] for values in axes.values()]


def _digest(value: object, words: set[str]) -> str:
    if type(value) in (int, float, str, bool):
        return repr(value)
    summary = hashlib.sha256()
    visitor = _Visitor(SimpleNamespace(write=summary.update), words)
    visitor.dump(value)
    for definition in visitor.definitions:  # which grows meanwhile
        visitor.dump(_contents(definition))
    # A program's time differs in each run, and so counts only for code that could ask for it.
    visitor.dump(visitor.times if words & _TIMED else None)
    visitor.dump({name: os.environ[name] for name in sorted(words & os.environ.keys())})
    return summary.hexdigest()[:32]


class _Visitor(pickle.Pickler):
    def __init__(self, file: Any, words: set[str]) -> None:
        super().__init__(file, protocol=5)
        self.words = words  # the names and strings met so far
        self.times: list[float] = []
        self.definitions: list[object] = []  # the user's functions, classes and modules
        self._numbers: dict[int, int] = {}

    def persistent_id(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            if len(value) < 100:
                self.words.add(value)
            return sys.intern(value)  # Pickle would tell equal strings apart by identity.
        if kind in (set, frozenset):  # whose order differs from process to process
            return [kind.__name__, sorted(_digest(each, self.words) for each in value)]
        if isinstance(value, ModuleType):
            return self._define(value) if origin.is_own(value.__name__) else [value.__name__]
        if isinstance(value, type) and origin.is_own(value.__module__):
            return self._define(value)
        if kind is FunctionType:
            own = origin.is_own(value.__module__) or "<" in value.__qualname__
            return self._define(value) if own else [value.__module__, value.__qualname__]
        return None

    def _define(self, definition: object) -> int:
        if id(definition) not in self._numbers:
            self._numbers[id(definition)] = len(self.definitions)
            self.definitions.append(definition)
        return self._numbers[id(definition)]

    def reducer_override(self, value: Any) -> Any:
        parts = self._parts(value)
        return NotImplemented if parts is None else (list, (type(value).__name__,), parts)

    def _parts(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # without its file and lines, since cells are renumbered
            return [getattr(value, f"co_{name}") for name in _CODE]
        if isinstance(value, Code | Build):  # large, and with a digest of their own
            return [value.name, value.key]
        if isinstance(value, Trace):
            hashed = ((c.stream, hashlib.sha256(value.compressed(c))) for c in value.chunks())
            return [(stream, summary.digest()) for stream, summary in hashed]
        if isinstance(value, Ending):
            self.times.append(value.seconds)
            return [each for name, each in vars(value).items() if name != "seconds"]
        if is_ours(value) and hasattr(type(value), "__dataclass_fields__"):
            return essence(value) if hasattr(value, "__dict__") else None
        if isinstance(value, CACHED_FUNCTION | staticmethod | classmethod):
            return [value.__wrapped__]
        if isinstance(value, property):
            return [value.fget, value.fset, value.fdel]
        if isinstance(value, functools.cached_property):
            return [value.func]
        if isinstance(value, MappingProxyType):
            return dict(value)
        if type(value).__name__ == "CPUDispatcher":  # Numba's, which holds a random identity.
            return [value.py_func, value.targetoptions]
        return None


def _contents(definition: Any) -> Any:
    if not isinstance(definition, FunctionType):
        members = {n: each for n, each in vars(definition).items() if n not in _BOOKKEEPING}
        return definition.__name__, getattr(definition, "__bases__", ()), members
    namespace = definition.__globals__
    used = {name: namespace[name] for name in _globals(definition.__code__) if name in namespace}
    cells = [cell.cell_contents for cell in definition.__closure__ or ()]
    defaults = definition.__defaults__, definition.__kwdefaults__
    return definition.__code__, used, cells, defaults, vars(definition)


def _globals(outermost: CodeType) -> Iterator[str]:
    codes = [outermost]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                yield instruction.argval
