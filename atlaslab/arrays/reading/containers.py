"""Lists, heaps and sets that the compiled code makes for itself."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from atlaslab.arrays.kinds import (
    BOOL,
    LENGTH,
    Container,
    Kind,
    Opaque,
    Scalar,
    Static,
    Tuple,
    UnsupportedError,
    is_integer,
    scalar,
)
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import callouts
from atlaslab.arrays.reading.reader import NotYetError, Reader, converted, items, or_none, tuple_of

_ADDING: dict[type, tuple[str, ...]] = {
    list: ("append", "heappush", "heappushpop", "heapreplace"),
    set: ("add", "discard"),
}
_RETURNING = ("pop", "heappop", "heappushpop", "heapreplace")


def new(r: Reader, cls: type, syntax: Any, values: Sequence[Node] = ()) -> Node:
    site = r.lists.site(syntax)
    item = r.lists.items.get(site)
    values = [r.let(value) for value in values]
    if item == r.lists.PYTHON:
        made = callouts.effect(r, cls, cls.__name__, [], Opaque(cls))
    else:
        made = r.let(Node("container", Container(cls, _unknown_value(item), site), (), "new"))
    for value in values:
        method(r, "append" if cls is list else "add", made, [value])
    return made


def _unknown_value(item: Kind) -> Kind:
    if isinstance(item, Tuple):
        return Tuple(tuple(_unknown_value(each) for each in item.items))
    return item and replace(item, value=None)


def _is_plain(kind: Kind) -> bool:
    parts = kind.items if isinstance(kind, Tuple) and not kind.listed else (kind,)
    return bool(parts) and all(type(part) is Scalar and part.dtype.kind != "c" for part in parts)


def _as_item(r: Reader, owner: Node, value: Node) -> Node:
    kind, value = owner.kind, or_none(value)
    r.lists.widen(kind.site, value.kind if _is_plain(value.kind) else r.lists.PYTHON)
    value = r.let(value) if isinstance(value.kind, Tuple) else value
    if kind.cls is list:
        return converted(value, kind.item)
    # Numbers of different classes are one member of a set if they are equal.
    if isinstance(kind.item, Scalar):
        return Node("convert", scalar(kind.item.dtype), (value,))
    pairs = zip(items(value), kind.item.items, strict=True)
    return tuple_of(Node("convert", scalar(goal.dtype), (part,)) for part, goal in pairs)


def _item_kind(owner: Node) -> Kind:
    if owner.kind.cls is not list:
        raise UnsupportedError("the order of a set is Python's")
    if owner.kind.item is None:
        raise NotYetError("the list is empty")
    return owner.kind.item


def method(r: Reader, name: str, owner: Node, args: Sequence[Node]) -> Node:
    """A method of a list or a set, or a function of heapq."""
    if isinstance(owner.kind, Opaque) and (owner.kind.cls, name, len(args)) == (list, "append", 1):
        return callouts.effect(r, list.append, ".append", [owner, *args])
    if not isinstance(owner.kind, Container):
        raise UnsupportedError(f"{name} is compiled for lists and sets of numbers made here")
    if name in _ADDING[owner.kind.cls] and len(args) == 1:
        args = [_as_item(r, owner, args[0])]
    elif name == "pop" and len(args) <= 1 and all(is_integer(arg.kind) for arg in args):
        args = args or [const(-1)]
    elif name not in ("heappop", "heapify", "clear") or args:
        raise UnsupportedError(f"{name} is not compiled")
    kind = _item_kind(owner) if name in _RETURNING else Static(None)
    return r.let(Node("container", kind, (owner, *args), name))


def length(owner: Node) -> Node:
    return Node("container", LENGTH, (owner,), "len")


def get(owner: Node, index: Any) -> Node:
    return Node("container", _item_kind(owner), (owner, _position(index)), "get")


def put(r: Reader, owner: Node, index: Any, value: Node) -> None:
    args = (owner, _position(index), _as_item(r, owner, value))
    _item_kind(owner)
    r.let(Node("container", Static(None), args, "put"))


def contains(r: Reader, owner: Node, value: Node) -> Node:
    if not _is_plain(value.kind):
        raise UnsupportedError("`in` is compiled for numbers and tuples of them")
    value = _as_item(r, owner, value)
    if any(part.mixed for part in getattr(value.kind, "items", [value.kind])):
        raise UnsupportedError("`in` is not compiled for a list of mixed classes")
    return Node("container", BOOL, (owner, value), "contains")


def _position(index: Any) -> Node:
    if not (isinstance(index, Node) and is_integer(index.kind)):
        raise UnsupportedError("lists are compiled with single indices only")
    return index
