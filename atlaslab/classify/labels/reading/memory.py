"""Turns memory that holds a variable into terms, as a compiler's mem2reg would.

A load in a loop needs a phi if the loop stores to the same place, which may be further on. So a
nest is read twice: the first reading notes those loads, and the second is told of them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from atlaslab.classify.labels.reading.terms import OUTSIDE, Loop, Term, Terms

#: For the number of each address that an iteration has stored to, the address and the value.
Cells = dict[int, tuple[Term, Term]]


@dataclass
class Scope:
    """A loop that is being read."""

    loop: Loop
    before: Cells  # of the iteration of the loop around it
    phis: Cells = field(default_factory=dict)


class Memory:
    def __init__(self, terms: Terms, carried: Mapping[Hashable, int]) -> None:
        """`carried` is what `carried()` gave after the first reading."""
        self._terms, self._carried = terms, carried
        self.cells: Cells = {}
        self.scopes: list[Scope] = []
        self.mistaken = False  # whether it was told of a load that nothing stores to
        self._missed: list[tuple[Hashable, int, Loop]] = []
        self._writers: dict[int, set[Loop]] = defaultdict(set)

    def store(self, address: Term, value: Term) -> None:
        self.cells[address.number] = address, value
        self._writers[address.number].add(self.scopes[-1].loop)

    def load(self, place: Hashable, address: Term, kind: str, size: int) -> Term:
        """What the instruction at `place` reads."""
        if address.number in self.cells:
            value = self.cells[address.number][1]
        else:
            self._missed.append((place, address.number, self.scopes[-1].loop))
            value = self._earlier(address, kind, size, self._carried.get(place, OUTSIDE))
        if value.kind == "bytes" != kind and value.op == "load":
            return self._terms.load(value.args[0], kind, size)
        return value

    def _earlier(self, address: Term, kind: str, size: int, writer: int) -> Term:
        """The value at the start of this iteration, if loops up to level `writer` store there."""
        carriers, found = [], None
        for scope in reversed(self.scopes):
            if address.level >= scope.loop.level or (found := scope.phis.get(address.number)):
                break
            if scope.loop.level <= writer:
                carriers.append(scope)
            if found := scope.before.get(address.number):
                break
        value = found[1] if found else self._terms.load(address, kind, size)
        for scope in reversed(carriers):
            value = self._terms.new("phi", kind, (value,), scope.loop.level)
            scope.phis[address.number] = address, value
        return value

    def join(self, arms: Sequence[Cells]) -> Cells:
        """The cells where branches meet, the likeliest first."""
        joined = dict(arms[0])
        level = self.scopes[-1].loop.level
        differing = {number for arm in arms[1:] for number, _ in arm.items() ^ joined.items()}
        for number in sorted(differing):
            address, value = next(arm[number] for arm in arms if number in arm)
            if address.level >= level:  # An element of an array is no variable.
                joined.pop(number, None)
                continue
            values = [
                arm[number][1] if number in arm else self._earlier(address, value.kind, 4, level)
                for arm in arms
            ]
            joined[number] = address, self.merge(values)
        return joined

    def merge(self, values: Sequence[Term]) -> Term:
        different = tuple(dict.fromkeys(values))
        if len(different) == 1:
            return different[0]
        return self._terms.new("merge", values[0].kind, different, self.scopes[-1].loop.level)

    def enter(self, loop: Loop) -> None:
        self.scopes.append(Scope(loop, self.cells))
        self.cells = {}

    def leave(self, latches: Sequence[Cells]) -> Cells:
        """Closes the innermost loop. An exit's own cells go on top of those returned."""
        last = self.join(latches) if latches else {}
        scope = self.scopes.pop()
        for number, (_, phi) in scope.phis.items():
            phi.following = last[number][1] if number in last else phi
            scope.loop.phis.append(phi)
            self.mistaken |= number not in last
        return scope.before | last | scope.phis

    def carried(self) -> dict[Hashable, int]:
        """For each load, the level of the innermost loop around it that stores to its address."""
        found = {}
        for place, number, loop in self._missed:
            if number in self._writers:
                around = {outer for writer in self._writers[number] for outer in writer.chain}
                found[place] = next(outer.level for outer in loop.chain if outer in around)
        return found
