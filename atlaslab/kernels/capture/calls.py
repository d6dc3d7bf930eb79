"""Capturing whole calls of a function: their sizes, and the memory that some of them can reach."""

from __future__ import annotations

import mmap
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from atlaslab.kernels.capture.rerun import run_again
from atlaslab.trace.launch import Ending, Invocation

RUNTIME = [Path(__file__).with_name(name) for name in ("calls.c", "blocks.c", "calls.h")]
MOST_CALLS = 64
MOST_BYTES = 4 << 30
_SLOTS = 8192
_SETTINGS = ("words", "globals", "anchor", "most_copies", "most_bytes", "last_entry")
_RESULTS = ("calls", "entries", "sizes", "copies", "end", "too_large", "copying")
_HEADER = np.dtype(
    [
        *((name, "u8") for name in _SETTINGS),
        ("wanted", "u8", MOST_CALLS),
        *((name, "u8") for name in ("stop_when_copied", *_RESULTS)),
    ]
)

Words = NDArray[np.uint64]


class Role(IntEnum):
    """What a call's word is, as in calls.c."""

    PLAIN = 0
    SIZE = 1
    POINTER = 2
    POINTERS = 3


class Shared:
    """A file in memory that other processes can map. It goes with its last reference."""

    def __init__(self, size: int = 0) -> None:
        self.file: IO[bytes] = os.fdopen(os.memfd_create("atlaslab"), "r+b", buffering=0)
        self.file.truncate(size)

    def view(self) -> NDArray[np.uint8]:
        """Its bytes, for as long as it is now."""
        if not os.fstat(self.file.fileno()).st_size:
            return np.zeros(0, np.uint8)
        return np.frombuffer(mmap.mmap(self.file.fileno(), 0), np.uint8)

    def __del__(self) -> None:
        if hasattr(self, "file"):
            self.file.close()


class Segment(NamedTuple):
    """Whole pages of a call's memory, and where a file holds them."""

    address: int
    data: NDArray[np.uint8]
    shared: Shared
    offset: int


class Copy(NamedTuple):
    key: int
    words: Words
    #: The start and size of each word's allocation, and of all that were reached.
    own: Words
    blocks: Words
    segments: tuple[Segment, ...]
    has_pointers: bool


@dataclass(frozen=True)
class Census:
    """`sizes` has a row for each size: key, count, timed, nanoseconds, values and varied."""

    sizes: NDArray[np.void]
    copies: tuple[Copy, ...]
    complete: bool
    #: The bytes of a call that was too large to copy, if there was one.
    too_large: int
    ending: Ending


class Request(NamedTuple):
    words: int
    copies: int
    #: How long to go on counting after the first call. With 0 the copies are all that matters.
    seconds: float
    #: The sizes to copy, by key. Without any, the first that come.
    wanted: Sequence[int] = ()
    #: How often the loop is entered in all, or 0.
    entries: int = 0


def capture_calls(
    executable: Path, invocation: Invocation, title: str, request: Request, patience: float
) -> Census:
    """Runs a program that was linked with RUNTIME. It may take `patience` to its first call."""
    anchor, variables = _globals(executable)
    counts = [(name, "u8") for name in ("key", "count", "timed", "nanoseconds")]
    row = np.dtype([*counts, *((name, "u8", (request.words,)) for name in ("values", "varied"))])
    table = _HEADER.itemsize + variables.nbytes
    first = table + _SLOTS * row.itemsize
    shared = Shared(first)
    memory = shared.view()
    memory[_HEADER.itemsize : table] = variables.ravel().view(np.uint8)
    header: Any = memory[: _HEADER.itemsize].view(_HEADER)[0]
    settings = request.words, len(variables), anchor, request.copies, MOST_BYTES, request.entries
    for name, value in zip(_SETTINGS, settings, strict=True):
        header[name] = value
    header["wanted"][: len(request.wanted)] = request.wanted
    header["stop_when_copied"] = bool(request.wanted) or not request.seconds
    header["end"] = first
    deadline, called = time.monotonic() + patience, False

    def has_enough() -> bool:
        nonlocal deadline, called
        if header["copying"]:
            return False
        if not called and (header["copies"] or header["too_large"]) and not request.wanted:
            deadline, called = time.monotonic() + request.seconds, True
        return time.monotonic() >= deadline

    ending = run_again(executable, invocation, title, shared.file, has_enough=has_enough)
    sizes = memory[table:first].view(row)
    cut = header["stop_when_copied"] and header["copies"] == request.copies
    complete = ending.exit_code >= 0 and not cut and sizes["count"].sum() == header["calls"]
    copies = tuple(_copies(shared, first, int(header["copies"]), request.words))
    return Census(
        sizes[sizes["count"] > 0], copies, bool(complete), int(header["too_large"]), ending
    )


def _copies(shared: Shared, at: int, count: int, words: int) -> Iterator[Copy]:
    memory = shared.view()
    memory.flags.writeable = False
    for _ in range(count):
        key, blocks, segments, has_pointers, data, following = (
            memory[at : at + 48].view("u8").tolist()
        )
        rest = memory[at + 48 : at + 48 + 8 * (3 * words + 2 * blocks + 2 * segments)].view("u8")
        own, reached, spans = np.split(rest[words:].reshape(-1, 2), [words, words + blocks])
        pieces = []
        for address, size in spans.tolist():
            pieces.append(Segment(address, memory[data : data + size], shared, data))
            data += size
        yield Copy(key, rest[:words], own, reached, tuple(pieces), bool(has_pointers))
        at = following


def _globals(executable: Path) -> tuple[int, Words]:
    """The address of the runtime's anchor, and the start and size of each of the variables."""
    from elftools.elf.elffile import ELFFile

    with executable.open("rb") as file:
        table: Any = ELFFile(file).get_section_by_name(".symtab")
        entry = [("name", "u4"), ("info", "u1"), ("rest", "V3"), ("start", "u8"), ("size", "u8")]
        symbols = np.frombuffer(table.data(), entry)
        name = table.stringtable.data().index(b"atlaslab_calls_anchor\0")
    objects = symbols[(symbols["info"] & 15 == 1) & (symbols["size"] > 0)]
    anchor = int(objects["start"][objects["name"] == name][0])
    return anchor, np.stack([objects["start"], objects["size"]], axis=1)
