"""Dicts and sets, as hash tables that keep the order of insertion.

One buffer holds a header, the entries in order, and twice as many slots, each of which is empty
or has an entry's number plus one. A removed entry stays, marked, until the table is rebuilt.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir

from atlaslab.arrays.kinds import INT, Container, Tuple
from atlaslab.arrays.native.code import (
    BIT,
    FALSE,
    I32,
    I64,
    NULL,
    ONE,
    PTR,
    TRUE,
    ZERO,
    Code,
    Value,
)
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.numbers import plain
from atlaslab.arrays.native.values import Held, assembled, flattened, llvm_type, part_types
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.runtime import Failure

# The header: how many entries there are, how many of them are not removed, and how many fit.
_USED, _LIVE, _ROOM, _HEADER = 0, 8, 16, 32
# An entry: its key's numbers, the key with its value, and whether it is there.
_KEY, _REST, _THERE = range(3)
_LEAST_ROOM, _MOST_ROOM = 8, 1 << 31
_GOLDEN = I64(0x9E3779B97F4A7C15 - 2**64)


class _Table:
    """The buffer as it is now. Rebuilding moves it."""

    def __init__(self, c: Code, meminfo: Value, entry: Any) -> None:
        self.c, self.data = c, c.field(meminfo, 24, PTR)
        self.entries = c.address(self.data, _HEADER, entry)

    def get(self, field: int) -> Value:
        return self.c.field(self.data, field, I64)

    def set(self, field: int, value: Value) -> None:
        self.c.b.store(value, self.c.address(self.data, field, I64))

    def part(self, number: Value, part: int) -> Value:
        return self.c.b.gep(self.entries, [number, I32(part)], inbounds=True)

    def slots(self) -> Value:
        return self.c.b.bitcast(self.c.b.gep(self.entries, [self.get(_ROOM)]), I32.as_pointer())

    def probe(self, key: Sequence[Value]) -> tuple[Value, Value]:
        """The slot that has the key or would get it, and the entry there, or -1."""
        c, b, mixed = self.c, self.c.b, ZERO
        for number in key:
            mixed = b.mul(b.xor(b.xor(mixed, b.lshr(mixed, I64(32))), _bits(c, number)), _GOLDEN)
        slots, last = self.slots(), b.sub(b.shl(self.get(_ROOM), ONE), ONE)
        at = c.cell(I64, b.lshr(mixed, c.call("llvm.ctlz.i64", I64, last, TRUE)))
        head, taken, done = c.block(), c.block(), c.block()
        b.branch(head)
        b.position_at_end(head)
        slot = b.gep(slots, [b.load(at)], inbounds=True)
        found = b.sub(b.zext(b.load(slot), I64), ONE)
        b.cbranch(c.test(found, "<", 0), done, taken)
        b.position_at_end(taken)
        b.store(b.and_(b.add(b.load(at), ONE), last), at)
        theirs = _members(c, b.load(self.part(found, _KEY)))
        same = [c.test(_bits(c, x), "==", _bits(c, y)) for x, y in zip(key, theirs, strict=True)]
        b.cbranch(c.all(same), done, head)
        b.position_at_end(done)
        return slot, found

    def present(self, found: Value) -> Value:
        """`found`, or -1 if that entry was removed."""
        c, result = self.c, self.c.cell(I64, found)
        with (
            c.b.if_then(c.test(found, ">=", 0)),
            c.rarely(c.b.not_(c.b.load(self.part(found, _THERE)))),
        ):
            c.b.store(I64(-1), result)
        return c.b.load(result)


def _bits(c: Code, number: Value) -> Value:
    """Adding zero makes -0.0 the key that 0.0 is."""
    if not isinstance(number.type, ir.IntType):
        width = 32 if isinstance(number.type, ir.FloatType) else 64
        number = c.b.bitcast(c.b.fadd(number, number.type(0)), ir.IntType(width))
    return c.b.zext(number, I64)


def _members(c: Code, record: Value) -> list[Value]:
    return [c.b.extract_value(record, place) for place in range(len(record.type.elements))]


def _record(c: Code, members: Sequence[Value]) -> Value:
    record = ir.LiteralStructType([each.type for each in members])(ir.Undefined)
    for place, member in enumerate(members):
        record = c.b.insert_value(record, member, place)
    return record


def _entry_type(kind: Container) -> Any:
    """The key's numbers are kept twice, once without their tags."""
    pair = kind.item or Tuple((INT, INT))
    key = [llvm_type(each.dtype) for each in getattr(pair.items[0], "items", pair.items[:1])]
    return ir.LiteralStructType([*map(ir.LiteralStructType, (key, part_types(pair))), BIT])


