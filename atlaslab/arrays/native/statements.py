"""Code for typed statements."""

from typing import Any

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import LENGTH
from atlaslab.arrays.native import bounds, lazies, numbers, objects, stores, values
from atlaslab.arrays.native.emitter import (
    FALSE,
    I32,
    I64,
    NULL,
    ONE,
    PTR,
    TRUE,
    ZERO,
    Emitter,
    Value,
)
from atlaslab.arrays.native.expressions import Expressions
from atlaslab.arrays.native.scalars import cast
from atlaslab.arrays.nodes import LOOPS, RETURN, Node, Statement, nodes_in, statements
from atlaslab.arrays.passes.aliases import owner
from atlaslab.arrays.runtime import Unbound

# Python is asked for Ctrl-C after so many iterations of plain arithmetic. One that has loops or
# arrays in it counts for more.
PATIENCE, HEAVY_ITERATION = 1 << 20, 1 << 14


class Statements:
    def __init__(self, e: Emitter, x: Expressions) -> None:
        self.e, self.x = e, x
        self.targets: dict[Any, Any] = {}
        self.patience = e.cell(I64, I64(PATIENCE))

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
            values.write(e, target.kind.dtype, x.element(target)[1][0], value)

    def _inside(self, block: list[Statement], start: Any, after: Any) -> None:
        self.e.b.position_at_end(start)
        self.block(block)
        if not self.e.b.block.is_terminated:
            self.e.b.branch(after)

    def _if(self, statement: Statement) -> None:
        e = self.e
        sides, after = [e.block(), e.block()], e.block()
        e.b.cbranch(numbers.plain(self.x.value(statement.args[0])), *sides)
        for block, start in zip(statement.blocks, sides, strict=True):
            self._inside(block, start, after)
        e.b.position_at_end(after)

    def _block(self, statement: Statement) -> None:
        e = self.e
        self.targets[statement.name] = after = e.block()
        self._inside(statement.blocks[0], e.b.block, after)
        e.b.position_at_end(after)

    def _jump(self, statement: Statement) -> None:
        self.e.b.branch(self.targets[statement.name or statement.op])

    _break = _continue = _leave = _jump

    def _exit(self, statement: Statement) -> None:
        e = self.e
        if statement.name is None:
            e.b.unreachable()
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
        e = self.e
        mark, head, after = self._enter(statement), e.block(), e.block()
        e.b.branch(head)
        self._body(statement, head, after)
        e.settle()
        self._poll(statement)
        e.b.branch(head)
        self._finish(statement, mark, after)

    def _for(self, statement: Statement) -> None:
        e, x, b = self.e, self.x, self.e.b
        start, stop, step = x.wholes(statement.args)
        e.settle()
        count = lazies.steps(e, start, stop, step)
        mark, ended, after = self._enter(statement), e.block(), e.block()
        versions: list[tuple[Any, Any]] = [(b.block, {})]
        if found := bounds.linear_indices(statement):
            ends = [start, b.add(start, b.mul(b.sub(count, ONE), step))]
            versions = [(e.block(), bounds.trust(found)), (e.block(), None)]
            safe = bounds.in_range(x, found, statement.name, ends)
            b.cbranch(safe, versions[0][0], versions[1][0]).set_weights([100, 1])
        for block, trusted in versions:
            b.position_at_end(block)
            x.trusted = trusted or {}
            with e.loop(ZERO, count, None if trusted is None else ()) as done:
                counter = b.add(start, b.mul(done, step, flags=["nsw"]), flags=["nsw"])
                x.variables.put(statement.name, LENGTH, counter)
                b.store(TRUE, x.variables.flag(statement.name))
                self._body(statement, b.block, after)
                if not found:
                    self._poll(statement)
            b.branch(ended)
        x.trusted = {}
        self._inside(statement.blocks[1], ended, after)
        self._finish(statement, mark, after)

    def _enter(self, loop: Statement) -> int:
        for name in loop.resets:
            self.e.b.store(FALSE, self.x.variables.flag(f"once {name}"))
        return len(self.e.buffers)

    def _body(self, loop: Statement, start: Any, after: Any) -> None:
        outer, following = self.targets, self.e.block()
        self.targets = outer | {"break": after, "continue": following}
        self._inside(loop.blocks[0], start, following)
        self.targets = outer
        self.e.b.position_at_end(following)

    def _finish(self, loop: Statement, mark: int, after: Any) -> None:
        e = self.e
        e.b.position_at_end(after)
        for name in loop.resets:
            self.x.variables.free(f"once {name}")
        if "break" not in self.targets:
            e.temporaries += e.buffers[mark:]

    def _poll(self, loop: Statement) -> None:
        e, b, body = self.e, self.e.b, loop.blocks[0]
        heavy = any(each.op in LOOPS for each in statements(body))
        heavy = heavy or any(node.is_array and node.op != "var" for node in nodes_in(body))
        if e.releases_gil or not (heavy or loop.op == "loop"):
            return
        left = b.sub(b.load(self.patience), I64(HEAVY_ITERATION if heavy else 1))
        b.store(left, self.patience)
        with b.if_then(e.test(left, "<", 0), likely=False):
            b.store(I64(PATIENCE), self.patience)
            e.unless(e.test(e.call("PyErr_CheckSignals", I32), "==", 0), e.done)
