"""The memory of new arrays."""

import mmap
import sys
from collections.abc import Sequence

from atlaslab.arrays.kinds import Array
from atlaslab.arrays.native.code import BIT, I32, I64, NULL, ONE, PTR, VOID, Code, Value
from atlaslab.arrays.native.emitter import Emitter, hold
from atlaslab.arrays.native.values import Dense, packed_strides, settled
from atlaslab.arrays.runtime import Failure

# From this size on NumPy too asks for huge pages, which spare a new array most page faults.
HUGE_BYTES = 4 << 20


def allocate(e: Emitter, kind: Array, shape: Sequence[Value]) -> Dense:
    """A new array, which lasts until the statement ends."""
    size = e.product([I64(kind.dtype.itemsize), *shape])
    if e.reuses:
        e.buffers += [e.holder(), e.holder()]
        meminfo = e.shared(_recycled, PTR, e.buffers[-2], size)
    else:
        e.temporaries.append(holder := e.holder())
        meminfo = e.shared(_new_buffer, PTR, holder, size)
    e.check(e.test(meminfo, "!=", NULL), Failure.MEMORY, size)
    data = e.field(meminfo, 24, PTR)
    return settled(Dense(kind, meminfo, NULL, data, list(shape), packed_strides(e, kind, shape)))


def _new_buffer(c: Code, holder: Value, size: Value) -> Value:
    b = c.b
    c.shared(hold, VOID, holder, NULL)
    meminfo = c.call("NRT_MemInfo_alloc_aligned", PTR, size, I32(32))
    b.store(meminfo, holder)
    if hasattr(mmap, "MADV_HUGEPAGE"):
        with b.if_then(b.and_(c.test(meminfo, "!=", NULL), c.test(size, ">=", HUGE_BYTES))):
            start = b.add(b.ptrtoint(c.field(meminfo, 24, PTR), I64), I64(mmap.PAGESIZE))
            page = b.inttoptr(b.and_(start, I64(-mmap.PAGESIZE)), PTR)
            c.call("madvise", I32, page, b.sub(size, I64(mmap.PAGESIZE)), I32(mmap.MADV_HUGEPAGE))
    return meminfo


def clear(c: Code, data: Value, size: Value) -> None:
    """A vast array's pages go back to Linux, which zeroes only those that are then used."""
    b, page = c.b, I64(mmap.PAGESIZE)
    if sys.platform == "linux":
        with b.if_then(c.test(size, ">=", 8 * HUGE_BYTES)):
            head = b.urem(b.neg(b.ptrtoint(data, I64)), page)
            tail = b.urem(b.sub(size, head), page)
            inner = (c.address(data, head), b.sub(size, b.add(head, tail)), I32(mmap.MADV_DONTNEED))
            with b.if_then(c.test(c.call("madvise", I32, *inner), "==", 0)):
                c.call("memset", PTR, data, I32(0), head)
                c.call("memset", PTR, c.address(data, b.sub(size, tail)), I32(0), tail)
                b.ret_void()
    c.call("memset", PTR, data, I32(0), size)


def _recycled(c: Code, pair: Value, size: Value) -> Value:
    """One of a site's two buffers, if only the site refers to it and it is about the size."""
    b, holders, free = c.b, [pair, c.b.gep(pair, [ONE])], c.cell(BIT)
    for holder in holders:
        meminfo = b.load(holder)
        with b.if_then(c.test(meminfo, "!=", NULL)):
            unused, room = c.test(c.field(meminfo, 0, I64), "==", 1), c.field(meminfo, 32, I64)
            snug = c.test(room, "<=", b.add(b.shl(size, ONE), I64(1 << 16)))
            with b.if_then(c.all([unused, c.test(room, ">=", size), snug])):
                b.ret(meminfo)
            if holder is pair:
                b.store(unused, free)
    # The first is the newer. If it is in use now, it will be free next time.
    with b.if_then(b.not_(b.load(free))):
        first, second = (b.load(holder) for holder in holders)
        b.store(first, holders[1])
        b.store(second, holders[0])
    return c.shared(_new_buffer, PTR, pair, size)
