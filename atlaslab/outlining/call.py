"""One call of an outlined function: its arguments, and the memory that they lead to."""

from __future__ import annotations

import mmap
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import DTypeLike, NDArray

from atlaslab.errors import AtlasError
from atlaslab.kernels.capture.calls import Copy, Segment, Shared, Words
from atlaslab.outlining.parameters import Parameter

# Memory that holds no pointers moves here, where no process has anything, with gaps between.
_ZONE, _STEP = 0x10_0000_0000, 2 << 20
_FILLER = 0xA5

Number = int | float


@dataclass(frozen=True, eq=False, repr=False)
class Call:
    parameters: tuple[Parameter, ...]
    #: The parameters that are passed by value, and any features.
    values: Mapping[str, Number]
    addresses: Mapping[str, int]
    #: The start and size of each pointer's allocation.
    allocations: Mapping[str, tuple[int, int]]
    #: Those, and all that they lead to, in order.
    blocks: Words
    segments: tuple[Segment, ...]
    #: How many calls of the run had these sizes.
    count: int = 1
    #: What references have made of it, by their libraries.
    expected: dict[object, Any] = field(default_factory=dict, init=False)

    @property
    def nbytes(self) -> int:
        return sum(len(segment.data) for segment in self.segments)

    @property
    def overlaps(self) -> tuple[tuple[str, str], ...]:
        """The pairs of pointers into one allocation. The stack counts as one."""
        pairs = combinations(self.allocations.items(), 2)
        return tuple((a, b) for (a, (x, m)), (b, (y, n)) in pairs if max(x, y) < min(x + m, y + n))

    def address(self, name: str) -> int:
        if name not in self.addresses:
            known = ", ".join(self.addresses) or "none"
            raise AtlasError(f"The kernel has no pointer {name}. Its pointers are: {known}.")
        return self.addresses[name]

    def array(self, name: str) -> NDArray[Any]:
        """From the pointer to the end of its allocation: numbers, addresses or a struct's bytes."""
        address, parameter = self.address(name), next(p for p in self.parameters if p.name == name)
        dtype = (
            "u1" if parameter.element is None else "u8" if parameter.indirect else parameter.element
        )
        start, size = self.allocations[name]
        return self._view(address, start + size, dtype)

    def follow(self, address: int, dtype: DTypeLike) -> NDArray[Any]:
        """The same for an address that was found in memory, such as a row's."""
        at = int(np.searchsorted(self._reach[0], int(address), side="right"))
        return self._view(int(address), int(self._reach[1][at - 1]) if at else 0, dtype)

    @cached_property
    def _reach(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Where each block starts, and how far it or an earlier one goes."""
        starts, sizes = self.blocks.astype(np.int64).T
        return np.ascontiguousarray(starts), np.maximum.accumulate(starts + sizes)

    def _view(self, start: int, stop: int, dtype: DTypeLike) -> NDArray[Any]:
        if start >= stop:
            return np.zeros(0, dtype)
        segment = self.segments[bisect_right(self.segments, stop - 1, key=lambda s: s.address) - 1]
        data = segment.data[max(start - segment.address, 0) : stop - segment.address]
        return data[: len(data) - len(data) % np.dtype(dtype).itemsize].view(dtype)

    def with_values(self, values: Mapping[str, Number] | None = None, /, **more: Number) -> Call:
        """The same memory with other scalars."""
        changed = {**(values or {}), **more}
        if unknown := changed.keys() - self.values.keys():
            raise AtlasError(
                f"The call has no scalar {min(unknown)}. It has: {', '.join(self.values)}."
            )
        return replace(self, values={**self.values, **changed})

    def words(self) -> list[int]:
        """Its arguments as the harness takes them."""
        return [
            self.addresses[p.name] if p.is_pointer else encode(self.values[p.name], p.is_float)
            for p in self.parameters
        ]

    def __repr__(self) -> str:
        values = "".join(f"{name}={value}, " for name, value in self.values.items())
        return f"<Call: {values}{self.nbytes:,} bytes>"


def encode(value: Number, is_float: bool) -> int:
    return int(np.float64(value).view("u8")) if is_float else int(value) % (1 << 64)


def decode(word: np.uint64, dtype: np.dtype | None) -> Number:
    assert dtype is not None
    return word.view({"f": "f8", "u": "u8"}.get(dtype.kind, "i8")).item()


def from_copy(
    parameters: Sequence[Parameter], copy: Copy, values: Mapping[str, Number], count: int
) -> Call:
    starts = np.array([segment.address for segment in copy.segments], np.int64)
    places = starts if copy.has_pointers else _places(copy.segments)

    def shift(addresses: NDArray[Any]) -> NDArray[np.int64]:
        moves = np.append(0, places - starts)
        return moves[np.searchsorted(starts, addresses.astype(np.int64), side="right")]

    addresses, allocations = {}, {}
    moves = shift(copy.own[:, 0]).tolist()
    for each, word, (start, size), move in zip(
        parameters, copy.words.tolist(), copy.own.tolist(), moves, strict=False
    ):
        if each.is_pointer:
            addresses[each.name], allocations[each.name] = word + move, (start + move, size)
    blocks = copy.blocks.astype(np.int64)
    blocks[:, 0] += shift(blocks[:, 0])
    segments = tuple(
        s._replace(address=at) for s, at in zip(copy.segments, places.tolist(), strict=True)
    )
    return Call(
        tuple(parameters), values, addresses, allocations, blocks.astype("u8"), segments, count
    )


def _places(segments: Sequence[Segment]) -> NDArray[np.int64]:
    """The low bits of an address decide its place in the caches, so they stay."""
    places, free = [], _ZONE
    for segment in segments:
        places.append(free + segment.address % _STEP)
        free = ((places[-1] + len(segment.data)) // _STEP + 2) * _STEP
    return np.array(places, np.int64)


def from_arguments(parameters: Sequence[Parameter], arguments: Mapping[str, Any]) -> Call:
    if wrong := arguments.keys() ^ {each.name for each in parameters}:
        names = ", ".join(each.name for each in parameters)
        raise AtlasError(f"{min(wrong)} is missing or unknown. Give exactly these: {names}.")
    values, arrays = {}, {}
    for each in parameters:
        given = arguments[each.name]
        if each.is_pointer:
            arrays[each.name] = _array(each, given)
        elif isinstance(given, Real | np.bool_):
            values[each.name] = np.asarray(given).astype(each.element).item()
        else:
            raise AtlasError(f"{each.name} is {given!r}. Give a number.")
    spans = {name: byte_bounds(array) for name, array in arrays.items()}
    groups: list[list[int]] = []
    for start, stop in sorted(spans.values()):
        if groups and start < groups[-1][1]:
            groups[-1][1] = max(groups[-1][1], stop)
        else:
            groups.append([start, stop])
    # Each group has a filled page on either side, in which a stray store shows.
    page = mmap.PAGESIZE
    sizes = [((stop - start + start % 64) // page + 3) * page for start, stop in groups]
    shared, offsets = Shared(sum(sizes)), np.cumsum([0, *sizes]).tolist()
    memory = shared.view()
    memory[:] = _FILLER
    segments = [
        Segment(at, memory[at : at + n], shared, at) for at, n in zip(offsets, sizes, strict=False)
    ]
    places = _places(segments).tolist()
    allocations = {}
    for name, (start, stop) in spans.items():
        index = bisect_right(groups, start, key=lambda group: group[0]) - 1
        within = page + groups[index][0] % 64 + start - groups[index][0]
        segments[index].data[within : within + stop - start] = arrays[name].ravel().view("u1")
        allocations[name] = places[index] + within, stop - start
    for segment in segments:
        segment.data.flags.writeable = False
    addresses = {name: start for name, (start, _) in allocations.items()}
    blocks = np.array(sorted(allocations.values()), "u8").reshape(-1, 2)
    placed = tuple(s._replace(address=at) for s, at in zip(segments, places, strict=True))
    return Call(tuple(parameters), values, addresses, allocations, blocks, placed)


def _array(parameter: Parameter, given: object) -> NDArray[Any]:
    if parameter.indirect:
        raise AtlasError(
            f"{parameter.declaration} leads to pointers or structs, which an array cannot stand "
            "for. Capture a call from a run."
        )
    try:
        return np.ascontiguousarray(given, parameter.element)
    except (TypeError, ValueError):
        raise AtlasError(f"{parameter.name} is {given!r}. Give an array of numbers.") from None
