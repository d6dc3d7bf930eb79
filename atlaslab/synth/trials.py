"""Calling the oracle on drawn inputs, and on more around a counterexample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from atlaslab.errors import AtlasError, worded
from atlaslab.synth.calls import Arguments, Batch, Shape, Table, describe, differs, joined
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import written_arrays
from atlaslab.synth.journal import Journal
from atlaslab.synth.oracle import Oracle, OracleError
from atlaslab.synth.terms import Rule
from atlaslab.synth.verdicts import (
    Prediction,
    Verdict,
    by_batch,
    counterexample,
    elements,
    predict,
    wildness,
)

ELEMENTS_IN_EVIDENCE = 4000


@dataclass(frozen=True, eq=False)
class Trials:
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
                    f"{self.space.signature.name} writes to {name}, which is not among the "
                    f"outputs. Add it with {worded('outputs=', shell='--output')}."
                )
        return batch

    def calls(
        self, shape: Shape, count: int, kinds: Sequence[str], constants: Sequence[float] = ()
    ) -> Batch:
        count = max(int(count * self.thrift), min(count, len(kinds), 4))
        kinds = self.rng.permutation(kinds).tolist() if count < len(kinds) else kinds
        return self.run(self.space.draw(self.rng, shape, count, kinds, constants))

    def shapes(self, count: int, least: int, largest: int, /, **given: int) -> list[Shape]:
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

    def bisect(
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
        self.bisect(
            shape,
            near,
            far,
            steps,
            lambda middle: _failed(self._judged(middle, output, rules)[1]),
        )
        return joined([near, far])

    def refute(
        self, table: Table, output: str, rules: Sequence[Rule], prediction: Prediction
    ) -> Verdict:
        wrongs = by_batch(table, output, prediction.wrong)
        failing = [number for number, wrong in enumerate(wrongs) if wrong.any()]
        failing.sort(key=lambda number: elements(table.batches[number]))
        failures = []
        for number in dict.fromkeys(
            (failing[0], failing[len(failing) // 2], failing[len(failing) // 4])
        ):
            batch, bad = table.batches[number], _failed(wrongs[number])
            self.check_repeatable(batch)
            failures.append(self._judged(self._around(batch, bad), output, rules))
        first, wrong = failures[0]
        branches = any(part.op in ("lt", "le") for rule in rules for part in rule.value.parts())
        if branches and len(first) > 100 and 0 < _failed(wrong).mean() < 1 and self.thrift == 1:
            failures.append(
                self._judged(self._borders(first, _failed(wrong), output, rules), output, rules)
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
        count = int(np.clip(ELEMENTS_IN_EVIDENCE // elements(batch), 2, 150))
        order = np.argsort(wildness(batch))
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


def _failed(wrong: np.ndarray) -> np.ndarray:
    """The calls that have a wrong cell."""
    return wrong.sum(axis=1) > 0
