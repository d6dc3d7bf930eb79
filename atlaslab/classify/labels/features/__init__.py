"""What tells the classes apart. Each feature is named by the phrase that a reason shows."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from atlaslab.classify.labels.body import SAMPLE, Body
from atlaslab.classify.labels.features import accesses, products, recurrences, structure
from atlaslab.classify.labels.features.patterns import (
    BUTTERFLIES,
    ELIMINATION,
    FEEDBACK,
    FEEDFORWARD,
    GENERAL,
    GENERATOR,
    PATTERNS,
    SORTING,
    patterns,
)
from atlaslab.classify.labels.features.structure import MOVES_ONLY
from atlaslab.classify.labels.nest import Nest

_GROUPS = (*structure.GROUPS, *accesses.GROUPS, *recurrences.GROUPS, *products.GROUPS)
# What a loop is also told of the others that work on its arrays under the same parents.
_SHARED = (*PATTERNS[:-1], "elements moved unchanged", "swaps", "indirect stores")


class Described(NamedTuple):
    """A loop that copies, works out an index or is half of a filter is described by another."""

    cycle: int
    features: dict[str, float]
    only_moves: bool


class Description:
    """The features of a nest's loops, found as they are asked for."""

    def __init__(self, nest: Nest) -> None:
        self._bodies = {loop.cycle: Body(nest, loop) for loop in nest.loops}
        self._own = cache(_own)
        self.of = cache(self._describe)

    def _describe(self, cycle: int) -> Described | None:
        if cycle not in self._bodies:  # Only a longjmp or an exception leads there.
            return None
        body = self._served(self._bodies[cycle])
        if any(self._own(body)[name] for name in FEEDFORWARD):
            body = next(self._feeding_back(body), body)
        body = next(self._wholes(body), body)
        # A loop around it would only tell it of itself, unless that one moves elements.
        others = [
            self._own(other)
            for other in self._relatives(body)
            if other.loop not in body.chain or self._own(other)["elements moved unchanged"]
        ]
        beside = {
            f"{name} in a loop beside it": max((other[name] for other in others), default=0.0)
            for name in _SHARED
        }
        return Described(
            body.loop.cycle, self._own(body) | beside, self._only_moves(self._bodies[cycle])
        )

    def _served(self, body: Body) -> Body:
        """For a loop that only copies or works out an index, the one that it does so for."""
        own, parent = self._own(body), body.loop.parent
        if parent and not body.arrays and own["a result used as an index"]:
            return self._bodies[parent.cycle]
        if self._only_moves(body):
            working = [o for o in self._relatives(body) if o.loads and not self._only_moves(o)]
            return max(working, key=lambda o: o.loop.iterations * len(o.data), default=body)
        if own[MOVES_ONLY] and own["swaps"] and not own["floating point"]:
            # A generic sort exchanges its elements piece by piece.
            return next((o for o in self._relatives(body) if self._own(o)[SORTING]), body)
        return body

    def _wholes(self, body: Body) -> Iterator[Body]:
        """The loops that show it to be one step of something larger."""
        own, parent = self._own(body), body.loop.parent
        if not parent or own[ELIMINATION]:
            return
        written = {store.array for store in body.stores}
        scales = any(own[name] for name in GENERAL) and bool(own["writing in place"])
        scales &= any("geometric" in body.nest.motions[phi.index].quirks for phi in parent.phis)
        for other in self._relatives(body):
            theirs = self._own(other)
            if theirs[ELIMINATION] and theirs["three loops or more"]:
                found = own["multiplications"] and other.chain[-1] is body.chain[-1]
            elif other.loop is parent:  # A generator refills its table now and then.
                found = theirs[GENERATOR] and any(load.array in written for load in other.loads)
            else:  # A fixed-point transform scales its data between stages.
                found = theirs[BUTTERFLIES] and scales and parent in other.loop.chain
            if found:
                yield other

    def _feeding_back(self, body: Body) -> Iterator[Body]:
        """The loops beside it that make it the forward half of a recursive filter."""
        outputs = {out.array for product in body.products for out in product.outputs}
        for other in self._bodies.values():
            beside = other is not body and other.chain[1:2] == body.chain[1:2] != []
            if beside and other.arrays & (body.arrays | outputs) and self._own(other)[FEEDBACK]:
                yield other

    def _only_moves(self, body: Body) -> bool:
        own = self._own(body)
        return bool(own[MOVES_ONLY] and not own["rows moved to columns"] and not own["swaps"])

    def _relatives(self, body: Body) -> list[Body]:
        """The loops that work on its arrays under the same parents, unless those only repeat."""
        top = body.loop
        for _ in range(2):
            top = top.parent if top.parent and top.parent in body.nest.working else top
        near = [o for o in self._bodies.values() if o is not body and top in o.loop.chain]
        near = [other for other in near if other.loop.iterations * 200 >= body.loop.iterations]
        return [other for other in near if other.arrays & body.arrays][:SAMPLE]


def _own(body: Body) -> dict[str, float]:
    measured = {name: float(value) for group in _GROUPS for name, value in group(body)}
    return measured | patterns(measured)
