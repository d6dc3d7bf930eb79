"""When two results count as the same, given rounding and overflow."""

from typing import NamedTuple

import numpy as np

from atlaslab.synth.calls import Table
from atlaslab.synth.operations import ROUNDINGS
from atlaslab.synth.signature import CType
from atlaslab.synth.terms import COMPARISONS, READS, Term

# The share of a result's magnitude that rounding may account for.
SINGLE_TOLERANCE, DOUBLE_TOLERANCE = 2.0**-19, 2.0**-42


def tolerance_of(table: Table) -> float:
    return SINGLE_TOLERANCE if "float32" in table.dtypes else DOUBLE_TOLERANCE


class Value(NamedTuple):
    """`magnitude` is what rounding errors are relative to: |a| + |b| for a + b.

    It is infinite where two correct programs may differ: after an integer overflow, or a
    comparison that rounding decides.
    """

    values: np.ndarray
    magnitude: np.ndarray
    real: bool


def magnitude_of(term: Term, values: np.ndarray, args: list[Value], tolerance: float) -> np.ndarray:
    op, size = term.op, np.abs(values)
    if not any(arg.real for arg in args):
        size[np.isinf(size)] = 0  # The largest of no integers is no overflow.
    a, b = args[0], args[-1]
    if op == "select":
        chosen = np.where(a.values == 0, b.magnitude, args[1].magnitude)
        return np.where(a.magnitude == np.inf, np.inf, chosen)
    both = a.magnitude + b.magnitude
    if op in COMPARISONS or op in ROUNDINGS:
        edge = b.values if op in COMPARISONS else np.round(2 * a.values) / 2
        computed = any(arg.args and arg.op not in (*READS, "abs", "neg") for arg in term.args)
        close = (np.abs(a.values - edge) <= tolerance / 4 * both) & (
            a.values * 64 % 1 + both * tolerance // 0.004 != 0
        )
        close |= (a.values != edge) & (np.abs(a.values - edge) <= tolerance / 4 * both)
        return np.where((both == np.inf) | (close & computed & (a.real | b.real)), np.inf, size)
    if op in ("min", "max"):
        near = ~(np.abs(a.values - b.values) > tolerance * both)
        return np.where(
            near,
            np.maximum(a.magnitude, b.magnitude),
            np.where(values == a.values, a.magnitude, b.magnitude),
        )
    if op == "mul":
        return np.fmax(a.magnitude * np.abs(b.values), b.magnitude * np.abs(a.values)) + np.where(
            both == np.inf, np.inf, 0
        )
    if op == "div":
        return (a.magnitude + size * b.magnitude) / np.abs(b.values)
    if op == "sqrt":
        return np.fmin(a.magnitude / size, np.sqrt(a.magnitude / tolerance))
    if op == "exp":
        return size * (1 + a.magnitude)
    if op == "log":
        return size + a.magnitude / np.abs(a.values)
    if op in ("pow", "atan2"):
        return (
            8
            * size
            * (1 + np.nan_to_num(a.magnitude / np.abs(a.values)) + b.magnitude * (op == "pow"))
        )
    if op == "tanh":
        return size + a.magnitude * (1 - values**2)
    return np.maximum(size, both if len(args) == 2 else a.magnitude)


def stored(values: np.ndarray, kind: CType) -> np.ndarray:
    """What storing `values` in a variable of this type leaves."""
    low, high = kind.limits
    with np.errstate(all="ignore"):
        if not kind.integer:
            return values.astype(kind.dtype).astype(float)
        whole = np.trunc(values)
        return np.where(
            (whole < low) | (whole > high), (whole - low) % (high - low + 1) + low, whole
        )


def agrees(
    got: np.ndarray, magnitude: np.ndarray, wanted: np.ndarray, kind: CType, table: Table
) -> np.ndarray:
    """Where `got` is `wanted`, but for rounding and overflow."""
    with np.errstate(all="ignore"):
        exact, got = got, stored(got, kind)
        if kind.integer:
            # A function that saturates has not overflowed.
            saturated = (exact != got) & (wanted == np.clip(exact, *kind.limits))
            often = saturated.sum() > max(2, 0.3 * (exact != got).sum())
            saturated &= often and (not table.reals or kind.dtype.itemsize < 4)
            return (got == wanted) | ((magnitude == np.inf) & ~saturated)
        tolerance = tolerance_of(table)
        tiny, huge = (1e-36, 1e38) if tolerance == SINGLE_TOLERANCE else (1e-300, 1e308)
        close = np.isfinite(got) & (np.abs(got - wanted) <= tolerance * magnitude + tiny)
        overflowed = ~(magnitude < huge / 1e3) & ~(np.abs(wanted) < huge / 1e6)
        return close | (got == wanted) | (np.isnan(got) & np.isnan(wanted)) | overflowed
