"""Reading a C function's loops and statements into the affine model."""

import copy
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from atlaslab.nests import sets
from atlaslab.nests.expressions import (
    BYTES,
    INTEGERS,
    Access,
    Constant,
    Expr,
    Literal,
    Name,
    Operation,
    converted,
    explicit,
    parts,
)
from atlaslab.nests.headers import Header, read_header
from atlaslab.nests.index import Index, apply
from atlaslab.nests.induction import Induction, Position
from atlaslab.nests.integers import plain_type, quote
from atlaslab.nests.model import Array, NotAffine, Parameter, Statement, unique
from atlaslab.nests.operands import Place
from atlaslab.nests.patterns import (
    assigned,
    assigned_by,
    indexing_variables,
    is_advanced,
    is_name,
    is_skip,
    only_assignment,
)
from atlaslab.nests.surroundings import Surroundings
from atlaslab.nests.syntax import Node

MOST_STATEMENTS = 60
MOST_DEPTH = 10
_REFUSED = {
    "WhileStmt": "is a while loop, whose number of turns is not known beforehand",
    "DoStmt": "is a do loop, whose number of turns is not known beforehand",
    "BreakStmt": "leaves a loop early",
    "ReturnStmt": "leaves a loop early",
    "GotoStmt": "jumps",
    "ContinueStmt": "skips part of a loop, other than as `if (...) continue;`",
    "SwitchStmt": "is a switch",
}


