"""The search over intervals and corners."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from time import monotonic

from ... import progress
from ...errors import AtlasError
from ..architecture import Cgra
from ..graph import Dfg, Edge, Node
from ..mapping import Mapping
from .attempt import Attempt, Task
from .bounds import bounds, refuse_if_hopeless
from .corners import Corner, corners
from .fabric import Fabric
from .outcome import OBSTACLES, Search, Trial

_REMEDIES = {
    "tiles": "Let more tiles run them",
    "time": "Place the units that it needs closer together",
    "links": "Give the array more links, or disable fewer tiles",
    "registers": "Give the array more tiles or registers, or unroll less",
}


@cache
def warm_up() -> None:
    """Compile the search, or load it, outside the time that a caller allows for mapping."""
    with progress.step("Compiling the mapper, once after installing") as step:
        graph = Dfg("sum", (Node("add"),), (Edge(0, 0, 1),))
        Searcher(graph, Cgra(1, 1), 0, math.inf).run(step)


class Searcher:
    """Finds the least interval that any attempt reaches."""

    def __init__(self, graph: Dfg, cgra: Cgra, seed: int, seconds: float) -> None:
        self.seconds, self.deadline = seconds, monotonic() + seconds
        self._reserve = seconds / 3 if math.isfinite(seconds) else 0.0  # kept until one is found
        self.task = Task(graph, cgra, seed)
        refuse_if_hopeless(self.task)
        self.whole = Fabric(self.task.needs, cgra.rows, cgra.cols)
        self.record = Search(tuple(bounds(self.task, self.whole)), seed=seed)
        self.best: Mapping | None = None
        # A spatial array's tiles keep one configuration, however long the interval.
        self.depth = None if cgra.spatial else cgra.depth
        bound = self.record.tightest
        if self.depth and bound.ii > self.depth:
            raise AtlasError(
                f"{graph.name} needs {bound.ii} configuration words a tile, as {bound.reason}, but "
                f"the {cgra} has depth={self.depth}. Raise the depth or map a smaller graph."
            )

    def run(self, step: progress.Step) -> Mapping:
        cgra, least = self.task.cgra, self.record.tightest.ii
        everything = Corner(self.record.min_ii, cgra.rows, cgra.cols)
        listed = corners(self.task)
        try:
            for corner in listed:
                if not self.best or self.best.ii > max(least, corner.ii):
                    self._climb(corner, step)
            if not self.best and everything not in listed:
                self._climb(everything, step)
        except TimeoutError:
            self.record = replace(self.record, timed_out=True)
            if not self.best:
                self._settle(listed[0] if listed else everything, step)
        if not self.best:
            raise AtlasError(self._failure())
        return replace(self.best, search=self.record)

    def _settle(self, corner: Corner, step: progress.Step) -> None:
        """Spend the reserve on a generous interval, and then halve the gap while time lasts.

        On a large graph, an attempt with a few cycles to spare is far quicker than one that fails.
        """
        self._reserve = 0.0
        tried = max((trial.ii for trial in self.record.trials), default=corner.ii)
        with suppress(TimeoutError):
            self._climb(corner, step, start=min(2 * tried, self.depth or 2 * tried))
            while self.best and not self.task.graph.once and (above := self.best.ii) > tried + 1:
                self._climb(corner, step, start=(tried + above + 1) // 2)
                if self.best.ii == above:
                    break

    def _climb(self, corner: Corner, step: progress.Step, start: int = 1) -> None:
        """Raise the interval on one corner until an attempt succeeds, or could not be the best."""
        task, whole = self.task, self.whole
        is_whole = (corner.rows, corner.cols) == (whole.rows, whole.cols)
        fabric = whole if is_whole else Fabric(task.needs, corner.rows, corner.cols)
        try:
            least = max(bound.ii for bound in bounds(task, fabric))
        except AtlasError:
            return
        intervals = list(self._intervals(max(least, start), corner))
        for ii in intervals:
            least = least if task.graph.once else ii
            if self.best and least >= self.best.ii:
                return
            step.note(f"interval {ii}" + (f", best so far {self.best.ii}" if self.best else ""))
            attempt = Attempt(task, fabric, ii)
            for _ in self._watched(attempt):
                least = max(least, attempt.listed_length)
                if self.best and least >= self.best.ii:
                    return
            trial = self._note(attempt)
            if attempt.solved:
                # Should repairs shorten a frame, it idles for the difference. Otherwise a larger
                # array, which stops early above, could miss what a smaller one finds.
                found = attempt.mapping()
                found = replace(found, ii=max(found.ii, least))
                if found.ii < (self.best.ii if self.best else (self.depth or found.ii) + 1):
                    self.best, self.record = found, replace(self.record, winner=trial)
                return
            if attempt.swamped and ii == intervals[0]:
                # If even the longest interval leaves far too few registers, none between will do.
                longest = Attempt(task, fabric, intervals[-1])
                if "route" not in self._watched(longest) and longest.swamped:
                    self._note(longest)
                    return

    def _watched(self, attempt: Attempt) -> Iterator[str]:
        for phase in attempt.run():
            progress.check()
            stop = self.deadline - (0 if self.best else self._reserve)
            if not attempt.solved and monotonic() > stop:
                raise TimeoutError
            yield phase

    def _note(self, attempt: Attempt) -> Trial:
        trial = Trial(attempt.ii, attempt.fabric.rows, attempt.fabric.cols, attempt.obstacle)
        self.record = replace(self.record, trials=(*self.record.trials, trial))
        return trial

    def _intervals(self, least: int, corner: Corner) -> Iterator[int]:
        """Steps of one, then longer ones, until every operation could have a cycle to itself."""
        most = least + sum(self.task.deps.latency) + 2 * (corner.rows + corner.cols)
        most = min(most, self.depth or most)
        ii = least
        while ii < most:
            yield ii
            ii += ii if self.task.graph.once else max(1, (ii - least) // 2)
        if least <= most:
            yield most

    def _failure(self) -> str:
        what = f"Found no mapping of {self.task.graph.name} on the {self.task.cgra}"
        if self.record.timed_out:
            return f"{what} in {self.seconds:g} s. Allow more with seconds=."
        trials = self.record.trials
        # The likeliest corner was tried first, and says most about the array.
        last = [trial for trial in trials if trial[1:3] == trials[0][1:3]][-1:]
        if not last or not last[0].obstacle:
            return f"{what} that fits depth={self.depth}. Raise the depth."
        ii, obstacle = last[0].ii, last[0].obstacle
        deeper = "; or raise the depth" if ii == self.depth else ""
        return (
            f"{what}: even at an interval of {ii}, {OBSTACLES[obstacle]}. "
            f"{_REMEDIES[obstacle]}{deeper}."
        )
