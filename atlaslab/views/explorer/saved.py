"""Which answers go into an explorer that is saved as a page."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from atlaslab.kernels.thresholds import METHODS, Thresholds
from atlaslab.views.panes import Request

if TYPE_CHECKING:
    from atlaslab.views.explorer.view import Explorer

MOST_EXPLAINED = 60
# A program up to this size has its loops explained at every stop of every slider.
FEW_LOOPS, FEW_NODES = 24, 1000


class SavedPage:
    """It can move one control at a time away from where it was saved."""

    def __init__(self, explorer: "Explorer") -> None:
        self._explorer, loops = explorer, explorer.chart.loops
        biggest = np.argsort(-loops.shares, kind="stable")[:MOST_EXPLAINED]
        self._explained = [explorer.locate(loop=loop) for loop in biggest]
        self._small = len(loops) <= FEW_LOOPS and len(explorer.run.graph) <= FEW_NODES

    def describe(self) -> dict[str, Any]:
        return {"explained": self._explained, "explainsEveryStop": self._small}

    def requests(self) -> Iterator[Request]:
        explorer, saved = self._explorer, self._explorer.thresholds
        stops = []
        for base in (replace(saved, method=method) for method in METHODS):
            stops.append(base)
            for slider in Thresholds.tunable(base.method):
                explorer.sliders.curve(base, slider.name)
                yield "curve", {"settings": asdict(base), "name": slider.name}
                stops += explorer.sliders.along(base, slider.name)
        for stop in dict.fromkeys(stops):
            yield "summary", {"settings": asdict(stop)}
            for box in self._explained if self._small or stop == saved else ():
                yield "why", {"settings": asdict(stop), "id": box, "nth": 0}

        whole = {"start": 0, "stop": explorer.run.instructions}
        yield "timeline", {"settings": asdict(saved)} | whole
        yield "tags", {"settings": asdict(saved), "marked": explorer._marked}
        yield "phases", {"settings": asdict(saved)}
        yield "functions", {}
        yield "output", {}
        start = explorer._start
        places = [each["at"] for each in (*start["stack"], *start["regions"])]
        yield from (("locate", at) for at in places)
        shown = [explorer.locate(**at) for at in places] + self._explained
        shown += [f"{box}.0" for box in explorer.opened if box]
        yield from explorer.pane_requests(shown)