class Reader(Induction):
    def __init__(self, function: Node, surroundings: Surroundings) -> None:
        super().__init__(function, surroundings)
        self.statements: list[Statement] = []
        self.parameters: list[Parameter] = []
        self.loops: list[tuple[int, Header]] = []
        self.guard: Expr | None = None
        # Odd places are left for statements that a recipe adds.
        self._numbers = itertools.count(0, 2)
        self._indexing = indexing_variables(function)
        self._counter_names: set[str] = set()
        assert function.body is not None
        self._changed = assigned(function.body)
        for node in function.children:
            if node.kind == "ParmVarDecl":
                self._parameter(node)
        body = function.body.children
        ends = body and body[-1].kind == "ReturnStmt" and not body[-1].children
        self._block(body[:-1] if ends else body, False)

    def _parameter(self, node: Node) -> None:
        of = plain_type(node.type)
        self.parameters.append(Parameter(node.name, node.type, node.text))
        if "*" in of:
            self.arrays[node.name] = Array(node.name, "")
            self.pointers[node.id] = Place(node.name, (Index(),))
        elif node.id in self._changed and node.id not in self._indexing:
            self._assign(self._local(node), Name(of, node.name), node)
        elif of in INTEGERS:
            self.values[node.id] = Index.of(node.name)

    def _block(self, nodes: Sequence[Node], ends_loop: bool) -> None:
        for place, node in enumerate(nodes):
            if ends_loop and is_skip(node):
                rest = nodes[place + 1 :]
                self._branch(node, (), rest, True)
                return
            self._statement(node, ends_loop and place == len(nodes) - 1)

    def _statement(self, node: Node, ends_loop: bool = False) -> None:
        kind, children = node.kind, node.children
        if kind in ("CompoundStmt", "DeclStmt", "ParenExpr") or node.opcode == ",":
            self._block(children, ends_loop)
        elif kind in ("LabelStmt", "AttributedStmt"):
            self._statement(children[-1], ends_loop)
        elif kind == "VarDecl":
            with self.stepping(node):
                self._declaration(node)
        elif kind == "ForStmt":
            self._loop(node)
        elif kind == "IfStmt":
            self._branch(node, children[1:2], children[2:], ends_loop)
        elif assigned_by(node) is not None:
            with self.stepping(node):
                self._assignment(node)
        elif kind in _REFUSED:
            raise NotAffine(f"{quote(node)} {_REFUSED[kind]}")
        elif kind == "CallExpr":
            raise NotAffine(f"{quote(node)} calls a function that may have side effects")
        elif kind not in ("", "NullStmt") and not (node.type == "void" and is_name(children)):
            raise NotAffine(f"{quote(node)} is not an assignment, an if or a for loop")

    def _declaration(self, node: Node) -> None:
        of = plain_type(node.type)
        start = node.children[0] if node.get("init") else None
        if node.get("storageClass") in ("static", "extern") or (start and "[" in of.split("*")[0]):
            raise NotAffine(f"{quote(node)} is static, or an array with a list of values")
        if "*" in of or node.id in self._indexing:
            self._bind(node.id, of, start)
            return
        target = self._local(node)
        if start is None:
            return
        value = self.value(start)
        # The compiler folds a named constant, and so decides what is left to fuse.
        if "const" in node.type and all(
            isinstance(p, Literal | Constant | Operation) for p in parts(value)
        ):
            self.constants[node.id] = converted(explicit(value), of, "cast")
            del self.locals[node.id], self.arrays[target.array]
        else:
            self._assign(target, value, node)

    def _local(self, node: Node) -> Access:
        of = plain_type(node.type).partition("[")[0].strip()
        if "[" in node.type and of not in BYTES:
            uses = (n for a in node.ancestors() for n in a.walk() if n.kind == "ArraySubscriptExpr")
            of = next((plain_type(n.type) for n in uses if n.written_type == of), of)
        if of not in BYTES:
            raise NotAffine(f"`{node.name}` has the type `{node.type}`, which is not a number")
        self.locals[node.id] = self._temporary(node.name, of).array
        return Access(of, self.locals[node.id], ())

    def _temporary(self, name: str, of: str) -> Access:
        taken = {*self.arrays, *self._counter_names, *(p.name for p in self.parameters)}
        if name in taken or name not in self.own:
            name = unique(name, self.names)
        self.names.add(name)
        self.arrays[name] = Array(name, of, local=True, depth=len(self.loops))
        return Access(of, name, ())

    def _bind(self, variable: str, of: str, start: Node | None) -> None:
        """Give a pointer or an index its value, which then stands in for it."""
        try:
            if start is None:
                raise NotAffine("has no value here")
            if "*" in of:
                self.pointers[variable] = self.pointer(start)
            else:
                self.values[variable] = value = self.index(start)
                self.assume_fits(value, of)
        except NotAffine as why:
            # Its value is not needed unless it is used, but what it changes is.
            if start and any(assigned_by(n) or n.kind == "CallExpr" for n in start.walk()):
                raise NotAffine(f"the subscript or bound {quote(start)} is not affine") from None
            if "*" in of:
                self.pointers[variable] = f"is set where {why}" if start else str(why)
            else:
                self.values[variable] = str(why)

    def _assignment(self, node: Node) -> None:
        left = node.children[0].bare
        right = node.children[1] if len(node.children) > 1 else None
        if left.kind == "DeclRefExpr" and (left.target in self.values or "*" in left.type):
            self._rebind(node, left, right)
            return
        if right is not None and assigned_by(inner := right.bare) and len(inner.children) == 2:
            self._assignment(inner)
            operand = converted(self.value(inner.children[0]), plain_type(right.type))
        else:
            operand = self.value(right) if right else Literal("int", "1")
        target = self.access(left)
        if node.opcode != "=":
            of = node.get("computeResultType", {})
            of = plain_type(of.get("desugaredQualType") or of.get("qualType") or target.type)
            op = node.opcode[:-1]
            operand = Operation(of, op, (converted(target, of), operand))
        self._assign(target, operand, node)

    def _rebind(self, node: Node, left: Node, right: Node | None) -> None:
        if node.opcode == "=":
            self._bind(left.target, plain_type(left.type), right)
        else:
            self.advance(node)

    def _assign(self, target: Access, value: Expr, node: Node) -> None:
        if len(self.statements) == MOST_STATEMENTS:
            raise NotAffine(f"it has more than {MOST_STATEMENTS} statements, too many to analyse")
        self.arrays[target.array] = replace(self.arrays[target.array], written=True)
        self.statements.append(
            Statement(
                name=f"S{len(self.statements) + 1}",
                text=quote(node).strip("`"),
                counters=tuple(self.counters),
                directions=tuple(header.direction for _, header in self.loops),
                position=(*(number for number, _ in self.loops), next(self._numbers)),
                domain=sets.where(self.counters, self.tests),
                target=target,
                value=converted(value, target.type),
                guard=self.guard,
            )
        )

    def _loop(self, node: Node) -> None:
        if len(self.loops) == MOST_DEPTH:
            raise NotAffine(f"its loops nest more than {MOST_DEPTH} deep, too deep to analyse")
        self._statement(node.children[0])
        taken = {*self.arrays, *self.counters, *self.derived}
        taken |= {p.name for p in self.parameters}
        header = read_header(self, node, taken)
        self._counter_names.add(header.name)
        self.names.add(header.name)
        changing = set().union(*map(assigned, node.children[1:])) - {header.variable}
        starts = {
            v: at for v in changing if (at := self.position(v)) is not None and is_advanced(v, node)
        }
        self._forget(changing, "changes as the loops run")
        strides = self._strides(node, header, starts) if starts else {}
        with self._scope(*header.tests):
            self._iteration(
                node, header, {v: (starts[v], by * header.turn) for v, by in strides.items()}
            )
        self._forget({*changing, header.variable}, "is used after the loop that changes it")
        if header.last is not None:
            self.values[header.variable] = header.last
        if header.turns is not None and strides:
            self.assume(apply(">=", header.turns, 0))
            for variable, by in strides.items():
                self.move(variable, starts[variable], by * header.turns)

    def _iteration(
        self, loop: Node, header: Header, moved: dict[str, tuple[Position, Index]]
    ) -> None:
        for variable, (start, by) in moved.items():
            self.move(variable, start, by)
        self.values[header.variable] = header.value
        self.counters.append(header.name)
        self.loops.append((next(self._numbers), header))
        self._statement(loop.children[-1], True)
        self._block(header.also, False)
        self.loops.pop()
        self.counters.pop()

    def _strides(self, loop: Node, header: Header, starts: dict[str, Position]) -> dict[str, Index]:
        """How far one iteration moves each variable, found by reading it with a copy of this."""
        trial = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, list | dict | set) and name not in ("derived", "names", "loaded"):
                setattr(trial, name, value.copy())
        unknown = {variable: Index.of(f"moved_{variable}") for variable in starts}
        trial.tests += header.tests
        trial._iteration(loop, header, {v: (starts[v], unknown[v]) for v in starts})
        varying = {header.name}.union(*(each.names for each in unknown.values()))
        ends = {v: trial.moved_since(v, start) for v, start in starts.items()}
        strides = {v: end - unknown[v] for v, end in ends.items() if end is not None}
        return {v: by for v, by in strides.items() if by.names.isdisjoint(varying)}

    def _branch(self, node: Node, then: Sequence[Node], other: Sequence[Node], ends: bool) -> None:
        condition, outer = node.children[0], self.guard
        test = self.affine_test(condition)
        if test is not None:
            arms = [([test], outer), ([apply("!", test)], outer)]
        else:
            guard = self.truth(condition)
            single = [only_assignment(arm) for arm in (then, other)]
            if not (single[0] and (not other or single[1])) or outer is not None:
                guard = self._remember(guard, condition)
            elif other and self._select(guard, single):
                return
            elif other:
                guard = self._remember(guard, condition)
            sides = (guard, Operation("int", "!", (guard,)))
            arms = [([], Operation("int", "&&", (outer, s)) if outer else s) for s in sides]
        for (tests, self.guard), arm in zip(arms, (then, other), strict=True):
            with self._scope(*tests):
                self._block(arm, ends)
        self.guard = outer
        self._forget(set().union(*map(assigned, (*then, *other))), "is set under an if")

    def _select(self, guard: Expr, arms: Sequence[Node | None]) -> bool:
        """Read `if (c) x = a; else x = b;` as `x = c ? a : b`, which always sets x."""
        if any(arm is None or arm.children[0].bare.target in self.values for arm in arms):
            return False
        count = len(self.statements)
        for arm in filter(None, arms):
            self._assignment(arm)
        added, self.statements = self.statements[count:], self.statements[:count]
        if len(added) != 2 or added[0].target != added[1].target:
            return False
        values = (converted(explicit(each.value), each.target.type, "cast") for each in added)
        value = Operation(added[0].target.type, "?", (guard, *values))
        self.statements.append(replace(added[0], value=value))
        return True

    def _remember(self, guard: Expr, condition: Node) -> Access:
        taken, outer, self.guard = self._temporary("taken", "int"), self.guard, None
        truth = Operation("int", "!=", (guard, Literal("int", "0")))
        if outer is not None:
            truth = Operation("int", "&&", (outer, guard))
        self._assign(taken, truth, condition)
        self.guard = outer
        return taken

    @contextmanager
    def _scope(self, *tests: Index) -> Iterator[None]:
        values, pointers = dict(self.values), dict(self.pointers)
        with self.knowing(*tests):
            yield
        self.values, self.pointers = values, pointers

    def _forget(self, variables: set[str], why: str) -> None:
        self.values |= dict.fromkeys(variables & self.values.keys(), why)
        self.pointers |= dict.fromkeys(variables & self.pointers.keys(), why)
