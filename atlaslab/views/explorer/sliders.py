"""Where the sliders stop, and how many kernels cover how much at each stop."""

import math
import time
from dataclasses import replace
from typing import Any

from atlaslab import progress
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.thresholds import Thresholds
from atlaslab.trace.run import Run

_TWENTIETHS = [step / 20 for step in range(20)]

Point = tuple[int, float]


class Sliders:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._points: dict[tuple[object, ...], Point] = {}
        # `hot` goes on until nothing is hot.
        doublings = max(int(run.graph.count.max(initial=0)), Thresholds.hot).bit_length()
        self.stops: dict[str, list[float]] = {
            "hot": [2**power for power in range(doublings + 1)],
            "recur": [*_TWENTIETHS, 0.98, 0.99, 0.999, 1],
            "affinity": [*_TWENTIETHS[::2], 0.93, 0.95, 0.97, 0.99, 1],
            "radius": [*range(1, 11)],
        }

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, "stops": self.stops[each.name]}
            | {key: each.metadata[key] for key in ("help", "methods")}
            for each in Thresholds.tunable()
        ]

    def along(self, thresholds: Thresholds, name: str) -> list[Thresholds]:
        return [replace(thresholds, **{name: stop}) for stop in self.stops[name]]  # type: ignore[arg-type]

    def curve(
        self, thresholds: Thresholds, name: str, seconds: float = math.inf
    ) -> list[Point | None]:
        """The count and coverage at each stop. Those not reached in `seconds` are None for now."""
        deadline = time.monotonic() + seconds
        stops = [each.used() for each in self.along(thresholds, name)]
        # From the top, where a high `hot` makes the work least.
        for used in reversed(stops):
            if tuple(used.values()) not in self._points:
                progress.check()
                kernels = find_kernels(self._run, **used)
                self._points[tuple(used.values())] = len(kernels), kernels.coverage
                if time.monotonic() > deadline:
                    break
        return [self._points.get(tuple(used.values())) for used in stops]
