"""Lists and heaps that the compiled code makes for itself."""

from collections.abc import Sequence
from typing import Any

from atlaslab.arrays.kinds import (
    BOOL,
    INT,
    Container,
    Kind,
    Opaque,
    Static,
    Tuple,
    UnsupportedError,
    is_integer,
    is_plain,
)
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import callouts
from atlaslab.arrays.reading.reader import NotYetError, Reader, converted, or_none

_ADDING = ("append", "heappush", "heappushpop", "heapreplace")
_RETURNING = ("pop", "heappop", "heappushpop", "heapreplace")


def new(r: Reader, syntax: Any, values: Sequence[Node] = ()) -> Node:
    site = r.lists.site(syntax)
    values = [r.let(value) for value in values]
    if r.lists.items.get(site) == r.lists.PYTHON:
        made = callouts.effect(r, list, "list", [], Opaque(list))
    else:
        made = r.let(Node("container", Container(list, r.lists.item(site), site), (), "new"))
    for value in values:
        method(r, "append", made, [value])
    return made


def _as_item(r: Reader, owner: Node, value: Node) -> Node:
    kind, value = owner.kind, or_none(value)
    r.lists.widen(kind.site, value.kind if is_plain(value.kind) else r.lists.PYTHON)
    value = r.let(value) if isinstance(value.kind, Tuple) else value
    return converted(value, kind.item)


def _item_kind(owner: Node) -> Kind:
    if owner.kind.item is None:
        raise NotYetError("the list is empty")
    return owner.kind.item


def method(r: Reader, name: str, owner: Node, args: Sequence[Node]) -> Node:
    """A method of a list, or a function of heapq."""
    if isinstance(owner.kind, Opaque) and (owner.kind.cls, name, len(args)) == (list, "append", 1):
        return callouts.effect(r, list.append, ".append", [owner, *args])
    if not isinstance(owner.kind, Container) or owner.kind.cls is not list:
        raise UnsupportedError(f"{name} is compiled for lists of numbers made here")
    if name in _ADDING and len(args) == 1:
        args = [_as_item(r, owner, args[0])]
    elif name == "pop" and len(args) <= 1 and all(is_integer(arg.kind) for arg in args):
        args = args or [const(-1)]
    elif name not in ("heappop", "heapify", "clear") or args:
        raise UnsupportedError(f"{name} is not compiled")
    kind = _item_kind(owner) if name in _RETURNING else Static(None)
    return r.let(Node("container", kind, (owner, *args), name))


def length(owner: Node) -> Node:
    return Node("container", INT, (owner,), "len")


def get(owner: Node, index: Any) -> Node:
    return Node("container", _item_kind(owner), (owner, _position(index)), "get")


def put(r: Reader, owner: Node, index: Any, value: Node) -> None:
    args = (owner, _position(index), _as_item(r, owner, value))
    _item_kind(owner)
    r.let(Node("container", Static(None), args, "put"))


def contains(r: Reader, owner: Node, value: Node) -> Node:
    if not is_plain(value.kind):
        raise UnsupportedError("`in` is compiled for numbers and tuples of them")
    value = _as_item(r, owner, value)
    if any(part.mixed for part in getattr(value.kind, "items", [value.kind])):
        raise UnsupportedError("`in` is not compiled for a list of mixed classes")
    return Node("container", BOOL, (owner, value), "contains")


def _position(index: Any) -> Node:
    if not (isinstance(index, Node) and is_integer(index.kind)):
        raise UnsupportedError("lists are compiled with single indices only")
    return index
