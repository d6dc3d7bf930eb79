"""Dicts and sets that the compiled code makes for itself. A set is a dict without values.

The operations are `find`, which gives an entry's number or -1; `entry`, the key and value there;
`insert`, `remove`, `clear` and `len`; and for a loop, `compact`, which numbers the entries from
0, and `unchanged`, which gives the length that it is told unless the loop has changed that.
"""

from collections.abc import Sequence
from typing import Any

from atlaslab.arrays.kinds import INT, Container, Static, Tuple, UnsupportedError, is_plain
from atlaslab.arrays.nodes import Node, const
from atlaslab.arrays.reading import callouts
from atlaslab.arrays.reading.elementwise import operate
from atlaslab.arrays.reading.reader import NotYetError, Reader, converted, items, or_none, tuple_of

_NOTHING, _NONE, _MISSING = tuple_of([]), const(None), const(-1)


def is_table(node: Node) -> bool:
    return isinstance(node.kind, Container) and node.kind.cls is not list


def new(r: Reader, cls: type, syntax: Any) -> Node:
    site = r.lists.site(syntax)
    if r.lists.items.get(site) == r.lists.PYTHON:
        raise UnsupportedError(
            f"a {cls.__name__} is compiled if it holds only numbers, or tuples of them, "
            "and Python does not share it"
        )
    return r.let(Node("container", Container(cls, r.lists.item(site), site), (), "new"))


def _as_entry(r: Reader, owner: Node, *given: Node) -> list[Node]:
    """A key, and perhaps a value, as the table keeps them."""
    kind, given = owner.kind, tuple(or_none(r.let(each)) for each in given)
    kinds = [each.kind for each in given]
    is_held = all(map(is_plain, kinds if kind.cls is dict else kinds[:1]))
    pair = Tuple((*kinds, *(kind.item.items[1:] if kind.item else ()))[:2])
    r.lists.widen(kind.site, pair if is_held else r.lists.PYTHON)
    return [converted(*each) for each in zip(given, kind.item.items, strict=False)]


def insert(r: Reader, owner: Node, key: Node, value: Node = _NOTHING) -> Node:
    r.let(Node("container", _NONE.kind, (owner, *_as_entry(r, owner, key, value)), "insert"))
    return _NONE


def _find(r: Reader, owner: Node, key: Node) -> Node:
    if owner.kind.item is None and is_plain(r.let(key).kind):  # Nothing is ever put in it.
        return _MISSING
    return r.let(Node("container", INT, (owner, *_as_entry(r, owner, key)), "find"))


def _is_found(place: Node) -> Node:
    return operate("greater_equal", place, const(0))


def contains(r: Reader, owner: Node, key: Node) -> Node:
    return _is_found(_find(r, owner, key))


def entry(r: Reader, owner: Node, place: Node) -> list[Node]:
    if owner.kind.item is None:
        raise NotYetError("the dict is empty")
    return items(r.let(Node("container", owner.kind.item, (owner, place), "entry")))


def get(r: Reader, owner: Node, key: Node, default: Node | None = None, pops: bool = False) -> Node:
    """Without a default, a key that is missing is an error."""
    key, name = r.let(key), r.new_name()
    default = default and r.let(default)
    place = _find(r, owner, key)

    def found() -> None:
        r.assign(name, entry(r, owner, place)[1] if owner.kind.cls is dict else _NONE)
        if pops:
            r.let(Node("container", _NONE.kind, (owner, place), "remove"))

    def missing() -> None:
        r.assign(name, default) if default else callouts.throw(r, KeyError, [key])

    r.branch(_is_found(place), found, missing)
    if not r.reached:
        raise NotYetError(f"the {owner.kind.cls.__name__} is empty")
    return r.variable(name)


def method(r: Reader, name: str, owner: Node, args: Sequence[Node]) -> Node:
    owner = r.let(owner)
    args = [r.let(each) for each in args]
    match owner.kind.cls.__name__, name, len(args):
        case _, "clear", 0:
            return r.let(Node("container", Static(None), (owner,), "clear"))
        case "set", "add", 1:
            return insert(r, owner, args[0])
        case ("set", "discard", 1) | ("dict", "get", 1):
            return get(r, owner, args[0], _NONE, pops=name == "discard")
        case ("set", "remove", 1) | ("dict", "pop", 1):
            return get(r, owner, args[0], pops=True)
        case "dict", "get" | "pop", 2:
            return get(r, owner, args[0], args[1], pops=name == "pop")
        case "dict", "setdefault", 2:
            r.branch(contains(r, owner, args[0]), lambda: None, lambda: insert(r, owner, *args))
            return get(r, owner, args[0])
    raise UnsupportedError(f".{name}() of a {owner.kind.cls.__name__} is not compiled")


def steady_length(r: Reader, owner: Node) -> Node:
    """The length, for a loop that reads it anew for each entry."""
    if owner.kind.cls is set:
        raise UnsupportedError("the order of a set is Python's")
    r.let(Node("container", Static(None), (owner,), "compact"))
    length = r.let(Node("container", INT, (owner,), "len"))
    return Node("container", INT, (owner, length), "unchanged")
