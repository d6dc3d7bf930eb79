"""Learning what each parameter is for, and so which inputs are valid, by trying them."""

import contextlib
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from atlaslab.errors import AtlasError, worded
from atlaslab.synth.calls import Shape
from atlaslab.synth.dependence import probe
from atlaslab.synth.inputs import sizes
from atlaslab.synth.inputs.annotations import Annotations
from atlaslab.synth.inputs.limits import Limits
from atlaslab.synth.inputs.regimes import TAME, WILD
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import Prober, Touched, written_arrays
from atlaslab.synth.journal import Journal
from atlaslab.synth.oracle import Failure
from atlaslab.synth.terms import ONE, apply, const, var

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


def _with_room(space: Space, names: list[str], length: int) -> Space:
    return replace(space, sizes={**space.sizes, **dict.fromkeys(names, const(length))})


@dataclass
class _Survey(Limits):
    def run(self, open_arrays: list[str]) -> Space:
        unknown = [name for name in self.space.sizes if name not in self.notes.sizes]
        failure = self.prober.failure(self.space, self.even(3, must=True))
        held = self._hold_small() if failure and not unknown else []
        if failure and unknown and failure.what.startswith("raised"):
            self.space, unknown = sizes.guess(self.prober, self.space, unknown, failure), []
        first = self.prober.run(self.space, self.even(3, must=True))
        self.prober.chatty = bool(first.printed)
        # Short arrays are quicker to probe, if they are long enough.
        roomy = self.space
        self.space = _with_room(roomy, unknown, sizes.LITTLE_ROOM)
        if unknown and self.prober.failure(self.space, self.even(7, must=True)):
            self.space = roomy
        self._find_strides()
        self._settle_arrays(open_arrays)
        if unknown:
            self.space = _with_room(self.space, unknown, sizes.ROOM)
            self.find_least(self.space.extents)
            measured = sizes.measure(self.prober, self.space, unknown, self.journal)
            self.space = measured or sizes.guess(self.prober, self.space, unknown, None)
        self._settle_scalars(held)
        for name in self.space.indices:
            self.find_highest(name)
        self.find_least(self.space.extents)
        self.find_invalid_data()
        return replace(self.space, outputs=self._outputs(first.printed))

    def _touched(self, value: int, given: Shape | None = None) -> Touched | None:
        self.journal.check()
        return self.prober.touched(self.space, self.even(value, given))

    def _hold_small(self) -> list[str]:
        """A scalar that no size names may be a position, which has to be below a size."""
        named = frozenset[str]().union(
            self.notes.ranges, *(each.free for each in self.notes.formulas)
        )
        held = [name for name in self.space.extents if name not in named]
        for name in held:
            self.limit(name, high=ONE)
        return held

    def _find_strides(self) -> None:
        """A stride moves the elements that are touched without making them more."""
        space = self.space
        base = self._touched(3) if len(space.extents) > 1 and space.sizes else None
        if base is None:
            return
        strides = {}
        for name in space.extents:
            wider = self._touched(3, {name: 5})
            if wider and all(len(wider[a]) == len(base[a]) for a in space.sizes):
                moved = [a for a in space.sizes if wider[a] != base[a]]
                if moved and all(min(wider[a]) == min(base[a]) for a in moved):
                    strides[name] = moved
        extents = tuple(name for name in space.extents if name not in strides)
        self.space = replace(space, extents=extents, strides=tuple(strides))
        lows = {}
        for stride, arrays in strides.items():
            low = ONE
            for extent in (name for name in extents if space.range(name)[1] != ONE):
                roomy = dict.fromkeys(strides, 6) | {extent: 5}
                if self._too_close(roomy, roomy | {stride: 3}, arrays):
                    low = apply("max", low, var(extent))
            lows[stride] = low
        for stride, low in lows.items():
            self.limit(stride, low)

    def _too_close(self, roomy: Shape, tight: Shape, arrays: list[str]) -> bool:
        """Whether a smaller stride is turned down, or makes rows write over each other."""
        shapes = [self.even(3, given) for given in (roomy, tight)]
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
        shape = self.even(7)
        count = self.space.lengths(shape)[name] if shape else 0
        low = 1 if shape and self.prober.failure(self.space, shape | {name: np.zeros(count)}) else 0

        def steps(first: int, value: int) -> np.ndarray:
            return np.where(np.arange(count) < first, low, value)

        def touched(values: np.ndarray) -> Touched | None:
            return self.prober.touched(self.space, shape and shape | {name: values})

        seen = [touched(steps(1, value)) for value in (2, 4, 6)]
        for array in self.space.sizes if all(seen) else ():
            places = [each[array] for each in seen if each]
            if array != name and all(a and b and max(a) < max(b) for a, b in pairwise(places)):
                if self._is_key(name, array, shape, seen[0]):
                    return "data", low
                later = touched(steps(2, 6))
                grows = len(places[0]) < len(places[1]) < len(places[2])
                ends = grows and later and later[array] == places[2]
                self.targets[name] = array
                return "ends" if ends else "positions", low
        far = min(FAR, int(self.space.signature[name].type.limits[1]))
        failure = self.prober.failure(self.space, shape | {name: steps(1, far)}) if shape else None
        return "positions" if failure and name not in self.notes.ranges else "data", low

    def _is_key(self, name: str, array: str, shape: Shape | None, seen: Touched | None) -> bool:
        """Whether any value at all picks a cell of `array` to write, as in `h[x[i] & 7]++`."""
        least, most = self.space.signature[name].type.limits
        if not (shape and seen and seen.written[array]) or most < FAR or name in self.notes.ranges:
            return False
        count = self.space.lengths(shape)[name]
        values = (FAR, max(-FAR, least), max(-1, least))
        return not any(
            self.prober.failure(self.space, shape | {name: np.full(count, v)}) for v in values
        )

    def _settle_arrays(self, names: list[str]) -> None:
        for name in (name for name in self.space.indices if name not in names):
            if name in self.notes.ascending and name not in self.sizing():
                self._role(name)
            self._settle_array(name, "ends" if name in self.space.ascending else "positions", 0)
        roles = {name: self._role(name) for name in names}
        # What an array is for may show only once the segments that it is read in are long.
        for name, (role, low) in roles.items():
            if role == "ends":
                self._settle_array(name, role, low)
                self.find_highest(name)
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

    def _settle_scalars(self, held: list[str]) -> None:
        """An integer that no size names is data, unless it changes what is read."""
        space = self.space
        formulas = [
            *space.sizes.values(),
            *(b for pair in space.ranges.values() for b in pair if b),
        ]
        named = frozenset[str]().union(*(formula.free for formula in formulas))
        for name in (name for name in space.extents if name not in named):
            if name in held:
                self.space = replace(self.space, ranges={**self.space.ranges, name: (None, None)})
            if not (
                self._counts_turns(name) or self.find_highest(name) or self._shifts_reads(name)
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
        shape, oracle = self.even(3), self.prober.oracle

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
        shape = self.even(5)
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

    def _outputs(self, printed: str) -> tuple[str, ...]:
        space, rng, written = self.space, self.prober.rng, set()
        for shape in (self.even(3, must=True), self.even(7, must=True)):
            written |= {
                *written_arrays(self.prober.oracle.run(space.draw(rng, shape, 280, TAME + WILD)))
            }
        outputs = tuple(
            name for name in space.sizes if name in written or name in (self.notes.outputs or ())
        )
        if not outputs and not space.signature.returns:
            fixed = worded("fixed=", shell="--fixed")
            said = f' It printed "{printed}". Hold each enum or flag at a valid value with {fixed}.'
            raise AtlasError(
                f"{space.signature.name} returns nothing and changed no array on any input tried."
                + (said if printed else " A Python function must write in place, as in y[:] = x.")
            )
        return outputs
