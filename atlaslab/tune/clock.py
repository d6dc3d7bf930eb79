"""The time that tuning has left."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from atlaslab import progress


class Clock:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._start = time.monotonic()
        self._end = self._start + seconds

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._start

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def shorten(self, seconds: float) -> None:
        """Leave at most this long."""
        self._end = min(self._end, time.monotonic() + seconds)

    @contextmanager
    def keeping(self, reserve: float) -> Iterator[None]:
        """Leave the block, stopping its compiler or variant, when only `reserve` is left."""
        over = threading.Event()
        timer = threading.Timer(max(self.left - reserve, 0), over.set)
        timer.daemon = True
        timer.start()
        try:
            with progress.listen(lambda status: None, over):
                yield
        except KeyboardInterrupt:
            if not over.is_set():
                raise
        finally:
            timer.cancel()
        progress.check()
