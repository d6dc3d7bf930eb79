"""The Python side of a main-area tab: it runs what the form asks for, and hosts the explorer."""

import dataclasses
import functools
import os
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import traitlets

from atlaslab.kernels.thresholds import Thresholds
from atlaslab.toolchain.flags import split_words
from atlaslab.trace.file import open as open_run
from atlaslab.trace.program import load
from atlaslab.trace.run import Run
from atlaslab.views.base import View, request
from atlaslab.views.explorer import Explorer


class Workbench(View):
    bundle = "workbench"

    shown = traitlets.Unicode().tag(sync=True)
    sources = traitlets.List(traitlets.Unicode()).tag(sync=True)
    """The files that the shown run was built from, so that saving one can offer a new run."""

    def __init__(self) -> None:
        self.explorer: Explorer | None = None
        self._latest = object()
        self._opened: tuple[str, int] | None = None
        super().__init__()

    @request
    def explore(
        self,
        paths: list[str],
        args: str,
        flags: str,
        opt: int,
        stdin: str,
        main: str,
        timeout: float | None,
        thresholds: dict[str, Any],
    ) -> None:
        def run() -> Run:
            words = split_words(args)
            program = load(paths, flags=flags, opt=opt, main=main.strip() or None)
            return program.run(*words, stdin=stdin or None, timeout=timeout)

        self._replace_run(run, thresholds)

    @request
    def open_saved(self, path: str, thresholds: dict[str, Any]) -> None:
        """Show a saved run, unless it is showing already, as it is after a page reload."""
        file = Path(path)
        version = (path, file.stat().st_mtime_ns if file.exists() else 0)
        if version != self._opened or not self.explorer:
            self._opened = version
            self._replace_run(lambda: open_run(file), thresholds)

    def _replace_run(self, get_run: Callable[[], Run], defaults: dict[str, Any]) -> None:
        self._latest = turn = object()
        thresholds = self.explorer.thresholds if self.explorer else Thresholds(**defaults)
        runs: list[Run] = []

        # The analysis is a job of its own, so that a cancelled run still shows its trace so far.
        def analyse(_done: Future[None]) -> None:
            if runs and turn is self._latest:
                self.background(lambda: self._show(runs.pop(), thresholds, turn), "run")

        self.background(lambda: runs.append(get_run()), "run").add_done_callback(analyse)

    def _show(self, run: Run, thresholds: Thresholds, turn: object) -> None:
        explorer = Explorer(run, **dataclasses.asdict(thresholds))
        if turn is not self._latest:
            explorer.close()
            return
        earlier, self.explorer = self.explorer, explorer
        self.sources = [os.path.relpath(file) for file in run.code.sources]
        self.shown = self.adopt(explorer)
        if earlier:
            earlier.close()


@functools.cache
def identity() -> str:
    """The model id of this Jupyter kernel's one Workbench, by which its tab finds it."""
    return Workbench().model_id
