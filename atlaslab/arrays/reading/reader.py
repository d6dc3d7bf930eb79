"""The state of reading: what each variable holds, and where statements go."""

import ast
import contextlib
import types
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import (
    Conflict,
    Container,
    Kind,
    Optional,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    join,
    storage,
)
from atlaslab.arrays.nodes import Node, Statement, const, has_effect, nodes, nodes_in, statements
from atlaslab.arrays.reading.findings import Findings
from atlaslab.arrays.runtime import Place
from atlaslab.arrays.source import Source


class NotYetError(UnsupportedError):
    """A variable, a list or a routine has no value yet, though another path may give it one."""


class Binding(NamedTuple):
    kind: Kind
    sure: bool = True
    origin: Input | None = None


Variables = dict[str, Binding]


class Path(NamedTuple):
    """A way to reach a point. It ends with `block`, or with the jump that ends `block`."""

    variables: Variables
    block: list[Statement]
    jumps: bool = False


@dataclass
class Exits:
    broken: list[Path] = field(default_factory=list)
    continued: list[Path] = field(default_factory=list)


@dataclass
class Frame:
    """The function being read: the optimised one, or a helper that `call` leads to."""

    source: Source
    function: Input
    names: dict[str, str]
    call: ast.Call | None = None
    is_routine: bool = False
    loops: list[Exits] = field(default_factory=list)
    result: str = ""
    returns: list[Path] = field(default_factory=list)


class Reader:
    # Given by `program`, since the modules that these dispatch to import this one.
    expression: Callable[[Any], Node]
    read: Callable[[list[ast.stmt]], None]
    bind: Callable[[Any, Node], None]
    leave: Callable[[int, Node | None], None]

    def __init__(self, frame: Frame, found: Findings) -> None:
        self.inputs, self.frames, self.lists = found.inputs, [frame], found.lists
        self.recursive, self.signatures = found.recursive, found.signatures
        self.routines: dict[types.FunctionType, Statement] = {}
        self.statement: ast.stmt | None = None  # The one being read, of the first frame.
        self.variables: Variables = {}
        self.reached = True
        self.block: list[Statement] = []
        self.places: dict[Place, int] = {}
        self.place = 0
        self.taken = set(frame.names)

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    def locate(self, syntax: Any) -> None:
        self.place = self.places.setdefault(self.frame.source.place(syntax), len(self.places))

    def emit(self, op: str, *args: Node, **details: Any) -> Statement:
        self.block.append(Statement(op, self.place, args, **details))
        return self.block[-1]

    def new_name(self, stem: str = "t") -> str:
        number = 1
        while (name := f"{stem}{'_' * stem[-1].isdigit()}{number}") in self.taken:
            number += 1
        self.taken.add(name)
        return name

    def assign(self, name: str, value: Node) -> Node:
        value = or_none(value)
        self.emit("assign", value, name=name)
        self.variables[name] = Binding(value.kind, True, self.origin(value))
        return self.variable(name)

    def let(self, value: Node) -> Node:
        """`value` in a form that can be used twice without being computed twice."""
        if value.op == "tuple":
            return value.but(args=tuple(or_none(self.let(item)) for item in value.args))
        return value if value.op in ("var", "const") else self.assign(self.new_name(), value)

    def variable(self, name: str) -> Node:
        if name not in self.variables:
            raise NotYetError(f"{name} may be read before it has a value")
        kind, sure, _ = self.variables[name]
        if kind == Conflict():
            error = UnsupportedError(f"{name} holds different types on different paths")
            error.variable = name
            raise error
        if isinstance(kind, Static) and not sure:
            raise UnsupportedError(f"{name} may be read before it has a value")
        node = Node("var" if sure else "maybe", kind, data=name)
        return known(node) if sure or isinstance(kind, Optional) else node

    def origin(self, value: Node) -> Input | None:
        if value.op == "var":
            return self.variables[value.data].origin
        return value.data if value.op == "input" else None

    def constant(self, value: Node) -> Any:
        """The value of an argument that must be known now, such as an axis."""
        if value.op == "const":
            return value.kind.value
        if isinstance(value.kind, Tuple):
            return tuple(self.constant(each) for each in items(value))
        if isinstance(value.kind, Scalar) and (origin := self.origin(value)):
            return self.inputs.pin(origin)
        raise UnsupportedError("an argument that decides the result's type is computed")

    def in_order(self, steps: Iterable[Callable[[], Node]]) -> list[Node]:
        """Operands from left to right, each kept safe from what the later ones change."""
        made = [(step(), len(self.block)) for step in steps]
        values = []
        for value, end in reversed(made):
            if value.op not in ("var", "const") and disturbs(self.block[end:], value):
                name = self.new_name()
                self.block.insert(end, Statement("assign", self.place, (value,), name))
                self.variables[name] = Binding(value.kind)
                value = self.variable(name)
            values.append(value)
        return values[::-1]

    def operands(self, trees: Iterable[Any]) -> list[Node]:
        return self.in_order(partial(self.expression, tree) for tree in trees)

    def literal(self, tree: Any) -> Node:
        """An operand that is only read, for which a list may as well be a tuple."""
        if not isinstance(tree, ast.List):
            return self.expression(tree)
        return tuple_of(self.in_order(partial(self.literal, e) for e in tree.elts), listed=True)

    @contextlib.contextmanager
    def into(self, block: list[Statement], variables: Variables) -> Iterator[list[Path]]:
        """Read into `block`. The list that it yields then has the path out of its end, if any."""
        outer = (self.block, self.variables, self.reached)
        ends: list[Path] = []
        self.block, self.variables, self.reached = block, dict(variables), True
        try:
            yield ends
            if self.reached:
                ends.append(Path(self.variables, block))
        finally:
            self.block, self.variables, self.reached = outer

    @contextlib.contextmanager
    def as_far_as_known(self) -> Iterator[None]:
        """End the path at a NotYetError. If no later reading gets further, that is reported."""
        try:
            yield
        except NotYetError as error:
            error.statement = error.statement or self.statement
            error.syntax = error.syntax or (self.frames[1].call if self.frames[1:] else None)
            self.emit("stuck", name=error)
            self.reached = False

    def branch(self, test: Node, *sides: Callable[[], object]) -> None:
        if test.op == "const":
            sides[not test.data]()
            return
        statement, paths = self.emit("if", test, blocks=[[], []]), []
        for block, side in zip(statement.blocks, sides, strict=True):
            with self.into(block, self.variables) as ends, self.as_far_as_known():
                side()
            paths += ends
        self.meet(paths)

    def jump(self, op: str, paths: list[Path], name: Any = None) -> None:
        self.emit(op, name=name)
        paths.append(Path(self.variables, self.block, True))
        self.reached = False

    def meet(self, paths: list[Path]) -> None:
        """Go on from where `paths` meet."""
        self.reached = bool(paths)
        self.variables = self.joined([path.variables for path in paths])
        self.adapt(paths, self.variables)

    def joined(self, sides: list[Variables]) -> Variables:
        result: Variables = {}
        for side in sides:
            for name, new in side.items():
                old = result.get(name, new)
                if type(old.kind) is type(new.kind) is Container and old.kind.site != new.kind.site:
                    self.lists.unite(old.kind.site, new.kind.site)
                sure = old.sure and new.sure and all(name in each for each in sides)
                origin = old.origin if old.origin is new.origin else None
                result[name] = Binding(join(old.kind, new.kind), sure, origin)
        return result

    def adapt(self, paths: list[Path], wanted: Variables) -> None:
        for variables, block, jumps in paths:
            for name, (kind, _, _) in variables.items():
                goal = wanted[name].kind
                if goal != Conflict() and storage(kind) != storage(goal):
                    value = converted(Node("var", kind, data=name), goal)
                    move = Statement("assign", self.place, (value,), name, converts=True)
                    block.insert(len(block) - jumps, move)


