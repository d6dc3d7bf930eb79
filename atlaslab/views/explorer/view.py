"""The explorer's state, and its answers to the browser: see extension/src/widgets/explorer."""

import difflib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import traitlets

from atlaslab.errors import AtlasError
from atlaslab.kernels.find import find_kernels, require_run
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.kernels.thresholds import METHODS, Thresholds
from atlaslab.kernels.timeline import MAX_CELLS, timeline
from atlaslab.trace.run import Run
from atlaslab.views.base import View, quiet_request, request, slow_request
from atlaslab.views.explorer import notes, outcome
from atlaslab.views.explorer.overlay import Overlay
from atlaslab.views.explorer.poster import poster
from atlaslab.views.explorer.recipe import recipe
from atlaslab.views.explorer.saved import SavedPage
from atlaslab.views.explorer.sliders import Point, Sliders
from atlaslab.views.explorer.tabs import TABS, Tabs
from atlaslab.views.panes import Panes, Request
from atlaslab.views.panes.chart import Chart
from atlaslab.views.wording import clip, headline

if TYPE_CHECKING:
    from atlaslab.synth.matching.results import Match

SLICES = 320
MOST_PICTURED_BOXES = 40

Settings = dict[str, Any]


def changed(thresholds: Thresholds, changes: Mapping[str, Any]) -> Thresholds:
    known = list(asdict(thresholds))
    for name in changes.keys() - set(known):
        close = difflib.get_close_matches(name, [*known, "args", "flags", "stdin", "timeout"], 1)
        advice = f"Did you mean {close[0]!r}?" if close else f"Thresholds are {', '.join(known)}."
        raise AtlasError(f"There is no option {name!r}. {advice}")
    return replace(thresholds, **changes)


def _overlay(chart: Chart, thresholds: Thresholds) -> Overlay:
    return Overlay(chart, find_kernels(chart.run, **asdict(thresholds)))


