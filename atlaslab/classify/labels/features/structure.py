"""Features of a body's loops, its branches and its mix of operations."""

from collections import Counter

from atlaslab.classify.labels.body import Body
from atlaslab.classify.labels.features.measures import Features, share, size

MOVES_ONLY = "copying or filling alone"
_MIX = {
    "additions": "add", "subtractions": "sub neg", "multiplications": "mul",
    "divisions": "div rem", "shifts": "shl shr", "masks": "mask join bits",
    "exclusive ors and rotations": "xor rotate", "tests of order": "order extreme abs",
    "tests of equality": "equal", "choices": "select merge", "mathematical functions": "function",
    "library calls": "call", "conversions": "convert", "computed pointers": "address",
}  # fmt: skip


def _loops(body: Body) -> Features:
    loop, chain, nest = body.loop, body.chain, body.nest
    accesses = [*body.loads, *body.stores]
    yield "loops that move its accesses", min(len(body.moving), 4)
    yield "three loops that move its accesses", len(body.moving) > 2
    yield "three loops or more", len(chain) > 2
    yield "iterations for each entry", min(round(size(loop.trips)), 6)
    yield "inner loops", any(other.parent is loop for other in nest.loops)
    yield "recursion around it", any(outer.kind.endswith("recursion") for outer in chain)
    yield "calls from a library's loop", loop.kind == "callback"
    yield "a switch", loop.switches > 0
    yield "branches on data", min(len(body.tests), 3)
    tests = [test for test in loop.tests if test.op != "defined"]
    untidy = len(tests) + len({access.array for access in accesses}) + 2 * len(loop.calls)
    yield "tangled control", len(tests) > 4 and untidy > 14
    yield "an exit that depends on data", any(test in body.tests for test in loop.exits)
    outer = body.bounds
    yield "bounds read from an array", any("indirect" in each.quirks for each in outer)
    yield "bounds that an outer loop moves", bool(outer)
    yield "a triangular nest", _is_triangular(body)
    motions = [*outer, *(access.motion for access in accesses)]
    yield "a span that doubles or halves", any("geometric" in each.quirks for each in motions)


def _is_triangular(body: Body) -> bool:
    """Whether an outer loop moves one end of its range, so that it turns about half as often."""
    loop, motions = body.loop, body.nest.motions
    starts = (motions[phi.args[0].index] for phi in body.made_of(loop.exits) if phi in loop.phis)
    ends = [each for each in (*body.bounds, *starts) if loop.level not in each.strides]
    moving = {level for each in ends if not each.quirks for level in each.strides}
    return any(o.level in moving and 0.28 < loop.trips / o.trips < 0.72 for o in loop.chain[1:])


def _operations(body: Body) -> Features:
    operations, accesses = body.operations, body.loads + body.stores
    counts = Counter(term.op for term in operations)
    for name, ops in _MIX.items():
        yield name, sum(counts[op] for op in ops.split()) / max(1, len(operations))
    values = [term for term in body.data if term.op != "constant"]
    yield "floating point", share(values, lambda term: term.kind == "float") > 0.3
    yield "bytes as data", share(body.loads or body.stores, lambda access: access.size == 1)
    yield "pointers as data", share(accesses, lambda access: access.value.kind == "pointer")
    yield "operations for each access", size(len(operations) / max(1, len(accesses)))
    yield "a counter used as data", any(term in body.nest.counters for term in body.data)
    yield MOVES_ONLY, bool(body.stores) and not operations and not body.loop.calls
    waves = [term for term in operations if term.op == "function"]
    yield "functions of a counter", any(not body.reads_in([term]) for term in waves[:4])


GROUPS = (_loops, _operations)
