"""Where a written-out loop goes in the body of a loop that stays one."""

import itertools
from dataclasses import replace

from atlaslab.nests.schedule import Leaf, Loop, Node, is_serial


def around_runs(body: list[Node], inner: Loop) -> list[Node]:
    runs = [(serial, list(run)) for serial, run in itertools.groupby(body, is_serial)]
    return [
        node for serial, run in runs for node in (run if serial else [replace(inner, body=run)])
    ]


def around_leaves(body: list[Node], inner: Loop) -> list[Node]:
    def wrapped(node: Node) -> Node:
        if isinstance(node, Leaf):
            return replace(inner, body=[node], vector=True)
        return node if is_serial(node) else replace(node, body=around_leaves(node.body, inner))

    return [wrapped(node) for node in body]


def around_vectors(body: list[Node], inner: Loop) -> list[Node]:
    found: list[Node] = []
    for vector, run in itertools.groupby(body, lambda node: isinstance(node, Loop) and node.vector):
        for node in [replace(inner, body=list(run))] if vector else run:
            if not vector and isinstance(node, Loop) and node.count:
                node.body = around_vectors(node.body, inner)
            found.append(node)
    return found
