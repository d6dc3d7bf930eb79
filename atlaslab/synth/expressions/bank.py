"""Bottom-up enumeration: all cheap expressions, as rows of values, one for each behaviour."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from atlaslab.synth.evaluation import Points
from atlaslab.synth.journal import Journal
from atlaslab.synth.operations import ALWAYS_REAL, ALWAYS_WHOLE, OPERATIONS
from atlaslab.synth.terms import COMPARISONS, ZERO, Term, apply, select

# What each operation adds to an expression's cost.
REAL_UNARY = {"abs": 1, "square": 1, "neg": 1, "sqrt": 1, "exp": 2, "log": 2}
REAL_UNARY |= dict.fromkeys(("tanh", "sin", "cos", "floor", "ceil", "round", "trunc"), 4)
REAL_BINARY = {"mul": 1, "add": 1, "sub": 1, "div": 1, "max": 2, "min": 2, "lt": 2, "le": 3}
REAL_BINARY |= {"eq": 3, "ne": 3, "pow": 4, "atan2": 5}
WHOLE_UNARY = {"abs": 1, "square": 1, "neg": 1}
WHOLE_BINARY = {"mul": 1, "add": 1, "sub": 1, "max": 2, "min": 2, "lt": 2, "eq": 2, "ne": 2}
WHOLE_BINARY |= {"le": 3, "quot": 2, "rem": 2, "and": 3, "or": 3, "xor": 3, "shr": 3, "shl": 3}
_SYMMETRIC = {"mul", "add", "max", "min", "eq", "ne", "and", "or", "xor"}
_MIX = np.random.default_rng(0).integers(1, 2**62, 1 << 14) * 2 + 1
CHUNK = 1 << 20


@dataclass(frozen=True, eq=False)
class Features:
    """Expressions and their values at some points. A term is built only when it is asked for."""

    values: np.ndarray
    costs: np.ndarray
    real: np.ndarray
    term: Callable[[int], Term]

    def __len__(self) -> int:
        return len(self.costs)

    @staticmethod
    def of(points: Points, costs: Mapping[Term, int]) -> "Features":
        terms = list(costs)
        real = np.array([points.evaluate(term).real for term in terms], bool)
        prices = np.array(list(costs.values()), int)
        return Features(points.matrix(terms), prices, real, terms.__getitem__)

    @staticmethod
    def join(parts: Sequence["Features"]) -> "Features":
        starts = np.cumsum([0, *map(len, parts)])
        makers = [part.term for part in parts]

        def term(index: int) -> Term:
            part = int(np.searchsorted(starts, index, side="right")) - 1
            return makers[part](index - starts[part])

        fields = zip(*((part.values, part.costs, part.real) for part in parts), strict=True)
        values, costs, real = map(np.concatenate, fields)
        return Features(values, costs, real, term)

    def take(self, chosen: np.ndarray) -> "Features":
        make = self.term
        return Features(
            self.values[chosen], self.costs[chosen], self.real[chosen], lambda i: make(chosen[i])
        )

    def at(self, points: np.ndarray, most: int | None = None) -> "Features":
        return Features(self.values[:most, points], self.costs[:most], self.real[:most], self.term)

    def distinct(self) -> "Features":
        """The cheapest of each behaviour, cheapest first."""
        order = np.argsort(self.costs, kind="stable")
        first = np.unique(fingerprints(self.values)[order], return_index=True)[1]
        return self.take(order[np.sort(first)])


def fingerprints(values: np.ndarray) -> np.ndarray:
    """Equal for rows that agree to single precision."""
    with np.errstate(all="ignore"):
        short = values.astype(np.float32) + np.float32(0)
    short[np.isnan(short)] = np.nan
    bits = short.view(np.int32)[:, : len(_MIX)].astype(np.int64)
    return (bits ^ (bits >> 17)) @ _MIX[: bits.shape[1]]


def grow(leaves: Features, limit: int, whole: bool, journal: Journal) -> Features:
    """The leaves, and about `limit` of the cheapest expressions over them."""
    leaves = leaves.distinct()
    seen = np.sort(fingerprints(leaves.values))
    levels: dict[int, Features] = {}
    real = not whole or bool(leaves.real.any())
    room, cost = limit, 0
    while room > limit // 8 and cost < 14:
        cost += 1
        blocks = list(_blocks(levels, cost, whole, real))
        # The last level does not fit, and each operation gets the same share of it.
        share = min(
            1.0, 2 * room / max(1, sum(len(b[1]) * len(b[-1]) ** (len(b) - 2) for b in blocks))
        )
        made = [leaves.take(np.flatnonzero(leaves.costs == cost))]
        for op, *operands in blocks:
            journal.check()
            made += _combine(op, operands, 1 if op in ("abs", "square") else share, cost)
        level = Features.join(made)
        prints = fingerprints(level.values)
        first = np.sort(np.unique(prints, return_index=True)[1])
        fresh = first[(first < len(made[0])) | ~np.isin(prints[first], seen)]
        journal.expressions += len(level)
        if len(fresh):
            levels[cost] = level.take(fresh)
            seen = np.concatenate([seen, prints[fresh]])
        room -= len(fresh) - len(made[0]) if share == 1 else room
    return Features.join([*levels.values(), leaves.take(np.flatnonzero(leaves.costs > cost))])


def _blocks(levels: dict[int, Features], cost: int, whole: bool, real: bool) -> Iterator[tuple]:
    """Each operation with operands whose costs add up to `cost`."""
    unary, binary = (REAL_UNARY, REAL_BINARY) if real else (WHOLE_UNARY, WHOLE_BINARY)
    for op, price in unary.items():
        if cost - price in levels:
            yield op, levels[cost - price]
    integers = cache(lambda at: levels[at].take(np.flatnonzero(~levels[at].real)))
    extra = {op: price + 1 - whole for op, price in WHOLE_BINARY.items() if op not in binary}
    for op, price in (binary | extra).items():
        pick = integers if op in extra else levels.__getitem__
        for left in levels:
            right = cost - price - left
            if right in levels and (op not in _SYMMETRIC or left <= right):
                yield op, pick(left), pick(right)


def _combine(op: str, operands: list[Features], share: float, cost: int) -> Iterator[Features]:
    counts = [len(each) for each in operands]
    if len(operands) == 2 and operands[0] is operands[1] and op in _SYMMETRIC:
        picks = np.array(np.tril_indices(max(1, int(counts[0] * share**0.5)), -1)[::-1])
    else:
        # Cut the longer side, whose later rows are the less likely ones.
        longer = int(np.argmax(counts))
        counts[longer] = min(counts[longer], int(np.ceil(counts[longer] * share)))
        picks = np.indices(counts).reshape(len(counts), -1)
    step = max(1, CHUNK // max(1, operands[0].values.shape[1]))
    for start in range(0, picks.shape[1] * all(counts), step):
        yield _apply(op, operands, picks[:, start : start + step], cost)


def _apply(op: str, operands: list[Features], picks: np.ndarray, cost: int) -> Features:
    inputs = [each.values[pick] for each, pick in zip(operands, picks, strict=True)]
    with np.errstate(all="ignore"):
        values = inputs[0] ** 2 if op == "square" else OPERATIONS[op](*inputs)
    # Constants are fitted later, so an expression that never varies is of no use.
    finite = np.isfinite(values)
    useful = (finite.sum(axis=1) * 4 >= values.shape[1]) & (values != values[:, :1]).any(axis=1)
    picks, makers = picks[:, useful], [each.term for each in operands]
    real = np.any([each.real[pick] for each, pick in zip(operands, picks, strict=True)], axis=0)
    real = (real | (op in ALWAYS_REAL)) & (op not in ALWAYS_WHOLE)

    def term(index: int) -> Term:
        return build(op, *(make(pick) for make, pick in zip(makers, picks[:, index], strict=True)))

    return Features(values[useful], np.full(len(real), cost), real, term)


def build(op: str, *args: Term) -> Term:
    if op == "square":
        return args[0] * args[0]
    if op == "mul":
        for condition, other in (args, args[::-1]):
            if condition.op in COMPARISONS:
                return select(condition, other, ZERO)
    if op in _SYMMETRIC and args[0].op == "const" and op != "mul":
        args = args[::-1]
    return apply(op, *args)
