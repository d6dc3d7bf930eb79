"""The function being generated: its control flow, its errors and its references."""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from atlaslab.arrays.native.code import (
    I32,
    I64,
    NULL,
    ONE,
    PTR,
    VOID,
    ZERO,
    Code,
    Value,
)
from atlaslab.arrays.runtime import FAILURES, Failure


class Emitter(Code):
    """A kernel or a routine. Every way out leads through one block, which frees what it holds."""

    def __init__(self, function: ir.Function, context: Any, constants: dict[int, int]) -> None:
        super().__init__(function)
        self.context, self._constants = context, constants
        self.table: Value = None  # A tuple of the constants.
        self.place = 0
        self.fuses = self.reuses = self.releases_gil = self.in_loop = False
        self.temporaries: list[Value] = []
        self.buffers: list[Value] = []
        # The state of the loop nest being generated; see loops.py.
        self.stretching = False
        self.memo: dict[Any, Value] = {}
        self.before_inner: Any = None
        self.accesses: Any = None
        self.entry: Value = None

        self.result, self.thread = self.cell(PTR), self.cell(PTR)
        self._overflowed = self.cell(I64)
        self._counts = [I64(0), I64(0)]
        self._cells = [self.cell(PTR, count=count) for count in self._counts]
        self.done, self._failed = self.block(), self.block()
        with self.b.goto_block(self._failed):
            self._failure = [self.b.phi(I64) for _ in range(4)]

    def constant(self, value: object) -> Value:
        """A borrowed reference to a Python object."""
        return self.field(self.table, 24 + 8 * self._constants[id(value)], PTR)

    def check(
        self, holds: Value, failure: Failure, first: Value = ZERO, second: Value = ZERO
    ) -> None:
        values = (I64(FAILURES.index(failure)), I64(self.place), first, second)
        for phi, value in zip(self._failure, values, strict=True):
            phi.add_incoming(value, self.b.block)
        self.unless(holds, self._failed)

    def note_overflow(self, overflows: Value) -> None:
        """Of one of Python's integers. It is reported later, so that no branch is spent here."""
        old = self.b.load(self._overflowed)
        self.b.store(self.b.select(overflows, I64(self.place + 1), old), self._overflowed)

    def settle(self) -> None:
        """Report an overflow, before its result can be seen."""
        self.check(self.test(self.b.load(self._overflowed), "==", 0), Failure.BIG)

    def unless(self, holds: Value, target: Any) -> None:
        following = self.block()
        self.b.cbranch(holds, following, target).set_weights([2000, 1])
        self.b.position_at_end(following)

    def checked(self, made: Value) -> Value:
        """What Python made, which is null if it raised an error."""
        self.unless(self.test(made, "!=", NULL), self.done)
        return made

    def heed_signals(self) -> None:
        """Leave on Ctrl-C. The call keeps the registers, so that the loop around it can."""
        if self.releases_gil:
            return
        if (ask := self.module.globals.get("atlaslab.ask")) is None:
            ask = ir.Function(self.module, ir.FunctionType(I32, []), "atlaslab.ask")
            ask.linkage, ask.calling_convention = "linkonce_odr", "preserve_mostcc"
            set.update(
                ask.attributes, ["noinline", "nounwind", "memory(inaccessiblemem: readwrite)"]
            )
            code = Code(ask)
            code.b.ret(code.call("PyErr_CheckSignals", I32))
        self.unless(self.test(self.b.call(ask, []), "==", 0), self.done)

    def release_gil(self) -> None:
        if self.releases_gil:
            self.b.store(self.call("PyEval_SaveThread", PTR), self.thread)

    def take_gil(self) -> None:
        if self.releases_gil:
            self.shared(_restore_thread, VOID, self.thread)

    @contextlib.contextmanager
    def python(self) -> Iterator[None]:
        self.take_gil()
        yield
        self.release_gil()

    def holder(self, of_objects: bool = False) -> Value:
        """The next cell for a reference to one of Numba's MemInfos, or to a Python object."""
        total = self._counts[of_objects]
        total.constant += 1
        return self._start.gep(self._cells[of_objects], [I64(total.constant - 1)])

    def hold(self, holder: Value, meminfo: Value) -> None:
        self.shared(hold, VOID, holder, meminfo)

    def own(self, meminfo: Value) -> Value:
        """Take over a new reference until the statement ends."""
        self.temporaries.append(holder := self.holder())
        self.hold(holder, NULL)
        self.b.store(meminfo, holder)
        return meminfo

    def finish(self, report: object) -> Value:
        """`report` raises the error of a failed check. Gives the result, or null after an error."""
        self.b.position_at_end(self._failed)
        if self._failure[0].incomings:
            b, (code, place, *numbers), at = self.b, self._failure, self.b.load(self._overflowed)
            is_first = self.test(at, "!=", 0)
            code = b.select(is_first, I64(FAILURES.index(Failure.BIG)), code)
            self.take_gil()
            facts = (code, b.select(is_first, b.sub(at, ONE), place), *numbers)
            self.shared(_report, VOID, self.constant(report), *facts)
        else:
            self._failed.instructions.clear()
        self.b.branch(self.done)
        self.b.position_at_end(self.done)
        for cells, count, release in zip(self._cells, self._counts, (0, 1), strict=True):
            size = self._start.mul(count, I64(8))
            cgutils.memset(self._start, self._start.bitcast(cells, PTR), size, 0)
            if count.constant:
                self.shared(_release_objects if release else _release_all, VOID, cells, count)
        return self.b.load(self.result)


def _report(c: Code, report: Value, *facts: Value) -> None:
    kind = ir.FunctionType(PTR, [PTR, PTR], var_arg=True)
    call = cgutils.get_or_insert_function(c.module, kind, "PyObject_CallFunction")
    form = cgutils.make_bytearray(b"L" * len(facts) + b"\0")
    c.b.call(call, [report, c.b.bitcast(c.cell(form.type, form), PTR), *facts])


def _restore_thread(c: Code, saved: Value) -> None:
    with c.b.if_then(c.test(c.b.load(saved), "!=", NULL)):
        c.call("PyEval_RestoreThread", VOID, c.b.load(saved))
        c.b.store(NULL, saved)


def hold(c: Code, holder: Value, new: Value) -> None:
    """Counts need not be atomic: a MemInfo belongs to one call, or is used under the GIL."""
    b, old = c.b, c.b.load(holder)
    b.store(new, holder)
    for meminfo, change in ((new, 1), (old, -1)):
        with b.if_then(c.test(meminfo, "!=", NULL)):
            count = b.add(c.field(meminfo, 0, I64), I64(change))
            b.store(count, c.address(meminfo, 0, I64))
            if change < 0:
                with b.if_then(c.test(count, "==", 0)):
                    c.call("NRT_MemInfo_call_dtor", VOID, meminfo)


def _release_all(c: Code, cells: Value, count: Value) -> None:
    with c.loop(ZERO, count) as at:
        c.shared(hold, VOID, c.b.gep(cells, [at]), NULL)


def _release_objects(c: Code, cells: Value, count: Value) -> None:
    with c.loop(ZERO, count) as at:
        c.call("Py_DecRef", VOID, c.b.load(c.b.gep(cells, [at])))
