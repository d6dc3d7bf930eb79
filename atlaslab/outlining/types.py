"""C types as clang spells them, such as `const double (*)[n]`."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from atlaslab.nests.syntax import Node

_QUALIFIER = r"\b(?:const|volatile|restrict|__restrict(?:__)?)\b"
_BOUND = r"\[(?:[^][]|\[[^][]*\])*\]"
_ARITHMETIC = {
    **{"_Bool": "?", "bool": "?", "char": "b", "signed char": "b", "unsigned char": "B"},
    **{"short": "h", "unsigned short": "H", "int": "i", "unsigned int": "I"},
    **{"long": "l", "unsigned long": "L", "long long": "l", "unsigned long long": "L"},
    **{"_Float16": "e", "float": "f", "double": "d", "long double": "g"},
    **{"_Complex float": "F", "_Complex double": "D"},
}


class Shape(NamedTuple):
    """A type with all its typedefs followed."""

    base: str  # "double", or "struct point"
    pointers: int
    is_array: bool
    is_pointer: bool
    is_volatile: bool

    @property
    def dtype(self) -> np.dtype | None:
        code = "i" if self.base.startswith("enum ") else _ARITHMETIC.get(self.base)
        return np.dtype(code) if code else None

    @property
    def is_scalar(self) -> bool:
        """Whether it is a pointer or a number that fits a machine word."""
        if self.is_pointer or self.is_array:
            return self.is_pointer
        return self.dtype is not None and self.dtype.kind != "c" and self.dtype.itemsize <= 8


class Types:
    """The typedefs of one file and of one of its functions."""

    def __init__(self, tree: Node, function: Node | None = None) -> None:
        nodes = [*tree.children, *(function.walk() if function else ())]
        self._typedefs = {n.name: n.written_type for n in nodes if n.kind == "TypedefDecl"}

    def shape(self, type_: str) -> Shape:
        pointers, outermost, volatile = 0, "", False
        while True:
            volatile |= bool(re.search(r"\b(?:volatile|_Atomic)\b", type_))
            plain = re.sub(_BOUND, "[]", re.sub(_QUALIFIER, "", type_))
            base = " ".join(re.split(r"[*([]", plain)[0].split())
            pointers += plain.count("*")
            at = _name_position(plain)
            if not outermost and plain[at:].startswith("["):
                outermost = "array"
            elif not outermost and plain[:at].rstrip().endswith("*"):
                outermost = "pointer"
            if self._typedefs.get(base, base) == base:
                return Shape(base, pointers, outermost == "array", outermost == "pointer", volatile)
            type_ = self._typedefs[base]


def declare(type_: str, name: str) -> str:
    """`double (*)[n]` and `A` give `double (*A)[n]`."""
    at = _name_position(type_)
    before = type_[:at].rstrip()
    return f"{before}{'' if before.endswith(('*', '(')) else ' '}{name}{type_[at:]}"


def pointer_to(type_: str) -> str:
    return declare(type_, "(*)" if type_[_name_position(type_) :].startswith("[") else "*")


def decayed(array: str) -> str:
    """`double[m][n]` gives `double (*)[n]`."""
    return pointer_to(re.sub(_BOUND, "", array, count=1))


def unqualified(type_: str) -> str:
    """Without the qualifiers of the variable itself: `const int *const` gives `const int *`."""
    at = _name_position(type_)
    star = type_.rfind("*", 0, at) + 1
    return (type_[:star] + re.sub(_QUALIFIER, "", type_[star:at]).strip() + type_[at:]).strip()


def is_constant(type_: str) -> bool:
    at = _name_position(type_)
    return bool(re.search(r"\bconst\b", type_[type_.rfind("*", 0, at) + 1 : at]))


def bounds(type_: str) -> str:
    """What stands between its brackets."""
    return " ".join(re.findall(_BOUND, type_))


def _name_position(type_: str) -> int:
    found = re.search(r"[)[]", type_)
    return found.start() if found else len(type_)
