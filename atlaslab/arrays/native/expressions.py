"""Code for typed expressions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from atlaslab.arrays.inputs import Input
from atlaslab.arrays.kinds import Static, fresh
from atlaslab.arrays.native import (
    containers,
    draws,
    lazies,
    numbers,
    objects,
    products,
    reductions,
    shortcuts,
    stores,
    subscripts,
    tables,
    values,
)
from atlaslab.arrays.native.buffers import allocate
from atlaslab.arrays.native.casts import constant
from atlaslab.arrays.native.code import I64, NULL, TRUE, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.facts import Facts
from atlaslab.arrays.native.loops import stored
from atlaslab.arrays.native.values import Dense, Lazy, as_lazy, assembled, flattened
from atlaslab.arrays.native.variables import Outcome, Variables
from atlaslab.arrays.nodes import Call, Node, const, signature
from atlaslab.arrays.runtime import Failure

# Their results either do not refer to their operands, or hold them.
_CONSUMING = ("matmul", "call", "reduce", "sparse_product")


class Expressions:
    def __init__(self, e: Emitter, inputs: dict[Input, Any], facts: Facts) -> None:
        self.e, self.inputs, self.facts, self.aliases = e, inputs, facts, facts.aliases
        self.variables = Variables(e, facts.aliases)
        self.deferred: dict[str, Any] = {}
        # What this statement has computed already.
        self.known: dict[Any, Any] = {}
        self.proven = numbers.Proven(facts.safe)
        self.parts: Any = None

    def value(self, node: Node) -> Any:
        """The value, which for an array may be lazy."""
        key = (node.data, node.kind) if node.op == "var" else node
        if key not in self.known or node.op == "entries":
            mark, known = len(self.e.temporaries), len(self.known)
            made = getattr(self, f"_{node.op}")(node)
            if node.op in _CONSUMING and not isinstance(made, Lazy):
                self._let_operands_go(made, mark, known)
            unfused = isinstance(made, Lazy) and not self.e.fuses and self.parts is None
            self.known[key] = stored(self.e, made) if unfused else made
        return self.known[key]

    def _let_operands_go(self, result: Any, mark: int, known: int) -> None:
        """As NumPy does, so that the next temporary can have their memory."""
        e = self.e
        if len(e.temporaries) - mark > len(meminfos := values.meminfos(result)):
            kept = [e.holder() for _ in meminfos]
            for holder, meminfo in zip(kept, meminfos, strict=True):
                e.hold(holder, meminfo)
            for holder in e.temporaries[mark:]:
                e.hold(holder, NULL)
            e.temporaries[mark:] = kept
            self.known = dict(list(self.known.items())[:known])

    def dense(self, node: Node) -> Any:
        value = self.value(node)
        return stored(self.e, value) if isinstance(value, Lazy) else value

    def wholes(self, nodes: Any) -> Iterator[Any]:
        for node in nodes:
            is_none = isinstance(node.kind, Static)
            yield None if is_none else numbers.whole(self.e, self.value(node), node)

    def _args(self, node: Node) -> list[Any]:
        return [self.value(arg) for arg in node.args]

    def aside(self, node: Node) -> Any:
        """A value on a path that may not be taken, of which nothing is remembered."""
        known, self.known = self.known, dict(self.known)
        value = self.dense(node)
        self.known = known
        return value

    def _const(self, node: Node) -> Any:
        return None if isinstance(node.kind, Static) else constant(node.data, node.kind.dtype)

    def _input(self, node: Node) -> Any:
        return self.inputs[node.data]

    def _var(self, node: Node) -> Any:
        if node.data in self.deferred:
            return self.deferred[node.data]
        return self.variables.get(node.data, node.kind, self.aliases.of(node))

    def _maybe(self, node: Node) -> Any:
        self.e.check(self.e.b.load(self.variables.flag(node.data)), Failure.UNBOUND)
        return self._var(node)

    def _once(self, node: Node) -> Any:
        e, name = self.e, f"once {node.data}"
        with e.b.if_then(e.b.not_(e.b.load(self.variables.flag(name))), likely=False):
            before, e.temporaries = e.temporaries, []
            reuses, e.reuses = e.reuses, False
            self.variables.put(name, node.kind, self.aside(node.args[0]))
            e.b.store(TRUE, self.variables.flag(name))
            for holder in e.temporaries:
                e.hold(holder, NULL)
            e.temporaries, e.reuses = before, reuses
        return self.variables.get(name, node.kind, self.aliases.of(node))

    def _map(self, node: Node) -> Any:
        if node.is_array:
            return lazies.elementwise(self.e, node, self._args(node))
        return numbers.scalar_map(self.e, node, self._args(node), self.proven)

    def _convert(self, node: Node) -> Any:
        return numbers.converted(self.e, self.dense(node.args[0]), node.args[0].kind, node.kind)

    def _choose(self, node: Node) -> Any:
        result = Outcome(self.e, node.kind)
        with self.e.b.if_then(numbers.plain(self.value(node.args[0]))):
            result.give(self.aside(node.args[1]))
        result.give(self.aside(node.args[2]))
        return result.take()

    def _pick(self, node: Node) -> Any:
        e, choices = self.e, [flattened(self.dense(arg)) for arg in node.args[1:]]
        index = next(self.wholes(node.args))
        index, parts = (
            subscripts.checked_index(e, index, I64(len(choices)), Failure.ITEM),
            choices[0],
        )
        for place, choice in enumerate(choices[1:], 1):
            is_it = e.test(index, "==", place)
            parts = [e.b.select(is_it, *pair) for pair in zip(choice, parts, strict=True)]
        return assembled(node.kind, iter(parts), frozenset(self.aliases.of(node)))

    def _tuple(self, node: Node) -> Any:
        return tuple(self.dense(arg) for arg in node.args)

    def _item(self, node: Node) -> Any:
        return self.value(node.args[0])[node.data]

    def _dim(self, node: Node) -> Value:
        return self.value(node.args[0]).shape[node.data]

    def _steps(self, node: Node) -> Value:
        return lazies.steps(self.e, *self.wholes(node.args))

    def _sized(self, node: Node) -> Dense:
        array: Dense = self.dense(node.args[0])
        lazies.check_same(self.e, array.shape[:1], [I64(node.data)], Failure.MISMATCH)
        return array

    def _mask(self, node: Node) -> Any:
        return subscripts.shaped_as_mask(self.e, node.kind, *self._args(node))

    def element(self, node: Node) -> tuple[Dense, Any]:
        base, indices = self.dense(node.args[0]), iter(list(self.wholes(node.args[1:])))

        def place(axis: int, index: Value) -> Value:
            length, wraps = base.shape[axis], self.proven.indices.get((node, axis))
            if wraps is not None:
                return subscripts.wrapped(self.e, index, length) if wraps else index
            if (key := (id(index), id(length))) not in self.known:  # As in `a[k] += 1`.
                found = subscripts.checked_index(self.e, index, length, Failure.INDEX)
                self.known[key] = found, index, length
            return self.known[key][0]

        return base, subscripts.view(self.e, base, node.data, indices, place)

    def _view(self, node: Node) -> Any:
        base, (data, shape, strides) = self.element(node)
        if not node.is_array:
            return values.read(self.e, node.kind.dtype, data, self.facts.region(node))
        return values.settled(base.but(kind=node.kind, data=data, shape=shape, strides=strides))

    def _transpose(self, node: Node) -> Dense:
        base: Dense = self.dense(node.args[0])
        shape, strides = ([each[a] for a in node.data] for each in (base.shape, base.strides))
        return base.but(kind=node.kind, shape=shape, strides=strides)

    def _part(self, node: Node) -> Dense:
        base: Dense = self.dense(node.args[0])
        offset = node.kind.dtype.itemsize * (node.data == "imag")
        return base.but(kind=node.kind, data=self.e.address(base.data, offset))

    def _reshape(self, node: Node) -> Dense:
        base, lengths = self.dense(node.args[0]), list(self.wholes(node.args[1:]))
        return subscripts.reshape(self.e, base, node.kind, lengths)

    def _fill(self, node: Node) -> Any:
        element = self.value(node.args[0])
        shape = lazies.lengths(self.e, node.kind, list(self.wholes(node.args[1:])))
        if element is None:
            return allocate(self.e, node.kind, shape)
        first = node.args[0].args[0]
        is_zero = first.op == "const" and repr(first.data) in ("0", "0.0", "False")
        return Lazy(node.kind, shape, lambda index: element, is_zero=is_zero)

    def _arange(self, node: Node) -> Lazy:
        return lazies.arange(self.e, node.kind, *self.wholes(node.args))

    def _roll(self, node: Node) -> Lazy:
        return lazies.roll(self.e, node, self.value(node.args[0]), *self.wholes(node.args[1:]))

    def _flip(self, node: Node) -> Lazy:
        return lazies.flipped(self.e, node.kind, self.value(node.args[0]))

    def _pack(self, node: Node) -> Dense:
        return stores.pack(self.e, node.kind, self._args(node))

    def _join(self, node: Node) -> Dense:
        return stores.join(self.e, node.kind, self._args(node), node.data)

    def _listed(self, node: Node) -> Dense:
        e, owner, kind = self.e, self.value(node.args[0]), node.args[0].kind
        length = containers.length(e, owner, kind)
        if node.data:
            e.check(e.test(length, ">", ZERO), Failure.SURPRISE)

        def compute(index: Any) -> Value:
            return numbers.plain(containers.item(e, owner, kind, index[0].value))

        return stored(e, Lazy(node.kind, [length], compute))

    def _container(self, node: Node) -> Any:
        args = self._args(node)
        if (node.args[0] if node.args else node).kind.cls is not list:
            return tables.operate(self.e, node, args)
        if node.data in ("get", "put", "pop"):
            args[1] = next(self.wholes(node.args[1:]))
        return containers.operate(self.e, node, args)

    def _reduce(self, node: Node) -> Any:
        name, axes, keeps = node.data
        e, array = self.e, self.value(node.args[0])
        is_plain = isinstance(array, Dense) and array.kind.dims[axes[0]] is None and not keeps
        if not (name.startswith("arg") and is_plain):
            return reductions.reduce(e, array, node.kind, name, axes)
        # NumPy finds the place in one pass, which wins on a long axis that is in memory.
        args = (const(getattr(np.ndarray, name)), node.args[0], const(axes[0]))
        call = Node("call", node.kind, args, Call(name))
        is_long = e.b.and_(
            e.test(array.shape[axes[0]], ">", 200), e.test(e.product(array.shape), ">", 20_000)
        )
        result = Outcome(e, node.kind)
        with e.b.if_then(is_long):
            result.give(objects.call_out(e, call, [array, I64(axes[0])], frozenset()))
        result.give(reductions.reduce(e, array, node.kind, name, axes))
        return result.take()

    def _cumsum(self, node: Node) -> Dense:
        return reductions.cumsum(self.e, self.value(node.args[0]), node.kind)

    def _positions(self, mask: Node) -> tuple[Any, Dense]:
        if (key := signature(mask)) not in self.known:
            value = self.value(mask)
            self.known[key] = value, subscripts.flat_positions(self.e, value)
        return self.known[key]  # type: ignore[no-any-return]

    def _nonzero(self, node: Node) -> Any:
        mask = self.value(node.args[0])
        found = subscripts.nonzero(self.e, mask.shape, subscripts.flat_positions(self.e, mask))
        return tuple(stored(self.e, each) for each in found)

    def picks(self, node: Node, writes: bool = False) -> subscripts.Picks:
        e, base, args = self.e, self.dense(node.args[0]), node.args[1:]
        if args[0].kind.dtype == bool:
            return subscripts.by_mask(e, node.kind, base, node.data, *self._positions(args[0]))
        indices = []
        for arg in args:
            index = self.value(arg) if arg.is_array else next(self.wholes([arg]))
            if isinstance(index, Lazy) and (index.leaves or index.cuts):
                index = stored(e, index)
            if writes and isinstance(index, Dense) and index.roots & base.roots:
                index = stored(e, index, fresh(index.kind.dtype, index.kind.dims))
            indices.append(index)
        return subscripts.by_indices(e, node.kind, base, node.data, indices)

    def _gather(self, node: Node) -> Lazy:
        return self.picks(node).values(self.e)

    def _matmul(self, node: Node) -> Any:
        return products.matmul(self.e, node, *self._args(node))

    def _entries(self, node: Node) -> Lazy:
        return products.entries(self.e, node.kind, self.parts)

    def _sparse(self, node: Node) -> tuple[Any, Lazy]:
        parts, outer = self.value(node.args[0]), self.parts
        self.parts = parts
        entries = as_lazy(self.e, self.value(node.args[1]))
        self.parts = outer
        return parts, entries

    def _sparse_values(self, node: Node) -> Dense:
        return products.sparse_values(self.e, node, *self._sparse(node))

    def _sparse_product(self, node: Node) -> Dense:
        parts, entries = self._sparse(node)
        return products.sparse_product(
            self.e, node, parts, entries, *map(self.value, node.args[2:])
        )

    def _draw(self, node: Node) -> Value:
        stream, *args = self._args(node)
        self.e.settle()
        return draws.draw(self.e, node.data, stream, args)

    def _present(self, node: Node) -> Any:
        is_there, value = self.value(node.args[0])
        self.e.check(is_there, Failure.NONE)
        return value

    def _absent(self, node: Node) -> Value:
        return self.e.b.not_(self.value(node.args[0])[0])

    def _invoke(self, node: Node) -> Any:
        given, roots = [self.dense(arg) for arg in node.args], frozenset(self.aliases.of(node))
        return self.facts.routines.invoke(self.e, node, given, roots)

    def _call(self, node: Node) -> Any:
        e, given = self.e, [self.dense(arg) for arg in node.args[1:]]
        roots = frozenset(self.aliases.of(node))
        if not (e.in_loop and shortcuts.applies(node)):
            return objects.call_out(e, node, given, roots)
        result = Outcome(e, node.kind)
        shortcuts.take(e, node, given, result.give)
        result.give(objects.call_out(e, node, given, roots))
        return result.take(roots)
