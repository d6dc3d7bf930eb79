"""Features of the dataflow's arithmetic: butterflies, and what is multiplied and summed."""

import math
from collections import defaultdict
from itertools import combinations

from atlaslab.classify.labels.body import SAMPLE, Body, Product
from atlaslab.classify.labels.features.measures import Features, share, size
from atlaslab.classify.labels.nest import NEAR, Access
from atlaslab.classify.labels.reading.terms import SYMBOLIC, Loop, Term
from atlaslab.ir.bodies import reach

# Filters often take blocks no longer than their weights, so a window this short is a filter's.
_LONGEST_FILTER = 56


def _butterflies(body: Body) -> Features:
    signs: dict[frozenset[Term], set[int]] = defaultdict(set)
    partners: dict[Term, set[Term]] = defaultdict(set)
    operations = body.operations
    if not body.loads and not body.stores:  # A small transform may work in a fixed buffer.
        stored = (store.value for store in body.loop.stores)
        operations = reach(stored, lambda term: () if term.op in ("load", "phi") else term.args)
    for term in operations:
        if term.op in ("add", "sub") and all(arg.op != "constant" for arg in term.args):
            negated = sum(arg.op == "neg" for arg in term.args) + (term.op == "sub")
            signs[frozenset(map(_unsigned, term.args))].add(negated % 2)
        elif term.op == "mul" and len(partners) < 6 * SAMPLE:
            one, other = map(_unsigned, term.args)
            partners[one].add(other)
            partners[other].add(one)
    pairs = [args for args, found in signs.items() if len(found) == 2]
    yield "sums paired with differences", size(min(len(pairs), 8))
    yield "little but sums and differences", len(pairs) / max(1, len(signs))
    # (a + ib)(c + id) has the products ac, ad, bc and bd.
    several = [(term, found - {term}) for term, found in partners.items() if len(found) > 1]
    crossing = (len(a & b) > 1 for (_, a), (_, b) in combinations(several, 2))
    yield "complex products", any(crossing)
    yield (
        "factors less their means",
        any(
            term.op == "mul" and all(_centred(arg, body) for arg in term.args)
            for term in body.operations
        ),
    )


def _unsigned(term: Term) -> Term:
    return term.args[0] if term.op == "neg" else term


def _centred(term: Term, body: Body) -> bool:
    return term.op == "sub" and term.args[0] in body.nest.reads and term.args[1] not in body.loaded


def _windows(product: Product, chain: list[Loop]) -> list[tuple[Access, tuple[Loop, Loop]]]:
    ends = (*product.factors, *product.outputs[:1])
    return [(access, pair) for access in ends for pair in access.slides(chain)]


def _picked(access: Access) -> bool:
    return bool(access.motion.quirks.keys() & {"divided", "indirect", "bits", "conditional"})


def _window_to_slide(product: Product, chain: list[Loop]) -> float:
    """The length of the factor that stays, over the number of places that it is laid on."""
    ratios = []
    for sliding, (inner, outer) in _windows(product, chain):
        stays = product.factors[sliding is product.factors[0]]
        if sliding not in product.factors:
            inner, outer = sorted((inner, outer), key=lambda loop: loop.trips)
        elif not stays.stride(inner):
            inner, outer = outer, inner
        further = [loop for loop in chain[chain.index(outer) + 1 :] if loop is not inner]
        further = [
            loop for loop in further if sliding.has("wrapped", loop) and sliding.stride(loop)
        ]
        # A loop that is unrolled by hand covers several places in each turn.
        along, across = (abs(sliding.stride(loop)) for loop in (inner, outer))
        unrolled = along / across if max(along, across) < SYMBOLIC else 1
        places = math.prod(loop.trips for loop in (outer, *further))
        ratios.append(math.log2(inner.trips * unrolled / places))
    return max(ratios)


