"""How small and how large each integer may be before the function turns it down."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.calls import Shape
from atlaslab.synth.formulas import value_of
from atlaslab.synth.inputs import sizes
from atlaslab.synth.inputs.annotations import Annotations
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import Prober
from atlaslab.synth.journal import Journal
from atlaslab.synth.oracle import Failure
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ZERO, Term, const, var


@dataclass
class Limits:
    """Narrows `space` as it learns."""

    prober: Prober
    notes: Annotations
    journal: Journal
    space: Space
    targets: dict[str, str] = field(default_factory=dict)  # what each index array points into

    def even(self, value: int, given: Shape | None = None, must: bool = False) -> Shape:
        """A shape whose integers are all the same, which suits a leading dimension too."""
        space, rng, given = self.space, self.prober.rng, given or {}
        free = [
            n
            for n in (*space.extents, *space.strides)
            if not any(space.range(n)[1:]) and n not in self.notes.ranges
        ]
        for size in (value, 2 * value + 2, 6 * value + 2) if must else (value,):
            shape = space.shape(rng, size, size, dict.fromkeys(free, size) | given)
            if shape is not None and all(space.lengths(shape).values()):
                return shape
        if (shape := space.shape(rng, 2, 9, given)) is None and must:
            raise AtlasError(
                "No small arguments fit these sizes and ranges. Check that they agree."
            )
        return shape if must else None  # type: ignore[return-value]

    def limit(self, name: str, low: Term | None = None, high: Term | None = None) -> None:
        if name not in self.notes.ranges:
            old = self.space.range(name)
            self.space = replace(
                self.space, ranges={**self.space.ranges, name: (low or old[0], high or old[1])}
            )

    def _uneven(self) -> Iterator[Shape]:
        for turn in range(4):
            drawn = [self.space.shape(self.prober.rng, 3 + turn, 9 + turn) for _ in range(8)]
            scalars = (*self.space.extents, *self.space.strides)
            shapes = [shape for shape in drawn if shape and all(self.space.lengths(shape).values())]
            if shapes:
                yield max(shapes, key=lambda shape: len({shape[name] for name in scalars}))

    def find_highest(self, name: str) -> bool:
        """Bound a position by what it is a position in. False if nothing bounds it."""
        if self.space.range(name)[1] or (name in self.space.ascending and self._has_room()):
            return False
        space, limits, failure = self.space, [], None
        low = int((space.range(name)[0] or ZERO).value)
        far = min(300, int(space.signature[name].type.limits[1]))
        calm = [other for other in space.structure if other != name and other not in self.sizing()]

        def fails(shape: Shape, value: int) -> Failure | None:
            self.journal.check()
            values = np.full(np.shape(shape[name]), value)
            if name in space.ascending:
                values[:1] = low
            changed = shape | {name: values}
            for other in (other for other in space.indices if name in space.sizes[other].free):
                changed[other] = np.resize(shape[other], space.lengths(changed)[other])
            return self.prober.failure(space, changed)

        for shape in self._uneven():
            # The others that are not yet bounded stay small, so that any failure is this one's.
            shape |= {
                o: np.minimum(shape[o], 2)
                for o in calm
                if not space.range(o)[1] and o not in space.strides
            }
            if not (failure := fails(shape, far)):
                # A slice in Python stops at the end of its array, and raises nothing.
                size = space.sizes.get(self.targets.get(name, ""))
                if size and name in space.ascending and name not in size.free:
                    self.limit(name, high=tidy(size + low))
                return False
            limits.append(
                (shape, next(v for v in range(max(low, 1), far + 1) if fails(shape, v)) - 1)
            )
        plain = [
            *(size for size in space.sizes.values() if name not in size.free),
            *map(var, (*space.extents, *space.strides)),
        ]
        for bound, shift in product(sorted(plain, key=lambda term: term.size), (-1, 0, 1, -2)):
            if (
                limits
                and all(value_of(bound, shape) + shift == limit for shape, limit in limits)
                and name not in bound.free
            ):
                self.limit(name, high=tidy(bound + shift))
                return True
        if failure:
            raise failure
        return False

    def _has_room(self) -> bool:
        """Whether some sizes are still to be measured."""
        return any(
            size.value in (sizes.LITTLE_ROOM, sizes.ROOM)
            for name, size in self.space.sizes.items()
            if name not in self.notes.sizes
        )

    def sizing(self) -> frozenset[str]:
        return frozenset[str]().union(*(size.free for size in self.space.sizes.values()))

    def find_least(self, names: tuple[str, ...]) -> None:
        """Many functions start from their first element, or divide by their length."""
        for name in names:
            for value in (0, 1, 2):
                shape = self.space.shape(self.prober.rng, 3, 5, {name: value})
                low, high = self.space.limits(name, shape) if shape else (0, 0)
                if shape is None or not low <= value <= high:
                    continue
                if not self.prober.failure(self.space, shape):
                    break
                self.limit(name, const(value + 1))

    def find_invalid_data(self) -> None:
        """Zero as a divisor, and a negative number whose remainder is a position."""
        for name in self.space.nonzero:
            shape = self.even(3, must=True)
            size = self.space.lengths(shape).get(name, ())
            low, high = self.space.limits(name, shape)
            if low < 0 and (
                failure := self.prober.failure(
                    self.space, shape | {name: np.full(size, max(low, -3))}
                )
            ):
                if "SIGSEGV" not in failure.what and "outside" not in failure.what:
                    raise failure
                self.limit(name, ZERO)
            failure = (
                self.prober.failure(self.space, shape | {name: np.zeros(size)})
                if low <= 0 <= high
                else None
            )
            if not failure or "SIGFPE" not in failure.what:
                self.space = replace(
                    self.space, nonzero=tuple(n for n in self.space.nonzero if n != name)
                )
