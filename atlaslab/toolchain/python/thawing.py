"""The parts of a frozen function. Each is pickled here, and comes to life in the worker."""

import marshal
from collections.abc import Callable
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
from numba.extending import overload


class Code:
    """cloudpickle would leave out the name of its file."""

    def __init__(self, code: CodeType) -> None:
        self.marshalled = marshal.dumps(code, 2)  # Later versions vary with reference counts.

    def __reduce__(self) -> tuple[Any, ...]:
        return marshal.loads, (self.marshalled,)


class Function:
    """Unpickles as a dispatcher. Its globals come second, since they may lead back to it."""

    def __init__(self, plain: FunctionType, options: dict[str, Any]) -> None:
        self.code, self.defaults, self.options = plain.__code__, plain.__defaults__, options
        self.globals: dict[str, object] = {}
        self.cells: list[object] = []

    def __reduce__(self) -> tuple[Any, ...]:
        made = (Code(self.code), self.defaults, self.options)
        return _dispatcher, made, (self.globals, self.cells), None, None, _fill


class Module(dict[str, object]):
    """Unpickles as a module with these attributes."""

    def __reduce__(self) -> tuple[Any, ...]:
        return ModuleType, ("frozen",), dict(self)


@dataclass(eq=False)
class Made:
    """Unpickles as `make(*args)`. A deferred type is then defined as `meaning`."""

    make: Callable[..., Any]
    args: tuple[Any, ...] = ()
    meaning: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return self.make, self.args, self.meaning, None, None, _define


def decorated(dispatcher: Any, name: str, args: tuple[Any, ...], options: dict[str, Any]) -> Any:
    return getattr(numba, name)(*args, **options)(dispatcher.py_func)


def overloaded(function: Any, overloads: list[tuple[Any, dict[str, Any]]]) -> Any:
    for chooser, options in overloads:
        overload(function, **options)(chooser)
    return function


def jitted_class(name: str, fields: Any, methods: Any, static: Any, properties: Any) -> Any:
    members = {key: each.py_func for key, each in methods}
    members |= {key: staticmethod(each.py_func) for key, each in static}
    for key, sides in properties:
        members[key] = property(**{f"f{side}": each.py_func for side, each in sides})
    return numba.experimental.jitclass(list(fields))(type(name, (), members))


def instance_type(cls: Any) -> Any:
    return cls.class_type.instance_type


def _define(deferred: Any, meaning: Any) -> None:
    deferred.define(meaning)


def _dispatcher(code: CodeType, defaults: tuple[Any, ...] | None, options: dict[str, Any]) -> Any:
    cells = tuple(CellType() for _ in code.co_freevars)
    return numba.njit(
        FunctionType(code, {"__name__": "__main__"}, None, defaults, cells), **options
    )


def _fill(dispatcher: Any, state: tuple[dict[str, object], list[object]]) -> None:
    dispatcher.py_func.__globals__.update(state[0])
    for cell, value in zip(dispatcher.py_func.__closure__ or (), state[1], strict=True):
        cell.cell_contents = value
