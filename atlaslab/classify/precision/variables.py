"""The doubles of some C, and the same C with some of them as floats.

Variables that point to the same numbers must have one type, so they are chosen together.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from networkx.utils import UnionFind

from atlaslab.nests.syntax import Node
from atlaslab.outlining.text import Edit, edited

#: Variables that are floats or doubles together, by name.
Group = tuple[str, ...]

_FIXED = "fixed"
_DECLARATIONS = ("VarDecl", "ParmVarDecl")
# These hand a pointer on, or use what it points to.
_PASSING = frozenset({
    "ParenExpr", "ImplicitCastExpr", "UnaryOperator", "BinaryOperator", "CompoundAssignOperator",
    "ConditionalOperator", "ArraySubscriptExpr", "InitListExpr", "DeclRefExpr", *_DECLARATIONS,
    "ImplicitValueInitExpr",
})  # fmt: skip
_MATHS = frozenset({
    "sqrt", "cbrt", "fabs", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "sin",
    "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "erf", "erfc", "hypot",
    "floor", "ceil", "round", "trunc", "rint", "fmod", "fmin", "fmax", "fma", "copysign",
})  # fmt: skip
_QUALIFIERS = re.compile(rb"(\s*\b(const|volatile)\b)*")


class Doubles:
    def __init__(self, tree: Node, kernel: str) -> None:
        own = [top for top in tree.children if top.source and not top.get("isImplicit")]
        self._source, self._kernel = own[-1].source, kernel
        self._nodes = [node for top in own if top.kind != "RecordDecl" for node in top.walk()]
        self._functions = {top.name: top for top in own if top.kind == "FunctionDecl" and top.body}
        aliases = [n.name for n in self._nodes if n.kind == "TypedefDecl" and n.type == "double"]
        words = "|".join(map(re.escape, ["double", *aliases]))
        self._word = re.compile(rf"\b({words})\b".encode())
        self._sets = UnionFind()
        for node in self._nodes:
            self._sets.union(node.id, *self._sharing(node))

    @cached_property
    def variables(self) -> dict[str, Node]:
        """A helper's are called `helper.name`, and a second `name` is `name#2`."""
        found, seen = {}, Counter[str]()
        for node in self._nodes:
            owner = next((n for n in node.ancestors() if n.kind == "FunctionDecl"), None)
            if self._type_word(node) and node.name and (owner is None or owner.body):
                inside = f"{owner.name}." if owner and owner.name != self._kernel else ""
                seen[name := inside + node.name] += 1
                found[name + f"#{seen[name]}" * (seen[name] > 1)] = node
        return found

    def join(self, names: Iterable[str]) -> None:
        self._sets.union(*(self.variables[name].id for name in names))

    def fix(self, names: Iterable[str]) -> None:
        self._sets.union(_FIXED, *(self.variables[name].id for name in names))

    def groups(self) -> list[Group]:
        """Those that are free to change."""
        found = defaultdict(list)
        for name, node in self.variables.items():
            found[self._sets[node.id]].append(name)
        return [tuple(names) for root, names in found.items() if root != self._sets[_FIXED]]

    def rewritten(self, floats: Collection[str]) -> str:
        """Constants, casts and maths functions follow the variables that they are used with.

        double s = 0.5 * sqrt(x[i]), t;    =>    float s = 0.5f * sqrtf(x[i]); double t;
        """
        chosen = {self._sets[self.variables[name].id] for name in floats}
        edits = {edit for node in self._nodes for edit in self._edits(node, chosen)}
        return edited(self._source, 0, len(self._source), edits)

    def _type_word(self, node: Node) -> re.Match[bytes] | None:
        """Where a declaration says `double`."""
        if node.kind not in _DECLARATIONS or node.in_macro:
            return None
        if re.search(r"long double|_Complex|\)\s*\(", node.type):
            return None
        if not self._word.search(node.written_type.partition("[")[0].encode()):
            return None
        return self._word.search(self._source, node.start, node.stop)

    def _sharing(self, node: Node) -> Iterator[str]:
        """What else holds or leads to the same numbers as this node."""
        pointers = [child.id for child in node.children if _is_pointer(child)]
        if node.kind in _DECLARATIONS:
            yield from [_FIXED] * (not self._type_word(node))
        if node.kind == "DeclRefExpr":
            yield node.target
        elif node.opcode == "&" and node.kind == "UnaryOperator":
            yield node.children[0].bare.id
        elif node.get("castKind") == "NullToPointer":
            return
        elif node.kind in _PASSING and node.get("castKind") != "BitCast":
            yield from pointers
        elif node.kind in ("CallExpr", "FunctionDecl"):
            yield from self._passed(node)
        elif node.kind == "DeclStmt" and node.parent and node.parent.kind == "ForStmt":
            yield from (child.id for child in node.children)  # They cannot be split.
        elif node.kind == "ReturnStmt" or node.type:  # such as a cast, a member or a sizeof
            yield from [_FIXED, *pointers]

    def _passed(self, node: Node) -> list[str]:
        """Joins the arguments of a call, or a prototype's parameters, with the definition's."""
        calling = node.kind == "CallExpr"
        defined = self._functions.get(node.children[0].bare.name if calling else node.name)
        taken = [n.id for n in defined.children if n.kind == "ParmVarDecl"] if defined else []
        given = (
            node.children[1:] if calling else [n for n in node.children if n.kind == "ParmVarDecl"]
        )
        for at, each in enumerate(given):
            if _is_pointer(each) or not calling:
                self._sets.union(each.id, taken[at] if at < len(taken) else _FIXED)
        return [_FIXED]

    def _edits(self, node: Node, chosen: set[str]) -> Iterator[Edit]:
        if node.in_macro or not node.source:
            return
        if word := self._type_word(node):
            yield from self._retyped(node, word, chosen)
        elif node.type != "double":
            return
        elif _fits_a_float(node) and self._among_floats(node, chosen):
            yield Edit(node.stop, node.stop, "f")
        elif self._is_maths(node) and self._among_floats(node, chosen):
            yield Edit(node.children[0].bare.stop, node.children[0].bare.stop, "f")
        elif node.kind == "CStyleCastExpr" and _follows(node.children[0].bare):
            word = self._word.search(self._source, node.start, node.children[0].start)
            if word and self._among_floats(node, chosen):
                yield Edit(*word.span(), "float")

    def _retyped(self, node: Node, word: re.Match[bytes], chosen: set[str]) -> Iterator[Edit]:
        """Declarators that share a type all start where it does."""
        assert node.parent
        together = [each for each in node.parent.children if each.span[0] == node.start]
        if together[0] is not node:
            return
        if self._sets[node.id] in chosen:
            yield Edit(*word.span(), "float")
        after = _QUALIFIERS.match(self._source, word.end())
        around = (
            self._source[node.start : word.start()].decode(),
            after[0].decode() if after else "",
        )
        for left, right in pairwise(together):
            if (narrow := self._sets[right.id] in chosen) != (self._sets[left.id] in chosen):
                comma = self._source.index(b",", left.stop)
                type_ = ("float" if narrow else "double").join(around)
                gap = "" if self._source[comma + 1 : comma + 2].isspace() else " "
                yield Edit(comma, comma + 1, f"; {type_}{gap}")

    def _is_maths(self, node: Node) -> bool:
        name = node.children[0].bare.name if node.kind == "CallExpr" else ""
        return name in _MATHS and name not in self._functions

    def _among_floats(self, node: Node, chosen: set[str]) -> bool:
        """Whether the nearest expression around it that has any variables has only floats."""
        for around in (node, *node.ancestors()):
            if around.kind in _DECLARATIONS:
                return self._sets[around.id] in chosen
            if not around.type:
                break
            if used := set(self._storage(around)):
                return used <= chosen
        return False

    def _storage(self, expression: Node) -> Iterator[str]:
        """The sets of the doubles that its arithmetic reads or writes."""
        waiting = [expression]
        while waiting:
            node = waiting.pop()
            is_place = node.kind in ("DeclRefExpr", "ArraySubscriptExpr", "MemberExpr")
            is_place |= node.kind == "UnaryOperator" and node.opcode == "*"
            if is_place or (node.kind == "CallExpr" and not self._is_maths(node)):
                yield from [self._sets[node.id]] * bool(re.search(r"\bdouble$", node.type))
            else:
                waiting += node.children


def _is_pointer(node: Node) -> bool:
    return "*" in node.type or "[" in node.type


def _fits_a_float(node: Node) -> bool:
    """Whether it is a constant that a float's suffix would not turn into 0 or infinity."""
    if node.kind != "FloatingLiteral":
        return False
    size, limits = float(node.get("value")), np.finfo(np.float32)
    return size == 0 or float(limits.tiny) <= size <= float(limits.max)


def _follows(node: Node) -> bool:
    """Whether a cast of it to double only makes a constant or an integer real."""
    return _fits_a_float(node) or not re.search(r"\b(double|float)\b", node.type)
