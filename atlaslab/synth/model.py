"""A program that was learned from a black box."""

import json
import os
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from atlaslab.displayed import Displayed
from atlaslab.errors import AtlasError
from atlaslab.files import write_file
from atlaslab.synth.calls import Batch, Table
from atlaslab.synth.evaluation import cells_of
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.journal import Journal
from atlaslab.synth.native import compile_ir
from atlaslab.synth.oracle import one_call
from atlaslab.synth.rounding import stored
from atlaslab.synth.signature import Signature
from atlaslab.synth.terms import RESULT, ZERO, Rule, Term
from atlaslab.synth.writing.function import Style, emit
from atlaslab.synth.writing.printing import formula, sketch

NO_BREAK = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True, eq=False, repr=False)
class Model(Displayed):
    """What a function computes, as `c` and as `llvm`. It was tested, not proved."""

    space: Space
    rules: tuple[Rule, ...]
    style: Style
    library: Path | None
    tests: int
    seconds: float
    journal: Journal | None = field(default=None)

    def __repr__(self) -> str:
        return (
            f"<Model of {self.symbol}, tested on {self.tests:,} calls, not proved: {self.formula}>"
        )

    @cached_property
    def c(self) -> str:
        words = f"Tested, not proved: it agreed with the original on {self.tests:,} fresh calls."
        if conditions := assumptions(self.space):
            unbroken = (each.replace(" ", NO_BREAK) for each in conditions)
            words += f" They all had {', '.join(unbroken)}."
        lines = textwrap.wrap(words, 74, break_on_hyphens=False, break_long_words=False)
        comment = "/* " + "\n   ".join(lines).replace(NO_BREAK, " ") + " */\n"
        return emit(self.space, self.rules, self.style, comment)

    @cached_property
    def llvm(self) -> str:
        return compile_ir(self.c)

    @property
    def signature(self) -> Signature:
        return self.space.signature

    @property
    def symbol(self) -> str:
        return self.signature.name

    @property
    def formula(self) -> str:
        return sketch(self.space, self.rules).replace("\n", "; ")

    @property
    def sizes(self) -> dict[str, str]:
        return {name: formula(size) for name, size in self.space.sizes.items()}

    @property
    def fixed(self) -> dict[str, float]:
        return dict(self.space.fixed)

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.space.outputs

    @property
    def inputs(self) -> tuple[str, ...]:
        """The arrays whose values before the call matter."""
        terms = [rule.value for rule in self.rules]
        terms += [loop.stop for rule in self.rules for loop in rule.domain.loops]
        read = {p.name for term in terms for p in term.parts() if p.op in ("load", "peak")}
        return tuple(name for name in self.space.sizes if name in read)

    @property
    def extents(self) -> tuple[str, ...]:
        return self.space.extents

    @property
    def strides(self) -> tuple[str, ...]:
        return self.space.strides

    @property
    def ascending(self) -> tuple[str, ...]:
        return self.space.ascending

    @property
    def ranges(self) -> dict[str, tuple[str | None, ...]]:
        pairs = self.space.ranges.items()
        return {name: tuple(map(_spelled, pair)) for name, pair in pairs if any(pair)}

    @property
    def requires(self) -> tuple[str, ...]:
        """Conditions on the scalars, in C, that held in every test."""
        return tuple(_scalar_conditions(self.space))

    def lengths(self, arguments: Mapping[str, Any]) -> dict[str, int]:
        return self.space.lengths(arguments)

    def accepts(self, arguments: Mapping[str, Any]) -> bool:
        """Whether the arguments are of the kind that it was tested on."""
        space, given = self.space, {**self.space.fixed, **arguments}
        for name in (name for name in space.data if name in given):
            low, high = space.limits(name, given)
            values = np.asarray(given[name])
            if ((values < low) | (values > high) | ((values == 0) & (name in space.nonzero))).any():
                return False
        return space.accepts(given) and all(
            given[name] == value for name, value in space.fixed.items()
        )

    def draw(self, rng: np.random.Generator, largest: int = 8, least: int = 1) -> dict[str, Any]:
        """Valid arguments for one call."""
        shape = self.space.shape(rng, least, largest)
        if shape is None:
            raise AtlasError(
                f"{self.symbol} has no valid sizes from {least} to {largest}. Try others."
            )
        drawn = self.space.draw(rng, shape, 1)
        return {name: rows[0] if rows.ndim > 1 else rows[0].item() for name, rows in drawn.items()}

    def evaluate(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The outputs and "return" as doubles, by numpy. NaN marks a read outside an array."""
        before = one_call(self.signature, {**self.space.fixed, **arguments})
        after = {name: before[name].astype(float) for name in self.signature.arrays}
        after[RESULT] = np.zeros((1, 1))
        for rule in self.rules:
            output, previous = rule.domain.output, None
            own = any(part.op == "new" and part.name == output for part in rule.value.parts())
            # Each pass settles at least one more cell of a recurrence.
            for _ in range(after[output].size if own else 1):
                cells = cells_of(
                    Table(self.signature, [Batch(before, after, np.ones(1, bool))]), rule.domain
                )
                at = cells[rule.domain.index]
                inside = (at >= 0) & (at < after[output].size)
                values = stored(cells[rule.value], self.signature.type_of(output))
                after[output][0, at[inside].astype(np.intp)] = values[inside]
                if not inside.all():
                    after[output][:] = np.nan
                if previous is not None and np.array_equal(previous, values, equal_nan=True):
                    break
                previous = values
        results = {name: after[name][0] for name in self.outputs}
        return results | ({RESULT: after[RESULT].item()} if self.signature.returns else {})

    def save(self, path: str | os.PathLike) -> None:
        """As JSON, for `read_model` and `atlaslab match`."""
        from atlaslab.synth.files import to_json

        write_file(path, (json.dumps(to_json(self), indent=1) + "\n").encode())


def _spelled(bound: Term | None) -> str | None:
    return formula(bound) if bound else None


def _bounds(bound: Term | None, op: str) -> list[Term]:
    pending, found = [bound] if bound else [], []
    while pending:
        part = pending.pop()
        pending += reversed(part.args) if part.op == op else ()
        found += [part] * (part.op != op)
    return found


def _scalar_conditions(space: Space) -> Iterator[str]:
    for name in (name for name in space.signature.names if name not in space.sizes):
        low, high = space.range(name)
        low = low or (ZERO if name in space.structure else None)
        yield from (f"{name} >= {formula(bound)}" for bound in _bounds(low, "max"))
        yield from (f"{name} <= {formula(bound)}" for bound in _bounds(high, "min"))
        if name in space.nonzero:
            yield f"{name} != 0"
    for size in dict.fromkeys(space.sizes.values()):
        shrinks = size.op != "max" and any(part.op in ("sub", "neg") for part in size.parts())
        if shrinks and size.free.isdisjoint(space.sizes):
            yield f"{formula(size)} >= 0"


def assumptions(space: Space) -> list[str]:
    """All that is assumed of the arguments, in words and formulas."""
    found = [f"{name} == {value}" for name, value in space.fixed.items()]
    found += _scalar_conditions(space)
    for name in space.sizes:
        low, high = map(_spelled, space.range(name))
        if name in space.ascending:
            found.append(f"{name} ascending from {low or 0}{f' to {high}' if high else ''}")
        elif low or high:
            found.append(" <= ".join(filter(None, (low, f"{name}[]", high))))
        if name in space.nonzero:
            found.append(f"{name}[] != 0")
    return found


def read_model(path: str | os.PathLike) -> Model:
    """Open what `Model.save` wrote. Nothing in the file is run."""
    from atlaslab.synth.files import read

    return read(path)
