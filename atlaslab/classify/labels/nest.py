"""A loop nest as its accesses to arrays and the flow of values between them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from atlaslab.classify.labels.members import find_members
from atlaslab.classify.labels.reading.motion import Motion, find_motions, inputs
from atlaslab.classify.labels.reading.terms import SYMBOLIC, Loop, Term
from atlaslab.ir.bodies import reach

#: Accesses up to this many iterations apart are neighbours.
NEAR = 16
_STEPPING = frozenset({"add", "sub", "address", "phi", "constant"})


@dataclass(frozen=True, eq=False)
class Access:
    """A load or a store. `value` is what it reads or writes."""

    array: Term | None
    motion: Motion
    size: int
    value: Term
    loop: Loop | None = None  # of a store

    def stride(self, loop: Loop) -> int:
        return self.motion.strides.get(loop.level, 0)

    def has(self, quirk: str, loop: Loop) -> bool:
        return self.motion.quirks.get(quirk, -1) >= loop.level

    def moves_with(self, chain: Iterable[Loop]) -> set[Loop]:
        return {loop for loop in chain if loop.level in self.motion.strides}

    def ahead(self, other: Access, loop: Loop) -> int | None:
        """By how many iterations it comes to each place before `other`, if it is a few."""
        stride = self.stride(loop)
        if not stride or self.array is not other.array or stride != other.stride(loop):
            return None
        lead, rest = divmod(self.motion.place - other.motion.place, stride)
        return lead if not rest and abs(lead) <= NEAR else None

    def slides(self, chain: Sequence[Loop]) -> list[tuple[Loop, Loop]]:
        """The pairs of loops, inner first, that take it over the same places, as in `x[i + k]`."""
        moving = [loop for loop in chain if self.stride(loop)]
        pairs = []
        for at, inner in enumerate(moving):
            for outer in moving[at + 1 :]:
                fine, coarse = sorted((inner, outer), key=lambda loop: abs(self.stride(loop)))
                steps, rest = divmod(abs(self.stride(coarse)), abs(self.stride(fine)))
                whole = not rest or abs(self.stride(fine)) < SYMBOLIC
                if whole and (steps == 1 or steps < 0.7 * fine.trips):
                    pairs.append((inner, outer))
        return pairs


class Nest:
    def __init__(self, terms: Sequence[Term], loops: Sequence[Loop]) -> None:
        self.terms, self.loops = terms, loops
        self.motions = find_motions(terms, loops)
        self._addresses = [term.args[0] for term in terms if term.op == "load"]
        self._addresses += [store.address for loop in loops for store in loop.stores]
        self._members = find_members(self._addresses, self.motions, loops)
        self.writes = {
            loop: [self._access(each.address, each.size, each.value, loop) for each in loop.stores]
            for loop in loops
        }
        #: For each load its access, and so for each phi that the compiler made out of one.
        self.reads = {
            term: self._access(term.args[0], term.detail[0], term)
            for term in terms
            if term.op == "load"
        }
        for loop in loops:
            self._restore_loads(loop)

    def _access(self, address: Term, size: int, value: Term, loop: Loop | None = None) -> Access:
        array = self._members.get(address, address.array)
        return Access(array, self.motions[address.index], size, value, loop)

    def _restore_loads(self, loop: Loop) -> None:
        """`a[i - 1]` is often the last iteration's `a[i]`, kept in a register."""
        written = {each.value: each for each in self.writes[loop] if each.stride(loop)}
        for _ in range(4):
            for phi in loop.phis:
                source = phi.following and (
                    self.reads.get(phi.following) or written.get(phi.following)
                )
                if (
                    source
                    and source.stride(loop)
                    and phi not in self.reads
                    and phi not in self.counters
                ):
                    motion = source.motion._replace(place=source.motion.place - source.stride(loop))
                    self.reads[phi] = Access(source.array, motion, source.size, phi)

    def made_of(self, values: Iterable[Term], loop: Loop) -> list[Term]:
        """The values and all that one iteration computes them from, addresses apart."""
        return reach(values, lambda term: inputs(term, loop.level))

    @cached_property
    def counters(self) -> set[Term]:
        """The phis that only count."""
        found = set()
        for loop in self.loops:
            for phi in loop.phis:
                parts = self.made_of([phi.following or phi], loop)
                stepping = all(term.op in _STEPPING for term in parts if term.level >= loop.level)
                others = [term for term in parts if term.op == "phi" and term.level == loop.level]
                if phi.kind != "float" and stepping and others == [phi]:
                    found.add(phi)
            # A compiler may keep a counter's last value beside it.
            found.update([phi for phi in loop.phis if phi.following in found & {*loop.phis}])
        return found

    @cached_property
    def indices(self) -> set[Term]:
        """All that addresses are computed from."""
        return set(reach(self._addresses, lambda term: () if term.op == "load" else _sources(term)))

    @cached_property
    def choices(self) -> dict[int, list[Term]]:
        """By level, the comparisons that addresses depend on."""
        found = defaultdict(list)
        for term in self.terms:
            if term.op == "order" and term in self.indices:
                found[term.level].append(term)
        return found

    @cached_property
    def users(self) -> dict[Term, list[Term]]:
        found = defaultdict(list)
        for term in self.terms:
            for source in _sources(term) if term.op != "load" else ():
                found[source].append(term)
        return found

    @cached_property
    def live(self) -> set[Term]:
        """Leaves out the phis and merges of memory that nothing reads."""
        used = [term for term in self.terms if term.op not in ("phi", "merge")]
        for loop in self.loops:
            used += [store.value for store in loop.stores] + loop.tests
        return set(reach(used, _sources))

    @cached_property
    def written_from(self) -> dict[Term, list[Access]]:
        found = defaultdict(list)
        for accesses in self.writes.values():
            for access in accesses:
                found[access.value].append(access)
        return found

    @cached_property
    def feeds(self) -> dict[Term | None, set[Term | None]]:
        """For each array, those that are written from it."""
        read = defaultdict(list)
        for term, access in self.reads.items():
            if access.motion.strides:
                read[access.array].append(term)
        return {
            array: {
                store.array
                for term in self.onward(terms)
                for store in self.written_from.get(term, ())
                if store.motion.strides
            }
            for array, terms in read.items()
        }

    def onward(self, values: Iterable[Term]) -> list[Term]:
        return reach(values, lambda term: self.users.get(term, ()))

    @cached_property
    def working(self) -> set[Loop]:
        """The loops that move some access, unlike those that only repeat what is inside."""
        accesses = [*self.reads.values(), *(a for each in self.writes.values() for a in each)]
        levels = {level for access in accesses for level in access.motion.strides}
        return {loop for loop in self.loops if loop.level in levels or loop.kind == "recursion"}


def _sources(term: Term) -> tuple[Term, ...]:
    return (*term.args, term.following) if term.following else term.args
