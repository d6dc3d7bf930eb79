"""Where a block of written-out loops is whole, and the smaller blocks that do for its edges."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.blocks import root_of
from atlaslab.nests.schedule import Leaf, Loop, Node, Path, Schedule, is_serial, leaves
from atlaslab.nests.storage import within_step

Live = Mapping[Leaf, isl.Set]


def axes_of(nodes: Sequence[Node]) -> list[str]:
    return list(dict.fromkeys(loop.axis for _, path in leaves(nodes) for loop in path))


def whole(nodes: Sequence[Node], path: Path, free: Path, live: Live, context: isl.Set) -> isl.Set:
    """The values of the `free` loop, or just the parameters, at which no instance is missing."""
    lacking = []
    for leaf, above in leaves(nodes, path):
        if leaf in live:
            axes = list(dict.fromkeys(loop.axis for loop in above[len(path) :]))
            spans = [within_step(root_of(path, axis), str(n)) for n, axis in enumerate(axes)]
            box = sets.where([*(loop.name for loop in free), *map(str, range(len(axes)))], spans)
            place = leaf.along(*map(leaf.value, free), *(leaf.axes[axis] for axis in axes))
            missing = box.intersect_params(context).subtract(live[leaf].apply(place))
            lacking.append(missing.project_out(sets.DIM, len(free), len(axes)))
    return _where_none(lacking, context)


def whole_along(axes: Sequence[str], path: Path, live: Live, context: isl.Set) -> isl.Set:
    """The parameters at which what there is of a block spans all of the first of its axes."""
    lacking = []
    span = sets.where(list(map(str, range(len(axes)))), [within_step(root_of(path, axes[0]), "0")])
    for leaf, points in live.items():
        present = points.apply(leaf.along(*(leaf.axes[axis] for axis in axes)))
        lacking.append((present.eliminate(sets.DIM, 0, 1) & span).subtract(present).params())
    return _where_none(lacking, context)


def _where_none(lacking: Sequence[isl.Set], context: isl.Set) -> isl.Set:
    found = sets.union(lacking).complement().intersect_params(context)
    return found.coalesce().gist_params(context).coalesce()


def one_side(interval: isl.Set, sign: int) -> isl.Set:
    """All that passes an interval's lower bounds (1), or its upper (-1)."""
    side = isl.Set.universe(interval.get_space())
    for bound in interval.get_basic_sets()[0].get_constraints():
        slope = bound.get_coefficient_val(sets.DIM, 0).sgn()
        if slope and (slope == sign or bound.is_equality()):
            form = bound.get_aff() if slope == sign else bound.get_aff().neg()
            side = side.add_constraint(isl.Constraint.inequality_from_aff(form))
    return side


def demoted(nodes: Sequence[Node]) -> list[Node]:
    """The unrolled loops as real ones, and the vectors too unless rows of them are left."""
    under = list(leaves(nodes))
    # The edges of a copy, which has no source text, are too little work to be worth vectors.
    keep_vectors = len(axes_of(nodes)) > 1 and all(leaf.statement.text for leaf, _ in under)
    keep_vectors &= any(not loop.vector for _, path in under for loop in path)

    def demote(node: Node) -> Node:
        if isinstance(node, Leaf) or (node.vector and keep_vectors):
            return node
        first, *others = body = [demote(each) for each in node.body]
        if not others and isinstance(first, Loop) and is_serial(first) and first.axis == node.axis:
            return first
        return replace(node, count=0, vector=False, edge=True, body=body)

    return [demote(node) for node in nodes]


def are_independent(schedule: Schedule, loop: Loop) -> bool:
    """Whether the points of the block in a loop can each run the whole loop by themselves."""
    shapes = {tuple((e.name, e.axis, e.count) for e in path) for _, path in leaves(loop.body)}
    along = [Loop("", axis, []) for axis in axes_of(loop.body)]
    if len(shapes) > 1 or any(each.axis == loop.axis for each in along):
        return False
    return not any(
        find(link.shared[: link.shared.index(loop)], each) is not None
        for link in schedule.links(loop, sums=True)
        if link.dependence.kind != "anti" or link.dependence.source_access not in link.source.copies
        for find in (link.forward, link.backward)
        for each in along
    )


def hoisted(loop: Loop, axis: str) -> Loop:
    """`for k: [i: [j: A]]` as `for i: for k: [j: A]`, moving the first loop on an axis."""
    moved = next(each for _, path in leaves(loop.body) for each in path if each.axis == axis)

    def without(nodes: Sequence[Node]) -> list[Node]:
        found: list[Node] = []
        for node in nodes:
            if isinstance(node, Leaf):
                found.append(node)
            elif node.name == moved.name:
                found += node.body
            else:
                found.append(replace(node, body=without(node.body)))
        return found

    inner = replace(loop, body=without(loop.body), independent=True)
    return replace(moved, count=0, vector=False, edge=True, body=[inner])
