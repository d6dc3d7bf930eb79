"""Where rules disagree with what the oracle did."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atlaslab.synth.calls import Batch, Table, describe
from atlaslab.synth.evaluation import cells_of
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.rounding import agrees, stored
from atlaslab.synth.terms import RESULT, Rule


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
        (part for part in parts if part[1].any()), key=lambda part: elements(part[0])
    )
    row = int(np.argmin(np.where(wrong.any(axis=1), wildness(batch), np.inf)))
    cell = int(np.argmax(wrong[row]))
    got = stored(values[row, cell], table.signature.type_of(output))
    place = "the result" if output == RESULT else f"{output}[{cell}]"
    shown = {name: value for name, value in batch.call(row).items() if name not in space.fixed}
    return f"{describe(shown)}: {place} is {batch.after[output][row, cell]:.10g}, not {got:.10g}"


def elements(batch: Batch) -> int:
    return max(1, sum(values[0].size for values in batch.before.values()))


@dataclass(frozen=True, eq=False)
class Verdict:
    passed: list[tuple[Table, Prediction]]
    failures: list[tuple[Batch, np.ndarray]]  # each with its wrong cells
    share: float = 1.0
    counterexample: str = ""


def wildness(batch: Batch) -> np.ndarray:
    """How far each call's values are from 1, in either direction."""
    values = np.hstack(
        [np.abs(v.reshape(len(batch), -1).astype(float)) for v in batch.before.values()]
    )
    return np.abs(np.log(np.where(values > 0, values, 1))).max(axis=1, initial=0)
