"""Learning what each parameter is for, and so which inputs are valid, by trying them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.calls import Shape
from atlaslab.synth.dependence import probe
from atlaslab.synth.formulas import value_of
from atlaslab.synth.inputs import sizes
from atlaslab.synth.inputs.annotations import Annotations
from atlaslab.synth.inputs.regimes import TAME, WILD
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import Prober, Touched, written_arrays
from atlaslab.synth.journal import Journal
from atlaslab.synth.oracle import Failure
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, ZERO, Term, apply, const, var

FAR = 20_000


def survey(prober: Prober, notes: Annotations, journal: Journal) -> Space:
    signature = notes.signature
    named = frozenset[str]().union(*(formula.free for formula in notes.formulas))
    whole = [p.name for p in signature.parameters if p.type.integer and p.name not in notes.fixed]
    arrays = tuple(name for name in whole if name in signature.arrays)
    ends = {
        part.name for size in notes.sizes.values() for part in size.parts() if part.op == "load"
    }
    rising = tuple(name for name in arrays if name in ends or name in notes.ascending)
    open_arrays = [name for name in arrays if name not in rising and name not in named]
    room = dict.fromkeys(signature.arrays, const(sizes.ROOM))
    # Until more is known, every integer is small, and every array of them is in order.
    space = Space(
        signature,
        room | notes.sizes,
        notes.fixed,
        {name: (ONE, const(2)) for name in open_arrays} | notes.ranges,
        extents=tuple(name for name in whole if name not in arrays),
        indices=arrays,
        ascending=(*rising, *open_arrays),
        outputs=tuple(signature.arrays),
    )
    return _Survey(prober, notes, journal, space).run(open_arrays)


@dataclass
class _Survey:
    prober: Prober
    notes: Annotations
    journal: Journal
    space: Space

    def run(self, open_arrays: list[str]) -> Space:
        unknown = [name for name in self.space.sizes if name not in self.notes.sizes]
        failure = self.prober.failure(self.space, self._even(3, must=True))
        if failure and unknown and failure.what.startswith("raised"):
            self.space, unknown = sizes.guess(self.prober, self.space, unknown, failure), []
        first = self.prober.run(self.space, self._even(3, must=True))
        self.prober.chatty = bool(first.printed)
        self._find_strides()
        self._settle_arrays(open_arrays)
        if unknown:
            self._find_least(self.space.extents)
            measured = sizes.measure(self.prober, self.space, unknown, self.journal)
            self.space = measured or sizes.guess(self.prober, self.space, unknown, None)
        self._settle_scalars()
        for name in self.space.indices:
            self._find_highest(name)
        self._find_least(self.space.extents)
        self._find_invalid_data()
        return replace(self.space, outputs=self._outputs(first.printed))

    def _even(self, value: int, must: bool = False, **given: object) -> Shape:
        """A shape whose integers are all the same, which suits a leading dimension too."""
        space, rng = self.space, self.prober.rng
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

    def _touched(self, value: int, **given: object) -> Touched | None:
        self.journal.check()
        return self.prober.touched(self.space, self._even(value, **given))

    def _limit(self, name: str, low: Term | None = None, high: Term | None = None) -> None:
        if name not in self.notes.ranges:
            old = self.space.range(name)
            self.space = replace(
                self.space, ranges={**self.space.ranges, name: (low or old[0], high or old[1])}
            )

    def _find_strides(self) -> None:
        """A stride moves the elements that are touched without making them more."""
        space = self.space
        base = self._touched(3) if len(space.extents) > 1 and space.sizes else None
        if base is None:
            return
        strides = {}
        for name in space.extents:
            wider = self._touched(3, **{name: 5})
            if wider and all(len(wider[a]) == len(base[a]) for a in space.sizes):
                moved = [a for a in space.sizes if wider[a] != base[a]]
                if moved and all(min(wider[a]) == min(base[a]) for a in moved):
                    strides[name] = moved
        extents = tuple(name for name in space.extents if name not in strides)
        self.space = replace(space, extents=extents, strides=tuple(strides))
        lows = {}
        for stride, arrays in strides.items():
            low = ONE
            for extent in extents:
                roomy = dict.fromkeys(strides, 6) | {extent: 5}
                if self._too_close(roomy, roomy | {stride: 3}, arrays):
                    low = apply("max", low, var(extent))
            lows[stride] = low
        for stride, low in lows.items():
            self._limit(stride, low)

    def _too_close(self, roomy: Shape, tight: Shape, arrays: list[str]) -> bool:
        """Whether a smaller stride is turned down, or makes rows write over each other."""
        shapes = [self._even(3, **given) for given in (roomy, tight)]
        if not all(shapes) or self.prober.failure(self.space, shapes[0]):
            return False
        if self.prober.failure(self.space, shapes[1]):
            return True
        wide, narrow = (self.prober.run(self.space, shape) for shape in shapes)
        return any(
            narrow.written(a).any(axis=0).sum() < wide.written(a).any(axis=0).sum() for a in arrays
        )

    def _role(self, name: str) -> tuple[str, int]:
        """Whether an array of integers holds data, positions or ends of segments, and its least."""
        shape = self._even(7)
        count = self.space.lengths(shape)[name] if shape else 0
        low = 1 if shape and self.prober.failure(self.space, shape | {name: np.zeros(count)}) else 0

        def steps(first: int, value: int) -> np.ndarray:
            return np.where(np.arange(count) < first, low, value)

        seen = [self._touched(7, **{name: steps(1, value)}) for value in (2, 4, 6)]
        for array in self.space.sizes if all(seen) else ():
            places = [each[array] for each in seen if each]
            if array != name and all(a and b and max(a) < max(b) for a, b in pairwise(places)):
                later = self._touched(7, **{name: steps(2, 6)})
                grows = len(places[0]) < len(places[1]) < len(places[2])
                return "ends" if grows and later and later[array] == places[2] else "positions", low
        far = min(FAR, int(self.space.signature[name].type.limits[1]))
        failure = self.prober.failure(self.space, shape | {name: steps(1, far)}) if shape else None
        return "positions" if failure and name not in self.notes.ranges else "data", low

    def _settle_arrays(self, names: list[str]) -> None:
        for name in (name for name in self.space.indices if name not in names):
            self._settle_array(name, "ends" if name in self.space.ascending else "positions", 0)
        roles = {name: self._role(name) for name in names}
        # What an array is for may show only once the segments that it is read in are long.
        for name, (role, low) in roles.items():
            if role == "ends":
                self._settle_array(name, role, low)
                self._find_highest(name)
        again = any(role == "ends" for role, _ in roles.values())
        others = [name for name, (role, _) in roles.items() if role != "ends"]
        for name, (role, low) in [(n, self._role(n) if again else roles[n]) for n in others]:
            self._settle_array(name, role, low)

    def _settle_array(self, name: str, role: str, low: int) -> None:
        space, bounds = self.space, (None if role == "data" else const(low), None)
        self.space = replace(
            space,
            ranges={**space.ranges, name: self.notes.ranges.get(name, bounds)},
            indices=tuple(other for other in space.indices if other != name or role != "data"),
            ascending=tuple(other for other in space.ascending if other != name or role == "ends"),
            nonzero=(*space.nonzero, *[name] * (role == "data")),
        )

    def _settle_scalars(self) -> None:
        """An integer that no size names is data, unless it changes what is read."""
        space = self.space
        formulas = [
            *space.sizes.values(),
            *(b for pair in space.ranges.values() for b in pair if b),
        ]
        named = frozenset[str]().union(*(formula.free for formula in formulas))
        for name in (name for name in space.extents if name not in named):
            if not (
                self._counts_turns(name) or self._find_highest(name) or self._shifts_reads(name)
            ):
                extents = tuple(other for other in self.space.extents if other != name)
                self.space = replace(
                    self.space, extents=extents, nonzero=(*self.space.nonzero, name)
                )
                if name not in self.notes.ranges:
                    self.space = replace(
                        self.space, ranges={**self.space.ranges, name: (None, None)}
                    )

    def _counts_turns(self, name: str) -> bool:
        """Whether a call takes longer the larger this is, as with the exponent of a power."""
        shape, oracle = self._even(3), self.prober.oracle

        def seconds(value: int) -> float:
            times = []
            for _ in range(3):
                oracle.run(self.space.draw(self.prober.rng, shape | {name: value}, 1))
                times.append(oracle.busy_seconds)
            return min(times)

        values = [
            v
            for v in (1 << 11, 1 << 16, 1 << 22)
            if shape and v <= self.space.limits(name, shape)[1]
        ]
        with contextlib.suppress(Failure):
            quick = seconds(3) if values else 0
            return any(seconds(value) > 4 * quick + 4e-4 for value in values)
        return False

    def _shifts_reads(self, name: str) -> bool:
        shape = self._even(5)
        if shape is None or not self.space.sizes:
            return False

        def pattern(value: int) -> bytes:
            found = probe(self.prober.oracle, self.space, self.prober.rng, shape | {name: value})
            return b"".join(m.tobytes() for each in found.moves.values() for m in each.values())

        low, high = self.space.limits(name, shape)
        values = [int(np.clip(value, low, high)) for value in (2, 3)]
        patterns = [pattern(value) for value in values]
        # What differs by chance, as with a key that is seldom found, does not repeat.
        return patterns[0] != patterns[1] and all(
            pattern(value) == known
            for _ in range(2)
            for value, known in zip(values, patterns, strict=True)
        )

    def _uneven(self) -> Iterator[Shape]:
        for turn in range(4):
            drawn = [self.space.shape(self.prober.rng, 3 + turn, 9 + turn) for _ in range(8)]
            scalars = (*self.space.extents, *self.space.strides)
            shapes = [shape for shape in drawn if shape and all(self.space.lengths(shape).values())]
            if shapes:
                yield max(shapes, key=lambda shape: len({shape[name] for name in scalars}))

    def _find_highest(self, name: str) -> bool:
        """Bound a position by what it is a position in. False if nothing bounds it."""
        if self.space.range(name)[1] or (name in self.space.ascending and self._has_room()):
            return False
        space, limits, failure = self.space, [], None
        low = int((space.range(name)[0] or ZERO).value)
        far = min(300, int(space.signature[name].type.limits[1]))
        calm = [other for other in space.structure if other != name and other not in self._sizing()]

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
                return False
            limits.append(
                (shape, next(v for v in range(max(low, 1), far + 1) if fails(shape, v)) - 1)
            )
        plain = [
            *(size for size in space.sizes.values() if name not in size.free),
            *map(var, space.extents),
        ]
        for bound, shift in product(sorted(plain, key=lambda term: term.size), (-1, 0, 1, -2)):
            if (
                limits
                and all(value_of(bound, shape) + shift == limit for shape, limit in limits)
                and name not in bound.free
            ):
                self._limit(name, high=tidy(bound + shift))
                return True
        if failure:
            raise failure
        return False

    def _has_room(self) -> bool:
        """Whether some sizes are still to be measured."""
        return any(
            size == const(sizes.ROOM)
            for name, size in self.space.sizes.items()
            if name not in self.notes.sizes
        )

    def _sizing(self) -> frozenset[str]:
        return frozenset[str]().union(*(size.free for size in self.space.sizes.values()))

    def _find_least(self, names: tuple[str, ...]) -> None:
        """Many functions start from their first element, or divide by their length."""
        for name in names:
            for value in (0, 1, 2):
                shape = self.space.shape(self.prober.rng, 3, 5, {name: value})
                low, high = self.space.limits(name, shape) if shape else (0, 0)
                if shape is None or not low <= value <= high:
                    continue
                if not self.prober.failure(self.space, shape):
                    break
                self._limit(name, const(value + 1))

    def _find_invalid_data(self) -> None:
        """Zero as a divisor, and a negative number whose remainder is a position."""
        for name in self.space.nonzero:
            shape = self._even(3, must=True)
            size = self.space.lengths(shape).get(name, ())
            low, high = self.space.limits(name, shape)
            if low < 0 and (
                failure := self.prober.failure(
                    self.space, shape | {name: np.full(size, max(low, -3))}
                )
            ):
                if "SIGSEGV" not in failure.what and "outside" not in failure.what:
                    raise failure
                self._limit(name, ZERO)
            failure = (
                self.prober.failure(self.space, shape | {name: np.zeros(size)})
                if low <= 0 <= high
                else None
            )
            if not failure or "SIGFPE" not in failure.what:
                self.space = replace(
                    self.space, nonzero=tuple(n for n in self.space.nonzero if n != name)
                )

    def _outputs(self, printed: str) -> tuple[str, ...]:
        space, rng, written = self.space, self.prober.rng, set()
        for shape in (self._even(3, must=True), self._even(7, must=True)):
            written |= {
                *written_arrays(self.prober.oracle.run(space.draw(rng, shape, 280, TAME + WILD)))
            }
        outputs = tuple(
            name for name in space.sizes if name in written or name in (self.notes.outputs or ())
        )
        if not outputs and not space.signature.returns:
            said = f' It printed "{printed}". Hold each enum or flag at a valid value with fixed=.'
            raise AtlasError(
                f"{space.signature.name} returns nothing and changed no array on any input tried."
                + (said if printed else " A Python function must write in place, as in y[:] = x.")
            )
        return outputs
