"""Lists and heaps, which are Numba's."""

import heapq
import operator
from collections.abc import Sequence
from typing import Any

import numba
from numba.core import types

from atlaslab.arrays.kinds import INT, Container, Scalar
from atlaslab.arrays.native.code import NULL, ONE, PTR, ZERO, Value
from atlaslab.arrays.native.emitter import Emitter
from atlaslab.arrays.native.subscripts import checked_index
from atlaslab.arrays.native.values import Held, Tagged, assembled
from atlaslab.arrays.nodes import Node
from atlaslab.arrays.runtime import Failure


def _numbers(kind: Container) -> list[Scalar]:
    item = kind.item or INT
    return list(getattr(item, "items", [item]))


def _item_type(kind: Container) -> Any:
    """Tags come last, so that they never decide the order of a heap."""
    numbers = _numbers(kind)
    parts = [numba.from_dtype(each.dtype) for each in numbers]
    parts += [types.int8 for each in numbers if each.mixed]
    return parts[0] if len(parts) == 1 else types.BaseTuple.from_types(parts)


def _type(kind: Container) -> Any:
    return types.List(_item_type(kind))


def _class(e: Emitter) -> Any:
    from numba.cpython import listobj

    e.context.refresh()
    return listobj.ListInstance


def _instance(e: Emitter, owner: Held, kind: Container) -> Any:
    record = e.context.make_helper(e.b, _type(kind))
    record.meminfo, record.parent = owner.meminfo, NULL
    return _class(e)(e.context, e.b, _type(kind), record._getvalue())


def _packed(e: Emitter, value: Any, kind: Container) -> Value:
    numbers = value if type(value) is tuple else (value,)
    parts = [each.value if isinstance(each, Tagged) else each for each in numbers]
    parts += [each.tag for each in numbers if isinstance(each, Tagged)]
    return parts[0] if len(parts) == 1 else e.context.make_tuple(e.b, _item_type(kind), parts)


def _unpacked(e: Emitter, value: Value, kind: Container) -> Any:
    numbers, item_type = _numbers(kind), _item_type(kind)
    count = len(item_type) if isinstance(item_type, types.BaseTuple) else 0
    parts = [e.b.extract_value(value, place) for place in range(count)] or [value]
    tags, ordered = iter(parts[len(numbers) :]), []
    for number, part in zip(numbers, parts, strict=False):
        ordered += [part, next(tags)] if number.mixed else [part]
    return assembled(kind.item or INT, iter(ordered))


def length(e: Emitter, owner: Held, kind: Container) -> Value:
    return _instance(e, owner, kind).size


def item(e: Emitter, owner: Held, kind: Container, place: Value) -> Any:
    return _unpacked(e, _instance(e, owner, kind).getitem(place), kind)


def operate(e: Emitter, node: Node, args: Sequence[Any]) -> Any:
    name = node.data
    if name == "new":
        made = _class(e).allocate(e.context, e.b, _type(node.kind), ZERO)
        made.size = ZERO
        return Held(e.own(e.b.bitcast(made.meminfo, PTR)), NULL)
    owner, kind = args[0], node.args[0].kind
    size, instance = length(e, owner, kind), _instance(e, owner, kind)
    if name == "len":
        return size
    if name in ("get", "put", "pop", "heappop", "heapreplace"):
        place = checked_index(e, ZERO if "heap" in name else args[1], size, Failure.ITEM)
    match name:
        case "get":
            return item(e, owner, kind, place)
        case "put":
            instance.setitem(place, _packed(e, args[2], kind), incref=False)
            return None
        case "pop":
            taken, last = item(e, owner, kind, place), e.b.sub(size, ONE)
            instance.move(place, e.b.add(place, ONE), e.b.sub(last, place))
            instance.size = last
            return taken
    result = _by_numba(e, name, instance.value, kind, [_packed(e, each, kind) for each in args[1:]])
    if name == "contains":
        return result
    return _unpacked(e, result, kind) if name.endswith(("pop", "replace")) else None


def _by_numba(e: Emitter, name: str, owner: Value, kind: Container, items: list[Value]) -> Value:
    typing, given = e.context.typing_context, [_item_type(kind)] * len(items)
    if name == "contains" or name.startswith("heap"):
        function = typing.resolve_value_type(
            getattr(operator if name == "contains" else heapq, name)
        )
        given.insert(0, _type(kind))
    else:
        function = typing.resolve_getattr(_type(kind), name)
    signature = function.get_call_type(typing, tuple(given), {})
    return e.context.get_function(function, signature)(e.b, [owner, *items])
