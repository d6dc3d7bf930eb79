"""What one entry of a loop or a frame took in and gave out."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_HEADER = struct.Struct("<4Q")
_MASKS = [(name, "u1", 8) for name in ("read", "written", "private")]
_LINE = np.dtype([("address", "<u8"), *_MASKS, ("before", "u1", 64), ("after", "u1", 64)])


class Ending(IntEnum):
    LEFT = 0  # a loop took an exit
    CUT = 1  # a loop had run as many iterations as were asked for
    COMPLETED = 2  # the program followed a frame to its end
    DIVERGED = 3  # it went another way


@dataclass(frozen=True, repr=False)
class Memory:
    """Runs of bytes, by their first address, in order."""

    spans: Mapping[int, bytes]

    def __len__(self) -> int:
        return sum(map(len, self.spans.values()))

    def by_byte(self) -> dict[int, int]:
        return {
            at: byte for start, data in self.spans.items() for at, byte in enumerate(data, start)
        }

    def __repr__(self) -> str:
        return f"<Memory: {len(self):,} bytes in {len(self.spans):,} spans>"


@dataclass(frozen=True)
class Snapshot:
    """Values are little-endian bytes, by their names in the IR."""

    ending: Ending
    #: For a loop, how often its header ran. For a frame, how many of its blocks did.
    steps: int
    inputs: Mapping[str, bytes]
    #: Of a loop that was cut short, what the next iteration starts with.
    outputs: Mapping[str, bytes]
    #: The bytes read before being written, as they were, and the bytes written, as they ended up.
    read: Memory
    written: Memory
    #: Which of a loop's exits was taken.
    exit: int | None = None
    #: Iterations of the same entry before these: the end of a long one is recorded separately.
    skipped: int = 0


class Record(NamedTuple):
    ending: Ending
    skipped: int
    position: int
    values: dict[Hashable, bytes]
    read: Memory
    written: Memory


def read_records(data: bytes, slots: Mapping[Hashable, slice], size: int) -> Iterator[Record]:
    """What runtime.c wrote, without a last record that the program's death left unfinished."""
    start = 0
    while start + _HEADER.size <= len(data):
        ending, skipped, position, count = _HEADER.unpack_from(data, start)
        values = start + _HEADER.size
        start = values + size + count * _LINE.itemsize
        if start > len(data):
            return
        lines = np.frombuffer(data, _LINE, count, values + size)
        lines = lines[np.argsort(lines["address"])]
        noted = {key: data[values : values + size][slot] for key, slot in slots.items()}
        memory = _memory(lines, "read", "before"), _memory(lines, "written", "after")
        yield Record(Ending(ending), skipped, position, noted, *memory)


def _memory(lines: NDArray[np.void], mask: str, content: str) -> Memory:
    chosen = np.unpackbits(lines[mask], axis=1, bitorder="little").view(bool)
    data = lines[content][chosen].tobytes()
    rows, offsets = np.nonzero(chosen)
    addresses = lines["address"][rows] + offsets.astype(np.uint64)
    starts = np.flatnonzero(np.diff(addresses, prepend=np.uint64(0)) != 1)
    bounds = zip(addresses[starts].tolist(), starts, [*starts[1:], len(data)], strict=False)
    return Memory({address: data[start:stop] for address, start, stop in bounds})
