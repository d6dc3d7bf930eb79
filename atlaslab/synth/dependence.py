"""Which inputs affect which outputs: change one element at a time, and see what moves."""

from dataclasses import dataclass

import numpy as np

from atlaslab.synth.calls import Arguments, Batch, Shape, differs
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.oracle import Oracle
from atlaslab.synth.terms import RESULT

# Each round starts from three kinds of input.
_ROUNDS = [
    ("plain", "positive", "wide"),
    ("plain", "ties", "negative"),
    ("equal", "sorted", "ties"),
]
_ROUNDS += [("sparse", "wide", "equal")]
MOST_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Probe:
    """One shape. `moves[output][input][cell, element]` says whether that element matters there."""

    sample: Batch  # one call
    written: dict[str, np.ndarray]
    moves: dict[str, dict[str, np.ndarray]]
    settled: bool  # false if some influence may have gone unseen


def probe(
    oracle: Oracle, space: Space, rng: np.random.Generator, shape: Shape, rounds: int = MOST_ROUNDS
) -> Probe:
    lengths = dict.fromkeys(space.data, 1) | space.lengths(shape) | {RESULT: 1}
    outputs = [*space.outputs, *([RESULT] if space.signature.returns else [])]
    written = {name: np.zeros(lengths[name], bool) for name in outputs}
    spans = np.cumsum([1, *(lengths[name] for name in space.data)])
    seen = {output: np.zeros((spans[-1], lengths[output]), np.int8) for output in outputs}
    for turn in range(rounds):
        kinds = _ROUNDS[turn % len(_ROUNDS)]
        bases = space.draw(rng, shape, len(kinds), kinds)
        arguments = {name: np.repeat(values, spans[-1], axis=0) for name, values in bases.items()}
        for name, first in zip(space.data, spans, strict=False):
            if lengths[name]:
                calls = arguments[name].reshape(len(kinds), spans[-1], -1)
                each = np.arange(lengths[name])
                calls[:, first + each, each] = other_values(space, rng, shape, bases, name)
        batch = oracle.run(arguments, sides=(0,))
        for output in outputs:
            written[output] |= batch.written(output).any(axis=0)
            seen[output] += moved_by(batch, output, min(len(kinds), len(batch))).sum(axis=0)
        # While some influence has hardly shown, others are likely not to have shown at all.
        settled = not any(((counts > 0) & (counts < 3)).any() for counts in seen.values())
        if turn and settled:
            break
    parts = list(zip(space.data, spans, spans[1:], strict=False))
    moves = {o: {name: seen[o][first:last].T > 0 for name, first, last in parts} for o in outputs}
    first_call = {name: values[:1] for name, values in batch.before.items()}
    after = {name: values[:1] for name, values in batch.after.items()}
    return Probe(Batch(first_call, after, np.ones(1, bool)), written, moves, settled)


def other_values(
    space: Space, rng: np.random.Generator, shape: Shape, bases: Arguments, name: str
) -> np.ndarray:
    """A replacement for each element: far above, far below, opposite, or equal to another."""
    count = len(bases[name])
    values = bases[name].reshape(count, -1).astype(float)
    reach = np.abs(values).max(axis=1, keepdims=True, initial=1) * rng.uniform(1.1, 3, values.shape)
    reach *= np.where(rng.random(values.shape) < 0.25, 40, 1)
    donor = bases[rng.choice([other for other in space.data if bases[other].size])]
    donor = donor.reshape(count, -1).astype(float)
    copied = donor[:, rng.integers(donor.shape[1], size=values.shape[1])]
    choices = [reach, -reach, -np.copysign(reach, values), copied, np.zeros_like(values)]
    chosen = np.choose(rng.choice(5, values.shape, p=[0.25, 0.2, 0.25, 0.2, 0.1]), choices)
    return space.admit(rng, name, shape, np.where(chosen == values, values + 1, chosen))


def moved_by(batch: Batch, output: str, groups: int) -> np.ndarray:
    """[group, call, cell]: whether a cell differs from that of its group's first call."""
    after = batch.after[output].reshape(groups, len(batch) // groups, -1)
    defined = batch.defined.reshape(groups, -1, 1)
    moved = differs(after, after[:, :1]) & defined & defined[:, :1]
    if after.dtype.kind == "f" and after.size:
        # A running sum remembers, in its rounding, elements that have long since left it.
        with np.errstate(all="ignore"):
            size = np.abs(after[:, :1]) + np.median(np.abs(after[:, :1]), axis=2, keepdims=True)
            noise = size * (3e-5 if after.dtype == np.float32 else 1e-11)
            moved &= ~(np.abs(after - after[:, :1]) <= noise)
    return moved
