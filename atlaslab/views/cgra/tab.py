"""The explorer's CGRA tab: the animation, of a loop or a frame in the selected kernel."""

from __future__ import annotations

from typing import Any

from atlaslab import progress
from atlaslab.cgra import Cgra, Dfg, map_to_cgra
from atlaslab.cgra.extract import graph_of, survey
from atlaslab.cgra.subjects import hottest_frame, innermost
from atlaslab.errors import AtlasError
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.views.base import request
from atlaslab.views.cgra.view import Animation, Showing
from atlaslab.views.wording import percent

FRAME_LENGTHS = (1, 2, 4, 8, 16, 32)
MOST_LOOPS = 24


class CgraTab(Animation):
    """A choice is ("loop", a kernel's index) or ("frame", a number of paths)."""

    def __init__(self, kernels: Kernels, selection: Kernel | None) -> None:
        self._loops: list[dict[str, Any]] = []
        self._choice: tuple[str, int] | None = None
        self._unroll = 1
        self._settled = False  # whether the film is of the choice
        super().__init__(Cgra(), simulate=True)
        self.follow(kernels, selection)

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        self._kernels, self._selection = kernels, selection
        self._loops, self._choice, self._settled = [], None, False
        self.background(lambda: self.remap(self.cgra), key="map")

    def remap(self, cgra: Cgra) -> None:
        if self._settled:
            super().remap(cgra)
            return
        try:
            self._choice = self._choice or self._first_choice()
            mapping = map_to_cgra(self._extract(*self._choice), cgra)
        except AtlasError as error:
            self._publish(Showing(cgra, note=str(error)))
        else:
            self._settled = True
            self._show(mapping)

    def _first_choice(self) -> tuple[str, int]:
        """The hottest innermost loop that can be mapped. The others go on the menu."""
        verdicts = survey(innermost(self._kernels, self._selection)[:MOST_LOOPS])
        progress.check()
        if not verdicts:
            raise AtlasError("There is no kernel to map. Lower the hot threshold to find one.")
        self._loops = [
            {
                "index": k.index,
                "name": f"{k.name}, {percent(k.share)}" + " (cannot map)" * (not graph),
            }
            for k, graph, _ in verdicts
        ]
        return "loop", next((v for v in verdicts if v.graph), verdicts[0]).kernel.index

    def _extract(self, kind: str, number: int) -> Dfg:
        if kind == "loop":
            return graph_of(self._kernels[number], self._unroll)
        return graph_of(hottest_frame(self._selection or self._kernels.run, number))

    @request
    def choose(self, kind: str, number: int, unroll: int) -> None:
        self._choice, self._unroll, self._settled = (kind, number), unroll, False
        self.background(lambda: self.remap(self.cgra), key="map")

    @request
    def scene(self) -> dict[str, Any]:
        choices = {"loops": self._loops, "frames": FRAME_LENGTHS, "unroll": self._unroll}
        return super().scene() | {"choices": choices | {"chosen": self._choice}}

    def as_code(self) -> str:
        if not (self._choice and self.mapping):
            return ""
        kind, number = self._choice
        scope = "kernel" if self._selection else "run"
        subject = f"al.mine_frames({scope}, length={number}, top=1, reversible=True)[0]"
        unroll = f", unroll={self._unroll}" * (kind == "loop" and self._unroll > 1)
        subject = f"kernels[{number}]" if kind == "loop" else subject
        return f"mapping = al.map_to_cgra({subject}, al.{self.cgra!r}{unroll})"
