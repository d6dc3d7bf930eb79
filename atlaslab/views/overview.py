"""The overview, whose other half is extension/src/widgets/overview."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import traitlets

from atlaslab.advice import Overview, overview
from atlaslab.advice.result import ACTIONS
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.views.base import View, request, slow_request
from atlaslab.views.markup import tag
from atlaslab.views.picture import MUTED, TONES, Figure
from atlaslab.views.wording import clip, percent

if TYPE_CHECKING:
    from atlaslab.synth.matching.results import Match

MEASURING_SECONDS = 30
_ROW, _NAME, _COLUMN = 20, 330, 190


class OverviewView(View):
    bundle = "overview"
    revision = traitlets.Int().tag(sync=True)

    def __init__(self, kernels: Kernels, found: Overview | None = None) -> None:
        self.matches: tuple[Match, ...] = ()
        self._kernels, self.overview = kernels, found
        self._step: View | None = None
        super().__init__(title=f"Overview of {kernels.run.name}")
        if found is None:
            self._weigh()

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        if kernels.thresholds != self._kernels.thresholds:
            self._kernels = kernels
            self._weigh()

    def mark(self, matches: "tuple[Match, ...]") -> None:
        self.matches = matches
        self._weigh()

    def _weigh(self, seconds: float = 0) -> None:
        def work() -> None:
            self.overview = overview(self._kernels, matches=self.matches, seconds=seconds)
            self.revision += 1

        self.background(work, key="weigh")

    @request
    def measure(self, tune: bool) -> None:
        """Without `tune`, it only takes in what has been measured since."""
        self._weigh(MEASURING_SECONDS * tune)

    @request
    def scene(self, revision: int) -> dict[str, Any] | None:
        """`revision` only tells the browser's requests apart."""
        if self.overview is None:
            return None
        rows = [
            {
                "index": each.kernel.index,
                "name": clip(each.name, 80),
                "label": each.label,
                "share": each.share,
                "ceiling": each.ceiling,
                "ways": [asdict(way) | {"best": way is each.best} for way in each.ways],
            }
            for each in self.overview
        ]
        return {"headline": self.overview.headline, "notes": self.overview.notes, "rows": rows}

    @slow_request
    def open_step(self, index: int, action: str) -> str:
        """The view that takes a kernel's next step."""
        from atlaslab.views.cgra.tab import CgraTab
        from atlaslab.views.tune import tab

        assert self.overview is not None
        if self._step:
            self._step.close()
        kernels = self.overview.kernels
        self._step = step = {"tune": tab, "accelerate": CgraTab}[action](kernels, kernels[index])  # type: ignore[operator]
        return self.adopt(step)

    def as_code(self) -> str:
        return "overview = al.overview(kernels)"

    def offline_requests(self) -> Iterator[tuple[str, dict[str, Any]]]:
        yield "scene", {"revision": self.revision}

    def to_svg(self) -> str:
        if self.overview is None:
            return Figure(400, 40, [tag("text", "Weighing the kernels…", x=12, y=24)]).document()
        columns = [12, _NAME, *(_NAME + 100 + _COLUMN * at for at in range(len(ACTIONS)))]
        heading = f"{self.title}. {self.overview.headline}"
        content = [tag("text", heading, x=12, y=_ROW, font_weight="bold", font_size=13)]
        heads = zip(("kernel", "time, modelled", *ACTIONS), columns, strict=True)
        content += [tag("text", name, x=x, y=2 * _ROW, fill=MUTED) for name, x in heads]
        for row, each in enumerate(self.overview, 3):
            cells = (clip(f"{each.name}  {each.label}", 54), percent(each.share), *each.ways)
            for cell, x in zip(cells, columns, strict=True):
                best = {"fill": TONES["good"], "font_weight": "bold"} if cell is each.best else {}
                content.append(tag("text", str(cell), x=x, y=row * _ROW, **best))
        return Figure(columns[-1] + _COLUMN, (len(self.overview) + 3) * _ROW, content).document()

    def release(self) -> None:
        del self._kernels
        self.overview, self._step, self.matches = None, None, ()


def display(found: Overview) -> OverviewView:
    view = OverviewView(found.kernels, found)
    view.matches = found.matches
    return view


def tab(kernels: Kernels, selection: Kernel | None) -> OverviewView:
    return OverviewView(kernels)
