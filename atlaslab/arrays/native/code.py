"""Shorthand for LLVM's types, instructions and loops."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BIT, I8, I32, I64 = (ir.IntType(width) for width in (1, 8, 32, 64))
F32, F64, VOID = ir.FloatType(), ir.DoubleType(), ir.VoidType()
PTR = I8.as_pointer()
NULL, ZERO, ONE, TRUE, FALSE = PTR(None), I64(0), I64(1), BIT(1), BIT(0)
Value = Any


class Code:
    """Shorthand for one function's instructions."""

    def __init__(self, function: ir.Function) -> None:
        self.function, self.module = function, function.module
        self._start = ir.IRBuilder(function.append_basic_block())
        self.b = ir.IRBuilder(function.append_basic_block())
        self._start.position_before(self._start.branch(self.b.block))

    def block(self) -> Any:
        return self.function.append_basic_block()

    def cell(self, kind: Any, value: Value = None, count: Value = None) -> Value:
        """Room on the stack. It starts out zero, and is set to `value` here."""
        cell = self._start.alloca(kind, count)
        if count is None:
            self._start.store(kind(None), cell)
        if value is not None:
            self.b.store(value, cell)
        return cell

    def call(self, name: str, result: Any, *args: Value) -> Value:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        return self.b.call(cgutils.get_or_insert_function(self.module, kind, name), args)

    def shared(self, build: Callable[..., Any], result: Any, *args: Value) -> Value:
        """Call a function that `build` fills in, once for the module."""
        name = f"{build.__name__}.{args[0].type}"
        if name not in self.module.globals:
            kind = ir.FunctionType(result, [arg.type for arg in args])
            function = ir.Function(self.module, kind, name)
            function.linkage = "internal"
            function.attributes.add("noinline")
            code = Code(function)
            value = build(code, *function.args)
            code.b.ret_void() if value is None else code.b.ret(value)
        return self.b.call(self.module.globals[name], args)

    def hidden(self, name: str, value: Value) -> Value:
        """A constant that LLVM does not see through, where it would rewrite for the worse."""
        if (name := f"atlaslab.{name}") not in self.module.globals:
            made = ir.GlobalVariable(self.module, value.type, name)
            made.initializer, made.linkage = value, "linkonce_odr"
        return self.b.load(self.module.globals[name])

    def address(self, base: Value, offset: Value, kind: Any = I8) -> Value:
        offset = I64(offset) if isinstance(offset, int) else offset
        return self.b.bitcast(self.b.gep(base, [offset], inbounds=True), kind.as_pointer())

    def field(self, base: Value, offset: Any, kind: Any) -> Value:
        return self.b.load(self.address(base, offset, kind))

    def test(self, first: Value, relation: str, second: Any) -> Value:
        second = first.type(second) if isinstance(second, int) else second
        return self.b.icmp_signed(relation, first, second)

    @contextlib.contextmanager
    def rarely(self, test: Value) -> Iterator[None]:
        inside, after = self.block(), self.block()
        self.b.cbranch(test, inside, after).set_weights([1, 2000])
        self.b.position_at_end(inside)
        yield
        if not self.b.block.is_terminated:
            self.b.branch(after)
        self.b.position_at_end(after)

    def least(self, first: Value, second: Value) -> Value:
        return self.call("llvm.smin.i64", I64, first, second)

    def most(self, first: Value, second: Value) -> Value:
        return self.call("llvm.smax.i64", I64, first, second)

    def all(self, tests: Sequence[Value]) -> Value:
        return self._combined(self.b.and_, tests, TRUE)

    def any(self, tests: Sequence[Value]) -> Value:
        return self._combined(self.b.or_, tests, FALSE)

    def product(self, lengths: Sequence[Value]) -> Value:
        return self._combined(self.b.mul, lengths, ONE)

    def _combined(self, combine: Any, values: Sequence[Value], neutral: Value) -> Value:
        result = values[0] if values else neutral
        for value in values[1:]:
            result = combine(result, value)
        return result

    @contextlib.contextmanager
    def loop(self, low: Value, high: Value, hints: Sequence[Any] | None = None) -> Iterator[Value]:
        """Count from `low` up to `high`. `hints` are for LLVM's loop passes."""
        b, before = self.b, self.b.block
        body, after = self.block(), self.block()
        b.cbranch(self.test(low, "<", high), body, after)
        b.position_at_end(body)
        counter = b.phi(I64)
        counter.add_incoming(low, before)
        yield counter
        following = b.add(counter, ONE, flags=["nsw"])
        counter.add_incoming(following, b.block)
        back = b.cbranch(self.test(following, "<", high), body, after)
        hints = [("unroll.disable",), ("vectorize.width", I32(1))] if hints is None else hints
        self.hint(back, hints)
        b.position_at_end(after)

    def hint(self, back: Value, hints: Sequence[Any]) -> None:
        """For the loop that the branch `back` closes."""
        nodes = [self.module.add_metadata([f"llvm.loop.{name}", *rest]) for name, *rest in hints]
        identity = Distinct(self.module)
        identity.operands = (identity, *nodes)
        back.set_metadata("llvm.loop", identity)

    @contextlib.contextmanager
    def stretches(self, count: Value, longest: int) -> Iterator[tuple[Value, Value]]:
        """The start and the length of each part of `count`. There is one if `longest` is 0."""
        if not longest:
            yield ZERO, count
            return
        parts = self.b.udiv(self.b.add(count, I64(longest - 1)), I64(longest))
        with self.loop(ZERO, parts) as part:
            low = self.b.mul(part, I64(longest), flags=["nsw", "nuw"])
            yield low, self.least(self.b.sub(count, low), I64(longest))


class Distinct(ir.MDValue):  # type: ignore[misc]
    """Metadata that is equal only to itself, as a loop's must be."""

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, module: ir.Module) -> None:
        super().__init__(module, (), str(len(module.metadata)))

    def descr(self, buf: list[str]) -> None:
        buf.append("distinct ")
        super().descr(buf)
