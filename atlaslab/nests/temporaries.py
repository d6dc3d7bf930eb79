"""Giving each iteration its own copy of a temporary, so that reusing it orders nothing.

    for i: t = a[i]; b[i] = t * t      becomes      for i: t[i] = a[i]; b[i] = t[i] * t[i]

The code generator later shrinks each such array to what is live at once, often a scalar again.
"""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace

import islpy as isl
import networkx as nx

from atlaslab.nests import sets
from atlaslab.nests.dependences import runs_before, shared_depth
from atlaslab.nests.expressions import Access, Expr
from atlaslab.nests.index import Index
from atlaslab.nests.model import Array, IllegalRecipe, Model, Statement, unique

Flow = tuple[Statement, Statement, isl.Map]


def privatise_locals(model: Model) -> Model:
    """Split each local variable into its unrelated uses, and expand each as far as it can be."""
    for array in [array for array in model.arrays.values() if array.local]:
        flows, _ = _flows(model, array.name)
        uses = nx.Graph([(source, sink) for source, sink, _ in flows])
        uses.add_nodes_from(statement for statement, _ in model.references(array.name))
        webs = [sorted(web, key=lambda s: s.position) for web in nx.connected_components(uses)]
        for number, web in enumerate(sorted(webs, key=lambda web: web[0].position)):
            depth = _private_depth(web, [flow for flow in flows if flow[0] in web], array.depth)
            name = unique(array.name, model.names) if number else array.name
            model = _expanded(model, array, name, {s.name for s in web}, depth)
    return model


def expand(model: Model, name: str) -> Model:
    """Work on copies of a parameter's array, and write to it only the values that last."""
    array = model.arrays.get(name)
    if array is None or array.local or not array.written:
        given = [each.name for each in model.arrays.values() if each.written and not each.local]
        raise IllegalRecipe(f"only an array that is written can be expanded: {', '.join(given)}")
    users = list(dict.fromkeys(statement for statement, _ in model.references(name)))
    if any(use.access.member for _, use in model.references(name)):
        raise IllegalRecipe(f"`{name}` holds structures, which cannot be expanded")
    flows, reads_input = _flows(model, name)
    depth = _private_depth(users, flows, 0)
    writers = [s for s in users if s.target.array == name]
    if reads_input or not depth or not _overwritten(writers, depth):
        raise IllegalRecipe(
            f"`{name}` is not scratch space, which each iteration of a loop fills before it reads"
        )
    copy = unique(f"{name}_copy", model.names)
    expanded = _expanded(model, array, copy, {s.name for s in users}, depth)
    statements = []
    for old, new in zip(model.statements, expanded.statements, strict=True):
        statements.append(new)
        if old in writers and not (final := _last_writes(old, writers)).is_empty():
            statements.append(_write_back(new, old.target, final))
    return replace(expanded, statements=tuple(statements))


def _last_writes(writer: Statement, writers: Sequence[Statement]) -> isl.Set:
    found = writer.domain
    for other in writers:
        same = writer.references[0].elements.apply_range(other.references[0].elements.reverse())
        found = found.subtract(same.intersect(runs_before(writer, other)).domain())
    return found.coalesce()


def _overwritten(writers: Sequence[Statement], depth: int) -> bool:
    """Whether different iterations of the outer loops write the same element."""
    iterations = (
        s.references[0].elements.reverse().apply_range(sets.mapping(s.counters, s.steps[:depth]))
        for s in writers
    )
    return not functools.reduce(isl.Map.union, iterations).is_single_valued()


def _write_back(writer: Statement, target: Access, final: isl.Set) -> Statement:
    return replace(
        writer,
        name=f"{writer.name}b",
        text=f"{target} = {writer.target}",
        position=(*writer.position[:-1], writer.position[-1] + 1),
        domain=writer.domain.intersect(final),
        target=target,
        value=writer.target,
        guard=None,
    )


def _expanded(model: Model, array: Array, name: str, users: set[str], depth: int) -> Model:
    def change(statement: Statement, part: Expr) -> Expr | None:
        if not isinstance(part, Access) or part.array != array.name:
            return None
        return replace(part, array=name, subscripts=(*statement.steps[:depth], *part.subscripts))

    statements = tuple(
        s.rewritten(functools.partial(change, s)) if s.name in users else s
        for s in model.statements
    )
    arrays = {**model.arrays, name: Array(name, array.element, local=True, written=True)}
    return replace(model, statements=statements, arrays=arrays, names=model.names | {name})


def _private_depth(web: Sequence[Statement], flows: Sequence[Flow], declared: int) -> int:
    """How many of the outer loops pass no value from one iteration to another."""
    depth = min(shared_depth(web[0], statement) for statement in web)
    for source, sink, pairs in flows:
        while depth > declared:
            first, second = (sets.mapping(s.counters, s.steps[:depth]) for s in (source, sink))
            if pairs.is_subset(first.apply_range(second.reverse())):
                break
            depth -= 1
    return depth


def _flows(model: Model, array: str) -> tuple[list[Flow], bool]:
    """Which write each read gets its value from, and whether some read precedes all writes."""
    uses = model.references(array)
    users = {statement.name: statement for statement, _ in uses}
    reads = _named((s, use.elements) for s, use in uses if not use.writes)
    writes = _named((s, use.elements) for s, use in uses if use.writes)
    question = isl.UnionAccessInfo.from_sink(reads).set_must_source(writes)
    answer = question.set_schedule_map(_order(list(users.values()))).compute_flow()
    found: list[isl.Map] = []
    answer.get_may_dependence().foreach_map(found.append)
    ends = (isl.dim_type.in_, isl.dim_type.out)
    flows = [
        (
            users[pairs.get_tuple_name(ends[0])],
            users[pairs.get_tuple_name(ends[1])],
            pairs.reset_tuple_id(ends[0]).reset_tuple_id(ends[1]),
        )
        for pairs in found
    ]
    return flows, not answer.get_may_no_source().intersect_params(model.context).is_empty()


def _order(statements: Sequence[Statement]) -> isl.UnionMap:
    """When each instance runs, as a vector of places and counters."""
    length = 2 * max(len(s.counters) for s in statements) + 1

    def time(statement: Statement) -> isl.Map:
        vector = [Index()] * length
        vector[: 2 * len(statement.position) : 2] = map(Index.of, statement.position)
        vector[1 : 2 * len(statement.steps) : 2] = statement.steps
        return sets.mapping(statement.counters, tuple(vector)).intersect_domain(statement.domain)

    return _named((statement, time(statement)) for statement in statements)


def _named(maps: Iterable[tuple[Statement, isl.Map]]) -> isl.UnionMap:
    whole = isl.UnionMap("{ }")
    for statement, each in maps:
        whole = whole.union(each.set_tuple_name(isl.dim_type.in_, statement.name))
    return whole
