"""The values that compiled code starts from. It checks each of them on every call."""

import types
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import (
    Kind,
    Opaque,
    Scalar,
    Static,
    Tuple,
    array_kind,
    is_array,
    is_number,
    scalar,
)
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.runtime import Unbound

LIBRARIES = ("numpy", "scipy", "math", "cmath", "heapq", "builtins", "operator", "atlaslab")
LONGEST_TUPLE = 16
# In a large array, an axis up to this long is compiled in, so that its loop unrolls.
SHORT_AXIS = 8
LARGE_ARRAY = 256


@dataclass(eq=False, repr=False)
class Input:
    """Found by `how`: an argument, the function, or `parent`'s attribute, item or "itself"."""

    number: int
    how: str
    parent: "Input | None"
    key: Any
    label: str
    value: Any
    kind: Kind = None

    def __repr__(self) -> str:
        return f"Input({self.number})"

    def now(self, arguments: Any) -> Any:
        """Its value in a call with these arguments."""
        if self.parent is None:
            return arguments[self.key] if self.how == "argument" else self.value
        parent = self.parent.now(arguments)
        return getattr(parent, self.key) if self.how == "attribute" else parent[self.key]


class Inputs:
    def __init__(self, general: bool) -> None:
        self.all: list[Input] = []
        self.general = general
        self._known: dict[tuple[Any, ...], Input] = {}

    def get(self, how: str, parent: Input | None, key: Any, label: str, value: Any) -> Input:
        if (found := self._known.get((how, parent, key))) is None:
            found = Input(len(self.all), how, parent, key, label, value)
            self._known[how, parent, key] = found
            self.all.append(found)
        return found

    def attribute(self, parent: Input, name: str) -> Input:
        value = getattr(parent.value, name, Unbound)
        return self.get("attribute", parent, name, f"{parent.label}.{name}", value)

    def item(self, parent: Input, key: Any) -> Input:
        return self.get("item", parent, key, f"{parent.label}[{key!r}]", parent.value[key])

    def outer(self, function: Input, name: str) -> Node | None:
        """What `name` means outside `function`: a variable of its closure, or a global."""
        free = function.value.__code__.co_freevars
        if name in free:
            cell = self.item(self.attribute(function, "__closure__"), free.index(name))
            try:
                value = cell.value.cell_contents
            except ValueError:
                return None
            return self.node(self.get("attribute", cell, "cell_contents", name, value))
        scope = self.attribute(function, "__globals__")
        node = self.node(self.get("global", scope, name, name, scope.value.get(name, Unbound)))
        if node.kind != Static(Unbound):
            return node
        builtins = function.value.__builtins__
        return const(builtins[name]) if name in builtins else None

    def node(self, found: Input) -> Node:
        """The input as an expression. From now on, calls are checked against its kind."""
        if found.kind is None:
            found.kind = self._kind(found)
        if isinstance(found.kind, Tuple):
            items = [self.node(self.item(found, place)) for place in range(len(found.value))]
            return Node("tuple", Tuple(tuple(item.kind for item in items)), tuple(items))
        if isinstance(found.kind, Static):
            return Node("const", found.kind)
        return Node("input", found.kind, data=found)

    def pin(self, found: Input) -> Any:
        """Compile for this number alone."""
        found.kind = replace(found.kind, value=found.value)
        return found.value

    def _kind(self, found: Input) -> Kind:
        value = found.value
        if is_number(value):
            kind: Scalar = scalar(type(value))
            return kind
        if is_array(value):
            return array_kind(value, self._dims(value))
        if type(value) is tuple and len(value) <= LONGEST_TUPLE:
            return Tuple((None,) * len(value))
        if _is_fixed(value) and not (self.general and type(value) is str):
            return Static(value)
        if runtime.is_sparse(value) and value.ndim == 2:
            traits = runtime.traits(value)
            self.get("call", found, runtime.traits, "", traits).kind = Static(traits)
            if traits.format in ("csr", "csc", "coo"):
                self.node(self.attribute(found, "data"))
            return Opaque(type(value), traits, found)
        return Opaque(type(value), source=found)

    def _dims(self, value: np.ndarray) -> tuple[int | None, ...]:
        if self.general or value.ndim == 1:
            return (None,) * value.ndim
        longest = SHORT_AXIS if value.size >= LARGE_ARRAY else 1
        return tuple(length if 0 < length <= longest else None for length in value.shape)


def is_library(value: Any) -> bool:
    """Whether it is, or comes from, a module whose functions do not change."""
    is_module = isinstance(value, types.ModuleType)
    name = value.__name__ if is_module else getattr(value, "__module__", None)
    return isinstance(name, str) and name.lstrip("_").partition(".")[0] in LIBRARIES


def _is_fixed(value: Any) -> bool:
    if value is None or isinstance(value, np.dtype | np.ufunc) or type(value) is str:
        return True
    if isinstance(value, type):
        return is_library(value) or issubclass(value, BaseException)
    if isinstance(value, types.ModuleType | types.FunctionType | types.BuiltinFunctionType):
        return is_library(value)
    # NumPy's own functions are instances of a dispatcher class, and its random ones are methods.
    owner = getattr(value, "__self__", None)
    return type(value) is type(np.sum) or owner is runtime.GLOBAL_RANDOM
