"""What one loop does in its own blocks, seen from inside the loops around it."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from atlaslab.classify.labels.nest import Access, Nest
from atlaslab.classify.labels.reading.motion import Motion, inputs
from atlaslab.classify.labels.reading.terms import OUTSIDE, Loop, Term
from atlaslab.ir.bodies import reach

#: Of the many like things in a body that is unrolled by hand, this many are looked at.
SAMPLE = 12
_SUMMING = frozenset(
    {"add", "sub", "neg", "phi", "merge", "select", "convert", "shr", "rem", "extreme"}
)


def rounds(term: Term) -> bool:
    """Whether it only drops low bits or moves the point, as fixed-point arithmetic does."""
    if term.op not in ("shl", "mask") or (by := term.args[-1]).op != "constant":
        return False
    return term.op == "shl" or (by.number % 2 == 0 and (by.number % 2**64).bit_count() > 16)


class Recurrence(NamedTuple):
    carrier: Term  # a phi, or a load of what an earlier iteration stored
    cycle: list[Term]  # the operations from it to its next value
    fed: bool  # whether data from arrays goes in


class Product(NamedTuple):
    """Two array elements that are multiplied, and where the product goes."""

    term: Term
    factors: tuple[Access, Access]
    negative: bool
    summed: bool  # into a running sum, in a register or in memory
    outputs: list[Access]


class Body:
    def __init__(self, nest: Nest, loop: Loop) -> None:
        self.nest, self.loop = nest, loop
        #: Itself, and the loops around it but those that only repeat.
        self.chain = [loop, *(outer for outer in loop.chain[1:] if outer in nest.working)]
        self._levels = {OUTSIDE, *(outer.level for outer in loop.chain)}
        self.stores = [access for access in nest.writes[loop] if access.stride(loop)]
        self.phis = [phi for phi in loop.phis if phi in nest.live and phi.following is not phi]
        self.state = [p for p in self.phis if p not in nest.counters and p not in nest.indices]
        self.tests = [test for test in loop.tests if test.op != "defined" and self.reads_in([test])]

    def sinks(self, values: Iterable[Term]) -> list[Access]:
        """The stores that the values flow to, within the loops that work with this one."""
        nest, top = self.nest, self.chain[-1]
        stores = (
            store for term in nest.onward(values) for store in nest.written_from.get(term, ())
        )
        return [store for store in stores if store.loop and top in store.loop.chain]

    def made_of(self, values: Iterable[Term]) -> list[Term]:
        return reach(values, self._inputs)

    def _inputs(self, term: Term) -> tuple[Term, ...]:
        return () if term in self.nest.counters else inputs(term, self.loop.level)

    def reads_in(self, values: Iterable[Term]) -> list[Access]:
        """The elements that the values are computed from, but those that stay put in this loop."""
        reads = (self.nest.reads.get(term) for term in self.made_of(values))
        return [access for access in reads if access and access.stride(self.loop)]

    @cached_property
    def data(self) -> list[Term]:
        """All that it computes, but for addresses and counting."""
        loop, nest = self.loop, self.nest
        roots = [
            access.value
            for access in nest.writes[loop]
            if access.stride(loop) or access.value not in nest.indices
        ]
        roots += [phi.following for phi in self.state if phi.following]
        # A comparison may also choose an index, without a branch.
        choices = nest.choices.get(loop.level, ())
        roots += [term for term in choices if self.reads_in([term])]
        return self.made_of([*roots, *self.tests, *loop.calls])

    @cached_property
    def operations(self) -> list[Term]:
        leaves, level = ("load", "phi", "unknown", "slot"), self.loop.level
        return [term for term in self.data if term.level >= level and term.op not in leaves]

    @cached_property
    def loads(self) -> list[Access]:
        """The data that it reads from places that move."""
        reads = (self.nest.reads.get(term) for term in self.data)
        return [access for access in reads if access and access.stride(self.loop)]

    @cached_property
    def loaded(self) -> set[Term]:
        return {access.value for access in self.loads}

    @cached_property
    def moving(self) -> set[Loop]:
        """The loops that move its accesses."""
        return {o for access in (*self.loads, *self.stores) for o in access.moves_with(self.chain)}

    @cached_property
    def bounds(self) -> list[Motion]:
        """How the outer loops move what its exits compare with."""
        motions = (self.nest.motions[term.index] for term in self.made_of(self.loop.exits))
        return [each for each in motions if each.strides and self.loop.level not in each.strides]

    @cached_property
    def sources(self) -> dict[Access, list[Access]]:
        """The elements that each store's value is computed from."""
        return {store: self.reads_in([store.value]) for store in self.stores[:SAMPLE]}

    @cached_property
    def arrays(self) -> set[Term | None]:
        held = (self.nest.reads.get(term) for term in self.data)
        accesses = [*self.stores, *(access for access in held if access and access.motion.strides)]
        return {access.array for access in accesses}

    def element(self, term: Term) -> Access | None:
        """The array element that a value is, give or take constants, signs and a partner."""
        nest = self.nest
        for _ in range(5):
            if term in nest.reads:
                return nest.reads[term] if nest.reads[term].motion.strides else None
            if term.level not in self._levels:
                # What another loop has summed stands for the element that it is kept in.
                kept = nest.written_from.get(term) or nest.written_from.get(term.following or term)
                return kept[0] if kept else None
            args = term.args[-2:] if term.op == "select" else term.args
            if not args or term.op in ("call", "address"):
                return None
            if term.op == "phi":  # A value that an inner loop leaves alone.
                return None
            term = max(args, key=lambda arg: (arg.level, arg.op != "phi"))
        return None

    @cached_property
    def _earlier_stores(self) -> dict[Term, list[Term]]:
        """For each load, the values that this loop stored there a few iterations before."""
        found = defaultdict(list)
        for load in self.loads[: 4 * SAMPLE]:
            for store in self.stores[: 4 * SAMPLE]:
                if load.value.op == "load" and (store.ahead(load, self.loop) or 0) > 0:
                    found[load.value].append(store.value)
        return dict(found)

    @cached_property
    def recurrences(self) -> list[Recurrence]:
        def before(term: Term) -> Iterable[Term]:
            if term.op == "phi" and term.level == self.loop.level and term.following:
                return () if term in self.nest.counters else (term.following,)
            return self._earlier_stores.get(term) or self._inputs(term)

        carriers = [phi for phi in self.phis if phi not in self.nest.counters]
        carriers = [phi for phi in carriers if phi in self.state or self._is_output(phi)]
        found = []
        for carrier in [*carriers, *self._earlier_stores][:SAMPLE]:
            behind = reach(before(carrier), before)
            if carrier in behind:
                users = defaultdict(list)
                for term in behind:
                    for source in before(term):
                        users[source].append(term)
                cycle = reach([carrier], users.__getitem__)
                reads = (self.nest.reads.get(term) for term in set(behind) - set(cycle))
                fed = any(access and access.stride(self.loop) for access in reads)
                found.append(Recurrence(carrier, cycle, fed))
        return found

    def _is_output(self, phi: Term) -> bool:
        return (
            phi.kind != "pointer" and phi in self.data and phi not in self.made_of(self.loop.exits)
        )

    @cached_property
    def products(self) -> list[Product]:
        nest = self.nest
        found: list[Product] = []
        for term in self.operations:
            if term.op != "mul" or len(found) == SAMPLE:
                continue
            first, second = map(self.element, term.args)
            if not first or not second:
                continue
            onward = reach([term], lambda t: (u for u in nest.users.get(t, ()) if self._sums(u)))
            outputs = self.sinks([term])
            summed = any(each.op == "phi" and each not in nest.reads for each in onward)
            updates = [s for each in onward[1:] for s in nest.written_from.get(each, ())]
            summed |= any(self._adds_to(store, (first, second)) for store in updates[:2])
            found.append(Product(term, (first, second), self._negative(term), summed, outputs))
        return found

    def _negative(self, product: Term) -> bool:
        flips, term = sum(arg.op == "neg" for arg in product.args), product
        for _ in range(4):
            user = next(iter(self.nest.users.get(term, ())), None)
            if not user or user.op not in ("add", "sub", "neg", "div"):
                break
            flips, term = flips + (user.op in ("sub", "neg") and user.args[-1] is term), user
        return flips % 2 == 1

    def _sums(self, term: Term) -> bool:
        if term.op == "div" and term.args[1].level < self.loop.level:
            return True
        scaled = term.op in ("mul", "div") and not all(map(self.element, term.args))
        return term.op in _SUMMING or scaled or rounds(term)

    def _adds_to(self, store: Access, factors: tuple[Access, Access]) -> bool:
        reads = (self.nest.reads.get(term) for term in self.made_of([store.value]))
        return any(
            old
            and old not in factors
            and (old.motion.place == store.motion.place or old.ahead(store, self.loop))
            for old in reads
        )
