"""Drain a running program's chunks out of shared memory, compressing them on spare cores."""

import mmap
import os
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.trace.compression import Compressor
from atlaslab.trace.store import Trace

# These mirror runtime.c.
CHUNK_BYTES = 1 << 18
STRIDE = 2 * CHUNK_BYTES
SLOTS, _BACKLOG = 4096, 64
_FREE, _WRITING, _HANDED_OVER = range(3)
_STREAMS, _USED, _HANDED, _DRAINED, _STOP, _STARVED, _CRASHED, _ADDRESS, _CALLER = range(9)
_STATE, _STREAM, _SEQUENCE, _LENGTH = range(4)

_MAX_WORKERS = 8
_PAUSE_SECONDS = 0.0005


class Crash(NamedTuple):
    stream: int
    addresses: tuple[int, ...]  # the fault's, then what may be its caller's


class Recorder:
    """Records from entering the `with` block to leaving it, by when the program must be dead."""

    def __init__(self, limit: int) -> None:
        self.trace = Trace()
        self.truncated = ""  # why recording stopped early
        self.crash: Crash | None = None
        self._limit = limit
        self._lock = threading.Lock()
        self._claimed: set[int] = set()
        self._over = threading.Event()
        self._cleanup = ExitStack()

    def __enter__(self) -> "Recorder":
        try:
            self.descriptor = os.memfd_create("atlaslab-trace")
            self._cleanup.callback(os.close, self.descriptor)
            os.ftruncate(self.descriptor, (SLOTS + 1) * STRIDE)
            self._memory = np.frombuffer(mmap.mmap(self.descriptor, 0), np.uint8)
        except OSError as error:
            self._cleanup.close()
            raise AtlasError(
                f"Cannot reserve room for the trace: {error.strerror}. It needs 2 GiB of address "
                "space, little of it used; raise `ulimit -f` or `ulimit -v`."
            ) from error
        self._header = self._memory[: 8 * (_CALLER + 1)].view(np.int64)
        self._slots = (
            self._memory[self._header.nbytes :][: 16 * SLOTS].view(np.int32).reshape(-1, 4)
        )
        workers = min(progress.cores(), _MAX_WORKERS)
        pool = self._cleanup.enter_context(ThreadPoolExecutor(workers))
        # All but the first wait for a backlog, which means that the program is about to stall
        # and leave its core idle.
        patience = [_BACKLOG // 2 * (n > 0) for n in range(workers)]
        try:
            self._workers = [pool.submit(self._work, each) for each in patience]
            return self
        except BaseException:  # An interrupt here would leave a worker that nothing stops.
            self._over.set()
            self._cleanup.close()
            raise

    def __exit__(self, *_: object) -> None:
        self._over.set()
        with self._cleanup:
            try:
                for worker in self._workers:
                    worker.result()
                self._drain_all()
            except OSError as error:
                raise AtlasError(
                    f"Cannot store the trace in {tempfile.gettempdir()}: {error.strerror}. "
                    "Make room there, set TMPDIR to another disk, or lower the run's `limit`."
                ) from error
        if self._header[_STARVED]:
            self.truncated = f"more than {SLOTS:,} threads were alive at once"
        if self._header[_ADDRESS]:
            stream, address, caller = self._header[_CRASHED:].tolist()
            self.crash = Crash(stream, (address, caller - 1))
        del self._memory, self._header, self._slots

    @property
    def failed(self) -> bool:
        return any(worker.done() for worker in self._workers)

    def _work(self, patience: int) -> None:
        compressor = Compressor(CHUNK_BYTES)
        header = self._header
        while not self._over.is_set():
            slot = self._claim() if header[_HANDED] - header[_DRAINED] > patience else None
            if slot is not None:
                self._drain(slot, compressor)
            elif patience:
                self._over.wait(4 * _PAUSE_SECONDS)
            else:
                time.sleep(_PAUSE_SECONDS)

    def _claim(self) -> int | None:
        """The oldest full chunk, so that a size limit leaves no gap early in a stream."""
        with self._lock:
            slots = self._slots[: self._header[_USED]]
            full = set(np.flatnonzero(slots[:, _STATE] == _HANDED_OVER).tolist()) - self._claimed
            if not full:
                return None
            slot = min(full, key=slots[:, _SEQUENCE].item)
            self._claimed.add(slot)
            return slot

    def _drain_all(self) -> None:
        compressor = Compressor(CHUNK_BYTES)
        slots = self._slots[: self._header[_USED]]
        # A slot that was taken in the instant of a kill has no length yet, and holds nothing.
        held = np.flatnonzero((slots[:, _STATE] != _FREE) & (slots[:, _LENGTH] != 0))
        for slot in held[np.argsort(slots[held, _SEQUENCE])]:
            self._drain(int(slot), compressor)

    def _drain(self, slot: int, compressor: Compressor) -> None:
        _, stream, sequence, length = self._slots[slot].tolist()
        chunk = self._memory[(slot + 1) * STRIDE :][:STRIDE]
        if length < 0:
            # The reader stops at the zero word behind the last record, and pads with zeros.
            length = len(chunk[: CHUNK_BYTES + 4096].tobytes().rstrip(b"\0"))
        # A copy in order fetches it from the program's core sooner than the search would.
        compressed = compressor.compress(chunk[:length].tobytes())
        with self._lock:
            if self.trace.size + len(compressed) > self._limit:
                self.truncated = f"the trace reached its limit of {self._limit:,} bytes"
                self._header[_STOP] = 1
            else:
                self.trace.add(stream, sequence, compressed)
            self._slots[slot, _LENGTH] = 0
            self._slots[slot, _STATE] = _FREE
            self._header[_DRAINED] += 1
            self._claimed.discard(slot)
