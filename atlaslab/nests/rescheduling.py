"""A new order for a nest from isl's scheduler, which seeks deep bands of tileable loops."""

import functools
import sys
import tempfile

import islpy as isl

from atlaslab.nests import sets, solve
from atlaslab.nests.index import Index
from atlaslab.nests.model import IllegalRecipe, unique
from atlaslab.nests.schedule import Leaf, Loop, Node, Schedule, leaves
from atlaslab.toolchain.process import run_tool

_IN, _OUT = isl.dim_type.in_, isl.dim_type.out


def reschedule(schedule: Schedule, nest: Loop) -> list[Node]:
    under = {f"L{place}": leaf for place, (leaf, _) in enumerate(leaves([nest]))}
    names = {leaf: name for name, leaf in under.items()}
    if any(leaf.copies for leaf in names):
        raise IllegalRecipe("it must come before any copy")
    domain, validity, nearest = isl.UnionSet("{ }"), isl.UnionMap("{ }"), isl.UnionMap("{ }")
    for name, leaf in under.items():
        domain = domain.union(leaf.domain.set_tuple_name(name))
    for link in schedule.links(nest, sums=True):
        if (pairs := link.within(())) is not None:
            pairs = _loosened(pairs).set_tuple_name(_IN, names[link.source])
            pairs = pairs.set_tuple_name(_OUT, names[link.sink])
            validity, nearest = validity.union(pairs), nearest.union(pairs.lexmin())
    problem = isl.ScheduleConstraints.on_domain(domain).set_validity(validity.coalesce())
    if not (found := _solve(str(problem.set_proximity(nearest.coalesce())))):
        raise IllegalRecipe("no new order was found in time. Skew and shift by hand")
    root = isl.Schedule.read_from_str(isl.DEFAULT_CONTEXT, found).get_root()
    taken = schedule.model.names - {name for leaf in names for name in leaf.statement.counters}
    for leaf in names:
        leaf.axes = {}
    return _nodes(root, under, taken)


def _loosened(pairs: isl.Map) -> isl.Map:
    """A dependence at one distance, without the bounds that only slow the scheduler down."""
    if pairs.dim(_IN) != pairs.dim(_OUT):
        return pairs
    distances = sets.without(pairs.deltas(), sets.parameters(pairs.domain()))
    return distances.translation() if distances.is_singleton() else pairs


@functools.lru_cache(64)
def _solve(problem: str) -> str:
    """A schedule as isl prints it, or nothing."""
    with tempfile.NamedTemporaryFile("w") as file:
        print(problem, file=file, flush=True)
        return run_tool([sys.executable, "-P", solve.__file__, file.name]).stdout.decode()


def _nodes(node: isl.ScheduleNode, under: dict[str, Leaf], taken: frozenset[str]) -> list[Node]:
    domain = node.get_domain()
    here = {
        name: leaf
        for name, leaf in under.items()
        if not domain.intersect(leaf.domain.set_tuple_name(name)).is_empty()
    }
    if node.get_type() == isl.schedule_node_type.leaf:
        return list(here.values())
    if node.get_type() != isl.schedule_node_type.band:
        children = (node.get_child(place) for place in range(node.n_children()))
        return [each for child in children for each in _nodes(child, under, taken)]
    top: list[Node] = []
    body, band = top, node.band_get_partial_schedule()
    for row in range(node.band_n_member()):
        values = {leaf: _row(band.get_union_pw_aff(row), name, leaf) for name, leaf in here.items()}
        name = unique(_new_counter(values), taken)
        taken |= {name}
        for leaf, value in values.items():
            leaf.axes[name] = value
        body.append(loop := Loop(name, name, []))
        body = loop.body
    body += _nodes(node.get_child(0), under, taken)
    return top


def _row(row: isl.UnionPwAff, name: str, leaf: Leaf) -> Index:
    counters = leaf.statement.counters
    pieces = row.intersect_domain_space(leaf.domain.set_tuple_name(name).get_space())
    (_, aff), *others = pieces.get_pw_aff_list().get_at(0).get_pieces()
    if others:
        raise IllegalRecipe("the order that was found is not affine. Skew and shift by hand")
    point = sets.at(counters).set_tuple_name(name)
    return sets.extent(isl.Map.from_aff(aff).intersect_domain(point).range(), 0)[0]


def _new_counter(values: dict[Leaf, Index]) -> str:
    """A loop is named after the counter that it is the first to move."""
    leaf = max(values, key=lambda each: len(each.statement.counters))
    moved = [name for name in leaf.statement.counters if name in values[leaf].names]
    earlier = {name for value in leaf.axes.values() for name in value.names}
    return next((name for name in moved if name not in earlier), moved[-1] if moved else "step")
