"""How much work a nest does, as a function of its sizes."""

import math
from collections import Counter
from collections.abc import Mapping

import islpy as isl
import networkx as nx
import numpy as np

from atlaslab.nests import sets
from atlaslab.nests.expressions import Operation, parts
from atlaslab.nests.index import Index, apply
from atlaslab.nests.model import Model, Statement

# Loops whose bounds depend on each other are counted on a grid of at most this many points.
MOST_POINTS = 4_000_000
LARGE = 1024


def operations(statement: Statement) -> int:
    """Of one instance. A statement that only moves a value counts as one."""
    found = [part for expr in (statement.value, statement.guard) if expr for part in parts(expr)]
    return max(1, sum(isinstance(p, Operation) and p.op not in ("cast", "convert") for p in found))


def at_sizes(points: isl.Set, sizes: Mapping[str, int]) -> isl.Set:
    for place, name in enumerate(sets.parameters(points)):
        points = points.fix_val(sets.PARAM, place, isl.Val(str(sizes[name])))
    return points.project_out(sets.PARAM, 0, points.dim(sets.PARAM))


def count(points: isl.Set) -> int:
    """The points of a bounded set without parameters."""
    pieces = points.compute_divs().coalesce().make_disjoint().get_basic_sets()
    return sum(_count(piece.lift().flatten()) for piece in pieces if not piece.is_empty())


def _count(piece: isl.BasicSet) -> int:
    dims = piece.dim(sets.DIM)
    rows = []
    for each in piece.remove_divs().get_constraints():
        row = [each.get_coefficient_val(sets.DIM, dim).to_python() for dim in range(dims)]
        rows += [[*row, each.get_constant_val().to_python()]]
        rows += [[-number for number in rows[-1]]] * each.is_equality()
    coupled = nx.empty_graph(dims)
    for row in rows:
        nx.add_path(coupled, np.flatnonzero(row[:-1]).tolist())
    whole = isl.Set.from_basic_set(piece)
    box = [
        (whole.dim_min_val(d).to_python(), whole.dim_max_val(d).to_python()) for d in range(dims)
    ]
    groups = nx.connected_components(coupled)
    return math.prod(
        _coupled(sorted(g, key=lambda d: box[d][1] - box[d][0]), box, rows) for g in groups
    )


def _coupled(dims: list[int], box: list[tuple[int, int]], rows: list[list[int]]) -> int:
    """Walk all the dimensions but the last, and work out how far that one reaches."""
    *walked, last = dims
    lengths = [box[dim][1] - box[dim][0] + 1 for dim in walked]
    stride = math.ceil((math.prod(lengths) / MOST_POINTS) ** (1 / max(1, len(walked))))
    lines = [
        np.arange(box[d][0], box[d][1] + 1, stride if n > 64 else 1)
        for d, n in zip(walked, lengths, strict=True)
    ]
    low, high = map(np.asarray, box[last])
    for row in rows:
        if any(row[dim] for dim in dims):
            rest = row[-1] + sum(
                row[d] * line for d, line in zip(walked, np.ix_(*lines), strict=True)
            )
            if row[last] > 0:
                low = np.maximum(low, -(rest // row[last]))
            else:
                high = (
                    np.minimum(high, rest // -row[last])
                    if row[last]
                    else np.where(rest < 0, box[last][0] - 1, high)
                )
    reach = np.broadcast_to(np.maximum(high - low + 1, 0), [len(line) for line in lines])
    return int(reach.sum()) * math.prod(lengths) // reach.size


def complexity(model: Model) -> str:
    """The leading terms of the number of instances, as a Python expression."""
    products = []
    for statement in model.statements:
        names = sets.parameters(statement.domain)
        large = sets.given(*(apply(">=", name, LARGE) for name in names))
        product = Index.of(1)
        for dim in range(len(statement.counters)):
            # A window that slides, as in `for (j = i; j < i + 3; j++)`, does not grow.
            pairs = isl.Map.from_domain_and_range(statement.domain, statement.domain)
            for outer in range(dim):
                pairs = pairs.equate(isl.dim_type.in_, outer, isl.dim_type.out, outer)
            length = sets.extent(pairs.deltas(), dim, large)[1]
            growing = _growing(length, names).substitute(_formulas(model))
            product *= growing if growing.terms else 1
        products += [Counter(map(str, factors)) for factors, _ in product.terms]
    leading = {"*".join(sorted(p.elements())) for p in products if not any(p < q for q in products)}
    return " + ".join(sorted(leading)) or "1"


def _growing(length: Index, names: list[str]) -> Index:
    """The sizes that make a length greater: alone where any can, or else together."""
    even = dict.fromkeys(names, LARGE)
    start = length.evaluate(even)
    alone = [name for name in names if length.evaluate(even | {name: 8 * LARGE}) > start]
    together = length.evaluate(dict.fromkeys(names, 8 * LARGE)) > start
    return sum(map(Index.of, alone or sorted(length.names)[:together]), Index())


def _formulas(model: Model) -> dict[str, Index]:
    found: dict[str, Index] = {}
    for name, value in model.derived.items():
        if isinstance(value, Index) and value.op is None:
            found[name] = value.substitute(found)
        else:
            found[name] = sum(sorted(getattr(value, "names", ()))[:1], Index()).substitute(found)
    return found