class Explorer(Panes, View):
    """A run's kernels on its graph and its source. `al.explore` makes one."""

    bundle = "explorer"

    # The browser's forms of `thresholds` and `selection`, its open boxes, and its tab.
    settings = traitlets.Dict().tag(sync=True)
    selected: Any = traitlets.Dict(default_value=None, allow_none=True).tag(sync=True)
    opened = traitlets.List(traitlets.Unicode()).tag(sync=True)
    _tab = traitlets.Unicode("Graph").tag(sync=True)
    _marked = traitlets.Int().tag(sync=True)  # how often `mark` has been called
    _start = traitlets.Dict().tag(sync=True)

    def __init__(self, run: Run, **thresholds: Any) -> None:
        first = changed(Thresholds(), thresholds)
        self.run = require_run(run)
        self.sliders, self._tabs = Sliders(run), Tabs()
        self._matches: tuple[Match, ...] = ()
        self._overlay = lru_cache(4)(partial(_overlay, self.chart))
        self._loop_timeline = lru_cache(2)(partial(timeline, self.chart.loops))
        scene = self.chart.scene()
        start = {
            "scene": scene,
            "settings": asdict(first),
            "summary": self._overlay(first).summary(),
            "sliders": self.sliders.describe(),
            "methods": METHODS,
            "tabs": list(TABS),
            "instructions": run.instructions,
        }
        super().__init__(
            title=clip(run.command, 120),
            settings=asdict(first),
            opened=list(scene["levels"]),
            _start=start | outcome.describe(self.chart),
        )

    # For Python

    @property
    def thresholds(self) -> Thresholds:
        """What the sliders say. Assign a `Thresholds`, or a dictionary of those to change."""
        return Thresholds(**self.settings)

    @thresholds.setter
    def thresholds(self, value: Thresholds | Mapping[str, Any]) -> None:
        if not isinstance(value, Thresholds | Mapping):
            raise AtlasError(f'{value!r} is no thresholds. Assign, say, {{"hot": 1000}}.')
        changes = asdict(value) if isinstance(value, Thresholds) else value
        self.settings = asdict(changed(self.thresholds, changes))

    @property
    def kernels(self) -> Kernels:
        """The kernels at the present thresholds."""
        return self._laid(self.settings).kernels

    @property
    def selection(self) -> Kernel | None:
        """The selected kernel, or the innermost one round a selected block. It can be assigned."""
        return self._kernel_at(self.settings, self.selected)

    @selection.setter
    def selection(self, kernel: Kernel | None) -> None:
        if kernel is None:
            self.selected = None
            return
        if not isinstance(kernel, Kernel) or kernel.run is not self.run:
            raise AtlasError(
                f"{kernel!r} is not a kernel of this run. Select one of explorer.kernels, or None."
            )
        overlay = self._overlay(kernel.thresholds)
        loop = int(overlay.loop_of[kernel.index])
        self._select(self.locate(loop=loop), overlay.on(loop).index(kernel))

    def select_block(self, node: int) -> None:
        """Select a node of `run.cfg`, opening the boxes round it."""
        if not isinstance(node, int | np.integer) or not 0 <= node < len(self.run.graph):
            raise AtlasError(f"There is no node {node!r}. Pass one of run.cfg.")
        self._select(self.locate(node=node))

    def mark(self, matches: "Iterable[Match]") -> None:
        """Tag the kernels that `al.match` found, in place of any earlier matches."""
        from atlaslab.synth.matching.results import Match

        given = tuple(matches) if isinstance(matches, Iterable) else (matches,)
        for each in given:
            if not isinstance(each, Match) or each.kernel.run is not self.run:
                raise AtlasError(
                    f"{each!r} is not a match in this run. "
                    "Pass what al.match(explorer.kernels, models) returns."
                )
        self._matches = given
        self._marked += 1
        self._tell_overview()

    def _tell_overview(self) -> None:
        if (shown := self._tabs.views.get("Overview")) and shown.matches != self._matches:
            shown.mark(self._matches)

    @request
    def as_code(self) -> str:
        """The Python that gives this view."""
        item = self.chart.outline.item(self.selected["id"] if self.selected else "")
        extra = getattr(self._tabs.views.get(self._tab), "as_code", str)()
        return recipe(
            self.kernels, self.selection, item.node if item.kind == "block" else None, extra
        )

    def _select(self, item_id: str, nth: int = 0) -> None:
        steps = item_id.split(".")
        around = [".".join(steps[:depth]) for depth in range(len(steps))]
        self.opened = list(dict.fromkeys([*self.opened, *around]))
        self.selected = {"id": item_id, "nth": nth}

    def _laid(self, settings: Settings) -> Overlay:
        if self.comm is None:
            raise AtlasError("This explorer is closed. Call al.explore again.")
        return self._overlay(Thresholds(**settings))

    def _kernel_at(self, settings: Settings, selected: dict[str, Any] | None) -> Kernel | None:
        overlay = self._laid(settings)
        if selected is None:
            return None
        return overlay.kernel_at(self.chart.outline.item(selected["id"]), selected["nth"])

    # For the browser. Each answer depends on its arguments alone, so a saved page can store it.

    @slow_request
    def summary(self, settings: Settings) -> dict[str, Any]:
        return self._laid(settings).summary()

    @quiet_request
    def curve(self, settings: Settings, name: str) -> list[Point | None]:
        return self.sliders.curve(Thresholds(**settings), name, seconds=0.05)

    @slow_request
    def why(self, settings: Settings, id: str, nth: int) -> dict[str, Any]:
        return self._laid(settings).reasons(self.chart.outline.item(id), nth)

    @slow_request
    def timeline(self, settings: Settings, start: int, stop: int) -> list[dict[str, Any]]:
        overlay = self._laid(settings)
        slices = max(1, min(SLICES, stop - start, MAX_CELLS // 4 // (len(self.chart.loops) + 1)))
        # One pass over the trace serves all thresholds, unless left-out blocks would show.
        if self.run.graph.instructions[overlay.left_out].sum() > (stop - start) / slices / 50:
            return overlay.bands(timeline(overlay.kernels, start, stop, slices).own)
        return overlay.bands(overlay.regroup(self._loop_timeline(start, stop, slices)))

    @quiet_request
    def tags(self, settings: Settings, marked: int) -> list[dict[str, Any]]:
        """`marked` only tells the browser's requests apart."""
        return notes.tags(self._laid(settings), self._matches)

    @quiet_request
    def phases(self, settings: Settings) -> list[dict[str, Any]]:
        return notes.phases(self._laid(settings))

    @request
    def functions(self) -> list[dict[str, Any]]:
        return self.chart.listing.functions()

    @request
    def output(self) -> list[dict[str, str]]:
        return outcome.streams(self.run)

    @slow_request
    def tab(self, name: str, settings: Settings, selected: dict[str, Any] | None) -> dict[str, str]:
        kernels, selection = self._laid(settings).kernels, self._kernel_at(settings, selected)
        try:
            shown = self._tabs.show(name, kernels, selection)
            self._tell_overview()
            return {"view": self.adopt(shown)}
        except AtlasError as error:
            return {"error": str(error)}

    # As a view

    def to_svg(self) -> str:
        overlay = self._laid(self.settings)
        levels: dict[str, Any] = {}
        for box in sorted({"", *self.opened}, key=len):
            if not box or (box.rpartition(".")[0] in levels and len(levels) < MOST_PICTURED_BOXES):
                levels[box] = self.level(box)
        selected = self.selected["id"] if self.selected else ""
        return poster(self.title, overlay, self._start["scene"] | {"levels": levels}, selected)

    def offline_requests(self) -> Iterator[Request]:
        return SavedPage(self).requests()

    def offline_state(self) -> dict[str, Any]:
        tabs = {name: self.adopt(view) for name, view in self._tabs.views.items()}
        start = self._start | {"settings": self.settings, "summary": self.summary(self.settings)}
        return {"_start": start, "_saved": SavedPage(self).describe() | {"tabs": tabs}}

    def release(self) -> None:
        del self.run, self.chart, self.sliders, self._tabs, self._overlay, self._loop_timeline
        self._start, self._matches = {}, ()

    def __repr__(self) -> str:
        state = headline(self.kernels) if self.comm else "closed"
        return f"<Explorer of {self.title}: {state}>"
