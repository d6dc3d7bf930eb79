"""One call of `al.sweep`, from its grid to its table."""

import contextlib
import functools
import importlib
import itertools
import logging
import sys
import uuid
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from atlaslab import progress
from atlaslab.errors import AtlasError
from atlaslab.sweeps import parcel
from atlaslab.sweeps.fingerprint import fingerprints
from atlaslab.sweeps.grid import Grid, check_call, grid_of
from atlaslab.sweeps.journal import Journal
from atlaslab.sweeps.local import LocalWorkers, local_workers
from atlaslab.sweeps.results import Failure, Outcome, table_of
from atlaslab.toolchain import cache

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

    from atlaslab.sweeps.dispatch import Dispatcher

_log = logging.getLogger(__name__)
# The sweep behind each table that is still in use, by the identity in its `attrs`.
_sweeps: dict[str, "Sweep"] = {}


def sweep(
    function: Callable[..., Any],
    grid: Any,
    client: "Client | None" = None,
    *,
    workers: int | None = None,
    resume: bool = True,
    keep: bool = False,
    plot: bool = True,
) -> "pd.DataFrame":
    """Call `function(**point)` at each point of `grid`, in parallel, and return a tidy table.

    `grid` maps each parameter to its values, or lists the points as dictionaries. The table has a
    column for each parameter, one for each result, and "error", which is empty unless the point
    failed. The function returns a value, a dictionary, or a table for several rows.

    client: a `distributed.Client`. Without one, `workers` local processes work: one for each core.
    resume: go on where the same call was interrupted, if its code and its inputs are unchanged.
    keep: keep the stored points of a finished sweep too, for use in a larger grid.
    plot: in a notebook, draw the points as they arrive.
    """
    points = grid_of(grid)
    check_call(function, list(points.axes))
    _check_cluster(client, workers)
    session = Sweep(function, points)
    with _shown(session, plot):
        session.run(client, workers, resume, keep)
    table = session.table()
    _sweeps[session.identity] = session
    weakref.finalize(table, _sweeps.pop, session.identity)
    return table


def sweep_of(table: "pd.DataFrame") -> "Sweep | None":
    return _sweeps.get(table.attrs.get("sweep", {}).get("identity"))


class Sweep:
    """A sweep's state, which a view may read from another thread while it runs."""

    def __init__(self, function: Callable[..., Any], grid: Grid) -> None:
        name = getattr(function, "__name__", "")
        self.title = f"Sweep of {name if name.isidentifier() else ', '.join(grid.axes)}"
        self.identity, self.grid = uuid.uuid4().hex, grid
        self.packed = parcel.pack(function, grid.axes)
        self.outcomes: dict[int, Outcome] = {}
        self.resumed = self.failed = 0
        self.note = ""  # why earlier points were not used, or these are not stored
        self._function: Callable[..., Any] | None = function
        self._journal: Journal | None = None
        self._digests: list[list[str]] = []

    def table(self) -> "pd.DataFrame":
        table = table_of(self.grid, self.outcomes.copy())
        about = {"parameters": list(self.grid.axes), "resumed": self.resumed}
        table.attrs["sweep"] = about | {"identity": self.identity}
        return table

    def run(self, client: "Client | None", workers: int | None, resume: bool, keep: bool) -> None:
        total = len(self.grid.choices)
        try:
            with progress.step(self.title, total) as step, contextlib.ExitStack() as stack:
                local = None if client else stack.enter_context(local_workers(workers))
                from atlaslab.sweeps.dispatch import Dispatcher

                if local:
                    dispatcher = Dispatcher(local.client, local.tend, step)
                else:
                    assert client is not None
                    dispatcher = Dispatcher(client, lambda: None, step)
                if resume:
                    self._resume(dispatcher)
                self._function = None
                step.advance(self.resumed)
                self._work(dispatcher, local, step)
        except KeyboardInterrupt as interrupt:
            if self._journal:
                stored = len(self.outcomes) - self.failed
                interrupt.add_note(
                    f"{stored:,} of {total:,} points are stored. Repeat the call to resume."
                )
            raise
        if self._journal and not keep:
            self._journal.remove()

    def _resume(self, dispatcher: "Dispatcher") -> None:
        try:
            whole, self._digests = fingerprints(self._function, self.grid.axes)
        except Exception as error:
            self._say(f"This sweep cannot be resumed, since changes would go unnoticed: {error}.")
            return
        journal = Journal(cache.digest(whole, Path.cwd()))
        journal.read()
        if journal.points and (culprit := dispatcher.changed(journal.inputs)):
            self._say(f"The sweep starts afresh, since {culprit} has changed.")
            journal.remove()
        for index in range(len(self.grid.choices) if journal.points else 0):
            if (rows := journal.points.get(self._key(index))) is not None:
                self.outcomes[index] = rows
        self._journal, self.resumed = journal, len(self.outcomes)

    def _key(self, index: int) -> str:
        choice = self.grid.choices[index]
        values = (digests[at] for digests, at in zip(self._digests, choice, strict=True))
        # Equal points are repeated trials, each with a result of its own.
        return cache.digest(sorted(zip(self.grid.axes, values, strict=True)), self._repeat[index])

    @functools.cached_property
    def _repeat(self) -> list[int]:
        counters = defaultdict[tuple[str, ...], Iterator[int]](itertools.count)
        return [
            next(counters[tuple(map(list.__getitem__, self._digests, choice))])
            for choice in self.grid.choices
        ]

    def _work(
        self, dispatcher: "Dispatcher", local: LocalWorkers | None, step: progress.Step
    ) -> None:
        wanted = [index for index in range(len(self.grid.choices)) if index not in self.outcomes]
        with contextlib.closing(dispatcher.run(self.packed, self.grid.choices, wanted)) as batches:
            for outcomes, inputs in batches:
                # A failure is not stored, since its cause may have gone by the next time.
                good = {i: rows for i, rows in outcomes.items() if not isinstance(rows, Failure)}
                if self._journal:
                    self._journal.add(inputs, {self._key(i): rows for i, rows in good.items()})
                if local and any(path.endswith((".py", ".so")) for path, _ in inputs):
                    local.reusable = False  # They would not load it again after an edit.
                self.outcomes |= outcomes
                self.failed += len(outcomes) - len(good)
                step.advance(len(outcomes))

    def _say(self, note: str) -> None:
        self.note = note
        _log.warning(note)


def _check_cluster(client: Any, workers: Any) -> None:
    if workers is not None and (not isinstance(workers, int) or not 1 <= workers <= 1024):
        raise AtlasError(f"workers is {workers!r}, but must be a whole number from 1 to 1,024.")
    if client is None:
        return
    from distributed import Client

    if not isinstance(client, Client) or client.asynchronous or client.status != "running":
        raise AtlasError(
            "client must be an open, synchronous distributed.Client. Make one with "
            "Client(address), or leave it out to work on this machine."
        )
    if workers is not None:
        raise AtlasError("workers is for a local sweep. Give either it or client.")


def _shown(session: Sweep, plot: bool) -> contextlib.AbstractContextManager[object]:
    ipython = sys.modules.get("IPython")
    if plot and ipython and hasattr(ipython.get_ipython(), "kernel"):
        # Reached by name, as rich display is, since the views lie above this layer.
        return importlib.import_module("atlaslab.views.sweep").live(session)
    return contextlib.nullcontext()
