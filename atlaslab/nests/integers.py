"""Reading C's integer expressions as indices, and noting what that takes for granted."""

import ctypes
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from atlaslab.nests import sets
from atlaslab.nests.expressions import BYTES, INTEGERS, Name
from atlaslab.nests.index import TESTS, Factor, Index, Op, apply, names_in, total
from atlaslab.nests.model import NotAffine, between, identifiers, unique
from atlaslab.nests.surroundings import Surroundings
from atlaslab.nests.syntax import Node

LONGEST_QUOTE = 70
CASTS = ("ImplicitCastExpr", "CStyleCastExpr")


def quote(node: Node) -> str:
    text = " ".join(node.text.split())
    return f"`{text if len(text) <= LONGEST_QUOTE else text[: LONGEST_QUOTE - 3] + '...'}`"


def plain_type(spelling: str) -> str:
    return re.sub(r"\b(const|restrict|__restrict)\b ?", "", spelling).strip()


def is_unsigned(kind: str) -> bool:
    return "unsigned" in kind or kind in ("_Bool", "bool")


class Integers:
    """What is known of the integer variables at one place in the function."""

    def __init__(self, function: Node, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        # Increments that are done before or after their statement.
        self.stepped: set[str] = set()
        self.names = set(identifiers(function.text)) | {node.name for node in function.walk()}
        self.own = {node.name for node in function.walk() if node.kind.endswith("VarDecl")}
        # By declaration: a variable's value, or why it has none that can be a subscript.
        self.values: dict[str, Index | str] = {}
        self.counters: list[str] = []
        # What holds here, from the loops and ifs around.
        self.tests: list[Index] = []
        self.derived: dict[str, Index | Name] = {}
        # The array that a derived size is read from.
        self.loaded: dict[str, str] = {}
        self.assumed = sets.ALWAYS

    @contextmanager
    def knowing(self, *tests: Index) -> Iterator[None]:
        before, self.tests = self.tests, [*self.tests, *tests]
        try:
            yield
        finally:
            self.tests = before

    def assume(self, test: Index) -> None:
        """Have the sizes checked, at run time, for this being true whenever it is reached."""
        broken = sets.where(self.counters, [*self.tests, apply("!", test)])
        self.assumed = self.assumed.subtract(broken.params()).coalesce()

    def assume_fits(self, value: Index, kind: str) -> None:
        """C wraps a value that its type cannot hold, and the model does not."""
        if (is_unsigned(kind) or BYTES[kind] < 4) and self.is_affine(value):
            bits = 1 if "ool" in kind else min(62, 8 * BYTES[kind] - (not is_unsigned(kind)))
            low = 0 if is_unsigned(kind) or kind == "char" else -(2**bits)
            self.assume(between(low, self.affine(value), 2**bits - 1))

    def index(self, node: Node) -> Index:
        """The value as a polynomial, or NotAffine with the end of a sentence that says why not."""
        kind, children = node.kind, node.children
        if plain_type(node.type) not in INTEGERS:
            raise NotAffine(f"uses {quote(node)}, which is not an integer")
        if kind == "IntegerLiteral":
            return Index.of(int(node.value))
        if kind == "CharacterLiteral":
            return Index.of(ctypes.c_int32(node.value).value)
        if kind in ("ParenExpr", "ConstantExpr") or node.id in self.stepped:
            return self.index(children[0])
        if kind in CASTS:
            return self._cast(node)
        if kind == "DeclRefExpr":
            return self._variable(node)
        if kind == "UnaryOperator" and node.opcode in ("-", "+"):
            return self.index(children[0]) * int(f"{node.opcode}1")
        if kind == "BinaryOperator" and node.opcode in ("+", "-", "*"):
            a, b = map(self.index, children)
            return a + b if node.opcode == "+" else a - b if node.opcode == "-" else a * b
        if kind == "BinaryOperator" and node.opcode in ("/", "%", "<<", ">>", "&"):
            return self._divided(node)
        if kind == "ConditionalOperator" and (extreme := self._extreme(node)) is not None:
            return extreme
        if kind == "CallExpr" and (inlined := self._inlined(node)) is not None:
            return inlined
        return self.invariant(node)

    def invariant(self, node: Node) -> Index:
        """A new size that stands for an expression which the loops do not change."""
        raise NotImplementedError

    def exact(self, node: Node) -> Index:
        """An affine value that is compared or divided, and so must not have wrapped."""
        value = self.affine(self.index(node))
        self.assume_fits(value, plain_type(node.type))
        return value

    def test(self, node: Node) -> Index:
        while node.kind == "ParenExpr":
            node = node.children[0]
        if node.opcode == "!":
            return apply("!", self.test(node.children[0]))
        if node.opcode in ("&&", "||"):
            first = self.test(node.children[0])
            with self.knowing(first if node.opcode == "&&" else apply("!", first)):
                return apply(node.opcode, first, self.test(node.children[1]))
        if node.opcode in TESTS:
            return apply(node.opcode, *map(self.exact, node.children))
        return apply("!=", self.exact(node), 0)

    def is_affine(self, index: Index) -> bool:
        return all(len(p) == 1 or not self._counts(p) for p, _ in index.terms)

    def affine(self, index: Index) -> Index:
        """The same value, with a derived size for each product of sizes."""
        if not self.is_affine(index):
            raise NotAffine(f"multiplies a loop counter by a variable, in `{index}`")

        def linear(product: tuple[Factor, ...]) -> tuple[Factor, ...]:
            if len(product) < 2:
                return product
            name = "_".join(f if isinstance(f, str) else "size" for f in product)
            return (self.derive(name, total([(product, 1)])),)

        return total((linear(product), count) for product, count in index.terms)

    def derive(self, name: str, value: Index | Name) -> str:
        known = next((each for each, same in self.derived.items() if same == value), None)
        if known is None:
            known = unique(name, self.names)
            self.names.add(known)
            self.derived[known] = value
        return known

    def quotient(self, kind: str, a: Index, b: Index) -> Index:
        """Of two sizes. It is worked out before the loops, which might never have divided."""
        name = "quotient" if kind == "/" else "remainder"
        return Index.of(self.derive(name, apply("?", b, Index.of(Op(kind, (a, b))), 0)))

    def _cast(self, node: Node) -> Index:
        value = self.index(node.children[0])
        old, new = plain_type(node.children[0].type), plain_type(node.type)
        if node.get("castKind") == "IntegralToBoolean":
            raise NotAffine(f"uses {quote(node)} as a truth value")
        if old != new and BYTES[new] < 4:
            self.assume_fits(self.affine(value), new)
        elif BYTES[new] < BYTES[old] and self.is_affine(value):
            self.assume(between(-(2**31), self.affine(value), 2**31 - 1))
        elif old != new:
            self.assume_fits(value, old)
        return value

    def _counts(self, product: Sequence[Factor]) -> bool:
        return any(not names_in(factor).isdisjoint(self.counters) for factor in product)

    def _variable(self, node: Node) -> Index:
        value = self.values.get(node.target)
        if isinstance(value, str):
            raise NotAffine(f"uses `{node.name}`, which {value}")
        if value is not None:
            return value
        outside = node.get("referencedDecl")["kind"] == "EnumConstantDecl" or "const" in node.type
        number = (
            self.surroundings.constant(node.name) if outside and node.name not in self.own else None
        )
        return self.invariant(node) if number is None else Index.of(number)

    def _inlined(self, call: Node) -> Index | None:
        """The value of a helper that only returns a formula, as `at(i, j, n)` or `min(a, b)` do."""
        helper = self.surroundings.helper(call.children[0].bare.name)
        if (
            not helper
            or not helper.body
            or [n.kind for n in helper.body.children] != ["ReturnStmt"]
        ):
            return None
        parameters = [node.id for node in helper.children if node.kind == "ParmVarDecl"]
        before = self.values
        try:
            self.values = dict(zip(parameters, map(self.index, call.children[1:]), strict=False))
            return self.index(helper.body.children[0].children[0])
        finally:
            self.values = before

    def _divided(self, node: Node) -> Index:
        op, (left, right) = node.opcode, node.children
        by = self.index(right).constant
        if op == "<<" and by is not None and 0 <= by < 31:
            return self.index(left) * 2**by
        if op == ">>" and by is not None and 0 <= by < 31:
            return apply("floor", self.exact(left), 2**by)
        if op == "&" and by is not None and by > 0 and by & (by + 1) == 0:
            value = self.affine(self.index(left))
            return value - apply("floor", value, by + 1) * (by + 1)
        if op in ("<<", ">>") and by is None:
            a, b = self.exact(left), self.exact(right)
            if (a.names | b.names).isdisjoint(self.counters):
                return Index.of(self.derive("size", apply(op, a, b)))
        if op in ("/", "%"):
            a, b = self.exact(left), self.exact(right)
            if by is not None and by > 0:
                return apply(op, a, by)
            if (a.names | b.names).isdisjoint(self.counters):
                return self.quotient(op, a, b)
            raise NotAffine(f"divides by a variable, in {quote(node)}")
        return self.invariant(node)

    def _extreme(self, node: Node) -> Index | None:
        """`a < b ? a : b` and its like, however the two sides are shifted."""
        if node.children[0].bare.opcode not in ("<", "<=", ">", ">="):
            return None
        a, b = map(self.exact, node.children[0].bare.children)
        less = node.children[0].bare.opcode[0] == "<"
        test = self.test(node.children[0])
        with self.knowing(test):
            then = self.exact(node.children[1])
        with self.knowing(apply("!", test)):
            otherwise = self.exact(node.children[2])
        if then - otherwise in (a - b, b - a):
            return apply("min" if less == (then - otherwise == a - b) else "max", then, otherwise)
        return None
