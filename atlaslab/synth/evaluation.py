"""Running terms in numpy, at many points of many calls at once, with a bound on rounding."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.operations import ALWAYS_REAL, ALWAYS_WHOLE, OPERATIONS
from atlaslab.synth.rounding import (
    Value,
    magnitude_of,
    tolerance_of,
)
from atlaslab.synth.terms import COMPARISONS, READS, REDUCTIONS, RUNNING, Domain, Loop, Term

MOST_POINTS = 2_000_000

COMBINE = {"sum": np.add, "product": np.multiply, "least": np.minimum, "most": np.maximum}


class TooLarge(Exception):
    """A term's loops are too long to run."""


@dataclass(frozen=True, eq=False)
class Points:
    """Places at which to evaluate: a call of `table` each, and values of loop variables."""

    table: Table
    rows: np.ndarray
    variables: dict[str, Value] = field(default_factory=dict)
    # If given, each call's count of true comparisons is added here.
    turns: np.ndarray | None = None
    _known: dict[Term, Value] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, term: Term) -> np.ndarray:
        return self.evaluate(term).values

    @property
    def single(self) -> bool:
        return "float32" in self.table.dtypes

    @property
    def tolerance(self) -> float:
        return tolerance_of(self.table)

    def take(self, chosen: np.ndarray) -> "Points":
        variables = {
            name: Value(each.values[chosen], each.magnitude[chosen], each.real)
            for name, each in self.variables.items()
        }
        return Points(self.table, self.rows[chosen], variables, self.turns)

    def bind(self, name: str, values: np.ndarray | Value, real: bool = False) -> "Points":
        if not isinstance(values, Value):
            values = Value(values, np.abs(values), real)
        return Points(self.table, self.rows, self.variables | {name: values}, self.turns)

    def loop(self, loops: Sequence[Loop]) -> tuple["Points", np.ndarray]:
        """The points inside `loops`, in order, and which of these points each belongs to."""
        inner, owners = self, np.arange(len(self))
        for loop in loops:
            start = inner[loop.start]
            counts = _counts(start, inner[loop.stop])
            if counts.sum() > MOST_POINTS:
                raise TooLarge
            outer = np.repeat(np.arange(len(inner)), counts)
            turn = np.arange(len(outer)) - (np.cumsum(counts) - counts)[outer]
            inner, owners = (
                inner.take(outer).bind(loop.variable, start[outer] + turn),
                owners[outer],
            )
        return inner, owners

    def matrix(self, terms: Sequence[Term]) -> np.ndarray:
        return np.array([self[term] for term in terms]).reshape(len(terms), len(self))

    def evaluate(self, term: Term) -> Value:
        if term not in self._known:
            with np.errstate(all="ignore"):
                self._known[term] = self._rounded(self._compute(term))
        return self._known[term]

    def _rounded(self, result: Value) -> Value:
        if result.real:
            if "float64" in self.table.dtypes or not self.single:
                return result
            return Value(result.values.astype(np.float32).astype(float), result.magnitude, True)
        limit = 2**53 if self.table.dtypes & {"int64", "uint64"} else 2**31
        size = np.abs(result.values)
        finite = np.isfinite(size)
        doubtful = finite & (np.abs(result.values + 0.5) > limit) | (result.magnitude > 2 * limit)
        return Value(result.values, np.where(doubtful, np.inf, np.where(finite, size, 0)), False)

    def _compute(self, term: Term) -> Value:
        if term.op == "const":
            values = np.full(len(self), float(term.value))
            size = np.full(len(self), abs(term.value) if abs(term.value) < np.inf else 0.0)
            return Value(values, size, isinstance(term.value, float) and abs(term.value) < np.inf)
        if term.op == "var" and term.name in self.variables:
            return self.variables[term.name]
        if term.op in ("var", *READS):
            array = self.table.array(term.name, after=term.op == "new")
            places = array.places(self.rows, self[term.args[0]]) if term.args else self.rows
            values = array.values[places]
            return Value(values, np.abs(values), term.name in self.table.reals)
        if term.op == "peak":
            peaks = [
                b.before[term.name].astype(float).max(1, initial=-1) for b in self.table.batches
            ]
            values = np.concatenate(peaks)[self.rows]
            return Value(values, np.abs(values), False)
        if term.op in REDUCTIONS:
            return self._shared(term)
        args = [self.evaluate(arg) for arg in term.args]
        values = OPERATIONS[term.op](*(arg.values for arg in args))
        real = any(arg.real for arg in args[term.op == "select" :])
        if self.turns is not None and term.op in COMPARISONS:
            np.add.at(self.turns, self.rows, (values == 1) * (1 + term.size + term.weight))
        magnitude = magnitude_of(term, values, args, self.tolerance)
        return Value(
            values, magnitude, (real or term.op in ALWAYS_REAL) and term.op not in ALWAYS_WHOLE
        )

    def _shared(self, term: Term) -> Value:
        """Run a reduction once for all the points that it cannot tell apart."""
        used = [name for name in self.variables if name in term.free]
        if len(used) == len(self.variables) or RUNNING in used or not len(self):
            return self._reduce(term)
        key = self.rows.astype(float)
        for name in used:
            values = self.variables[name].values
            key = key * (np.ptp(values) + 1) + values
        _, first, back = np.unique(key, return_index=True, return_inverse=True)
        result = self.take(first)._reduce(term)
        return Value(result.values[back], result.magnitude[back], result.real)

    def _reduce(self, term: Term) -> Value:
        if term.op.startswith("fold"):
            return self._fold(term)
        start, stop, where, body, initial = term.args
        inner, owners = self.loop([Loop(term.name, start, stop)])
        if where.op != "const":
            kept = inner[where] == 1
            inner, owners = inner.take(kept), owners[kept]
        each, first = inner.evaluate(body), self.evaluate(initial)
        turns = inner.variables[term.name].values
        values = reduce_segments(term.op, each.values, owners, first.values, turns)
        values[np.isnan(self[start] + self[stop])] = np.nan
        if term.op in ("argmin", "argmax"):
            doubt = np.where(each.magnitude == np.inf, np.inf, 0)
            return Value(values, reduce_segments("sum", doubt, owners, first.magnitude), False)
        op = term.op if term.op in ("sum", "product", "last") else "most"
        sizes = np.maximum(each.magnitude, op == "product" and not each.real)
        magnitude = reduce_segments(op, sizes, owners, first.magnitude)
        if op in ("sum", "product"):
            magnitude *= 1 + np.bincount(owners, minlength=len(self)) / 16
        return Value(values, magnitude, each.real or first.real)

    def _fold(self, term: Term) -> Value:
        start, stop, _, body, initial = term.args
        low, high = self[start], self[stop]
        counts, running = _counts(low, high), self.evaluate(initial)
        values, magnitude, real = running.values.copy(), running.magnitude.copy(), running.real
        for turn in range(counts.max(initial=0)):
            live = np.flatnonzero(counts > turn)
            at = low[live] + turn if term.op == "fold" else high[live] - 1 - turn
            inner = self.take(live).bind(term.name, at)
            step = inner.bind(RUNNING, Value(values[live], magnitude[live], real)).evaluate(body)
            values[live], magnitude[live], real = step.values, step.magnitude, real or step.real
        return Value(values, magnitude * (1 + counts / 16), real)


