"""Whether two pieces of code left the same memory behind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.outlining.call import Call
from atlaslab.outlining.parameters import Parameter

#: By the bytes of a floating-point number. Rounding in another order stays far below these.
TOLERANCES = {2: 2e-2, 4: 2e-4, 8: 1e-9, 16: 1e-12}
_SAMPLE = 4096
_PIECE = 1 << 15  # elements at a time, which stay in the cache

Bytes = NDArray[np.uint8]


class Verdict(NamedTuple):
    identical: bool
    error: float
    problem: str


class Range(NamedTuple):
    """The memory that is taken to be one parameter's: up to the next, within its allocation."""

    start: int
    stop: int
    parameter: Parameter


def compare(
    before: Call, want: Call, got: Call, floats: Sequence[np.dtype], tolerance: float | None
) -> Verdict:
    """`floats` are the types that the kernel stores. A `tolerance` of 0 asks for the same bits."""
    identical, worst, ranges = True, 0.0, _ranges(before)
    for old, right, found in zip(before.segments, want.segments, got.segments, strict=True):
        if right.data is found.data or np.array_equal(right.data.view("u8"), found.data.view("u8")):
            continue
        identical, unexplained = False, right.data != found.data
        for start, stop, dtype, is_sure in _numbers(
            before, ranges, old.address, len(old.data), floats
        ):
            a, b, c = (each.data[start:stop].view(dtype) for each in (old, right, found))
            allowed = TOLERANCES[dtype.itemsize] if tolerance is None else tolerance
            typical, flags = _typical(a, b), unexplained[start:stop].reshape(-1, dtype.itemsize)
            for at in range(0, len(a), _PIECE):
                piece = slice(at, at + _PIECE)
                if flags[piece].any():
                    errors = _errors(b[piece], c[piece], typical, is_sure)
                    close = (errors <= allowed) & (allowed > 0)
                    worst = max(worst, float(errors.max(initial=0, where=close | is_sure)))
                    flags[piece][... if close.all() else close] = False
        if unexplained.any():
            address = old.address + int(unexplained.argmax())
            return Verdict(False, worst or float("inf"), _describe(want, got, ranges, address))
    return Verdict(identical, worst, "")


def _ranges(call: Call) -> list[Range]:
    pointers = [each for each in call.parameters if each.is_pointer]
    pointers.sort(key=lambda each: (call.addresses[each.name], each.written))
    found: list[Range] = []
    for each in pointers:
        start, size = call.allocations[each.name]
        address = max(call.addresses[each.name], start)
        if found and found[-1].stop > address:
            # Arrays that overlap have one type, but neighbours on the stack need not.
            if found[-1].parameter.element != each.element or each.written:
                found[-1] = found[-1]._replace(stop=address)
        elif not found or found[-1].stop <= start:
            address = start
        found.append(Range(address, start + size, each))
    return found


def _numbers(
    call: Call, ranges: list[Range], base: int, size: int, floats: Sequence[np.dtype]
) -> Iterator[tuple[int, int, np.dtype, bool]]:
    """The stretches of a segment that hold floating-point results, and whether that is certain."""
    for start, stop, parameter in ranges:
        element = parameter.element
        is_float = element is not None and element.kind in "fc" and not parameter.indirect
        if is_float and parameter.written and base <= start < min(stop, base + size):
            dtype = np.finfo(element).dtype
            start += (call.addresses[parameter.name] - start) % dtype.itemsize
            yield start - base, stop - base - (stop - start) % dtype.itemsize, dtype, True
    if floats and any(each.indirect for each in call.parameters):
        yield 0, size, floats[-1], False


def _typical(old: NDArray[Any], want: NDArray[Any]) -> float:
    """The median size of the results."""
    step = len(want) // _SAMPLE | 1
    results = want[::step][want[::step] != old[::step]]
    results = results if len(results) else want[want != old]
    results = np.abs(results[np.isfinite(results)])
    return float(np.median(results)) if len(results) else 0.0


def _errors(want: NDArray[Any], got: NDArray[Any], typical: float, is_sure: bool) -> NDArray[Any]:
    """Relative to the element, plus a typical result, since a sum may cancel to nearly nothing."""
    with np.errstate(all="ignore"):
        errors = np.abs(got - want) / (np.abs(want) + typical)
        errors[np.isnan(errors)] = np.inf
        if is_sure:
            errors[(want == got) | (np.isnan(want) & np.isnan(got))] = 0
            return errors
        # Integers and pointers look like NaNs or like numbers too small to be normal.
        tiny = np.finfo(want.dtype).tiny
        errors[(np.abs(want) < tiny) & (want != 0) | (np.abs(got) < tiny) & (got != 0)] = np.inf
        errors[(want == 0) & (got == 0) & (np.signbit(want) != np.signbit(got))] = np.inf
        same = want.view("u1").reshape(len(want), -1) == got.view("u1").reshape(len(want), -1)
        errors[same.all(axis=1)] = 0
        return errors


def _describe(want: Call, got: Call, ranges: list[Range], address: int) -> str:
    if not len(want.follow(address, "u1")):
        near = min(
            ranges, key=lambda each: min(abs(each.start - address), abs(each.stop - address))
        )
        return f"wrote outside its data, next to {near.parameter.name}"
    holders = [each.parameter for each in ranges if each.start <= address < each.stop]
    for each in sorted(holders, key=lambda each: not each.written):
        if each.element is not None and not each.indirect:
            index = (address - want.addresses[each.name]) // each.element.itemsize
            first = want.addresses[each.name] + index * each.element.itemsize
            right, found = (call.follow(first, each.element)[:1] for call in (want, got))
            if len(right):
                name = f"*{each.name}" if each.single else f"{each.name}[{index}]"
                return f"{name} is {found[0]}, not {right[0]}"
    names = " or ".join(each.name for each in want.parameters if each.indirect)
    return f"the memory that {names or 'it'} leads to differs"
