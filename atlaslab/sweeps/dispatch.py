"""Hands out a sweep's points in batches, one for each worker thread at a time."""

import contextlib
import json
import queue
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import NamedTuple

from distributed import Client, Future, KilledWorker

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.sweeps import inputs
from atlaslab.sweeps.grid import Choice
from atlaslab.sweeps.job import BATCH_SECONDS, Job, Report, run_batch
from atlaslab.sweeps.results import Failure, Outcome

MOST_DEATHS = 2
DIED = Failure("WorkerDied: this point crashed its worker, or used up the memory")


class Batch(NamedTuple):
    outcomes: dict[int, Outcome]
    inputs: list[inputs.Input]


class Dispatcher:
    def __init__(self, client: Client, tend: Callable[[], None], step: progress.Step) -> None:
        """`tend` is called a few times a second, to replace workers that have died."""
        self._client, self._tend, self._step = client, tend, step
        self._name = f"atlaslab-sweep-{uuid.uuid4().hex}"
        self._flying: dict[Future, list[int]] = {}
        self._landed: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._known: dict[str, int] = {}
        self._deaths = Counter[int]()
        self._size = 1

    def changed(self, recorded: set[inputs.Input]) -> str | None:
        """One of the recorded inputs that some worker now finds to be different."""
        with _connected():
            while not self._threads():
                self._wait()
            answers = self._client.run(inputs.changed, sorted(recorded), on_error="return")
        return next((str(answer) for answer in answers.values() if answer), None)

    def run(
        self, packed: bytes, choices: Sequence[Choice], wanted: list[int]
    ) -> Generator[Batch, None, None]:
        waiting = deque(wanted)
        try:
            with _connected():
                self._install(packed)
                while waiting or self._flying:
                    threads = self._threads()
                    # A cluster that grows on demand has to see a task before it starts a worker.
                    while waiting and len(self._flying) < max(threads, 1):
                        self._submit(self._take(waiting, threads), choices)
                    if future := self._wait():
                        yield from self._collect(future, waiting)
        finally:
            with contextlib.suppress(Exception):  # The cluster may be gone.
                self._client.cancel(list(self._flying))
                self._client.unregister_worker_plugin(self._name)

    def _install(self, packed: bytes) -> None:
        job = Job(packed)
        for attempts_left in reversed(range(3)):
            try:
                self._client.register_plugin(job, self._name)
                return
            except ImportError as error:
                raise _not_installed(error) from error
            except OSError:  # A worker died just now.
                if not attempts_left:
                    raise

    def _threads(self) -> int:
        self._tend()
        threads = sum(self._client.nthreads().values())
        self._step.note("" if threads else "waiting for a worker")
        return threads

    def _wait(self) -> Future | None:
        progress.check()
        with contextlib.suppress(queue.Empty):
            return self._landed.get(timeout=progress.TICK_SECONDS / 2)
        return None

    def _take(self, waiting: deque[int], threads: int) -> list[int]:
        """A point that may have killed a worker goes alone."""
        size = min(self._size, -(-len(waiting) // max(threads, 1)))
        batch = [waiting.popleft()]
        while len(batch) < size and not (self._deaths[batch[0]] or self._deaths[waiting[0]]):
            batch.append(waiting.popleft())
        return batch

    def _submit(self, batch: list[int], choices: Sequence[Choice]) -> None:
        arguments = self._name, _Opaque([choices[index] for index in batch], dict(self._known))
        future = self._client.submit(_call, *arguments, key=f"sweep-{uuid.uuid4().hex}")
        self._flying[future] = batch
        future.add_done_callback(self._landed.put)

    def _collect(self, future: Future, waiting: deque[int]) -> Iterator[Batch]:
        if future.status in ("lost", "pending"):  # Its worker died, and Dask is doing it again.
            self._client.cancel(future)
            waiting.extendleft(reversed(self._flying.pop(future)))
            return
        batch = self._flying.pop(future)
        try:
            worker, heard, report = future.result()
        except KilledWorker:
            self._deaths.update(batch)
            if len(batch) == 1 and self._deaths[batch[0]] >= MOST_DEATHS:
                yield Batch({batch[0]: DIED}, [])
            else:
                waiting.extendleft(reversed(batch))
            return
        except ImportError as error:
            raise _not_installed(error) from error
        if report.refusal:
            raise AtlasError(
                f"A worker cannot load the function: {report.refusal}. Give the workers the "
                "same version of Python and the same packages as here."
            )
        self._known[worker], done = heard, len(report.outcomes)
        waiting.extendleft(reversed(batch[done:]))
        self._size = max(1, min(8 * done, int(done * BATCH_SECONDS / max(report.seconds, 1e-6))))
        outcomes = [json.loads(each) if isinstance(each, str) else each for each in report.outcomes]
        yield Batch(dict(zip(batch, outcomes, strict=False)), report.inputs)
        if report.interrupted:
            raise KeyboardInterrupt


class _Opaque:
    """Dask searches lists and dictionaries for tasks, item by item, but not an object."""

    def __init__(self, choices: list[Choice], known: dict[str, int]) -> None:
        self.choices, self.known = choices, known


def _call(name: str, given: _Opaque) -> tuple[str, int, Report]:
    return run_batch(name, given.choices, given.known)


def _not_installed(error: ImportError) -> AtlasError:
    return AtlasError(
        f"The cluster lacks a package: {error}. Install this version of AtlasLab for its "
        "scheduler and its workers."
    )


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except (OSError, CancelledError) as error:
        raise AtlasError(
            f"The connection to the cluster was lost ({error}). Connect again and repeat the "
            "call, which resumes the sweep."
        ) from error
