"""Code for typed statements."""

from typing import Any

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.native import numbers, objects, routines, stores, values
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import I64, NULL, PTR, TRUE, Value
from atlaslab.arrays.native.control import Loops
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.expressions import Expressions
from atlaslab.arrays.nodes import RETURN, Node, Statement
from atlaslab.arrays.passes.aliases import owner
from atlaslab.arrays.runtime import Unbound


class Statements:
    def __init__(self, e: Emitter, x: Expressions, is_routine: bool = False) -> None:
        self.e, self.x, self.is_routine = e, x, is_routine
        self.targets: dict[Any, Any] = {}
        self.loops = Loops(self)

    def whole(self, body: list[Statement]) -> None:
        self.block([each for each in body if each.op != "def"])
        if not self.e.b.block.is_terminated:
            self.e.b.unreachable()

    def block(self, block: list[Statement]) -> None:
        """What a deferred value borrows is kept until its last use."""
        e, x = self.e, self.x
        due: dict[int, list[Value]] = {}
        bound: dict[int, list[tuple[str, Any]]] = {}
        for place, statement in enumerate(block):
            outer, e.temporaries = e.temporaries, []
            e.place, e.reuses = statement.place, statement.reuses
            e.in_loop = "break" in self.targets
            if not (place and block[place - 1].deferred):
                x.known = {}
            getattr(self, f"_{statement.op}")(statement)
            last = place + statement.deferred
            due.setdefault(last, []).extend(e.temporaries)
            e.temporaries = outer
            if statement.deferred:
                bound.setdefault(last, []).append((statement.name, x.deferred[statement.name]))
            for name, value in bound.pop(place, ()):
                if x.deferred.get(name) is value:
                    del x.deferred[name]
            if not e.b.block.is_terminated:
                for holder in due.pop(place, ()):
                    e.hold(holder, NULL)
                for name in statement.frees:
                    x.variables.free(name)

    def _assign(self, statement: Statement) -> None:
        x, name, value = self.x, statement.name, statement.args[0]
        if statement.deferred:
            made = x.value(value)
            x.deferred[name] = made
            # The next statement may share the loads of variables, but nothing else.
            x.known = {
                key: each
                for key, each in x.known.items()
                if type(key) is tuple and isinstance(key[0], str) and key[0] != name
            }
            return
        made = x.dense(value)
        x.deferred.pop(name, None)
        x.variables.put(name, value.kind, made)
        if not statement.converts:
            self.e.b.store(TRUE, x.variables.flag(name))

    def _store(self, statement: Statement) -> None:
        e, x, (target, source) = self.e, self.x, statement.args
        value = x.value(source)
        if not source.is_array:
            value = cast(e, numbers.plain(value), source.kind.dtype, target.kind.dtype)
        if any(isinstance(root, Input) for root in x.aliases.of(owner(target))):
            e.settle()
        if target.op == "gather":
            stores.scatter(e, x.picks(target, writes=True), value, statement.name)
        elif target.is_array:
            stores.store(e, x.dense(target), value)
        else:
            values.write(
                e, target.kind.dtype, x.element(target)[1][0], value, x.facts.region(target)
            )

    def inside(self, block: list[Statement], start: Any, after: Any) -> None:
        self.e.b.position_at_end(start)
        self.block(block)
        if not self.e.b.block.is_terminated:
            self.e.b.branch(after)

    def _if(self, statement: Statement) -> None:
        e = self.e
        sides, after = [e.block(), e.block()], e.block()
        e.b.cbranch(numbers.plain(self.x.value(statement.args[0])), *sides)
        for block, start in zip(statement.blocks, sides, strict=True):
            self.inside(block, start, after)
        e.b.position_at_end(after)

    def _block(self, statement: Statement) -> None:
        e = self.e
        self.targets[statement.name] = after = e.block()
        self.inside(statement.blocks[0], e.b.block, after)
        e.b.position_at_end(after)

    def _jump(self, statement: Statement) -> None:
        self.e.b.branch(self.targets[statement.name or statement.op])

    _break = _continue = _leave = _jump

    def _exit(self, statement: Statement) -> None:
        e = self.e
        if statement.name is None:
            e.b.unreachable()
            return
        if self.is_routine:
            value = self.x.dense(statement.args[0])
            e.settle()
            routines.give(e, value)
            e.b.branch(e.done)
            return
        if statement.name == RETURN and statement.args[0].op == "maybe":
            self.x.value(statement.args[0])
        made = [None if arg.op == "maybe" else self.x.dense(arg) for arg in statement.args]
        e.settle()
        e.take_gil()
        boxes = [self._boxed(*each) for each in zip(statement.args, made, strict=True)]
        code = e.call("PyLong_FromLongLong", PTR, I64(statement.name))
        e.b.store(objects.new_tuple(e, [code, *boxes]), e.result)
        e.b.branch(e.done)

    def _boxed(self, node: Node, value: Any) -> Value:
        e = self.e
        if node.op != "maybe":
            return objects.box(e, value, node.kind)
        cell = e.cell(PTR)
        with e.b.if_else(e.b.load(self.x.variables.flag(node.data))) as (bound, unbound):
            with bound:
                e.b.store(objects.box(e, self.x.aside(node.but(op="var")), node.kind), cell)
            with unbound:
                e.b.store(objects.shared_again(e, e.constant(Unbound)), cell)
        return e.b.load(cell)

    def _loop(self, statement: Statement) -> None:
        self.loops.endless(statement)

    def _for(self, statement: Statement) -> None:
        self.loops.counted(statement)
