"""A view's background work: a thread for each job, with progress and cancelling."""

import contextvars
import math
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

from atlaslab import progress

T = TypeVar("T")


@dataclass(eq=False)
class _Job:
    key: Hashable
    hidden: bool
    cancel: threading.Event = field(default_factory=threading.Event)
    status: progress.Status | None = None


class Jobs:
    def __init__(self, show: Callable[[dict[str, Any] | None], None]) -> None:
        """`show` gets the progress of the oldest running job, and None when none is left."""
        self._show = show
        self._running: list[_Job] = []
        self._lock = threading.RLock()

    def start(self, work: Callable[[], T], key: Hashable = None, delay: float = 0) -> Future[T]:
        """Start `work`, cancelling earlier jobs with the same key. That cancels their futures.

        Its progress shows after `delay` seconds, which may be infinite.
        """
        job, future = _Job(key, hidden=delay > 0), Future[T]()
        with self._lock:
            for earlier in self._running:
                if key is not None and earlier.key == key:
                    earlier.cancel.set()
            self._running.append(job)
        self._report(job, None)
        if 0 < delay < math.inf:
            timer = threading.Timer(delay, contextvars.copy_context().run, (self._reveal, job))
            timer.daemon = True
            timer.start()
            future.add_done_callback(lambda _: timer.cancel())
        # The copied context tells a Jupyter kernel where the thread's messages belong.
        run = contextvars.copy_context().run
        threading.Thread(target=run, args=(self._run, job, work, future), daemon=True).start()
        return future

    def cancel(self) -> None:
        with self._lock:
            for job in self._running:
                job.cancel.set()

    def _run(self, job: _Job, work: Callable[[], Any], future: Future) -> None:
        try:
            try:
                with progress.listen(lambda status: self._report(job, status), job.cancel):
                    result = work()
                    progress.check()
            finally:
                with self._lock:
                    self._running.remove(job)
                self._report(job, None)
        except KeyboardInterrupt:
            future.cancel()
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    def _reveal(self, job: _Job) -> None:
        with self._lock:
            job.hidden = False
            self._report(job, job.status)

    def _report(self, job: _Job, status: progress.Status | None) -> None:
        with self._lock:
            job.status = status
            oldest = next((each for each in self._running if not each.hidden), None)
            if oldest is None:
                self._show(None)
            elif shown := oldest.status:
                self._show({"text": str(shown), "fraction": shown.fraction})
            else:
                self._show({"text": "Working", "fraction": None})
