"""One set of kernels, laid over the fixed boxes of a run's chart."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np

from atlaslab.kernels.constraints import explain
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.kernels.timeline import Timeline
from atlaslab.units import counted
from atlaslab.views.panes.chart import Chart
from atlaslab.views.panes.outline import Item
from atlaslab.views.wording import clip, place

MOST_ROWS = 300
MOST_BANDS = 24


class Overlay:
    """Every kernel is a loop of the chart, less any blocks that it leaves out."""

    def __init__(self, chart: Chart, kernels: Kernels) -> None:
        self.chart, self.kernels = chart, kernels
        self.loop_of = chart.loops.owner[kernels.headers]

    def on(self, loop: int) -> list[Kernel]:
        """The kernels on a loop, outermost first. More than one is rare."""
        return [self.kernels[index] for index in np.flatnonzero(self.loop_of == loop)]

    def address(self, kernel: Kernel) -> dict[str, int]:
        """How the browser names a kernel, whatever the thresholds."""
        loop = int(self.loop_of[kernel.index])
        return {"loop": loop, "nth": self.on(loop).index(kernel)}

    def kernel_at(self, item: Item, nth: int = 0) -> Kernel | None:
        """The kernel on a loop's box, or the innermost kernel round another item."""
        if item.kind == "loop":
            return next(iter(self.on(item.loop)[nth:]), None)
        index = int(self.kernels.owner[item.node])
        # A box may start with a kernel of its own, which is not round it.
        while index >= 0 and self.loop_of[index] > item.loop:
            index = int(self.kernels.parents[index])
        return self.kernels[index] if index >= 0 else None

    @cached_property
    def _innermost(self) -> np.ndarray:
        """For each loop, and last for no loop, the innermost kernel on or round it, or -1."""
        loops = self.chart.loops
        lit = np.unique(self.loop_of)
        on = np.full(len(loops), -1)
        on[self.loop_of] = np.arange(len(self.kernels))
        nearest = loops.forest._replace(owner=np.arange(len(loops))).keeping(on >= 0).owner
        return np.append(np.append(on[lit], -1)[nearest], -1)

    @cached_property
    def left_out(self) -> np.ndarray:
        """The nodes that are not in the kernel that is drawn round them."""
        return np.flatnonzero(self._innermost[self.chart.loops.owner] != self.kernels.owner)

    @property
    def strays(self) -> list[int]:
        """Those left out that are not in a cold loop, whose dashed box says as much."""
        return self.left_out[np.isin(self.chart.loops.owner[self.left_out], self.loop_of)].tolist()

    def rows(self, most: int = MOST_ROWS) -> list[dict[str, Any]]:
        """The biggest kernels, parents first."""
        kernels, seen = self.kernels, Counter[int]()
        rows = []
        for index in np.sort(np.argsort(-kernels.instructions, kind="stable")[:most]).tolist():
            kernel, loop = kernels[index], int(self.loop_of[index])
            written = self.chart.loops[loop]
            # The loop has looked up its place already.
            written = written if written.header == kernel.header else kernel
            rows.append(
                {
                    "index": index,
                    "parent": int(kernels.parents[index]),
                    "loop": loop,
                    "nth": seen[loop],
                    "hue": self.chart.hues[loop],
                    "name": clip(written.function, 80),
                    "where": place(written.file, written.line),
                    "kind": written.kind,
                    "file": written.file,
                    "line": written.line,
                    "end": max(written.line, written.end_line),
                    "share": kernel.share,
                    "entries": kernel.entries,
                    "iterations": kernel.iterations,
                }
            )
            seen[loop] += 1
        return rows

    def summary(self) -> dict[str, Any]:
        return {
            "rows": self.rows(),
            "count": len(self.kernels),
            "coverage": self.kernels.coverage,
            "hotCoverage": self.kernels.hot_coverage,
            "loops": self.loop_of.tolist(),
            "shares": self.kernels.shares.round(5).tolist(),
            "leftOut": self.strays,
            "remedy": None if len(self.kernels) else self._remedy(),
        }

    def _remedy(self) -> dict[str, Any]:
        """Why there is no kernel, and a value of `hot` to offer if that is the cause."""
        loops, run = self.chart.loops, self.chart.run
        if not len(loops):
            optimised = run.code.opt and not (run.program and run.program.is_python)
            advice = (
                " The optimiser removes one whose result is never used, and may work a short one "
                "out in advance. Print the result, or build with -O0 (opt=0)."
            )
            return {
                "text": "No kernel meets these thresholds, since no loop ran."
                + advice * bool(optimised)
            }
        busiest = int(run.graph.count[loops.owner >= 0].max())
        if busiest >= self.kernels.thresholds.hot:
            return {"text": "No kernel meets these thresholds. Click a loop to see why."}
        text = (
            f"No kernel meets these thresholds: no block ran more than {counted(busiest, 'time')}."
        )
        return {"text": text, "hot": 1 << (busiest.bit_length() - 1)}

    def reasons(self, item: Item, nth: int) -> dict[str, Any]:
        """Why the loop at or round an item is a kernel, or why not."""
        own = self.kernel_at(item, nth) if item.kind == "loop" else None
        inner = self.chart.loops.owner[item.node] != item.loop
        # A box that starts with a loop of its own is explained by the loop round it.
        node = self.chart.loops[item.loop].header if inner and item.loop >= 0 else item.node
        found = explain(self.kernels, own or node)
        verdict = "" if found.kernel else found.reason
        if found.kernel and item.kind != "loop":
            verdict = f"This {'block' if item.kind == 'block' else 'code'} is in this kernel."
            if node not in found.kernel.nodes:
                verdict = "This code is left out of its loop's kernel: it stays too seldom."
        return {
            "question": "Why is this a kernel?" if found.kernel else "Why not a kernel?",
            "subject": found.title,
            "verdict": verdict,
            "checks": [
                {"name": check.name, "holds": check.holds, "text": check.detail}
                for check in found.checks
            ],
        }

    def regroup(self, by_loop: Timeline) -> np.ndarray:
        """A timeline of the chart's loops, as each kernel's own instructions in each slice."""
        own = np.zeros((len(self.kernels) + 1, by_loop.own.shape[1]), np.int64)
        np.add.at(own, self._innermost, by_loop.own)
        return own

    def bands(self, own: np.ndarray) -> list[dict[str, Any]]:
        """A band for each of the busiest kernels of a timeline, and one for all the others."""
        shares = (own[:-1] / np.maximum(1, own.sum(axis=0))).astype(np.float32)
        busiest = np.argsort(-shares.sum(axis=1), kind="stable")[:MOST_BANDS]
        bands: list[dict[str, Any]] = []
        for index in np.sort(busiest[shares[busiest].any(axis=1)]).tolist():
            kernel, loop = self.kernels[index], int(self.loop_of[index])
            name = f"{clip(kernel.function, 80)}:{kernel.line}"
            about = self.address(kernel) | {"name": name}
            around = self.loop_of[: index + 1][self.kernels.forest.stop[: index + 1] > index]
            band = {"kernel": about | {"hue": self.chart.hues[loop]}, "loops": around.tolist()}
            bands.append(band | {"shares": shares[index]})
        others = np.delete(shares, busiest, axis=0).sum(axis=0)
        return [*bands, {"kernel": None, "loops": [], "shares": others}]
