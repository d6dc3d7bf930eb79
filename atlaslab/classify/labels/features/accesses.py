"""Features of where a body reads and writes, and of what it moves and compares."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations, pairwise

from atlaslab.classify.labels.body import SAMPLE, Body
from atlaslab.classify.labels.features.measures import Features, share, size
from atlaslab.classify.labels.nest import NEAR, Access
from atlaslab.classify.labels.reading.terms import SYMBOLIC, Loop, Term

_QUIRKS = {
    "indices that wrap": "wrapped", "indices made of bits": "bits", "divided indices": "divided",
    "indices that step on a condition": "conditional", "pointer chasing": "chased",
    "a product of counters as an index": "bilinear",
}  # fmt: skip


def _strides(body: Body) -> Features:
    loop, loads, stores = body.loop, body.loads, body.stores
    both = loads + stores
    read, written = {load.array for load in loads}, {store.array for store in stores}
    yield "arrays read", min(len(read), 4)
    yield "arrays written", min(len(written), 2)
    yield "writing in place", bool(read & written)
    yield "stores rather than loads", len(stores) / max(1, len(both))
    for name, accesses in (("loads", loads), ("stores", stores)):
        yield f"indirect {name}", share(accesses, lambda access: access.has("indirect", loop))
        yield f"far-striding {name}", share(accesses, lambda access: _far(access, loop))
    for name, quirk in _QUIRKS.items():
        yield name, any(access.has(quirk, loop) for access in both)
    yield "rows chosen by an array", share(both, lambda each: "indirect" in each.motion.quirks)
    yield "opposite directions", len({access.stride(loop) > 0 for access in both}) > 1
    # The arms of a branch may each store to the same place.
    places: dict[int, list[Access]] = defaultdict(list)
    for store in body.sources:
        places[store.motion.place].append(store)
    yield (
        "stores made from no array",
        share(places.values(), lambda arms: not any(body.sources[arm] for arm in arms)),
    )
    yield "elements for each store", size(max(map(len, body.sources.values()), default=0))
    yield "loads in step with their store", share(body.sources, lambda s: _in_step(body, s))
    held = (body.nest.reads.get(term) for term in body.data)
    held_still = (each and each.motion.strides and not each.stride(loop) for each in held)
    yield "a value from an outer loop's array", any(held_still)
    counts: Counter[int] = Counter()
    for each in loop.stores:
        counts[each.address.number] += each.count
    yield "conditional stores", share(counts.values(), lambda count: count < 0.7 * loop.iterations)
    ordered = sorted(store.motion.place for store in stores)
    yield (
        "stores far apart",
        len(written) == 1 and any(b - a > 8 * NEAR for a, b in pairwise(ordered)),
    )
    yield "a sliding window", any(load.slides(body.chain) for load in loads[:SAMPLE])
    yield "a window that slides in two dimensions", len(_slid_by(body)) > 1


def _slid_by(body: Body) -> set[Loop]:
    """The loops that slide its window. A cross may have one arm in a loop beside it."""
    slid = [(a.array, outer) for a in body.loads[:SAMPLE] for _, outer in a.slides(body.chain)]
    arrays, parent = {array for array, _ in slid}, body.loop.parent
    beside = [o for o in body.nest.loops if o.parent is parent and o is not body.loop]
    for load in body.nest.reads.values() if arrays and beside else ():
        for other in beside if load.array in arrays else ():
            pairs = load.slides([other, *body.chain[1:]])
            slid += [(load.array, outer) for inner, outer in pairs if inner is other]
    return {outer for _, outer in slid}


def _far(access: Access, loop: Loop) -> bool:
    return abs(access.stride(loop)) > NEAR * access.size


def _in_step(body: Body, store: Access) -> bool:
    loop, sources = body.loop, body.sources[store]
    odd = any(each.has(quirk, loop) for each in (store, *sources) for quirk in each.motion.quirks)
    alike = all((load.stride(loop) > 0) == (store.stride(loop) > 0) for load in sources)
    return bool(sources) and alike and not odd


def _neighbours(body: Body) -> Features:
    loop, loads = body.loop, body.loads[: 3 * SAMPLE]
    along = across = distant = False
    most = weights = 0
    sums = [body.reads_in([phi.following or phi]) for phi in body.state[:2] if not body.stores]
    for sources in [*body.sources.values(), *sums]:
        streams = defaultdict(list)
        for load in sources[: 3 * SAMPLE]:
            streams[load.array, abs(load.stride(loop))].append(load)
        for first, *others in streams.values():
            most = max(most, len(others))
            strides = [abs(first.stride(outer)) for outer in body.chain[1:]]
            rows = [k * stride for stride in strides if stride >= 8 * first.size for k in (1, 2)]
            for other in others:
                gap, slack = abs(other.motion.place - first.motion.place), 4 * first.size
                near = any(one.ahead(each, loop) for each in loads for one in (first, other))
                beside = any(abs(gap - row) <= slack < gap for row in rows)
                along, across = along or near, across or beside
                distant |= not near and not beside and gap > NEAR * first.size
    products = (term.args for term in body.operations if term.op == "mul")
    weights = len(
        {a for args in products for a in args if a.level < loop.level and a.op != "constant"}
    )
    yield "neighbouring elements", along or across
    yield "neighbours along the row", along
    yield "neighbours in other rows", across
    yield "distant elements of one array", distant
    yield "elements of one array for each store", size(most)
    yield "three or more elements of one array", most >= 2
    yield "a weight for each neighbour", along and weights > most >= 2
    pairs = ((load, store) for load in loads for store in body.stores[:SAMPLE])
    yield "reads ahead of its own stores", any((a.ahead(b, loop) or 0) > 0 for a, b in pairs)


def _moves(body: Body) -> Features:
    loop = body.loop
    writes = [access for access in body.nest.writes[loop] if access.motion.strides][: 2 * SAMPLE]
    moves = [(load, store) for store in writes for load in _copied(body, store.value)]
    yield "elements moved unchanged", share(writes, lambda store: _copied(body, store.value))
    places = {(load.motion.place, store.motion.place) for load, store in moves}
    yield "swaps", any(a != b and (b, a) in places for a, b in places)
    picked = all(access.has("indirect", loop) for pair in moves for access in pair)
    yield "moves between places that a table picks", bool(moves) and picked
    yield "elements shifted along", any(store.ahead(load, loop) for load, store in moves)
    pairs = [(load, store) for store, sources in body.sources.items() for load in sources[:2]]
    crossed = share(pairs, lambda pair: _crossed(body.chain, *pair))
    yield "crossed strides", crossed or _tiles_cross(body)
    differ = share(pairs, lambda pair: _far(pair[0], loop) != _far(pair[1], loop))
    yield "a load and its store at different strides", differ
    counted = {t for t in body.nest.indices if t.op == "load" and t.level == loop.level}
    yield (
        "places taken from counts that it updates",
        any(
            store.has("indirect", loop)
            and store.value.op == "add"
            and store.value.args[0] in counted
            for store in writes
        ),
    )
    yield (
        "a result used as an index",
        any(phi in body.nest.indices and phi not in body.nest.counters for phi in body.phis),
    )


def _comparisons(body: Body) -> Features:
    nest, comparing = body.nest, ("order", "extreme", "call")
    tests = [term for term in body.operations if term.op in comparing and len(term.args) > 1]
    pairs = [
        [_copied(body, arg) or _pointed(body, arg) for arg in t.args[:2]] for t in tests[:SAMPLE]
    ]
    arrays = [[{each.array for each in side} for side in pair] for pair in pairs if all(pair)]
    yield (
        "comparisons of elements",
        any(body.element(arg) for t in tests[:SAMPLE] for arg in t.args),
    )
    yield "comparisons of two elements", bool(arrays)
    yield "comparisons within one array", any(one & other for one, other in arrays)
    top = body.chain[min(2, len(body.chain) - 1)]
    stores = (store for loop in nest.loops if top in loop.chain for store in nest.writes[loop])
    moved = {
        load.array
        for store in (stores if arrays else ())
        for load in _copied(body, store.value)
        if store.stride(body.loop) or (load.array is store.array and load.motion != store.motion)
    }
    # A sort of indices or pointers moves what the compared elements are found by.
    keys = [each for pair in pairs if all(pair) for side in pair for each in side]
    indices = body.reads_in(key.value.args[0] for key in keys if key.value.op == "load")
    compared = {each.array for each in (*keys, *indices)}
    yield "comparisons of elements that are moved", bool(moved & compared)


def _copied(body: Body, value: Term) -> list[Access]:
    """The elements that a value may be, unchanged."""
    choices = [value]
    for term in choices:
        if term.op in ("select", "merge", "extreme", "phi") and len(choices) < 8:
            choices += term.args[1:] if term.op == "select" else term.args
            choices += [term.following] if term.following else []
    reads = (body.nest.reads.get(term) for term in choices)
    return [access for access in reads if access and access.motion.strides]


def _pointed(body: Body, value: Term) -> list[Access]:
    """The element that a pointer leads to, as a comparison in a library gets it."""
    motion = body.nest.motions[value.index]
    return [Access(value.array, motion, 1, value)] if value.array and motion.strides else []


def _crossed(chain: Sequence[Loop], load: Access, store: Access) -> bool:
    """Whether the loop that walks along the load's rows walks down the store's columns."""
    loops = [loop for loop in chain if load.stride(loop) and store.stride(loop)]
    for one, other in combinations(loops, 2):
        read, written = ((abs(a.stride(one)), abs(a.stride(other))) for a in (load, store))
        known = max(min(read), min(written)) < SYMBOLIC or read == written[::-1]
        # In a triangle, the inner loop starts from the outer one's counter.
        diagonal = read[1] == written[1] == read[0] + written[0] and read[0] != written[0]
        if diagonal or (known and (read[0] - read[1]) * (written[0] - written[1]) < 0):
            return True
    return False


def _tiles_cross(body: Body) -> bool:
    """Whether it only moves elements, and the loops inside it put tiles at mirrored places."""
    nest = body.nest
    inner = [store for o in nest.loops if o.parent is body.loop for store in nest.writes[o]]
    pairs = ((load, store) for load in body.loads[:2] for store in inner[:SAMPLE])
    return not body.operations and any(
        load.array is store.array and _crossed(body.chain, load, store) for load, store in pairs
    )


GROUPS = (_strides, _neighbours, _moves, _comparisons)
