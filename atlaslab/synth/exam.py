"""Testing rules against the oracle on fresh inputs, chosen to reach what examples seldom do."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from atlaslab.errors import AtlasError
from atlaslab.synth.calls import Arguments, Batch, Shape, Table, describe, differs, joined
from atlaslab.synth.evaluation import TooLarge, agrees, cells_of, stored
from atlaslab.synth.inputs.regimes import TAME, WILD
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import written_arrays
from atlaslab.synth.journal import Journal
from atlaslab.synth.oracle import Oracle, OracleError
from atlaslab.synth.terms import REDUCTIONS, RESULT, RUNNING, Rule

# The largest extent tried, by how deep the loops go.
LARGEST = {0: 5000, 1: 5000, 2: 270, 3: 40, 4: 14}
ELEMENTS_IN_EVIDENCE = 4000
MOST_EXCUSED = 0.3


@dataclass(frozen=True, eq=False)
class Prediction:
    """For one output of every call of a table, end to end."""

    values: np.ndarray
    magnitude: np.ndarray
    wrong: np.ndarray


def predict(
    table: Table, output: str, rules: Sequence[Rule], most_excused: float = 1
) -> Prediction:
    kind, after = table.signature.type_of(output), table.array(output, after=True)
    values = (after if output == RESULT else table.array(output)).values.copy()
    magnitude, rows = np.zeros(len(values)), np.repeat(np.arange(len(after.starts)), after.lengths)
    for rule in rules:
        cells = cells_of(table, rule.domain)
        places, result = (
            after.places(cells.rows, cells[rule.domain.index]),
            cells.evaluate(rule.value),
        )
        size = result.magnitude
        if not kind.integer and _shares_rounding(rule):
            largest = np.zeros(len(after.starts))
            np.fmax.at(largest, cells.rows, np.where(size < np.inf, size, 0))
            size = size + largest[cells.rows] * (1 + after.lengths[cells.rows] / 64)
        values[places], magnitude[places] = result.values, size
    right = agrees(values, magnitude, after.values, kind, table)[:-1]
    # Overflow and close calls excuse the odd result, but never a good part of a small batch.
    bounded = np.where(magnitude == np.inf, np.abs(after.values), magnitude)
    excused = right & ~agrees(values, bounded, after.values, kind, table)[:-1]
    leaning = np.bincount(rows, excused, len(after.starts)) > 0
    common = np.bincount(table.batch_of, leaning) > most_excused * np.bincount(table.batch_of)
    right &= ~(excused & common[table.batch_of[rows]])
    return Prediction(values[:-1], magnitude[:-1], ~right & table.defined[rows])


def _shares_rounding(rule: Rule) -> bool:
    """Whether the oracle might carry a running value from cell to cell, and its errors with it."""
    return (
        any(part.op in ("sum", "new") for part in rule.value.parts())
        and len(rule.domain.loops) == 1
    )


def by_batch(table: Table, output: str, flat: np.ndarray) -> list[np.ndarray]:
    shapes = [batch.after[output].shape for batch in table.batches]
    parts = np.split(flat, np.cumsum([rows * columns for rows, columns in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def counterexample(space: Space, table: Table, output: str, prediction: Prediction) -> str:
    """The smallest and tamest call that was predicted wrongly."""
    parts = zip(
        table.batches,
        *(by_batch(table, output, each) for each in (prediction.wrong, prediction.values)),
        strict=True,
    )
    batch, wrong, values = min(
        (part for part in parts if part[1].any()), key=lambda part: _elements(part[0])
    )
    row = int(np.argmin(np.where(wrong.any(axis=1), _wildness(batch), np.inf)))
    cell = int(np.argmax(wrong[row]))
    got = stored(values[row, cell], table.signature.type_of(output))
    place = "the result" if output == RESULT else f"{output}[{cell}]"
    shown = {name: value for name, value in batch.call(row).items() if name not in space.fixed}
    return f"{describe(shown)}: {place} is {batch.after[output][row, cell]:.12g}, not {got:.12g}"


def _elements(batch: Batch) -> int:
    return max(1, sum(values[0].size for values in batch.before.values()))


@dataclass(frozen=True, eq=False)
class Verdict:
    passed: list[tuple[Table, Prediction]]
    failures: list[tuple[Batch, np.ndarray]]  # each with its wrong cells
    share: float = 1.0
    counterexample: str = ""


@dataclass(frozen=True, eq=False)
class Exam:
    oracle: Oracle
    space: Space
    rng: np.random.Generator
    journal: Journal
    thrift: float  # below 1 for a slow oracle

    def run(self, arguments: Arguments) -> Batch:
        self.journal.check()
        batch = self.oracle.run(arguments)
        self.journal.calls = self.oracle.calls
        for name in written_arrays(batch):
            if name not in self.space.outputs:
                raise AtlasError(
                    f"{self.space.signature.name} writes to {name}, which is not among the outputs. "
                    "Add it to outputs=."
                )
        return batch

    def calls(
        self, shape: Shape, count: int, kinds: Sequence[str], constants: Sequence[float] = ()
    ) -> Batch:
        count = max(int(count * self.thrift), min(count, len(kinds), 4))
        kinds = self.rng.permutation(kinds).tolist() if count < len(kinds) else kinds
        return self.run(self.space.draw(self.rng, shape, count, kinds, constants))

    def shapes(self, count: int, least: int, largest: int, **given: int) -> list[Shape]:
        drawn = (
            self.space.shape(self.rng, least, largest, given)
            for _ in range(count if self.space.structure else 1)
        )
        return [shape for shape in drawn if shape is not None and self.space.accepts(shape)]

    def check_repeatable(self, batch: Batch) -> None:
        first, again = (self.oracle.run(batch.before, sides=(0,)) for _ in range(2))
        for name, values in first.after.items():
            moved = differs(values, again.after[name])
            if values.dtype.kind == "f":
                # Threads may add in another order each time.
                with np.errstate(all="ignore"):
                    moved &= ~np.isclose(
                        values, again.after[name], 30 * np.finfo(values.dtype).eps, 0
                    )
            if moved.any():
                raise OracleError(
                    f"{self.space.signature.name} is not deterministic: it gave two results for "
                    f"{describe(first.call(int(np.argmax(moved.any(axis=1)))))}. Synthesis needs a "
                    "function of its arguments alone, so also check the signature."
                )

    def take(self, output: str, rules: Sequence[Rule]) -> Verdict:
        """Stops at the first stage that has a counterexample."""
        passed = []
        for stage, batches in enumerate(filter(None, self._stages(rules))):
            table = Table(self.space.signature, batches)
            try:
                prediction = predict(table, output, rules, MOST_EXCUSED if stage < 2 else 1)
            except TooLarge:
                continue
            if prediction.wrong.any():
                return self._refute(table, output, rules, prediction)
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
        if any(part.op in ("lt", "le", "eq", "ne") for part in parts):
            yield [self._boundaries(shape, rules) for shape in small[1::3] or small]
        large = sorted(self._large(rules, constants), key=lambda s: sum(space.lengths(s).values()))
        for first in range(0, len(large), 4):
            yield [
                self.calls(shape, 5, (*TAME, "round", "scaled"))
                for shape in large[first : first + 4]
            ]

    def _large(self, rules: Sequence[Rule], constants: Sequence[float]) -> Iterator[Shape]:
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
            near = [
                int(abs(c)) + step
                for c in constants
                if 7 < abs(c) <= largest
                for step in (-1, 0, 1)
            ]
            for size in (*near[:9], 16, 32, 64, 128, 256, largest):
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
        visited = self._bisect(shape, near, far, 44, lambda middle: np.isclose(turns(middle), home))
        return self.run(joined([*visited[:16], *visited[16::3]]))

    def _bisect(
        self,
        shape: Shape,
        near: Arguments,
        far: Arguments,
        steps: int,
        is_near: Callable[[Arguments], np.ndarray],
    ) -> list[Arguments]:
        """The midpoints on the way to a border between each call of `near` and that of `far`."""
        visited, data = [], self.space.data
        for _ in range(steps):
            halves = {name: near[name].astype(float) / 2 + far[name] / 2 for name in data}
            middle = near | {
                name: self.space.admit(self.rng, name, shape, halves[name]) for name in data
            }
            same = is_near(middle)
            for name in data:
                near[name][same], far[name][~same] = middle[name][same], middle[name][~same]
            visited.append(middle)
        return visited

    def _judged(
        self, arguments: Arguments, output: str, rules: Sequence[Rule]
    ) -> tuple[Batch, np.ndarray]:
        batch = self.run(arguments)
        wrong = predict(Table(self.space.signature, [batch]), output, rules).wrong
        return batch, wrong.reshape(batch.after[output].shape)

    def _borders(
        self, batch: Batch, bad: np.ndarray, output: str, rules: Sequence[Rule]
    ) -> Arguments:
        """Calls on either side of where the rules start to fail, which pins a threshold down."""
        picks = (self.rng.choice(np.flatnonzero(side), 16) for side in (bad, ~bad))
        near, far = (
            {name: values[rows] for name, values in batch.before.items()} for rows in picks
        )
        steps = 14 if "float64" not in Table(self.space.signature, [batch]).dtypes else 32
        shape = self.space.shape_of(batch.call(0))
        self._bisect(
            shape,
            near,
            far,
            steps,
            lambda middle: self._judged(middle, output, rules)[1].any(axis=1),
        )
        return joined([near, far])

    def _refute(
        self, table: Table, output: str, rules: Sequence[Rule], prediction: Prediction
    ) -> Verdict:
        wrongs = by_batch(table, output, prediction.wrong)
        failing = [number for number, wrong in enumerate(wrongs) if wrong.any()]
        failing.sort(key=lambda number: _elements(table.batches[number]))
        failures = []
        for number in dict.fromkeys(
            (failing[0], failing[len(failing) // 2], failing[len(failing) // 4])
        ):
            batch, bad = table.batches[number], wrongs[number].any(axis=1)
            self.check_repeatable(batch)
            failures.append(self._judged(self._around(batch, bad), output, rules))
        first, wrong = failures[0]
        branches = any(part.op in ("lt", "le") for rule in rules for part in rule.value.parts())
        if branches and len(first) > 100 and 0 < wrong.any(axis=1).mean() < 1 and self.thrift == 1:
            failures.append(
                self._judged(self._borders(first, wrong.any(axis=1), output, rules), output, rules)
            )
        return Verdict(
            [],
            failures,
            1 - prediction.wrong.mean(),
            counterexample(self.space, table, output, prediction),
        )

    def _around(self, batch: Batch, bad: np.ndarray) -> Arguments:
        """The tamest failing calls, some that passed, and variations that may fail as well."""
        space, rng = self.space, self.rng
        count = int(np.clip(ELEMENTS_IN_EVIDENCE // _elements(batch), 2, 150))
        order = np.argsort(_wildness(batch))
        failed, passed = order[bad[order]][:count], rng.permutation(np.flatnonzero(~bad))[:count]
        parents = rng.choice(failed[: max(1, len(failed) // 2)], count)
        shape = space.shape_of(batch.call(0))
        children = space.draw(rng, shape, count)
        for name in space.data:
            values = batch.before[name][parents].astype(float)
            share = rng.choice([0.3, 0.7, 1], count).reshape(-1, *[1] * (values.ndim - 1))
            nudged = values * (
                1 + rng.normal(size=values.shape) * 10 ** rng.uniform(-3, 0, values.shape)
            )
            kept = np.where(rng.random(values.shape) < 0.5, values, nudged)
            mixed = np.where(rng.random(values.shape) < share, kept, children[name])
            children[name] = space.admit(rng, name, shape, mixed)
        return {
            name: np.concatenate([v[failed], v[passed], children[name]])
            for name, v in batch.before.items()
        }


def _wildness(batch: Batch) -> np.ndarray:
    """How far each call's values are from 1, in either direction."""
    values = np.hstack(
        [np.abs(v.reshape(len(batch), -1).astype(float)) for v in batch.before.values()]
    )
    return np.abs(np.log(np.where(values > 0, values, 1))).max(axis=1, initial=0)
