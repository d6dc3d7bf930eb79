"""The time that tuning has left."""

import threading
import time
from collections.abc import Callable, Iterator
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
    def keeping(self, reserve: Callable[[], float]) -> Iterator[None]:
        """Leave the block, stopping its compiler or variant, when only `reserve()` is left.

        It is asked again, from another thread, when that time comes, so it may shrink meanwhile.
        """
        over, ended = threading.Event(), threading.Event()

        def watch() -> None:
            while (spare := self.left - reserve()) > 0:
                if ended.wait(min(spare, threading.TIMEOUT_MAX)):
                    return
            over.set()

        threading.Thread(target=watch, daemon=True).start()
        try:
            with progress.listen(lambda status: None, over):
                yield
        except KeyboardInterrupt:
            if not over.is_set():
                raise
        finally:
            ended.set()
        progress.check()
