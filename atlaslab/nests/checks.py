"""What must be true at run time for a transformed nest to stand in for the original."""

import functools
import itertools
from typing import TYPE_CHECKING

import islpy as isl

from atlaslab.nests import sets
from atlaslab.nests.expressions import BYTES, Access
from atlaslab.nests.index import Index
from atlaslab.nests.integers import is_unsigned, plain_type
from atlaslab.nests.model import Array, Model, between
from atlaslab.nests.scanning import defining, scan

if TYPE_CHECKING:
    from atlaslab.nests.nest import Nest

# Past this, arithmetic on sizes might overflow a long.
LARGEST_SIZE = 2**40
MACROS = {
    "AL_APART": "(a, a_last, b, b_last) \\\n"
    "  ((__UINTPTR_TYPE__)(&(a_last) + 1) <= (__UINTPTR_TYPE__)&(b) || \\\n"
    "   (__UINTPTR_TYPE__)(&(b_last) + 1) <= (__UINTPTR_TYPE__)&(a))",
    "AL_SPAN": "(first, last, written) \\\n"
    "  (struct al_span){(__UINTPTR_TYPE__)&(first), (__UINTPTR_TYPE__)(&(last) + 1), written}",
}
SPANS = """\
#ifndef AL_SPANS
#define AL_SPANS
struct al_span { __UINTPTR_TYPE__ start, stop; int written; };

/* Sorts the spans, and tells whether those that are written overlap no others. */
static int al_spans_apart(struct al_span *spans, long count) {
  __UINTPTR_TYPE__ used_to = 0, written_to = 0;
  for (long gap = count / 3 + 1; gap > 0; gap = gap == 1 ? 0 : gap / 3 + 1)
    for (long i = gap; i < count; i++)
      for (long j = i; j >= gap && spans[j - gap].start > spans[j].start; j -= gap) {
        struct al_span moved = spans[j];
        spans[j] = spans[j - gap];
        spans[j - gap] = moved;
      }
  for (long i = 0; i < count; i++) {
    if (spans[i].start < (spans[i].written ? used_to : written_to)) return 0;
    if (spans[i].stop > used_to) used_to = spans[i].stop;
    if (spans[i].written) written_to = spans[i].stop;
  }
  return 1;
}
#endif
"""


def conditions(nest: "Nest") -> list[str]:
    """As C, with the sizes as `long`. Tables of rows need `rows_apart` as well."""
    return [*on_sizes(nest), *on_overlap(nest)]


def on_sizes(nest: "Nest") -> list[str]:
    types = {each.name: plain_type(each.type) for each in nest.model.parameters}
    ranges = [
        between(0 if is_unsigned(types[name]) else -LARGEST_SIZE, Index.of(name), LARGEST_SIZE)
        for name in nest.sizes
        if BYTES[types[name]] == 8
    ]
    tests = [*ranges, sets.test(nest.model.assumed)]
    return [str(test) for test in tests if test.constant != 1]


def on_overlap(nest: "Nest") -> list[str]:
    arrays = _given(nest.model)
    if any(array.rows for array in arrays):
        return []
    spans = [(", ".join(span(nest, array.name)), array.written) for array in arrays]
    pairs = itertools.combinations([*spans, *((each, False) for each in _loaded(nest.model))], 2)
    return [f"AL_APART({a}, {b})" for (a, writes), (b, written) in pairs if writes or written]


def _loaded(model: Model) -> list[str]:
    return [f"{model.derived[size]}, {model.derived[size]}" for size in model.loaded]


def span(nest: "Nest", name: str) -> tuple[str, str]:
    """The first and last element of the box that the nest touches in an array."""
    points = touched(nest.model, name)
    ends = [sets.extent(points, dim, nest.model.context) for dim in range(points.dim(sets.DIM))]
    first, last = (Access("", name, corner) for corner in zip(*ends, strict=True))
    return str(nest.arrays[name].as_written(first)), str(nest.arrays[name].as_written(last))


def touched(model: Model, name: str) -> isl.Set:
    return sets.union(use.elements.range() for _, use in model.references(name))


def rows_apart(nest: "Nest", spans: str, count: str) -> tuple[list[str], list[str]]:
    """Where there are tables of rows: lines that count the spans, and lines that list them."""
    arrays = _given(nest.model)
    if not any(array.rows for array in arrays):
        return [], []
    listing = [f"{spans}[{count}++] = AL_SPAN({each}, 0);" for each in _loaded(nest.model)]
    counting = [f"{count}++;"] * len(listing)
    for array in arrays:
        points = touched(nest.model, array.name)
        depth = points.dim(sets.DIM) - 1 if array.rows else 0
        rows = [f"{count}_{dim}" for dim in range(depth)]
        ends = span(nest, array.name) if not depth else _row(nest.model, array, points, rows)
        add = f"{spans}[{count}++] = AL_SPAN({', '.join(ends)}, {int(array.written)});"
        counting += _each_row(points, rows, nest.model.context, f"{count}++;")
        listing += _each_row(points, rows, nest.model.context, add)
    return counting, listing


def _given(model: Model) -> list[Array]:
    return [array for array in model.arrays.values() if not array.local and not array.apart]


def _at_row(points: isl.Set, rows: list[str]) -> isl.Set:
    rest = points.dim(sets.DIM) - len(rows)
    return sets.along(points.intersect(sets.at(rows).add_dims(sets.DIM, rest)), len(rows))


def _row(model: Model, array: Array, points: isl.Set, rows: list[str]) -> tuple[str, ...]:
    ends = sets.extent(_at_row(points, rows), 0, model.context)
    return tuple(str(Access("", array.name, (*map(Index.of, rows), end))) for end in ends)


def _each_row(points: isl.Set, rows: list[str], context: isl.Set, line: str) -> list[str]:
    lines = [line]
    for depth in reversed(range(len(rows))):
        values = _at_row(points, rows[:depth])
        lines = scan(
            rows[depth], [values], context, functools.partial(_visit, rows[depth], lines), {}
        )
    return lines


def _visit(row: str, body: list[str], _: int, at: Index, looping: bool) -> list[str]:
    return body if looping else defining(row, at, body)