def _rebuild(c: Code, blank: Value, meminfo: Value) -> Value:
    """Close the gaps, and make room for as many entries again. False if memory has run out."""
    b, old, kept = c.b, _Table(c, meminfo, blank.type), c.cell(I64)
    with c.loop(ZERO, old.get(_USED)) as number, b.if_then(b.load(old.part(number, _THERE))):
        b.store(b.load(b.gep(old.entries, [number])), b.gep(old.entries, [b.load(kept)]))
        b.store(b.add(b.load(kept), ONE), kept)
    count = b.load(kept)
    wanted = c.most(b.shl(count, ONE), I64(_LEAST_ROOM))
    room = b.shl(ONE, b.sub(I64(64), c.call("llvm.ctlz.i64", I64, b.sub(wanted, ONE), TRUE)))
    with b.if_then(c.test(room, ">", _MOST_ROOM)):
        b.ret(FALSE)
    slots = b.shl(room, I64(3))
    entries = b.ptrtoint(b.gep(blank.type.as_pointer()(None), [room]), I64)
    size = b.add(b.add(entries, slots), I64(_HEADER))
    with b.if_then(c.test(c.call("NRT_MemInfo_varsize_realloc", PTR, meminfo, size), "==", NULL)):
        b.ret(FALSE)
    table = _Table(c, meminfo, blank.type)
    for field, value in ((_USED, count), (_LIVE, count), (_ROOM, room)):
        table.set(field, value)
    c.call("memset", PTR, b.bitcast(table.slots(), PTR), I32(0), slots)
    with c.loop(ZERO, count) as number:
        slot, _ = table.probe(_members(c, b.load(table.part(number, _KEY))))
        b.store(b.trunc(b.add(number, ONE), I32), slot)
    return TRUE


def _rebuilt(e: Emitter, meminfo: Value, entry: Any) -> None:
    e.check(e.shared(_rebuild, BIT, entry(None), meminfo), Failure.TABLE)


def _key(e: Emitter, value: Any) -> list[Value]:
    numbers = [plain(each) for each in (value if type(value) is tuple else [value])]
    for number in numbers:
        if not isinstance(number.type, ir.IntType):
            e.check(e.b.fcmp_ordered("ord", number, number), Failure.NAN_KEY)
    return numbers


def _pair(e: Emitter, table: _Table, kind: Container, number: Value) -> Any:
    return assembled(kind.item, iter(_members(e, e.b.load(table.part(number, _REST)))))


@contextlib.contextmanager
def each_pair(e: Emitter, owner: Held, kind: Container) -> Iterator[Any]:
    table = _Table(e, owner.meminfo, _entry_type(kind))
    with (
        e.loop(ZERO, table.get(_USED)) as number,
        e.b.if_then(e.b.load(table.part(number, _THERE))),
    ):
        yield _pair(e, table, kind, number)


def operate(e: Emitter, node: Node, args: Sequence[Any]) -> Any:
    """The operations are those of reading/tables.py."""
    b, name = e.b, node.data
    kind = node.kind if name == "new" else node.args[0].kind
    entry = _entry_type(kind)
    if name == "new":
        args = [Held(e.own(e.call("NRT_MemInfo_new_varsize", PTR, I64(_HEADER))), NULL)]
        e.check(e.test(args[0].meminfo, "!=", NULL), Failure.TABLE)
    meminfo = args[0].meminfo
    table = _Table(e, meminfo, entry)
    match name:
        case "new" | "clear":
            table.set(_USED, ZERO)
            _rebuilt(e, meminfo, entry)
            return args[0] if name == "new" else None
        case "len":
            return table.get(_LIVE)
        case "find":
            return table.present(table.probe(_key(e, args[1]))[1])
        case "entry":
            return _pair(e, table, kind, args[1])
        case "remove":
            b.store(FALSE, table.part(args[1], _THERE))
            table.set(_LIVE, b.sub(table.get(_LIVE), ONE))
        case "compact":
            with e.rarely(e.test(table.get(_USED), "!=", table.get(_LIVE))):
                _rebuilt(e, meminfo, entry)
        case "unchanged":
            e.check(e.test(table.get(_LIVE), "==", args[1]), Failure.RESIZED)
            e.check(e.test(table.get(_USED), "==", args[1]), Failure.REORDERED)
            return args[1]
        case "insert":
            _insert(e, meminfo, entry, *args[1:])
    return None


def _insert(e: Emitter, meminfo: Value, entry: Any, key: Any, value: Any) -> None:
    """A key that is there already keeps its class, as in Python."""
    b, table, numbers = e.b, _Table(e, meminfo, entry), _key(e, key)
    slot, found = table.probe(numbers)
    with b.if_else(e.test(table.present(found), ">=", 0)) as (old, new):
        with old:
            for place, part in enumerate(flattened(value), len(flattened(key))):
                b.store(part, b.gep(table.part(found, _REST), [ZERO, I32(place)]))
        with new:
            number = table.get(_USED)
            made = [_record(e, numbers), _record(e, flattened((key, value))), TRUE]
            b.store(_record(e, made), b.gep(table.entries, [number]))
            b.store(b.trunc(used := b.add(number, ONE), I32), slot)
            table.set(_USED, used)
            table.set(_LIVE, b.add(table.get(_LIVE), ONE))
            with e.rarely(e.test(used, "==", table.get(_ROOM))):
                _rebuilt(e, meminfo, entry)
