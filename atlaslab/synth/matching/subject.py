"""A kernel made ready for matching: its fixed sizes set free, so that it can be called small."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import combinations, combinations_with_replacement, permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from atlaslab.errors import AtlasError
from atlaslab.nests import syntax
from atlaslab.nests.syntax import Node
from atlaslab.outlining import Outline, Parameter
from atlaslab.outlining.function import signature
from atlaslab.outlining.region import LOOPS
from atlaslab.outlining.text import Edit, edited
from atlaslab.synth.matching.expressions import Expression, monomials, product
from atlaslab.synth.matching.probing import MOST_ARRAYS, Case, Probe, Stream, Values

#: A loop bound up to this is left as it is written.
SMALL = 8
_SIZES = (3, 5, 7, 4, 11, 6, 13, 9, 10, 8)


class NoMatch(AtlasError):
    """Why a kernel is not what a model computes."""


class Subject:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.arrays = [each for each in outline.parameters if each.is_pointer]
        for each in self.arrays:
            if each.indirect or each.element is None or each.element.kind not in "fiu":
                raise NoMatch(f"{each.declaration} is not a flat array of plain numbers")
            if each.element.itemsize > 8 or each.element == np.float16:
                raise NoMatch(f"{each.declaration} has a type that no model can have")
        if not 0 < len(self.arrays) <= MOST_ARRAYS:
            raise NoMatch(f"it has {len(self.arrays)} arrays")
        tree = syntax.parse(outline.c, outline.flags)
        function = tree.children[-1]
        assert function.body
        self._numbers = _numbers(tree, function)
        bounds = {n: int(self._numbers[n]) for n in _bounds(function) if n in self._numbers}
        # The size of a block is also a loop's step, and stays as it is.
        steps = (
            n for loop in function.walk() if loop.kind == "ForStmt" for n in loop.children[3].walk()
        )
        blocks = {self._numbers.get(node) for node in steps}
        bounds = {
            node: value for node, value in bounds.items() if value not in blocks or value <= SMALL
        }
        #: The names that stand for large constant bounds, and what those really are.
        self.constants = {f"atlaslab_{v}": v for v in sorted(set(bounds.values())) if v > SMALL}
        self._small = sorted({value for value in bounds.values() if 2 <= value <= SMALL})
        edits = [Edit(n.start, n.stop, f"atlaslab_{v}") for n, v in bounds.items() if v > SMALL]
        freed = (
            Parameter(name, "int", "", False, np.dtype("i"), is_size=True)
            for name in self.constants
        )
        self.parameters = (*freed, *outline.parameters)
        body = edited(function.source, function.body.start, function.body.stop, edits)
        self._text = f"{outline.prelude}{signature(outline.name, self.parameters)} {body}"
        self.scalars = [each for each in self.parameters if not each.is_pointer]
        self.integers = [each.name for each in self.scalars if not each.is_float]
        self.sizes = [each.name for each in self.scalars if each.is_size]
        self._surveys: dict[tuple[Stream, ...], tuple[list[Values], NDArray[Any]]] = {}

    @cached_property
    def probe(self) -> Probe:
        return Probe(self._text, self.outline.name, self.parameters, False, self.outline.flags)

    def close(self) -> None:
        if "probe" in vars(self):
            self.probe.close()

    @cached_property
    def literals(self) -> list[float]:
        """The magnitudes of the numbers that are written in it or in its helpers."""
        return sorted(
            {abs(value) for value in self._numbers.values() if math.isfinite(value)} - {0}
        )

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
        return self.typed(values)

    def typed(self, values: Values) -> dict[str, int | float]:
        """As the parameters' types hold them."""
        return {p.name: np.array(values[p.name]).astype(p.element).item() for p in self.scalars}

    def survey(self, streams: Mapping[str, Stream]) -> tuple[list[Values], NDArray[Any]]:
        """Calls that do some work, with their summaries. The first has sizes that all differ."""
        key = tuple(streams.values())
        if key not in self._surveys:
            rng, count = np.random.default_rng(0), 3 * len(monomials(self.integers)) + 12
            points: list[Values] = [self.point(rng) for _ in range(8)]
            work = self.probe.run([Case(point) for point in points], streams)["accesses"]
            if work.max() <= 0:
                raise NoMatch("it does not do a small amount of work when it is given small sizes")
            points = [points[work.argmax()], *(self.point(rng, 9) for _ in range(count))]
            found = self.probe.run(
                [Case(point) for point in points], streams, 200 * work.max() + 1e4
            )
            done = np.flatnonzero(found["accesses"] > 0)
            self._surveys[key] = [points[at] for at in done], found[done]
        return self._surveys[key]

    def extents(self, compound: bool) -> list[Expression]:
        """What a model's size may be. One more or less than a size is not among them."""
        found = [*(product(1, name) for name in self.sizes), *map(product, self._small)]
        found += [product(1, a) - product(1, b) for a, b in permutations(self.sizes, 2)]
        if compound:
            found += [product(1, *pair) for pair in combinations_with_replacement(self.sizes, 2)]
            found += [product(number, name) for number in self._small for name in self.sizes]
            found += [product(a * b) for a, b in combinations_with_replacement(self._small, 2)]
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


def _numbers(tree: Node, function: Node) -> dict[Node, float]:
    """The literals and enumerators that the function and its helpers use."""
    enumerators, value = {}, 0
    for node in tree.walk():
        if node.kind == "EnumDecl":
            value = -1
        elif node.kind == "EnumConstantDecl":
            stated = (inner.value for inner in node.walk() if inner.kind == "ConstantExpr")
            enumerators[node.id] = value = int(next(stated, value + 1))
    found: dict[Node, float] = {}
    for node in (node for top in tree.children if top.source and top.body for node in top.walk()):
        if node.kind in ("IntegerLiteral", "FloatingLiteral"):
            found[node] = (int if node.kind == "IntegerLiteral" else float)(node.value)
        elif node.target in enumerators:
            found[node] = enumerators[node.target]
    return found


def _bounds(function: Node) -> Iterator[Node]:
    """All that stands in a loop's start or condition, or in the length of a memset."""
    for node in function.walk():
        parts = []
        if node.kind in LOOPS:
            parts = node.children[1:] if node.kind == "DoStmt" else node.children[:-1][:3]
        elif node.kind == "CallExpr" and node.children[0].bare.name in ("memset", "memcpy"):
            parts = node.children[-1:]
        yield from (inner for part in parts for inner in part.walk())