def known(node: Node) -> Node:
    """The constant that `node` is, if its kind tells, or the value that it is unless None."""
    if isinstance(node.kind, Optional):
        return Node("present", node.kind.kind, (node,))
    if isinstance(node.kind, Scalar) and node.kind.value is not None:
        return const(node.kind.value)
    return Node("const", node.kind) if isinstance(node.kind, Static) else node


def or_none(node: Node) -> Node:
    """For where None would do as well."""
    return node.args[0] if node.op == "present" else node


def tuple_of(values: Iterable[Node], listed: bool = False) -> Node:
    values = tuple(map(or_none, values))
    return Node("tuple", Tuple(tuple(each.kind for each in values), listed), values)


def items(value: Node) -> list[Node]:
    if value.op == "tuple":
        return [known(a) if isinstance(a.kind, Optional) else a for a in value.args]
    return [known(Node("item", kind, (value,), at)) for at, kind in enumerate(value.kind.items)]


def converted(value: Node, kind: Kind) -> Node:
    value = or_none(value)
    if storage(value.kind) == storage(kind):
        return value
    if isinstance(kind, Tuple):
        return tuple_of(map(converted, items(value), kind.items))
    return Node("convert", kind, (value,))


def disturbs(block: list[Statement], value: Node) -> bool:
    """Whether running `block` may change `value`."""
    if any(each.op == "store" for each in statements(block)):
        return True
    if any(node.op == "invoke" for node in nodes_in(block)):
        return any(not isinstance(node.kind, Scalar) for node in nodes([value]))
    reads_list = any(isinstance(node.kind, Container) for node in nodes([value]))
    return reads_list and any(map(has_effect, nodes_in(block)))
