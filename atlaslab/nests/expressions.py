"""The values that statements compute, as typed trees that print as C."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from atlaslab.nests.index import Index

FLOATS = frozenset({"float", "double", "long double"})
BYTES = {
    **dict.fromkeys(("_Bool", "bool", "char", "signed char", "unsigned char"), 1),
    **dict.fromkeys(("short", "unsigned short"), 2),
    **dict.fromkeys(("int", "unsigned int", "float"), 4),
    **dict.fromkeys(("long", "unsigned long", "long long", "unsigned long long", "double"), 8),
    **{"long double": 16, "_Complex float": 8, "_Complex double": 16},
}
INTEGERS = frozenset(name for name in BYTES if name not in FLOATS and "_Complex" not in name)
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_BINDING = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_ARITHMETIC, _UNARY, _TIGHTEST = _BINDING["+"], len(_LEVELS) + 1, len(_LEVELS) + 2


@dataclass(frozen=True)
class Expr:
    type: str

    def __str__(self) -> str:
        return _c(self)[0]


@dataclass(frozen=True)
class Literal(Expr):
    text: str


@dataclass(frozen=True)
class Name(Expr):
    """A value that the nest does not change, or any C that binds as tightly as a name."""

    text: str


@dataclass(frozen=True)
class Constant(Name):
    """An enumerator or a `const` from outside the function, which the compiler folds."""


@dataclass(frozen=True)
class Counted(Expr):
    """A function of the loop counters, used as a value."""

    index: Index


@dataclass(frozen=True)
class Access(Expr):
    """An element of an array, or a member of one. A scalar variable has no subscripts."""

    array: str
    subscripts: tuple[Index, ...]
    member: str = ""

    def depends_on(self, name: str) -> bool:
        return any(name in subscript.names for subscript in self.subscripts)

    def stride(self, name: str) -> int | None:
        """How many elements on this lies when `name` grows by one; None for another row."""
        if not self.depends_on(name):
            return 0
        if self.member or any(name in subscript.names for subscript in self.subscripts[:-1]):
            return None
        return self.subscripts[-1].slope(name)


@dataclass(frozen=True)
class Operation(Expr):
    """`op` is a C operator, `?`, `cast`, `convert` for an implicit cast, or a function's name."""

    op: str
    args: tuple[Expr, ...]


def parts(expr: Expr) -> Iterator[Expr]:
    """The expression and all that is in it, from left to right."""
    waiting = [expr]
    while waiting:
        yield (part := waiting.pop())
        if isinstance(part, Operation):
            waiting += reversed(part.args)


def accesses(expr: Expr) -> list[Access]:
    return [part for part in parts(expr) if isinstance(part, Access)]


def counters_in(expr: Expr) -> frozenset[str]:
    indices = [part.index for part in parts(expr) if isinstance(part, Counted)]
    indices += [subscript for access in accesses(expr) for subscript in access.subscripts]
    return frozenset().union(*(index.names for index in indices))


def rewrite(expr: Expr, change: Callable[[Expr], Expr | None]) -> Expr:
    """Replace the outermost parts for which `change` gives a replacement."""
    if (changed := change(expr)) is not None:
        return changed
    if isinstance(expr, Operation):
        return replace(expr, args=tuple(rewrite(arg, change) for arg in expr.args))
    return expr


def substitute(expr: Expr, values: Mapping[str, Index]) -> Expr:
    def change(part: Expr) -> Expr | None:
        if isinstance(part, Access):
            return replace(part, subscripts=tuple(s.substitute(values) for s in part.subscripts))
        if isinstance(part, Counted):
            return replace(part, index=part.index.substitute(values))
        return None

    return rewrite(expr, change)


def converted(expr: Expr, to: str, op: str = "convert") -> Expr:
    return expr if expr.type == to else Operation(to, op, (expr,))


def explicit(expr: Expr) -> Expr:
    """With its conversion written out, for a place where C would not make it."""
    return (
        replace(expr, op="cast") if isinstance(expr, Operation) and expr.op == "convert" else expr
    )


def is_product(expr: Expr) -> bool:
    """Whether a compiler may fuse this into an addition that uses it."""
    while isinstance(expr, Operation) and expr.op in ("-", "+") and len(expr.args) == 1:
        expr = expr.args[0]
    return isinstance(expr, Operation) and expr.op == "*"


def assignment(target: Expr, value: Expr) -> str:
    match value:
        case Operation(op="+" | "-" | "*" | "/" as op, args=[first, rest]) if first == target:
            return f"{target} {op}= {rest};"
    return f"{target} = {value};"


def _c(expr: Expr) -> tuple[str, int]:
    """The text, and how tightly it binds."""

    def within(arg: Expr, least: int) -> str:
        text, binding = _c(arg)
        return text if binding >= least else f"({text})"

    match expr:
        case Literal(text=text) | Name(text=text):
            return text, _TIGHTEST
        case Counted(index=index):
            text = str(index) if str(index).isidentifier() else f"({index})"
            return f"({expr.type}){text}", _UNARY
        case Access():
            subscripts = "".join(f"[{subscript}]" for subscript in expr.subscripts)
            return expr.array + subscripts + expr.member, _TIGHTEST
        case Operation(op="convert", args=[arg]):
            return _c(arg)
        case Operation(op="cast", args=[arg]):
            return f"({expr.type}){within(arg, _UNARY)}", _UNARY
        case Operation(op="?", args=args):
            return "{} ? {} : {}".format(*(within(arg, 1) for arg in args)), 0
        case Operation(op=op, args=args) if op.isidentifier():
            return f"{op}({', '.join(map(str, args))})", _TIGHTEST
        case Operation(op=op, args=[arg]):
            return op + within(arg, _TIGHTEST), _UNARY
        case Operation(op=op, args=[left, right]):
            level = _BINDING[op]
            # Compilers warn of `a & b | c` and its like, so those get brackets too.
            least = _ARITHMETIC if op[0] in "<>=!" and op not in ("<<", ">>") else _UNARY
            least = level if level >= _ARITHMETIC else _BINDING["=="] if level <= 2 else least
            return f"{within(left, least)} {op} {within(right, max(least, level + 1))}", level
    raise TypeError(expr)
