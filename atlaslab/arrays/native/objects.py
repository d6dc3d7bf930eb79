"""Between Python's objects and compiled values. Offsets are those of NumPy 2's structures."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from atlaslab.arrays import runtime
from atlaslab.arrays.kinds import (
    CLASSES,
    DTYPES,
    LARGEST_INT,
    Array,
    Container,
    Kind,
    Opaque,
    Optional,
    Scalar,
    Static,
    Tuple,
)
from atlaslab.arrays.native import containers, tables
from atlaslab.arrays.native.casts import cast
from atlaslab.arrays.native.code import BIT, I8, I32, I64, NULL, PTR, TRUE, VOID, ZERO, Code, Value
from atlaslab.arrays.native.emitter import Emitter, hold
from atlaslab.arrays.native.values import Dense, Held, Tagged, read, settled, split
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.runtime import Failure

CLASS, PAYLOAD, ITEMS = 8, 16, 24
DATA, NDIM, SHAPE, STRIDES, DESCR, FLAGS = 16, 24, 32, 40, 56, 64
DESCR_KIND, DESCR_ORDER, DESCR_SIZE = 24, 26, 40
BY_ROWS, BY_COLUMNS, ALIGNED, WRITEABLE = 0x1, 0x2, 0x100, 0x400
# What every kernel's table of constants starts with.
COMMON: list[Any] = [None, True, False, runtime.Unbound, runtime.tagged, list, *DTYPES, *CLASSES]
COMMON += [np.ndarray, np.ndarray.argmax, np.ndarray.argmin, np.matmul]
COMMON += [np.ascontiguousarray, np.asfortranarray]
_SWAPPED = ord(">" if np.little_endian else "<")


def release(e: Code, reference: Value) -> None:
    e.call("Py_DecRef", VOID, reference)


def shared_again(e: Code, borrowed: Value) -> Value:
    e.call("Py_IncRef", VOID, borrowed)
    return borrowed


def new_tuple(e: Emitter, references: Sequence[Value]) -> Value:
    made = e.checked(e.call("PyTuple_New", PTR, I64(len(references))))
    for place, reference in enumerate(references):
        e.b.store(reference, e.address(made, ITEMS + 8 * place, PTR))
    return made


def call(e: Emitter, function: Value, references: Sequence[Value], names: Any = ()) -> Value:
    """Call Python with new references, the last of which have the keywords `names`."""
    given = new_tuple(e, references)
    count, keywords = I64(len(references) - len(names)), e.constant(names) if names else NULL
    result = e.call("PyObject_Vectorcall", PTR, function, e.address(given, ITEMS), count, keywords)
    release(e, given)
    return e.checked(result)


def call_out(e: Emitter, node: Node, args: Sequence[Any], roots: frozenset[Any]) -> Any:
    e.settle()
    with e.python():
        boxes = [box(e, value, arg.kind) for value, arg in zip(args, node.args[1:], strict=True)]
        result = call(e, e.constant(node.args[0].kind.value), boxes, node.data.keywords)
        value = unbox_result(e, result, node.kind, roots)
        release(e, result)
    return value


def box(e: Emitter, value: Any, kind: Kind) -> Value:
    """A new reference."""
    match kind:
        case Scalar():
            return _box_number(e, value, kind)
        case Array():
            return _box_array(e, value)
        case Tuple():
            boxes = [box(e, *each) for each in zip(value, kind.items, strict=True)]
            made = call(e, e.constant(kind.named), boxes) if kind.named else new_tuple(e, boxes)
            return call(e, e.constant(list), [made]) if kind.listed else made
        case Optional():
            cell = e.cell(PTR)
            with e.b.if_else(value[0]) as sides:
                for side, each in zip(sides, (kind.kind, Static(None)), strict=True):
                    with side:
                        e.b.store(box(e, value[1], each), cell)
            return e.b.load(cell)
        case Container() if kind.cls is dict:
            return _box_dict(e, value, kind)
        case Container():
            made = e.checked(e.call("PyList_New", PTR, containers.length(e, value, kind)))
            with e.loop(ZERO, containers.length(e, value, kind)) as place:
                item = containers.item(e, value, kind, place)
                e.call("PyList_SetItem", I32, made, place, box(e, item, kind.item or Static(None)))
            return made
    return shared_again(e, e.constant(kind.value) if isinstance(kind, Static) else value.pointer)


def _box_dict(e: Emitter, owner: Held, kind: Container) -> Value:
    made = e.checked(e.call("PyDict_New", PTR))
    if kind.item:
        with tables.each_pair(e, owner, kind) as pair:
            boxes = [box(e, *each) for each in zip(pair, kind.item.items, strict=True)]
            status = e.call("PyDict_SetItem", I32, made, *boxes)
            for each in boxes:
                release(e, each)
            e.unless(e.test(status, "==", 0), e.done)
    return made


def _box_number(e: Emitter, value: Any, kind: Scalar) -> Value:
    dtype, number = kind.dtype, value.value if isinstance(value, Tagged) else value
    wide = np.dtype({"b": "i8", "i": "i8", "u": "u8", "f": "f8", "c": "c16"}[dtype.kind])
    makers = {"b": "PyBool_FromLong", "i": "PyLong_FromLongLong", "f": "PyFloat_FromDouble"}
    makers |= {"u": "PyLong_FromUnsignedLongLong", "c": "PyComplex_FromDoubles"}
    made = e.checked(e.call(makers[dtype.kind], PTR, *split(e, cast(e, number, dtype, wide))))
    if kind.mixed:
        tag = e.call("PyLong_FromLongLong", PTR, e.b.zext(value.tag, I64))
        return call(e, e.constant(runtime.tagged), [tag, made])
    return made if kind.weak else call(e, e.constant(CLASSES[kind.tags[0]]), [made])


def _box_array(e: Emitter, array: Dense) -> Value:
    """It is the argument itself if it has the argument's layout, and otherwise a view."""
    b, kind = e.b, array.kind
    sizes = [e.product(array.shape), I64(kind.dtype.itemsize)]
    fields = [array.meminfo, array.parent, *sizes, array.data, *array.shape, *array.strides]
    record = e.cell(ir.LiteralStructType([each.type for each in fields]))
    for place, each in enumerate(fields):
        b.store(each, b.gep(record, [I32(0), I32(place)]))
    descr = e.constant(DTYPES[DTYPES.index(kind.dtype)])
    args = (b.bitcast(record, PTR), e.constant(np.ndarray), I32(kind.ndim), descr)
    return e.checked(e.shared(_as_ndarray, PTR, *args))


