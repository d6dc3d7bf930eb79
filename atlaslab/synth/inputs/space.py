"""The valid inputs of a function, and drawing them at random."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.calls import Arguments, Shape
from atlaslab.synth.formulas import value_of
from atlaslab.synth.inputs import regimes
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import ZERO, Term

Range = tuple[Term | None, Term | None]
TRIES = 40
MOST_ELEMENTS = 200_000


@dataclass(frozen=True)
class Space:
    signature: Signature
    sizes: Mapping[str, Term]
    fixed: Mapping[str, float] = field(default_factory=dict)
    ranges: Mapping[str, Range] = field(default_factory=dict)  # inclusive
    extents: tuple[str, ...] = ()  # integers that bound loops or shift indices
    strides: tuple[str, ...] = ()  # integers that only space elements out
    indices: tuple[str, ...] = ()  # arrays of positions in other arrays
    ascending: tuple[str, ...] = ()  # those of them that mark where segments start
    nonzero: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()  # the arrays that it writes

    @cached_property
    def structure(self) -> list[str]:
        """The parameters of a shape, each after those that its size and range name."""
        names = (*self.extents, *self.strides, *self.indices)
        needs = {
            name: sorted(
                other
                for formula in (self.sizes.get(name), *self.range(name))
                for other in (formula.free if formula else ())
                if other in names
            )
            for name in names
        }
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as cycle:
            raise AtlasError(
                f"The sizes or ranges of {' and '.join(cycle.args[1][1:])} go in a circle. "
                "State each in terms of the others only once."
            ) from None

    @cached_property
    def data(self) -> list[str]:
        return [n for n in self.signature.names if n not in self.structure and n not in self.fixed]

    def extent(self, array: str) -> Term:
        """Its size as a loop's bound, where it may as well be negative."""
        size = self.sizes[array]
        return size.args[1] if size.op == "max" and size.args[0] == ZERO else size

    def range(self, name: str) -> Range:
        return self.ranges.get(name, (None, None))

    def limits(self, name: str, shape: Shape) -> tuple[float, float]:
        (low, high), (least, most) = self.range(name), self.signature[name].type.limits
        return (
            max(least, value_of(low, shape)) if low else least,
            min(most, value_of(high, shape)) if high else most,
        )

    def lengths(self, shape: Mapping[str, Any]) -> dict[str, int]:
        return {name: value_of(size, shape) for name, size in self.sizes.items()}

    def accepts(self, shape: Mapping[str, Any]) -> bool:
        """Whether these sizes, strides and indices are valid."""
        for name in (name for name in self.structure if name in shape):
            low, high = self.limits(name, dict(shape))
            if np.any(np.less(shape[name], max(low, 0)) | np.greater(shape[name], high)):
                return False
        return all(
            value_of(size, shape) >= 0 for size in self.sizes.values() if size.free <= shape.keys()
        )

    def shape_of(self, call: Mapping[str, Any]) -> Shape:
        return {name: call[name] for name in (*self.fixed, *self.structure)}

    def shape(
        self, rng: np.random.Generator, least: int, largest: int, given: Shape | None = None
    ) -> Shape | None:
        """A valid shape with extents between the two, as far as ranges allow, if there is one."""
        for _ in range(TRIES):
            shape = self._shape(rng, least, largest, given or {})
            if shape is not None and all(
                0 <= length <= MOST_ELEMENTS for length in self.lengths(shape).values()
            ):
                return shape
        return None

    def _shape(
        self, rng: np.random.Generator, least: int, largest: int, given: Shape
    ) -> Shape | None:
        shape = dict(self.fixed) | given
        for name in (name for name in self.structure if name not in given):
            low, high = self.limits(name, shape)
            count = value_of(self.sizes[name], shape) if name in self.indices else 1
            if not 0 <= count <= MOST_ELEMENTS or (count and low > high):
                return None
            if name in self.ascending:
                shape[name] = _ascending(rng, count, int(max(low, 0)), high, self.range(name)[1])
            elif name in self.indices:
                high = (
                    high
                    if self.range(name)[1]
                    else min(high, max(low, 0) + rng.integers(1, largest + 2))
                )
                low = low if self.range(name)[0] else 0
                shape[name] = rng.integers(int(low), int(max(low, high)) + 1, int(count))
            elif name in self.strides:
                shape[name] = int(min(high, max(low, 0) + rng.choice([0, 0, 1, 1, 2, 3, 5])))
            else:
                start = max(low, least if least <= high - 2 else min(least, high // 2))
                stop = min(high, max(largest, start + largest - least))
                shape[name] = int(rng.integers(int(start), int(max(start, stop)) + 1))
        return shape

    def draw(
        self,
        rng: np.random.Generator,
        shape: Shape,
        count: int,
        kinds: Sequence[str] = ("plain",),
        constants: Sequence[float] = (),
    ) -> Arguments:
        """`count` calls of one shape, which take turns at the `kinds` of value."""
        lengths, arguments = self.lengths(shape), {}
        moods = regimes.Moods.draw(rng, count, constants)
        for each in self.signature.parameters:
            if each.name in shape:
                value = np.asarray(shape[each.name]).astype(each.type.dtype)
                arguments[each.name] = np.repeat(value[None], count, axis=0)
                continue
            values = np.empty((count, lengths.get(each.name, 1)))
            for turn, kind in enumerate(kinds[:count]):
                rows = slice(turn, None, len(kinds))
                values[rows] = regimes.draw(rng, kind, values[rows].shape, each.type, moods[rows])
            values = self.admit(rng, each.name, shape, values)
            arguments[each.name] = values if each.pointer else values[:, 0]
        return arguments

    def admit(
        self, rng: np.random.Generator, name: str, shape: Shape, values: np.ndarray
    ) -> np.ndarray:
        """Make `values` valid for a data parameter, and of its type."""
        kind = self.signature[name].type
        low, high = self.limits(name, shape)
        if kind.integer:
            values, low, high = np.round(values), max(low, -(2.0**52)), min(high, 2.0**52)
        outside = (values < low) | (values > high)
        if outside.any() and high > low:
            width = min(high - low + kind.integer, 1e30)
            folded = np.abs(values) % width
            values = np.where(
                outside,
                low + folded if abs(low) < 1e30 and (abs(low) <= abs(high) + 1) else high - folded,
                values,
            )
        values = np.clip(values, low, high)
        if name in self.nonzero:
            values = np.where(values == 0, rng.integers(1, 4, values.shape), values)
        return values.astype(kind.dtype)


def _ascending(
    rng: np.random.Generator, count: int, low: int, high: float, bound: Term | None
) -> np.ndarray:
    """From `low` up to `high`, or by steps of a few if nothing bounds it."""
    if bound is None:
        values = low + np.cumsum(rng.choice([0, 1, 2, 2, 3, 4], count) * (np.arange(count) > 0))
        return np.minimum(values, int(min(high, 2**31)))
    values = np.sort(rng.integers(low, int(max(low, high)) + 1, count))
    values[-1:], values[:1] = high, low
    return values
