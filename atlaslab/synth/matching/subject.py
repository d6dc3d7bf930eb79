"""A kernel made ready for matching: small calls of it, and what a model's scalars may be."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations, combinations_with_replacement, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import AtlasError, CompileError
from atlaslab.outlining import Outline, Parameter
from atlaslab.synth.matching import rows
from atlaslab.synth.matching.constants import Constants
from atlaslab.synth.matching.expressions import Expression, monomials, product
from atlaslab.synth.matching.probing import MOST_ARRAYS, Case, Probe, Stream, Values

Survey = tuple[list[Values], NDArray[Any]]
_SIZES = (3, 5, 7, 4, 11, 6, 13, 9, 10, 8)


class NoMatch(AtlasError):
    """Why a kernel is not what a model computes."""


class Subject:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.arrays = [each for each in outline.parameters if each.is_pointer]
        for each in self.arrays:
            if (
                each.element is None
                or each.element.kind not in "fiu"
                or (each.indirect and each.single)
            ):
                raise NoMatch(f"{each.declaration} is not an array of plain numbers")
            if each.element.itemsize > 8 or each.element == np.float16:
                raise NoMatch(f"{each.declaration} has a type that no model can have")
        if not 0 < len(self.arrays) <= MOST_ARRAYS:
            raise NoMatch(f"it has {len(self.arrays)} arrays")
        self._written = written = Constants(outline)
        self.parameters, self.constants = written.parameters, written.freed
        self.literals, self.thresholds = written.magnitudes, written.thresholds
        self.scalars = [each for each in self.parameters if not each.is_pointer]
        self.integers = [each.name for each in self.scalars if not each.is_float]
        self.sizes = [each.name for each in self.scalars if each.is_size]
        self._surveys: dict[tuple[Stream, ...], Survey] = {}
        #: If any array is a table of rows, the part of each that is used.
        self.spans: dict[str, rows.Extent] = {}

    @cached_property
    def probe(self) -> Probe:
        if not any(map(rows.is_table, self.arrays)):
            return self._probe(self.parameters)
        self.spans = self._measure_tables()
        widths = {name: span.columns.text() for name, span in self.spans.items()}
        return self._probe([rows.flattened(p, widths.get(p.name, "")) for p in self.parameters])

    def _probe(self, parameters: Sequence[Parameter]) -> Probe:
        text, outline = self._written.text(parameters), self.outline
        return Probe(text, outline.name, parameters, False, outline.flags)

    def _measure_tables(self) -> dict[str, rows.Extent]:
        try:
            wide = self._probe([rows.flattened(each, str(rows.WIDE)) for each in self.parameters])
        except CompileError:
            raise NoMatch("it uses a table of rows other than by subscripts") from None
        with contextlib.closing(wide):
            points, found = self._survey(wide, {name: Stream(0) for name in wide.names})
        spans = {}
        for at, each in enumerate(self.arrays):
            span = rows.measure(each, self.integers, points, found["arrays"][:, at])
            if span is None:
                raise NoMatch(f"it has a table of rows, and uses no plain block of {each.name}")
            spans[each.name] = span
        return spans

    def close(self) -> None:
        if "probe" in vars(self):
            self.probe.close()

    def point(self, rng: np.random.Generator, most: int = 0) -> dict[str, int | float]:
        """Small sizes, by default all different. Other integers are large, as strides must be."""
        distinct = rng.permutation(np.resize(_SIZES, max(len(self.sizes), 2))).tolist()
        values: dict[str, int | float] = {}
        for each in self.scalars:
            if each.is_size:
                values[each.name] = int(rng.integers(2, most + 1)) if most else distinct.pop()
            elif each.is_float:
                values[each.name] = float(rng.integers(9, 64) / 8 * rng.choice([-1, 1]))
            else:
                values[each.name] = int(rng.integers(150, 400))
        return self.typed(values | {n: min(values[n], v) for n, v in self.constants.items()})

    def typed(self, values: Values) -> dict[str, int | float]:
        """As the parameters' types hold them."""
        return {p.name: np.array(values[p.name]).astype(p.element).item() for p in self.scalars}

    def survey(self, streams: Mapping[str, Stream]) -> Survey:
        """Calls that do some work, with their summaries. The first has sizes that all differ."""
        key = tuple(streams.values())
        if key not in self._surveys:
            self._surveys[key] = self._survey(self.probe, streams)
        return self._surveys[key]

    def _survey(self, probe: Probe, streams: Mapping[str, Stream]) -> Survey:
        rng, count = np.random.default_rng(0), 3 * len(monomials(self.integers)) + 12
        points: list[Values] = [self.point(rng) for _ in range(8)]
        work = probe.run([Case(point) for point in points], streams)["accesses"]
        if work.max() <= 0:
            raise NoMatch("it does not do a small amount of work when it is given small sizes")
        points = [points[work.argmax()], *(self.point(rng, 9) for _ in range(count))]
        found = probe.run([Case(point) for point in points], streams, 200 * work.max() + 1e4)
        done = np.flatnonzero(found["accesses"] > 0)
        return [points[at] for at in done], found[done]

    def extents(self, compound: bool) -> list[Expression]:
        """What a model's size may be. One more or less than a size is not among them."""
        found = [*(product(1, name) for name in self.sizes), *map(product, self._written.small)]
        found += [product(1, a) - product(1, b) for a, b in permutations(self.sizes, 2)]
        if compound:
            found += [product(1, *pair) for pair in combinations_with_replacement(self.sizes, 2)]
            found += [
                product(number, name) for number in self._written.small for name in self.sizes
            ]
            found += [
                product(a * b) for a, b in combinations_with_replacement(self._written.small, 2)
            ]
        return list(dict.fromkeys(found))

    def numbers(self, integer: bool, elements: Iterable[str]) -> list[Expression]:
        """What a model's other scalars may be, the likeliest first."""
        given = [
            p for p in self.outline.parameters if not p.is_pointer and not (integer and p.is_float)
        ]
        names = [each.name for each in sorted(given, key=lambda each: not each.is_float)]
        reals = [each.name for each in given if each.is_float]
        names, reals = [*elements, *names], [*elements, *reals]
        literals = [n for n in self.literals if not integer or n == int(n)][:12]
        found = [product(1), product(0), *(product(1, name) for name in names), product(-1)]
        found += [product(sign * number) for number in literals for sign in (1, -1)]
        found += [product(-1, name) for name in names]
        if not integer:
            found += [product(sign, *pair) for pair in combinations(reals, 2) for sign in (1, -1)]
            found += [product(1) - product(1, name) for name in reals]
            found += [product(number, name) for number in literals for name in reals]
            found += [product(sign / number) for number in literals for sign in (1, -1)]
            found += [Expression(product(1).terms, name) for name in names]
        return list(dict.fromkeys(found))
