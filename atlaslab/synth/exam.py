"""Testing rules against the oracle on fresh inputs, chosen to reach what examples seldom do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from atlaslab.synth.calls import Arguments, Batch, Shape, Table, joined
from atlaslab.synth.evaluation import Points, TooLarge, cells_of
from atlaslab.synth.inputs.regimes import TAME, WILD
from atlaslab.synth.terms import COMPARISONS, REDUCTIONS, RUNNING, Rule, Term
from atlaslab.synth.trials import Trials
from atlaslab.synth.verdicts import Verdict, elements, predict

# The largest extent tried, by how deep the loops go.
LARGEST = {0: 5000, 1: 5000, 2: 270, 3: 40, 4: 14}
MOST_EXCUSED = 0.3


@dataclass(frozen=True, eq=False)
class Exam(Trials):
    def take(self, output: str, rules: Sequence[Rule]) -> Verdict:
        """Stops at the first stage that has a counterexample."""
        passed = []
        for stage, batches in enumerate(filter(None, self._stages(rules))):
            table = Table(self.space.signature, batches)
            try:
                prediction = predict(table, output, rules, MOST_EXCUSED if stage < 2 else 1)
            except TooLarge:
                if max(map(elements, batches)) < 300:
                    raise
                continue
            if prediction.wrong.any():
                return self.refute(table, output, rules, prediction)
            passed.append((table, prediction))
        return Verdict(passed, [])

    def _stages(self, rules: Sequence[Rule]) -> Iterator[list[Batch]]:
        space = self.space
        many = 1 if space.structure else 12
        yield [self.calls(shape, 32 * many, TAME) for shape in self.shapes(12, 1, 7)]
        corners = list(product((0, 1, 3), repeat=min(len(space.extents), 5)))
        corners = [corners[i] for i in self.rng.permutation(len(corners))[:40]]
        edges = [
            s
            for sizes in corners
            for s in self.shapes(1, 0, 2, **dict(zip(space.extents, sizes, strict=False)))
        ]
        yield [self.calls(shape, 24, TAME) for shape in (*edges, *self.shapes(10, 0, 2))]
        small = self.shapes(4, 1, 2) + self.shapes(4, 2, 6)
        parts = [part for rule in rules for part in rule.value.parts()]
        constants = sorted(
            {part.value for part in parts if part.op == "const" and abs(part.value) < np.inf}
        )
        for kinds in (WILD[:2], WILD[2:]):
            yield [self.calls(shape, 180 * many, kinds, constants) for shape in small]
        for shape in self.shapes(1, 3, 4):
            yield [
                self.calls(
                    shape,
                    2201 // max(1, min(space.lengths(shape).values(), default=1)) + 1,
                    ["counting"],
                )
            ]
        if any(part.op in COMPARISONS for part in parts):
            yield [self._boundaries(shape, rules) for shape in small[1::3] or small]
        sizes = [
            (name, size) for name in space.extents for size in self._turning_sizes(name, parts)
        ]
        if len(space.extents) == 1 and self.thrift == 1:
            sizes += [(space.extents[0], size) for size in range(7, 52)]
        yield [
            self.calls(s, 3, TAME[:3])
            for n, size in sizes
            for s in self.shapes(1, 2, 4, **{n: size})
        ]
        large = sorted(self._large(rules), key=lambda s: sum(space.lengths(s).values()))
        for first in range(0, len(large), 4):
            yield [
                self.calls(shape, 5, (*TAME, "round", "scaled"))
                for shape in large[first : first + 4]
            ]

    def _turning_sizes(self, name: str, parts: list[Term]) -> list[int]:
        """The values of an extent on each side of where a condition on it alone changes."""
        found: set[int] = set()
        for test in {part for part in parts if part.op in COMPARISONS and part.free == {name}}:
            sizes = np.arange(1500 if any(p.op in REDUCTIONS for p in test.parts()) else LARGEST[1])
            table = Table(self.space.signature, [Batch({name: sizes}, {}, sizes >= 0)])
            flips = np.flatnonzero(np.diff(Points(table, sizes)[test]))[:8]
            found |= {*flips.tolist(), *(flips + 1).tolist()}
        return sorted(found)

    def _large(self, rules: Sequence[Rule]) -> Iterator[Shape]:
        extents = self.space.extents
        depths = [len(rule.domain.loops) for rule in rules]
        for part in (
            part for rule in rules for part in rule.value.parts() if part.op in REDUCTIONS
        ):
            depths.append(1 + sum(name.startswith("#") for name in part.free))
        largest = LARGEST.get(max(depths, default=1), 8)
        if self.thrift < 1 or any(RUNNING in part.free for r in rules for part in r.value.parts()):
            largest = max(8, largest // 4)
        wanted = self.shapes(8, 1, min(36, largest)) + self.shapes(2, 1, min(largest, 140))
        for name in extents:
            for size in (
                (64, 100, 128, 256, largest)
                if len(extents) == 1
                else (16, 32, 64, 128, 256, largest)
            ):
                wanted += self.shapes(1, 1, 4, **{name: size}) if size <= largest else []
            if len(extents) >= max(depths, default=1) and largest < 1100:
                wanted += self.shapes(1, 1, 3, **{name: 1100})
        wanted += self.shapes(1, largest // 3, largest // 2) if len(extents) > 1 else []
        yield from (
            shape
            for shape in wanted
            if extents and sum(self.space.lengths(shape).values()) < 60_000
        )

    def _boundaries(self, shape: Shape, rules: Sequence[Rule]) -> Batch:
        """Calls that close in on each place where the rules change branch, from both sides."""
        space, count = self.space, max(4, int(40 * self.thrift))

        def turns(arguments: Arguments) -> np.ndarray:
            batch = Batch(arguments, arguments, np.ones(count, bool))
            table, taken = Table(space.signature, [batch]), np.zeros(count)
            for rule in rules:
                cells_of(table, rule.domain, taken).evaluate(rule.value)
            return taken

        near, far = (
            space.draw(self.rng, shape, count, ("plain", "wide", "plain", "scaled"))
            for _ in range(2)
        )
        home = turns(near)
        visited = self.bisect(shape, near, far, 44, lambda middle: np.isclose(turns(middle), home))
        return self.run(joined([*visited[:16], *visited[16::3]]))
