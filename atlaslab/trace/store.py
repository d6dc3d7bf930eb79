"""A trace at rest: compressed chunks, in memory while small and in a temporary file after."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import NamedTuple

import zstandard

_IN_MEMORY_BYTES = 16 << 20
_BATCH = 8  # chunks that are decompressed ahead


class Chunk(NamedTuple):
    stream: int
    sequence: int
    offset: int
    size: int


class Trace:
    """Chunks are added in any order, from any thread, and read back stream by stream."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._chunks: list[Chunk] = []
        self.size = 0  # compressed bytes

    def add(self, stream: int, sequence: int, compressed: bytes) -> None:
        with self._lock:
            self._file.seek(self.size)
            rest = memoryview(compressed)
            while rest:  # A full disk first cuts a write short, and fails the next.
                rest = rest[self._file.write(rest) :]
            self._chunks.append(Chunk(stream, sequence, self.size, len(compressed)))
            self.size += len(compressed)

    def chunks(self) -> list[Chunk]:
        """Each stream's chunks in order, up to the first that a size limit kept out."""
        return [
            chunk
            for _, chunks in groupby(sorted(self._chunks), lambda chunk: chunk.stream)
            for position, chunk in enumerate(chunks)
            if chunk.sequence == position
        ]

    def compressed(self, chunk: Chunk) -> bytes:
        with self._lock:
            self._file.seek(chunk.offset)
            return self._file.read(chunk.size)

    def read(self, largest: int) -> Iterator[tuple[int, bytes]]:
        """The stream and the bytes of each chunk, decompressed ahead on another core."""
        chunks = self.chunks()
        decompressor = zstandard.ZstdDecompressor()

        def batch(start: int) -> list[tuple[int, bytes]]:
            return [
                (chunk.stream, decompressor.stream_reader(self.compressed(chunk)).read(largest))
                for chunk in chunks[start : start + _BATCH]
            ]

        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(batch, 0)
            for start in range(0, len(chunks), _BATCH):
                ready, ahead = ahead.result(), pool.submit(batch, start + _BATCH)
                yield from ready
