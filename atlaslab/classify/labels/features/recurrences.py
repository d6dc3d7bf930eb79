"""Features of what a body hands from one iteration to the next."""

from collections.abc import Iterable

from atlaslab.classify.labels.body import SAMPLE, Body, Recurrence, rounds
from atlaslab.classify.labels.features.measures import Features, share
from atlaslab.classify.labels.reading.terms import Term

_CHOOSING = frozenset({"phi", "load", "merge", "select", "order", "extreme", "convert"})
_LINEAR = frozenset({"add", "sub", "neg", "mul", "div", "shr", "shl"}) | _CHOOSING


def _ops(recurrence: Recurrence) -> set[str]:
    return {"convert" if t.op == "mask" and rounds(t) else t.op for t in recurrence.cycle}


def _multiplies_widely(terms: Iterable[Term]) -> bool:
    products = (term for term in terms if term.op == "mul" and term.kind == "int")
    return any(a.op == "constant" and abs(a.number) > 1 << 14 for t in products for a in t.args)


def _mixes(recurrence: Recurrence) -> bool:
    ops = _ops(recurrence)
    if ops & {"xor", "rotate"} or {"rem", "mul"} <= ops or {"join", "shr"} <= ops:
        return len(ops - _CHOOSING) > 1
    return _multiplies_widely(recurrence.cycle) and not (recurrence.fed and "shr" in ops)


def _is_linear(recurrence: Recurrence, level: int) -> bool:
    """Whether it is scaled, and only by what the loop leaves alone."""
    scalings = [term for term in recurrence.cycle if term.op in ("mul", "div", "shr")]
    steady = all(min(arg.level for arg in term.args) < level for term in scalings)
    carries = any(term.op == "shr" and term.args[1].number >= 32 for term in scalings)
    carries &= not recurrence.fed or not any(term.op == "mul" for term in scalings)
    ops = _ops(recurrence)
    plain = ops <= _LINEAR and bool(ops & {"add", "sub"}) and not _mixes(recurrence)
    return bool(scalings) and steady and plain and not carries


def _folds(recurrence: Recurrence) -> bool:
    ops = _ops(recurrence) - _CHOOSING
    averages = (
        "div" in ops
        and ops <= {"add", "sub", "neg", "div", "mul"}
        and recurrence.carrier.kind == "float"
    )
    single = len(ops - {"sub"}) <= 1 and not ops & {"rotate", "function", "call", "address"}
    return single or averages or ops == {"add", "rem"}


def _carried(body: Body) -> Features:
    nest, loop, found = body.nest, body.loop, body.recurrences
    stored = set(body.made_of(store.value for store in body.stores))
    tested = set(body.made_of(body.tests))

    def extreme(each: Recurrence) -> bool:
        chosen = _ops(each) <= _CHOOSING and each.carrier in tested
        return chosen or bool(_ops(each) & {"extreme", "order"})

    def fed(each: Recurrence) -> bool:
        return each.fed or (bool(body.tests) and "merge" in _ops(each))

    linear = [each for each in found if _is_linear(each, loop.level)]
    yield "recurrences", min(len(found), 3)
    yield "a recurrence that folds elements", share(found, lambda r: fed(r) and _folds(r))
    yield "a running extreme", any(map(extreme, found))
    yield "a scaled recurrence", bool(linear)
    yield "a scaled recurrence with input", any(each.fed for each in linear)
    yield "a recurrence that mixes bits", any(map(_mixes, found))
    yield "mixing without input", any(_mixes(each) and not each.fed for each in found)
    yield "a recurrence without input", not all(map(fed, found))
    yield "a recurrence that is stored as it goes", any(each.carrier in stored for each in found)
    yield "a recurrence through an array", any(each.carrier in nest.reads for each in found)
    delayed = (phi.following in nest.reads or phi.following in body.state for phi in body.state)
    yield "delayed values", any(delayed)
    sinks = body.sinks(each.carrier for each in found)
    yield (
        "a result that is stored afterwards",
        any(sink.motion.strides and not sink.stride(loop) for sink in sinks),
    )
    exits = set(body.made_of(loop.exits))
    yield "a recurrence that ends the loop", any(each.carrier in exits for each in found)
    fresh = [term for term in stored if term.level >= loop.level]
    yield "stores of scrambled bits", any(map(_scrambles, fresh))
    draws = (t.op == "call" and all(arg.level < 0 for arg in t.args) for t in body.operations)
    yield (
        "results of a library call without arguments",
        any(
            drawn and term.kind != "pointer" and body.sinks([term])
            for drawn, term in zip(draws, body.operations, strict=True)
        ),
    )
    yield "large multipliers", _multiplies_widely(body.operations)


def _scrambles(term: Term) -> bool:
    """Whether it is like `x ^ (x >> 11)`."""
    if term.op != "xor":
        return False
    for one, other in (term.args, term.args[::-1]):
        other = other.args[0] if other.op == "mask" else other
        if other.op in ("shl", "shr", "rotate") and other.args[0] is one:
            return True
    return False


def _state_arrays(body: Body) -> Features:
    """Arrays that every iteration of the loop around it reads and writes anew."""
    outer = body.chain[1:2]
    kept = [store for store in body.sources if outer and not store.stride(outer[0])]
    arrays = {store.array for store in kept}
    updated = [s for s in kept if any(load.array is s.array for load in body.sources[s])]
    yield "an array updated by each outer iteration", bool(updated)
    products = [t for t in body.made_of(s.value for s in updated) if t.op == "mul"][:SAMPLE]
    places = {store.motion.place for store in kept}
    yield (
        "an array of state that is scaled",
        any(
            load.array in arrays and load.motion.place in places for load in body.reads_in(products)
        ),
    )
    nest = body.nest
    rewritten = {
        store.array
        for other in nest.loops
        if body.chain[min(1, len(body.chain) - 1)] in other.chain
        for store in nest.writes[other]
        if any(term.op == "xor" for term in nest.made_of([store.value], other))
    }
    yield (
        "loads only from an array that is stirred",
        bool(body.loads) and all(load.array in rewritten for load in body.loads),
    )


def _best_choices(body: Body) -> Features:
    def scored(choice: Term) -> bool:
        if any(arg.level < body.loop.level for arg in choice.args):  # A clamp, or a threshold.
            return False
        read = body.reads_in(arg for arg in choice.args if arg.op in ("add", "sub", "mul"))
        written = body.sinks(choice.args) if read else []
        return any(a.array is b.array and a.motion != b.motion for a in read for b in written)

    choices = [term for term in body.operations if term.op in ("order", "extreme")]
    yield "the best of sums written back to their table", any(map(scored, choices[:SAMPLE]))


GROUPS = (_carried, _state_arrays, _best_choices)