def _as_ndarray(c: Code, record: Value, cls: Value, ndim: Value, descr: Value) -> Value:
    b, writeable, holder = c.b, c.cell(I32, I32(1)), c.cell(PTR)
    meminfo, parent = c.field(record, 0, PTR), c.field(record, 8, PTR)
    with b.if_then(c.test(parent, "!=", NULL)):
        b.store(b.and_(c.field(parent, FLAGS, I32), I32(WRITEABLE)), writeable)
    with b.if_then(c.test(meminfo, "==", NULL)):  # The caller keeps an input alive for us.
        b.store(c.call("NRT_meminfo_new_from_pyobject", PTR, NULL, parent), holder)
        b.store(b.load(holder), c.address(record, 0, PTR))
    args = (record, cls, ndim, b.load(writeable), descr)
    made = c.call("NRT_adapt_ndarray_to_python_acqref", PTR, *args)
    c.shared(hold, VOID, holder, NULL)
    return made


def is_array_of(e: Emitter, given: Value, kind: Array) -> Value:
    facts = (I8(ord(kind.dtype.kind)), I64(kind.dtype.itemsize), I32(kind.ndim))
    return e.shared(_is_array, BIT, given, e.constant(np.ndarray), *facts)


def _is_array(c: Code, given: Value, cls: Value, letter: Value, size: Value, ndim: Value) -> Value:
    with c.b.if_then(c.test(c.field(given, CLASS, PTR), "!=", cls)):
        c.b.ret(BIT(0))
    descr = c.field(given, DESCR, PTR)
    facts = [(descr, DESCR_KIND, letter), (descr, DESCR_SIZE, size), (given, NDIM, ndim)]
    tests = [c.test(c.field(base, at, wanted.type), "==", wanted) for base, at, wanted in facts]
    native = c.test(c.field(descr, DESCR_ORDER, I8), "!=", _SWAPPED)
    return c.all([*tests, native, has_flag(c, given, ALIGNED)])


