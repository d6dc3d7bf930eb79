"""Experiments on which elements a call touches, for learning what its parameters mean."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from atlaslab.synth.calls import Batch, Shape
from atlaslab.synth.dependence import moved_by, other_values
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.oracle import Failure, Oracle
from atlaslab.synth.terms import RESULT

KINDS = ("plain", "ties", "positive", "wide")
WATCHED = 56


@dataclass(frozen=True)
class Touched:
    read: dict[str, frozenset[int]]
    written: dict[str, frozenset[int]]

    def __getitem__(self, name: str) -> frozenset[int]:
        return self.read[name] | self.written[name]


@dataclass
class Prober:
    oracle: Oracle
    rng: np.random.Generator
    chatty: bool = True  # whether it prints on valid arguments too

    def run(self, space: Space, shape: Shape, count: int = 8) -> Batch:
        """Printing is how BLAS, for one, turns arguments down."""
        batch = self.oracle.run(space.draw(self.rng, shape, count, KINDS[:3]))
        if batch.printed and not self.chatty:
            raise Failure(space.signature.name, f'printed "{batch.printed}"', batch.before)
        return batch

    def failure(self, space: Space, shape: Shape) -> Failure | None:
        try:
            self.run(space, shape)
        except Failure as failure:
            return failure
        return None

    def matter(
        self, space: Space, shape: Shape, parts: Sequence[tuple[str, slice]]
    ) -> tuple[np.ndarray, Batch]:
        """Whether changing each part of an array changes a result, and the calls that tell."""
        bases, rng = space.draw(self.rng, shape, len(KINDS), KINDS), self.rng
        arguments = {
            name: np.repeat(values, len(parts) + 1, axis=0) for name, values in bases.items()
        }
        others = {}
        for name in dict.fromkeys(name for name, _ in parts):
            if name in space.data:
                others[name] = other_values(space, rng, shape, bases, name)
            elif name in space.ascending:
                others[name] = bases[name] + np.where(
                    bases[name] < space.limits(name, shape)[1], 1, -1
                )
            else:
                low = max(0, space.limits(name, shape)[0])
                others[name] = np.where(bases[name] > low, bases[name] - 1, low + 1)
        for place, (name, part) in enumerate(parts, 1):
            arguments[name][place :: len(parts) + 1, part] = others[name][:, part]
        batch = self.oracle.run(arguments, sides=(0,))
        moved = np.zeros(len(parts) + 1, bool)
        for name in batch.after:
            written = batch.written(name).reshape(len(KINDS), len(parts) + 1, -1)
            moved |= (moved_by(batch, name, len(KINDS)) & (written | written[:, :1])).any(
                axis=(0, 2)
            )
        return moved[1:], batch

    def touched(self, space: Space, shape: Shape | None) -> Touched | None:
        """Among the first elements of each array. None if the shape is turned down."""
        if shape is None or self.failure(space, shape):
            return None
        lengths = space.lengths(shape)
        steady = [name for name in lengths if name not in space.ascending or space.range(name)[1]]
        steady = [n for n in steady if not any(n in size.free for size in space.sizes.values())]
        places = [(name, at) for name in steady for at in range(min(lengths[name], WATCHED))]
        try:
            moved, batch = self.matter(
                space, shape, [(name, slice(at, at + 1)) for name, at in places]
            )
        except Failure:
            return None
        hits = [place for place, hit in zip(places, moved, strict=True) if hit]
        return Touched(
            {name: frozenset(at for of, at in hits if of == name) for name in lengths},
            {
                n: frozenset(np.flatnonzero(batch.written(n)[:, :WATCHED].any(axis=0)).tolist())
                for n in lengths
            },
        )

    def reach(self, space: Space, shape: Shape, names: Sequence[str]) -> dict[str, int]:
        """How much of each array a call needs: past that, nothing matters or is written."""
        lengths = space.lengths(shape)
        bounds = {name: (0, lengths[name]) for name in names}
        written = dict.fromkeys(names, 0)
        while any(low < high for low, high in bounds.values()):
            cuts = [
                (name, cut)
                for name, (low, high) in bounds.items()
                for cut in np.unique(
                    np.geomspace(low + 1, high, 7).round().astype(int) - 1 if low < high else []
                )
            ]
            moved, batch = self.matter(
                space, shape, [(name, slice(cut, None)) for name, cut in cuts]
            )
            # A call with other indices writes to other places.
            alike = np.tile([True, *(name in space.data for name, _ in cuts)], len(KINDS))
            for name in names:
                places = np.flatnonzero(batch.written(name)[alike].any(axis=0))
                written[name] = max(written[name], places.max(initial=-1) + 1)
                mine = [
                    (cut, hit) for (of, cut), hit in zip(cuts, moved, strict=True) if of == name
                ]
                low = max([bounds[name][0], written[name], *(cut + 1 for cut, hit in mine if hit)])
                bounds[name] = (
                    low,
                    min([max(low, bounds[name][1]), *(cut for cut, _ in mine if cut >= low)]),
                )
        return {name: int(low) for name, (low, _) in bounds.items()}


def written_arrays(batch: Batch) -> list[str]:
    return [name for name in batch.after if name != RESULT and batch.written(name).any()]