def _counts(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    return np.where(stop > start, np.minimum(stop - start, MOST_POINTS + 1), 0).astype(np.intp)


def reduce_segments(
    op: str,
    values: np.ndarray,
    owners: np.ndarray,
    initial: np.ndarray,
    turns: np.ndarray | None = None,
) -> np.ndarray:
    """Reduce the last axis of `values` over each run of `owners`, starting from `initial`."""
    result = np.broadcast_to(initial, (*values.shape[:-1], len(initial))).copy()
    if not len(owners):
        return result * np.nan if op == "ranked" else result
    changes = np.diff(owners, prepend=-1) != 0
    firsts = np.flatnonzero(changes)
    present = owners[firsts]
    if op in COMBINE:
        reduced = COMBINE[op].reduceat(values, firsts, axis=-1)
        result[..., present] = COMBINE[op](result[..., present], reduced)
    elif op == "ranked":
        rank, ends = initial[present], np.append(firsts[1:], len(owners))
        ordered = np.take_along_axis(
            values, np.lexsort((values, np.broadcast_to(owners, values.shape))), -1
        )
        inside = (rank >= 0) & (firsts + rank < ends)
        result[...] = np.nan
        result[..., present[inside]] = ordered[..., (firsts + rank)[inside].astype(np.intp)]
    elif op == "last":
        result[..., present] = values[..., np.append(firsts[1:], len(owners)) - 1]
    else:
        best = (np.maximum if op == "argmax" else np.minimum).reduceat(values, firsts, axis=-1)
        at = np.where(values == best[..., np.cumsum(changes) - 1], turns, np.nan)  # type: ignore[arg-type]
        result[..., present] = np.fmin.reduceat(at, firsts, axis=-1)
    return result


def cells_of(table: Table, domain: Domain, turns: np.ndarray | None = None) -> Points:
    """A point for each cell of `domain` in each call that gave a result."""
    return Points(table, np.flatnonzero(table.defined), turns=turns).loop(domain.loops)[0]


def outcome(domain: Domain) -> Term:
    """What the oracle left in a cell."""
    return Term("new", (domain.index,), domain.output)
