"""The loops that visit the cells which an output has written."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.evaluation import Points, cells_of
from atlaslab.synth.inputs.space import Space
from atlaslab.synth.loops.integers import linear_formula
from atlaslab.synth.polynomials import tidy
from atlaslab.synth.terms import CELL_VARIABLES, ONE, ZERO, Domain, Loop, Term, const, var

MOST_UNROLLED = 16
OUTER = CELL_VARIABLES[0]


def exact_domains(
    space: Space, shapes: Table, output: str, written: Sequence[np.ndarray]
) -> Iterator[Domain]:
    """Ways to visit exactly the `written` positions of each shape, flat ones first."""
    rows = np.repeat(np.arange(len(written)), [mask.sum() for mask in written])
    positions = np.concatenate([np.flatnonzero(mask) for mask in written])
    if not len(rows):
        return
    names = (*space.strides, *space.extents)
    cells, parameters = Points(shapes, rows), [var(name) for name in names]
    small = [const(width) for width in (2, 3, 4)]
    found = [_strided(space, output, cells, positions, step) for step in (ONE, *parameters, *small)]
    found += [_strided(space, output, cells, positions, p + 1) for p in parameters]
    if all(mask.all() for mask in written):
        found[0] = whole_array(space, output)
    found = [next(filter(None, found), None)]
    found += [_grid(space, output, cells, positions, [width]) for width in (*parameters, *small)]
    if len(space.sizes[output].free) >= 3 > len(space.strides):
        found += [
            _grid(space, output, cells, positions, pair) for pair in permutations(parameters, 2)
        ]
    for domain in filter(None, found):
        visited = cells_of(shapes, domain)
        if np.array_equal(visited.rows, rows) and np.array_equal(visited[domain.index], positions):
            yield domain


def whole_array(space: Space, output: str) -> Domain:
    return Domain(output, (Loop(OUTER, ZERO, space.extent(output)),), var(OUTER))


def unrolled(domain: Domain) -> list[Domain]:
    """One domain for each turn of the last loop, if it has a few constant turns."""
    if not domain.loops:
        return []
    *outer, (name, start, stop) = domain.loops
    if start.op != "const" or stop.op != "const" or stop.value - start.value > MOST_UNROLLED:
        return []
    turns = range(int(start.value), int(stop.value))
    indices = [tidy(domain.index.given({name: const(turn)})) for turn in turns]
    return [Domain(domain.output, tuple(outer), index) for index in indices]


def _strided(
    space: Space, output: str, cells: Points, positions: np.ndarray, step: Term
) -> Domain | None:
    steps = cells[step]
    if (steps < 1).any() or (np.diff(positions) != steps[1:])[np.diff(cells.rows) == 0].any():
        return None
    first = linear_formula(cells, positions % steps, _names(space))
    loop = _loop(space, cells, OUTER, positions // steps)
    return Domain(output, (loop,), tidy(var(OUTER) * step + first)) if loop and first else None


def _grid(
    space: Space, output: str, cells: Points, positions: np.ndarray, widths: Sequence[Term]
) -> Domain | None:
    coordinates, rest = list[np.ndarray](), positions
    for width in reversed(widths):
        if (cells[width] < 1).any():
            return None
        rest, coordinate = np.divmod(rest, cells[width])
        coordinates.insert(0, coordinate)
    loops, index = [], ZERO
    for name, width, values in zip(
        CELL_VARIABLES, (ONE, *widths), (rest, *coordinates), strict=False
    ):
        loop = _loop(space, cells, name, values) if np.ptp(values) else None
        if loop is None or (width.value > 1 and loop.stop.free):
            return None
        loops.append(loop)
        cells, index = cells.bind(name, values), index * width + var(name)
    return Domain(output, tuple(loops), index)


def _loop(space: Space, cells: Points, name: str, values: np.ndarray) -> Loop | None:
    """A loop whose bounds are the least and greatest of `values` in each turn of those outside."""
    keys = np.array([cells.rows, *(each.values for each in cells.variables.values())])
    firsts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
    outside, names = cells.take(firsts), _names(space)
    start = linear_formula(outside, np.minimum.reduceat(values, firsts), names)
    stop = start and linear_formula(outside, np.maximum.reduceat(values, firsts) + 1, names)
    return Loop(name, start, stop) if start and stop else None


def _names(space: Space) -> tuple[str, ...]:
    return (*space.extents, *space.strides)
