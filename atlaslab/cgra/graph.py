"""The dataflow graph of a loop's body or of a frame."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from atlaslab.trace.code import file_name

from ..errors import AtlasError
from .files import read_json

EDGE_KINDS = ("data", "control", "order")
MAX_DISTANCE = 1024


@dataclass(frozen=True)
class Node:
    """One operation. Constants and live-ins are part of it, not nodes of their own."""

    op: str
    label: str = ""  # what a reader would call it, such as "sum"
    file: str | None = None
    line: int | None = None
    semantics: Any = field(default=None, compare=False, repr=False)  # what the simulator runs
    id: int | str | None = None  # its name in a file; without one, its index serves


@dataclass(frozen=True)
class Edge:
    """Node `dst` needs node `src` of `distance` iterations earlier. Both index the graph's nodes.

    A "data" or "control" edge carries a value over the array. An "order" edge carries none: `dst`
    only has to start after `src` has finished, as when they may touch the same memory.
    """

    src: int
    dst: int
    distance: int = 0
    kind: str = "data"
    note: str = ""  # why the edge is there, such as "may alias"

    @property
    def routed(self) -> bool:
        return self.kind != "order"


@dataclass(frozen=True, repr=False)
class Dfg:
    """A dataflow graph. A loop's iterations overlap; a frame, marked `once`, runs alone."""

    name: str
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    once: bool = False
    origin: Any = field(default=None, compare=False)  # the code that it stands for, if known
    sources: dict[str, str] = field(default_factory=dict, compare=False)  # text of nodes' files

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(self.nodes))
        object.__setattr__(self, "edges", tuple(self.edges))
        for edge in self.edges:
            if not (0 <= edge.src < len(self.nodes) and 0 <= edge.dst < len(self.nodes)):
                raise AtlasError(f"{edge} ends outside the graph's {len(self.nodes)} nodes.")
            if edge.kind not in EDGE_KINDS:
                raise AtlasError(
                    f"An edge's kind is {edge.kind!r}. Choose from {', '.join(EDGE_KINDS)}."
                )
            if type(edge.distance) is not int or not 0 <= edge.distance <= MAX_DISTANCE:
                raise AtlasError(
                    f"An edge's distance is {edge.distance!r}. "
                    f"Give a whole number of iterations from 0 to {MAX_DISTANCE}."
                )

    @property
    def ids(self) -> list[int | str]:
        """What files call each node."""
        return [index if node.id is None else node.id for index, node in enumerate(self.nodes)]

    def describe(self, index: int) -> str:
        """A node as a message names it: "load 3 (blur.c:12)"."""
        node = self.nodes[index]
        place = f" ({file_name(node.file)}:{node.line})" if node.file and node.line else ""
        return f"{node.op} {index if node.id is None else node.id}{place}"

    def to_json(self) -> str:
        """The text that `read_dfg` reads. It holds the graph's shape, not its semantics."""
        ids = self.ids
        nodes = [{"id": id, "op": node.op} for id, node in zip(ids, self.nodes, strict=True)]
        edges = [
            {"src": ids[e.src], "dst": ids[e.dst], "distance": e.distance, "kind": e.kind}
            for e in self.edges
        ]
        once = {"once": True} if self.once else {}
        return json.dumps({"name": self.name, "nodes": nodes, "edges": edges, **once})

    def __repr__(self) -> str:
        return f"<Dfg {self.name}: {len(self.nodes)} operations, {len(self.edges)} edges>"


def read_dfg(path: str | os.PathLike[str]) -> Dfg:
    """Read {"name", "nodes": [{"id", "op"}], "edges": [{"src", "dst", "distance", "kind"}]}."""
    content = read_json(path)
    try:
        nodes = [_node(entry) for entry in _entries(content, "nodes", "id", "op")]
        index: dict[str, int] = {}
        for position, node in enumerate(nodes):
            if index.setdefault(str(node.id), position) != position:
                raise AtlasError(f"Two nodes have the id {node.id!r}. Give each its own.")
        edges = [_edge(entry, index) for entry in _entries(content, "edges", "src", "dst")]
        name = str(content.get("name") or Path(path).stem)
        return Dfg(name, tuple(nodes), tuple(edges), once=content.get("once") is True)
    except AtlasError as error:
        raise AtlasError(f"{path}: {error}") from None


def _entries(content: dict[str, Any], name: str, *keys: str) -> list[dict[str, Any]]:
    entries = content.get(name)
    if not isinstance(entries, list):
        raise AtlasError(f'A graph needs a list of "{name}". Add one.')
    for position, entry in enumerate(entries):
        for key in keys:
            if not isinstance(entry, dict) or key not in entry:
                raise AtlasError(f'{name}[{position}] has no "{key}". Add it.')
    return entries


def _node(entry: dict[str, Any]) -> Node:
    if type(entry["id"]) not in (int, str) or not isinstance(entry["op"], str):
        raise AtlasError(f"The node {entry} needs a whole number or text as id, and text as op.")
    # "Load" must not slip past the memory tiles as an operation of some other kind.
    return Node(entry["op"].strip().lower(), id=entry["id"])


def _edge(entry: dict[str, Any], index: dict[str, int]) -> Edge:
    for end in (entry["src"], entry["dst"]):
        if str(end) not in index:
            raise AtlasError(f"An edge names the node {end!r}, which is not listed. Add the node.")
    src, dst = index[str(entry["src"])], index[str(entry["dst"])]
    return Edge(src, dst, entry.get("distance", 0), entry.get("kind", "data"))
