"""Formulas for the sizes that the user left out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice, product

import numpy as np

from atlaslab.errors import AtlasError, worded
from atlaslab.synth.calls import Batch, Table
from atlaslab.synth.evaluation import Points
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.inputs.touching import Prober
from atlaslab.synth.journal import Journal
from atlaslab.synth.loops.integers import any_formula, bases, linear_formula
from atlaslab.synth.oracle import Failure
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import ONE, ZERO, Term, apply, load, var

LITTLE_ROOM, ROOM = 300, 1500
SHAPES = 18
MOST_GUESSES = 400


def measure(prober: Prober, space: Space, unknown: Sequence[str], journal: Journal) -> Space | None:
    """Give those arrays room to spare, and fit how much of it calls use. None if they use all."""
    many = len(space.extents) + len(space.strides)
    shapes = [
        space.shape(prober.rng, 1 + turn % 2, 6 if many > 2 else 12) for turn in range(SHAPES)
    ]
    batches, reaches = [], []
    for shape in filter(None, shapes) if any(shapes) else [space.shape(prober.rng, 1, 1) or {}]:
        journal.check()
        reaches.append(prober.reach(space, shape, unknown))
        if max(reaches[-1].values()) > 0.8 * ROOM:
            return None
        # Cut to what is used, so that max(column) is that of the elements that count.
        call = {
            name: v[:, : reaches[-1][name]] if name in unknown else v
            for name, v in space.draw(prober.rng, shape, 1).items()
        }
        batches.append(Batch(call, {}, np.ones(1, bool)))
    points = Points(Table(space.signature, batches), np.arange(len(batches)))
    sizes = {name: size for name, size in space.sizes.items() if name not in unknown}
    for name in sorted(
        unknown, key=lambda name: (name not in space.ascending, name not in space.indices)
    ):
        values = np.array([reach[name] for reach in reaches], float)
        ends = [load(a, tidy(sizes[a] - 1)) for a in space.ascending if a in sizes]
        peaks = [
            Term("peak", name=a) + 1
            for a in space.indices
            if a in sizes and a not in space.ascending
        ]
        size = _formula(points, values, (*space.extents, *space.strides), [*ends, *peaks], journal)
        if size is None:
            raise AtlasError(
                f"Probing found no formula for how many elements of {name} {space.signature.name} "
                f"uses. Give one, as in {_example(name)}."
            )
        shrinks = (
            size.op != "max"
            and any(part.op == "sub" for part in size.parts())
            and size.free <= {*space.extents, *space.strides}
        )
        sizes[name] = apply("max", 0, size) if shrinks else size
    return replace(space, sizes={name: sizes[name] for name in space.signature.arrays})


def _formula(
    points: Points, values: np.ndarray, names: tuple[str, ...], read: list[Term], journal: Journal
) -> Term | None:
    ps = [var(name) for name in names]
    used = values > 0
    if not used.any():
        return ZERO
    points, values = points.take(used), values[used]
    spaced = [(p - 1) * step + tail for p, step, tail in product(ps, ps, [*ps, ONE])]
    rows = [each * p for each in read for p in ps]
    for size in (*ps, *read, *bases(names), *spaced, *rows):
        if (points[size] == values).all():
            return tidy(size)
    for size, reach in product(ps, read):
        # It clears m counters, say, and then counts into them. Indices past m are not valid.
        if (points[apply("max", size, reach)] == values).all():
            return size
    exact = linear_formula(points, values, names) or any_formula(
        points, values, [*ps, *read], journal
    )
    if exact:
        return exact
    # An element that matters only now and then may have gone unseen, so take an upper bound.
    bounds = [size + (values - points[size]).max() for size in (*bases(names), *spaced, *read)]
    bounds = [size for size in bounds if np.isfinite(points[size]).all()]
    best = max(bounds, key=lambda size: (points[size] == values).sum() - 0.3 * size.size)
    return tidy(best) if (points[best] == values).mean() >= 0.25 else None


def guess(prober: Prober, space: Space, unknown: Sequence[str], why: Failure | None) -> Space:
    """For Python that takes its arrays whole: the plainest sizes that it raises no error on."""
    ps = [var(name) for name in space.extents]
    options = [
        *ps,
        *(p * q for p, q in combinations(ps, 2)),
        *(p * p for p in ps),
        *(p + 1 for p in ps),
        *(p * 2 for p in ps),
    ]
    picks = islice(product(range(len(options)), repeat=len(unknown)), 100_000)
    plain = sorted(picks, key=lambda pick: (sum(options[i].size for i in pick), -len(set(pick))))
    for pick in plain[:MOST_GUESSES]:
        sizes = {name: options[i] for name, i in zip(unknown, pick, strict=True)}
        tried = replace(space, sizes={**space.sizes, **sizes})
        shapes = [
            dict(zip(space.extents, primes, strict=False))
            for primes in ((3, 5, 7, 11), (13, 4, 9, 6))
        ]
        if all(
            (shape := tried.shape(prober.rng, 1, 1, given)) and not prober.failure(tried, shape)
            for given in shapes
        ):
            return tried
    raise AtlasError(
        f"Probing cannot tell how long {' and '.join(unknown)} must be. Give sizes, as in "
        f"{_example(unknown[0])}.{f' With long arrays, {why}' if why else ''}"
    )


def _example(array: str) -> str:
    return worded(f'sizes={{"{array}": "n"}}', shell=f"--size {array}=n")
