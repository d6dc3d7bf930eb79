"""A sweep as a worker sees it."""

import json
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from distributed import Worker, WorkerPlugin, get_worker

from atlaslab import progress
from atlaslab.sweeps import inputs, parcel
from atlaslab.sweeps.grid import Axes, Choice, point_at
from atlaslab.sweeps.results import Failure, failure_of, rows_of

BATCH_SECONDS = 0.25


class Report(NamedTuple):
    """How the first few points of a batch went."""

    outcomes: list[str | Failure]  # rows as JSON
    inputs: list[inputs.Input]
    seconds: float
    interrupted: bool = False
    refusal: str = ""  # why the function could not be unpacked


class Job(WorkerPlugin):
    """As a plug-in, the scheduler gives it once to each worker, those that join later included."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def setup(self, worker: Worker) -> None:
        self._lock, self._cancel = threading.Lock(), threading.Event()
        self._watch: inputs.Watch | None = None
        self._contents: tuple[Callable[..., Any], Axes] | None = None

    def teardown(self, worker: Worker) -> None:
        self._cancel.set()

    def run(self, choices: list[Choice], known: dict[str, int]) -> Report:
        """Work for a moment. The client asks again for the points that are left over."""
        with self._lock:
            watch = self._watch = self._watch or inputs.Watch()
            try:
                with watch.active():
                    self._contents = self._contents or parcel.unpack(self._packed)
            except Exception as error:
                return Report([], [], 0, refusal=failure_of(error).message)
            function, axes = self._contents
            self._packed = b""
        outcomes: list[str | Failure] = []
        start, interrupted = time.monotonic(), False
        with watch.active(), progress.listen(lambda status: None, self._cancel):
            for choice in choices:
                try:
                    progress.check()
                    outcomes.append(json.dumps(rows_of(function(**point_at(axes, choice)))))
                except KeyboardInterrupt:
                    interrupted = True
                except BaseException as error:
                    outcomes.append(failure_of(error))
                if interrupted or time.monotonic() - start > BATCH_SECONDS:
                    break
        found = watch.since(known.get(get_worker().id, 0))
        return Report(outcomes, found, time.monotonic() - start, interrupted)


def run_batch(name: str, choices: list[Choice], known: dict[str, int]) -> tuple[str, int, Report]:
    """`known` has, for each worker, how many of its inputs the client has heard of."""
    worker = get_worker()
    report = cast(Job, worker.plugins[name]).run(choices, known)
    return worker.id, known.get(worker.id, 0) + len(report.inputs), report
