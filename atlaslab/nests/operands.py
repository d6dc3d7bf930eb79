"""Reading C's expressions: the values that they compute and the elements that they name."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from atlaslab.nests.expressions import (
    BYTES,
    Access,
    Constant,
    Counted,
    Expr,
    Literal,
    Name,
    Operation,
    accesses,
    converted,
    counters_in,
    rewrite,
)
from atlaslab.nests.index import Index
from atlaslab.nests.integers import CASTS, Integers, is_unsigned, plain_type, quote
from atlaslab.nests.model import Array, NotAffine
from atlaslab.nests.surroundings import Surroundings
from atlaslab.nests.syntax import Node

_SUFFIXES = {"long": "L", "long long": "LL", "float": "f", "long double": "L"}


@dataclass(frozen=True)
class Place:
    """An array and subscripts. As a pointer's value, its last subscript is the one that moves."""

    array: str
    subscripts: tuple[Index, ...]

    def moved(self, by: Index) -> "Place":
        return Place(self.array, (*self.subscripts[:-1], self.subscripts[-1] + by))


class Operands(Integers):
    def __init__(self, function: Node, surroundings: Surroundings) -> None:
        super().__init__(function, surroundings)
        self.arrays: dict[str, Array] = {}
        # These three are by declaration. A pointer has a place, or a reason why it has none.
        self.pointers: dict[str, Place | str] = {}
        self.locals: dict[str, str] = {}
        self.constants: dict[str, Expr] = {}
        # The lengths of the inner dimensions of arrays such as double (*a)[n].
        self.lengths: dict[str, dict[int, Index]] = {}

    def value(self, node: Node) -> Expr:
        kind, children, of = node.kind, node.children, plain_type(node.type)
        if of not in BYTES:
            raise NotAffine(f"{quote(node)} has the type `{node.type}`, which is not a number")
        if (
            kind in ("ParenExpr", "ConstantExpr")
            or node.opcode == "__extension__"
            or node.id in self.stepped
        ):
            return self.value(children[0])
        if kind in CASTS:
            return converted(self.value(children[0]), of, "convert" if "Imp" in kind else "cast")
        if kind.endswith("Literal"):
            return self._literal(node, of)
        if kind == "DeclRefExpr" and node.target not in self.locals:
            return self._named(node, of)
        if kind in ("DeclRefExpr", "ArraySubscriptExpr", "MemberExpr") or _dereferences(node):
            return self.access(node)
        if kind == "CallExpr":
            if (name := children[0].bare.name) in self.own or not self.surroundings.is_pure(name):
                raise NotAffine(f"{quote(node)} calls a function that may have side effects")
            texts = (
                Name("int", a.text) if a.bare.kind == "StringLiteral" else a for a in children[1:]
            )
            args = (self.value(arg) if isinstance(arg, Node) else arg for arg in texts)
            return Operation(of, name, tuple(args))
        if kind == "ConditionalOperator" or node.opcode in ("&&", "||"):
            args = (arg for arg in (self.truth(children[0]), *map(self.value, children[1:])))
            return Operation(of, node.opcode or "?", tuple(args))
        changes = node.opcode in ("=", "++", "--", ",") or kind == "CompoundAssignOperator"
        if changes:
            raise NotAffine(f"{quote(node)} changes a variable in the middle of an expression")
        if kind in ("BinaryOperator", "UnaryOperator") and not node.opcode.isidentifier():
            return Operation(of, node.opcode, tuple(map(self.value, children)))
        raise NotAffine(f"{quote(node)} is a kind of expression that the model lacks")

    def truth(self, node: Node) -> Expr:
        """A condition. One on the counters alone tells the model which accesses are made."""
        test = self.affine_test(node)
        return self.value(node) if test is None else Counted("int", test)

    def affine_test(self, node: Node) -> Index | None:
        assumed = self.assumed
        with suppress(NotAffine):
            test = self.test(node)
            if test.names.isdisjoint(self.loaded) and not self.assumed.is_empty():
                return test
        self.assumed = assumed
        return None

    def access(self, node: Node) -> Access:
        of, member, whole = plain_type(node.type), "", node
        if of not in BYTES:
            raise NotAffine(f"{quote(node)} has the type `{node.type}`, which is not a number")
        while node.bare.kind == "MemberExpr":
            node = node.bare
            holder = node.children[0].type
            if "union" in holder or node.get("nonOdrUseReason"):
                raise NotAffine(f"{quote(whole)} is a member of a union")
            member, arrow, node = f".{node.name}{member}", node.get("isArrow"), node.children[0]
            if arrow:
                place = self.pointer(node)
                break
        else:
            place = self._place(node)
        if not self.arrays[place.array].local:
            self.arrays[place.array] = replace(self.arrays[place.array], element=of)
        return Access(of, place.array, place.subscripts, member)

    def pointer(self, node: Node) -> Place:
        kind, children, cast = node.kind, node.children, node.get("castKind")
        if kind == "ParenExpr" or cast == "NoOp":
            return self.pointer(children[0])
        if node.id in self.stepped or (
            cast == "LValueToRValue" and node.bare.kind == "DeclRefExpr"
        ):
            node = children[0]
            known = self.pointers.get(node.bare.target, "is not a parameter of the function")
            if isinstance(known, str):
                raise NotAffine(f"the pointer `{node.bare.name}` {known}")
            return known
        if cast in ("ArrayToPointerDecay", "LValueToRValue") and node.bare.kind != "MemberExpr":
            row = self._place(children[0])
            if cast == "LValueToRValue":
                self.arrays[row.array] = replace(self.arrays[row.array], rows=True)
            elif row.subscripts and not self.arrays[row.array].local:
                self._note_length(row, children[0])
            return Place(row.array, (*row.subscripts, Index()))
        if kind == "UnaryOperator" and node.opcode == "&":
            if (place := self._place(children[0])).subscripts:
                return place
        elif kind == "BinaryOperator" and node.opcode in ("+", "-"):
            return self._offset(node, int(f"{node.opcode}1"))
        raise NotAffine(f"{quote(node)} is not an array plus an affine offset")

    def invariant(self, node: Node) -> Index:
        if any(each.target in self.locals for each in node.walk()):
            raise NotAffine(f"uses {quote(node)}, which depends on data")
        try:
            value = self.value(node)
        except NotAffine:
            raise NotAffine(f"uses {quote(node)}, which is not affine") from None
        reads = accesses(value)
        if any(subscript.names for read in reads for subscript in read.subscripts):
            raise NotAffine(f"uses {quote(node)}, which is read from memory")
        if not counters_in(value).isdisjoint(self.counters):
            raise NotAffine(f"uses {quote(node)}, which is not affine in the loop counters")
        if re.search("[/%]", str(value)) or len(reads) > 1 or (reads and reads[0] != value):
            raise NotAffine(f"uses {quote(node)}, which cannot be worked out before the loops")
        # Where it is worked out, the sizes are all `long`.
        typed = rewrite(
            value, lambda p: Operation(p.type, "cast", (p,)) if isinstance(p, Name) else None
        )
        name = self.derive("size", Name(value.type, str(typed)))
        if reads:
            self.loaded[name] = reads[0].array
        return Index.of(name)

    def _place(self, node: Node) -> Place:
        node = node.bare
        if node.kind == "ArraySubscriptExpr":
            return self._offset(node, 1)
        if _dereferences(node):
            return self.pointer(node.children[0])
        if node.kind == "DeclRefExpr" and node.target in self.locals:
            return Place(self.locals[node.target], ())
        if node.kind == "DeclRefExpr" and "[" in node.type and "const" in node.type:
            self.arrays.setdefault(node.name, Array(node.name, "", apart=True))
            return Place(node.name, ())
        raise NotAffine(f"{quote(node)} is not an element of an array that the function is given")

    def _offset(self, node: Node, sign: int) -> Place:
        base, offset = sorted(node.children, key=lambda child: plain_type(child.type) in BYTES)
        place = self.pointer(base)
        try:
            return place.moved(self.index(offset) * sign)
        except NotAffine as why:
            raise NotAffine(f"the subscript of {quote(node)} {why}") from None

    def _note_length(self, row: Place, node: Node) -> None:
        fixed = re.search(r"^[^\[]*\[(\d+)\]", node.type)
        whole = row.array + "[0]" * len(row.subscripts)
        measured = Name("long", f"sizeof {whole} / sizeof {whole}[0]")
        length = int(fixed[1]) if fixed else self.derive(f"{row.array}_length", measured)
        self.lengths.setdefault(row.array, {})[len(row.subscripts)] = Index.of(length)

    def _named(self, node: Node, of: str) -> Expr:
        if node.target in self.constants:
            return self.constants[node.target]
        known = self.values.get(node.target)
        if isinstance(known, str):
            raise NotAffine(f"`{node.name}` {known}")
        if known is None:
            if (kind := node.get("referencedDecl")["kind"]) == "ParmVarDecl":
                return Name(of, node.name)
            if kind == "VarDecl" and "const" not in node.type:
                raise NotAffine(f"`{node.name}` is a global variable. Pass it as a parameter")
            return Constant(of, node.name)
        as_given = known == Index.of(node.name) and node.name not in self.counters
        return Name(of, node.name) if as_given else Counted(of, known)

    def _literal(self, node: Node, of: str) -> Expr:
        if node.kind == "ImaginaryLiteral":
            return Literal(of, f"{self.value(node.children[0])}i")
        suffix = "U" * is_unsigned(of) + _SUFFIXES.get(of.removeprefix("unsigned "), "")
        if node.kind != "FloatingLiteral":
            number = self.index(node).offset
            return Literal(of, f"({number})" if number < 0 else f"{number}{suffix}")
        if math.isinf(float(node.value)) and of != "long double":
            return Literal(of, f"__builtin_inf{suffix}()")
        exact = {"float": np.float32, "double": float, "long double": np.longdouble}[of]
        return Literal(of, f"{exact(node.value)!s}{suffix}")


def _dereferences(node: Node) -> bool:
    return node.kind == "UnaryOperator" and node.opcode == "*"