def _sums(body: Body) -> Features:
    chain, loop = body.chain, body.loop
    sums = [each for each in body.products if each.summed]

    def of_sums(name: str, test: object) -> tuple[str, float]:
        assert callable(test)
        return name, share(sums, lambda each: test(*each.factors))

    def own_loops(first: Access, second: Access) -> int:
        one, other = first.moves_with(chain), second.moves_with(chain)
        return bool(one - other) + bool(other - one)

    def mirrored(first: Access, second: Access) -> bool:
        return (
            next(filter(None, (first.stride(each) * second.stride(each) for each in chain)), 0) < 0
        )

    def in_rows(*factors: Access) -> bool:
        return any(len(each.moves_with(chain)) > 1 and not each.slides(chain) for each in factors)

    def placed(each: Product) -> bool:
        if wraps(each):  # A table of twiddles, whose step comes from a plan.
            return False
        return any("indirect" in end.motion.quirks for end in (*each.factors, *each.outputs[:1]))

    def summed_over(each: Product) -> bool:
        """Whether some loop moves both factors but not their result."""
        shared = each.factors[0].moves_with(chain) & each.factors[1].moves_with(chain)
        return any(not out.stride(one) for one in shared for out in each.outputs[:1] or [])

    def wraps(each: Product) -> bool:
        return any(side.stride(loop) and side.has("wrapped", loop) for side in each.factors)

    def banded(each: Product) -> bool:
        """A filter uses its weights again at every place, and a band matrix does not."""
        plain = [a for a in each.factors if not a.slides(chain) and not _picked(a)]
        pairs = (set(pair) for _, pair in _windows(each, chain))
        return any(pair <= factor.moves_with(chain) for pair in pairs for factor in plain)

    def short(each: Product) -> bool:
        if body.bounds or wraps(each):
            return False
        kept = (a for a in each.factors if not a.slides(chain) and len(a.moves_with(chain)) == 1)
        steps = (
            (abs(a.stride(one)) / a.size, one.trips) for a in kept for one in a.moves_with(chain)
        )
        return any(
            (step if step <= NEAR else 1) * trips <= _LONGEST_FILTER for step, trips in steps
        )

    sliding = [each for each in sums if _windows(each, chain)]
    # Mirrored factors are a convolution, whichever is the longer.
    ratios = (-4 if mirrored(*each.factors) else _window_to_slide(each, chain) for each in sliding)
    ratio = max(ratios, default=0)
    outer = chain[1] if len(chain) > 1 else loop
    writes = (body.nest.writes[other] for other in body.nest.loops if outer in other.chain)
    rewritten = {store.array for stores in writes for store in stores}
    arrays = {frozenset(factor.array for factor in each.factors) for each in sums}
    yield "products of elements", bool(body.products)
    yield "sums of products", bool(sums)
    yield "products that are subtracted", share(sums, lambda each: each.negative)
    yield "a sum that is subtracted afterwards", any(_is_deducted(body, each) for each in sums[:2])
    yield "a sliding factor", len(sliding) / max(1, len(sums))
    yield "fresh weights at each place of a window", share(sliding, banded)
    yield "a window as long as its slide", bool(sliding) and ratio > -2.2
    yield "a window of a few dozen elements", share(sliding, short)
    yield "a window's length against its slide", max(-4, min(4, round(ratio)))
    yield of_sums("factors that run in opposite directions", mirrored)
    yield of_sums("factors with a loop each", lambda a, b: own_loops(a, b) == 2)
    yield of_sums("a factor that is used again", own_loops)
    yield of_sums("a factor in rows", in_rows)
    yield of_sums("factors that both slide", lambda a, b: a.slides(chain) and b.slides(chain))
    yield of_sums("factors from one array", lambda a, b: a.array is b.array)
    yield of_sums("squares", lambda a, b: a.motion.place == b.motion.place)
    yield (
        "nothing but squares",
        share(sums, lambda each: each.factors[0].motion == each.factors[1].motion) == 1,
    )
    yield of_sums("an indirect factor", lambda *pair: any(a.has("indirect", loop) for a in pair))
    yield of_sums(
        "a factor that the outer loop rewrites", lambda a, b: {a.array, b.array} & rewritten
    )
    yield of_sums(
        "rows that the outer loop rewrites",
        lambda *pair: any(each.array in rewritten and in_rows(each) for each in pair),
    )
    yield "a factor that wraps round", share(sums, wraps)
    yield "a factor that an array places", share(sums, placed)
    yield "a shared index that is summed over", share(sums, summed_over)
    yield (
        "a factor fed by its own sum",
        len(chain) > 1 and any(_feeds_back(body, each) for each in sums),
    )
    yield "squares beside cross products", len({len(each) for each in arrays}) > 1
    yield "a conjugated factor", _conjugates(sums)
    moving = (len(out.moves_with(chain)) for each in sums for out in each.outputs[:1])
    yield "loops that move the sums", min(2, max(moving, default=0))
    onward = (body.nest.onward([each.term]) for each in sums[:2] if not each.outputs)
    yield (
        "sums that are searched for a peak",
        any(
            term.op in ("order", "extreme") and term.level < loop.level
            for terms in onward
            for term in terms
        ),
    )


