"""Progress of slow steps: silent when quick, visible when slow, and open to cancelling."""

import contextvars
import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

QUIET_SECONDS = 1.0
TICK_SECONDS = 0.2

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Status:
    """Where the innermost running step stands. `str()` gives one line for a person."""

    title: str
    note: str
    done: float
    total: float | None
    seconds: float

    @property
    def fraction(self) -> float | None:
        return min(self.done / self.total, 1.0) if self.total else None

    def __str__(self) -> str:
        share = "" if self.fraction is None else f" {self.fraction:.0%}"
        note = f": {self.note}" if self.note else ""
        return f"{self.title}{share}{note} ({self.seconds:.0f} s)"


Listener = Callable[[Status | None], None]


class Step:
    """A running step. Updating it is cheap, since a ticker does the drawing."""

    def __init__(self, title: str, total: float | None) -> None:
        self.title, self.total = title, total
        self._done, self._note, self._start = 0.0, "", time.monotonic()

    def advance(self, amount: float = 1) -> None:
        self._done += amount
        check()

    def note(self, text: str) -> None:
        self._note = text

    def status(self) -> Status:
        seconds = time.monotonic() - self._start
        return Status(self.title, self._note, self._done, self.total, seconds)


_listener = contextvars.ContextVar[Listener | None]("listener", default=None)
_cancels = contextvars.ContextVar[tuple[threading.Event, ...]]("cancels", default=())
_running = contextvars.ContextVar[list[Step] | None]("running", default=None)


def check() -> None:
    """Raise KeyboardInterrupt if the work has been cancelled. Long loops call this."""
    if any(cancel.is_set() for cancel in _cancels.get()):
        raise KeyboardInterrupt


@contextmanager
def listen(callback: Listener, cancel: threading.Event | None = None) -> Iterator[None]:
    """Send this context's steps to `callback` in place of the screen.

    It gets a Status when a step starts and a few times a second after that, from any thread,
    and None when the outermost step ends. Setting `cancel` makes `check` raise.
    """
    cancels = _cancels.get() + (() if cancel is None else (cancel,))
    with _bound(_listener, callback), _bound(_cancels, cancels), _bound(_running, None):
        yield


@contextmanager
def step(title: str, total: float | None = None) -> Iterator[Step]:
    """Announce a step that may be slow. Steps nest, and the innermost is shown."""
    check()
    current = Step(title, total)
    running = _running.get()
    if listener := _listener.get():
        listener(current.status())
    if running is None:
        running = [current]
        with _bound(_running, running), _ticker(running, listener):
            yield current
        return
    running.append(current)
    try:
        yield current
    finally:
        running.remove(current)


def cores() -> int:
    """How many processors this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def parallel(title: str, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Do `work` on each item, a thread for each core, as one step.

    The first failure or interrupt cancels the rest, which stop at their next `check`.
    """
    items = list(items)
    if len(items) == 1:
        with step(title):
            return [work(items[0])]
    stop = threading.Event()
    with (
        step(title, len(items)) as current,
        ThreadPoolExecutor(cores()) as pool,
        _bound(_cancels, (*_cancels.get(), stop)),
    ):
        try:
            futures = [pool.submit(contextvars.copy_context().run, work, item) for item in items]
            pending = set(futures)
            while pending:
                finished, pending = wait(pending, TICK_SECONDS, FIRST_COMPLETED)
                for future in finished:
                    future.result()
                current.advance(len(finished))
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


@contextmanager
def _bound(variable: contextvars.ContextVar, value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def _ticker(running: list[Step], listener: Listener | None) -> Iterator[None]:
    show = listener or _screen()
    if show is None:
        yield
        return
    over = threading.Event()

    def tick() -> None:
        pause = TICK_SECONDS if listener else QUIET_SECONDS
        while not over.wait(pause):
            show(running[-1].status())
            pause = TICK_SECONDS

    # The copied context tells a Jupyter kernel which cell the output belongs to.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(tick,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        show(None)


def notice(text: str) -> None:
    """Tell the user something that is no warning. A notebook would show stderr in red."""
    if not _in_notebook():
        print(text, file=sys.stderr)
    elif not _listener.get():  # A view that listens shows the step, and has no cell to write in.
        from IPython.display import display

        display({"text/plain": text}, raw=True)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _screen() -> Listener | None:
    if _in_notebook():
        return _NotebookLine()
    return _TerminalLine() if sys.stderr and sys.stderr.isatty() else None


class _TerminalLine:
    def __init__(self) -> None:
        self.drawn = False

    def __call__(self, status: Status | None) -> None:
        if status or self.drawn:
            line = str(status or "")[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
            self.drawn = True


class _NotebookLine:
    def __init__(self) -> None:
        self.handle: Any = None

    def __call__(self, status: Status | None) -> None:
        from IPython.display import display

        bundle = {"text/plain": str(status or "")}
        if self.handle:
            self.handle.update(bundle, raw=True)
        elif status:
            self.handle = display(bundle, raw=True, display_id=True)
