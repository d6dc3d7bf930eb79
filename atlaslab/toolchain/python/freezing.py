"""A function with the helpers and globals that it uses, as bytes that another process compiles."""

import dis
import inspect
import linecache
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numba
from numba.core.typing.templates import builtin_registry
from numba.experimental.jitclass.base import JitClassType
from numba.extending import is_jitted

from atlaslab.errors import AtlasError
from atlaslab.ir.bodies import reach
from atlaslab.toolchain.python import thawing
from atlaslab.toolchain.python.thawing import Code, Function, Made, Module
from atlaslab.toolchain.texts import read_text

# Numba has its own versions of their functions.
_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
# The options of @njit that change what a function computes.
_MEANINGFUL = ("boundscheck", "error_model", "fastmath")


@dataclass(frozen=True)
class Frozen:
    """`pickled` has the code of every function that it may call, and then the function itself."""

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
        pickled = cloudpickle.dumps(
            ([Code(code) for code in codes], cloudpickle.dumps((root, freezer.typed)))
        )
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


def nested(code: CodeType) -> list[CodeType]:
    """The code, and that of its inner functions and comprehensions."""
    return reach([code], lambda each: (c for c in each.co_consts if isinstance(c, CodeType)))


def _plain(function: object) -> object:
    """What @njit or @al.optimize was given."""
    return getattr(function, "py_func", function)


class _Freezer:
    def __init__(self) -> None:
        self.seen: dict[object, Function] = {}
        # Those that were declared with signatures, each after its helpers.
        self.typed: list[tuple[Function, list[Any]]] = []
        self._types: dict[int, Made] = {}

    def function(self, function: Any) -> Function:
        if function in self.seen:
            return self.seen[function]
        plain: Any = _plain(function)
        given = function.targetoptions if is_jitted(function) else {}
        options = {name: given[name] for name in _MEANINGFUL if name in given}
        if is_jitted(function) and function.locals:
            options["locals"] = function.locals
        frozen = self.seen[function] = Function(plain, options)
        codes = nested(plain.__code__)
        names = list(dict.fromkeys(name for code in codes for name in code.co_names))
        read = (i for code in codes for i in dis.get_instructions(code))
        for name in dict.fromkeys(i.argval for i in read if i.opname == "LOAD_GLOBAL"):
            if name in plain.__globals__:
                frozen.globals[name] = self._value(plain.__globals__[name], names)
        frozen.cells = [self._value(cell.cell_contents, names) for cell in plain.__closure__ or ()]
        if is_jitted(function) and not function._can_compile:  # type: ignore[attr-defined]
            self.typed.append((frozen, function.nopython_signatures))
        return frozen

    def _value(self, value: Any, names: list[str], within: tuple[ModuleType, ...] = ()) -> object:
        """`names` has every attribute that the code may read from a module."""
        if isinstance(value, ModuleType) and _is_users(value.__name__) and value not in within:
            # A stub's lazy names are not in the module's dictionary yet.
            present = (name for name in names if name in dir(value))
            return Module(
                (name, self._value(getattr(value, name), names, (*within, value)))
                for name in present
            )
        if decorated := _decoration(value):
            return Made(thawing.decorated, (self.function(decorated[0]), *decorated[1:]))
        if isinstance(value, JitClassType):
            return self._type(value.class_type)  # type: ignore[attr-defined]
        plain = _plain(value) if callable(value) else None
        if not isinstance(plain, FunctionType) or not _is_users(plain.__module__ or ""):
            return value
        if overloads := _overloads(value):
            return Made(thawing.overloaded, (value, overloads))
        # A run is traced on one thread, where a parallel loop is a loop.
        is_pfor = plain.__name__ == "pfor" and plain.__module__.startswith("atlaslab.")
        return range if is_pfor else self.function(value)

    def _type(self, kind: Any) -> Any:
        """Numba's type, in which each @jitclass is made anew. One may lead back to itself."""
        if isinstance(kind, numba.types.Optional):
            return Made(numba.types.Optional, (self._type(kind.type),))
        if isinstance(kind, numba.types.ListType):
            return Made(numba.types.ListType, (self._type(kind.item_type),))
        if isinstance(kind, numba.types.ClassInstanceType):
            return Made(thawing.instance_type, (self._type(kind.class_type),))
        if isinstance(kind, numba.types.DeferredType) and id(kind) not in self._types:
            made = self._types[id(kind)] = Made(numba.deferred_type)
            made.meaning = self._type(kind.get())
        if isinstance(kind, numba.types.ClassType) and id(kind) not in self._types:
            made = self._types[id(kind)] = Made(thawing.jitted_class)
            fields = tuple((name, self._type(each)) for name, each in kind.struct.items())
            methods = map(self._functions, (kind.jit_methods, kind.jit_static_methods))
            properties = tuple(
                (name, self._functions(each)) for name, each in kind.jit_props.items()
            )
            made.args = (kind.class_name, fields, *methods, properties)
        return self._types.get(id(kind), kind)

    def _functions(self, named: dict[str, Any]) -> tuple[tuple[str, Function], ...]:
        """Not a dict, which a cycle would meet while it is still being unpickled."""
        return tuple((name, self.function(each)) for name, each in named.items())


def _decoration(value: Any) -> tuple[Any, str, tuple[Any, ...], dict[str, Any]] | None:
    """The function inside a ufunc or a stencil of Numba's, the decorator and its arguments."""
    match type(value).__name__ if type(value).__module__.startswith("numba.") else None:
        case "DUFunc":
            signatures = list(value._dispatcher.overloads) if value._frozen else []
            return value._dispatcher.py_func, "vectorize", (signatures,), {}
        case "GUFunc":
            made = value.gufunc_builder
            args = (made.signature,) if value.is_dynamic else (made._sigs, made.signature)
            return made.py_func, "guvectorize", args, {"writable_args": made.writable_args}
        case "StencilFunc":
            return value.kernel_ir.func_id.func, "stencil", (), value.options
    return None


def _overloads(function: Any) -> list[tuple[Any, dict[str, Any]]]:
    """What @overload was given for it. That of @register_jitable is the function itself."""
    kinds = [kind for value, kind in builtin_registry.globals if value is function]
    return [
        (each._overload_func, {"strict": each._strict, "prefer_literal": each.prefer_literal})
        for kind in kinds
        for each in kind.templates
        if hasattr(each, "_overload_func") and _is_users(each._overload_func.__module__ or "")
    ]


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