def _is_deducted(body: Body, product: Product) -> bool:
    """As in `b[i] - sum`, which is how many solvers are written."""
    onward = set(body.nest.onward([product.term]))
    later = (t for t in onward if t.op == "sub" and t.count * 2 < product.term.count)
    return any(term.args[1] in onward and term.args[0] in body.nest.reads for term in later)


def _feeds_back(body: Body, product: Product) -> bool:
    top = body.chain[-1]
    loads = (body.nest.reads.get(term) for term in body.nest.made_of(product.term.args, top))
    return any(
        load.array is out.array and not (load.motion[:2] == out.motion[:2] and out.stride(top))
        for load in loads
        if load
        for out in product.outputs[:SAMPLE]
    )


def _conjugates(sums: list[Product]) -> bool:
    """In a plain complex product, the one term to subtract is that of both imaginary parts."""
    four = sums[:4]
    negative = [each for each in four if each.negative]
    if len(four) < 4 or len(negative) != 1:
        return False
    places = [sum(factor.motion.place for factor in each.factors) for each in (*four, *negative)]
    return len(set(places)) == 3 and min(places) < places[-1] < max(places)


def _degree(body: Body) -> Features:
    """Filters, transforms and matrix products are linear in each of two inputs."""
    degrees: dict[Term, int] = {}
    for term in sorted(body.data, key=lambda term: term.index):
        given = [degrees.get(arg, 0) for arg in term.args]
        if term in body.loaded:
            degrees[term] = 1
        elif term.op == "mul":
            degrees[term] = sum(given)
        elif (term.op == "function" and any(given)) or (term.op == "div" and given[1]):
            degrees[term] = 3
        else:
            degrees[term] = max(given, default=0)
    yield "arithmetic beyond products of two elements", max(degrees.values(), default=0) > 2


def _cycles(body: Body) -> Features:
    nest, read = body.nest, {load.array for load in body.loads}
    yield "results that return through other arrays", len(body.chain) > 2 and _returns(body, read)
    yield (
        "outputs drawn from a table that renews itself",
        bool(read)
        and any(store.array not in read and store.array not in nest.feeds for store in body.stores)
        and all(array in nest.feeds.get(array, ()) for array in read),
    )


def _returns(body: Body, read: set[Term | None]) -> bool:
    feeds = body.nest.feeds
    written = {out.array for out in (*body.stores, *body.sinks(body.state))}
    others = [other for array in written for other in feeds.get(array, ()) if other is not array]
    return not read.isdisjoint(reach([*others, *(written - read)], lambda a: feeds.get(a, ())))


GROUPS = (_butterflies, _sums, _degree, _cycles)