def has_flag(c: Code, array: Value, flags: int) -> Value:
    return c.test(c.b.and_(c.field(array, FLAGS, I32), I32(flags)), "!=", 0)


def is_instance(e: Emitter, given: Value, cls: Any) -> Value:
    return e.test(e.field(given, CLASS, PTR), "==", e.constant(cls))


def open_array(e: Emitter, given: Value, kind: Array, meminfo: Value = NULL) -> Dense:
    """The array as it is, without what its kind would tell."""
    shape, strides = (
        [e.field(e.field(given, offset, PTR), 8 * axis, I64) for axis in range(kind.ndim)]
        for offset in (SHAPE, STRIDES)
    )
    return Dense(kind, meminfo, given, e.field(given, DATA, PTR), shape, strides)


def open_number(e: Emitter, given: Value, kind: Scalar) -> tuple[Value, Value]:
    """A number of the right class, and whether it fits."""
    cls = CLASSES[kind.tags[0]]
    if cls is bool:
        return e.test(given, "==", e.constant(True)), TRUE
    if cls is not int:
        return read(e, kind.dtype, e.address(given, PAYLOAD)), TRUE
    overflow = e.cell(I32)
    number = e.call("PyLong_AsLongLongAndOverflow", I64, given, overflow)
    tests = [e.test(number, "<", LARGEST_INT), e.test(number, ">", -LARGEST_INT)]
    return number, e.all([*tests, e.test(e.b.load(overflow), "==", 0)])


def unbox_result(e: Emitter, given: Value, kind: Kind, roots: frozenset[Any]) -> Any:
    """What a call returned, borrowed. It has to be as the call's example was."""
    match kind:
        case Static():
            return None
        case Scalar():
            e.check(is_instance(e, given, CLASSES[kind.tags[0]]), Failure.SURPRISE)
            number, fits = open_number(e, given, kind)
            e.check(fits, Failure.BIG)
            return number
        case Tuple():
            size = e.call("PyTuple_Size", I64, given)
            e.call("PyErr_Clear", VOID)
            e.check(e.test(size, "==", len(kind.items)), Failure.SURPRISE)
            return tuple(
                unbox_result(e, e.field(given, ITEMS + 8 * place, PTR), item, roots)
                for place, item in enumerate(kind.items)
            )
        case Opaque():
            return Held(e.own(e.call("NRT_meminfo_new_from_pyobject", PTR, NULL, given)), given)
    e.check(is_array_of(e, given, kind), Failure.SURPRISE)
    chosen = e.cell(PTR, shared_again(e, given))
    if kind.packed:
        flag, mend = (
            (BY_COLUMNS, np.asfortranarray) if kind.fortran else (BY_ROWS, np.ascontiguousarray)
        )
        with e.b.if_then(e.b.not_(has_flag(e, given, flag)), likely=False):
            e.b.store(call(e, e.constant(mend), [given]), chosen)
    given = e.b.load(chosen)
    meminfo = e.own(e.call("NRT_meminfo_new_from_pyobject", PTR, NULL, given))
    release(e, given)
    return settled(open_array(e, given, kind, meminfo).but(roots=roots))
