"""Views of how two sets of kernels differ: those of two runs, or of the two detectors."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

import traitlets

from atlaslab.kernels.compare import Comparison, Difference, Side, compare
from atlaslab.kernels.constraints import explain
from atlaslab.kernels.find import find_kernels
from atlaslab.kernels.kernel import Kernel, Kernels
from atlaslab.kernels.thresholds import METHODS, Thresholds
from atlaslab.trace.run import Run
from atlaslab.units import counted
from atlaslab.views.base import View, slow_request
from atlaslab.views.cards import Bar, card, note
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.panes import Mark, Panes, Request
from atlaslab.views.picture import Figure
from atlaslab.views.wording import clip, compact, percent

MOST_ROWS = 30
MOST_DISPUTES = 100
MOST_MARKS = 12


def display(comparison: Comparison) -> str:
    colours = category_colour(0), category_colour(1)
    sides = [
        (name, title, Bar(side.coverage, colour), len(side), side.run.instructions)
        for name, title, side, colour in zip(
            "ab", comparison.titles, (comparison.a, comparison.b), colours, strict=True
        )
    ]
    rows = [
        (
            row.name,
            *(
                Bar(side.share, colour) if side.kernels else "–"
                for side, colour in zip((row.a, row.b), colours, strict=True)
            ),
            f"{100 * row.change:+.1f}",
            *(side.iterations if side.kernels else "–" for side in (row.a, row.b)),
        )
        for row in comparison[:MOST_ROWS]
    ]
    columns = ("kernel", "share in a", "share in b", "points", "iterations in a", "iterations in b")
    rest = len(comparison) - len(rows)
    more = note(f"and {rest:,} more, which to_pandas() lists") if rest else None
    heads = ("", "", "coverage", "kernels", "instructions")
    return card("Comparison", "", heads, sides) + card(
        "Kernels", "largest change first; – is no kernel on that side", columns, rows, more
    )


def _by_both(run: Run, thresholds: Thresholds) -> Comparison:
    both = (asdict(replace(thresholds, method=method)) for method in METHODS)
    return compare(*(find_kernels(run, **each) for each in both))


def _disputes(comparison: Comparison) -> list[Difference]:
    def found(side: Side) -> set[tuple[int, int]]:
        return {(kernel.header, kernel.instructions) for kernel in side.kernels}

    return [row for row in comparison if found(row.a) != found(row.b)]


class Detectors(Panes, View):
    """The loops on which the two detectors disagree, and why."""

    bundle = "detectors"

    settings = traitlets.Dict().tag(sync=True)

    def __init__(self, kernels: Kernels, selection: Kernel | None = None) -> None:
        self.run = kernels.run
        self._compared = lru_cache(2)(partial(_by_both, self.run))
        super().__init__(title=f"Detectors on {self.run.name}", settings=asdict(kernels.thresholds))

    def follow(self, kernels: Kernels, selection: Kernel | None) -> None:
        self.settings = asdict(kernels.thresholds)

    def as_code(self) -> str:
        used = (replace(Thresholds(**self.settings), method=method).used() for method in METHODS)
        calls = (", ".join(f"{name}={value!r}" for name, value in each.items()) for each in used)
        return "al.compare(\n" + "".join(f"    al.find_kernels(run, {c}),\n" for c in calls) + ")"

    @slow_request
    def overview(self, settings: dict[str, Any]) -> dict[str, Any]:
        comparison = self._compared(Thresholds(**settings))
        disputes = _disputes(comparison)
        bars = [
            {"name": method, "share": side.coverage, "note": counted(len(side), "kernel")}
            for method, side in zip(METHODS, (comparison.a, comparison.b), strict=True)
        ]
        baseline = f"blocks run {compact(settings['hot'])} times or more"
        return {
            "bars": [
                *bars,
                {"name": "hot code", "share": comparison.a.hot_coverage, "note": baseline},
            ],
            "verdict": f"They agree on {len(comparison) - len(disputes):,} of "
            f"{counted(len(comparison), 'source loop')}.",
            "rows": [
                {
                    "name": clip(row.name, 120),
                    "short": [clip(row.function, 80), row.line],
                    "shares": [side.share if side.kernels else None for side in (row.a, row.b)],
                    "copies": [len(side.kernels) for side in (row.a, row.b)],
                }
                for row in disputes[:MOST_DISPUTES]
            ],
        }

    @slow_request
    def dispute(self, settings: dict[str, Any], index: int) -> dict[str, Any]:
        """Where the detectors part on one row of the overview, and the reason."""
        comparison = self._compared(Thresholds(**settings))
        disputes = _disputes(comparison)
        if index >= len(disputes):
            return {"reason": "", "scene": self.chart.scene()}
        row = disputes[index]
        cycles, affinity = ({k.header: k for k in side.kernels} for side in (row.a, row.b))
        lone = [(k, "cycles", comparison.b) for at, k in cycles.items() if at not in affinity]
        lone += [(k, "affinity", comparison.a) for at, k in affinity.items() if at not in cycles]
        if lone:
            lone.sort(key=lambda each: -each[0].share)
            kernel, finder, other = lone[0]
            why = explain(other, kernel).reason.removeprefix("It is not a kernel. ")
            reason = f"Only {finder} finds this kernel. Why not {other.thresholds.method}? {why}"
            tones = {"cycles": "accent", "affinity": "warning"}
            marks = [Mark(k.header, f"{by} only", tones[by], k.name) for k, by, _ in lone]  # type: ignore[arg-type]
        else:
            extra = [n for at, k in affinity.items() for n in sorted(k.blocks - cycles[at].blocks)]
            reason = (
                f"Both find this kernel, but cycles leaves out {counted(len(extra), 'block')} "
                f"that stay in it less often than recur={settings['recur']:g} asks."
            )
            marks = [Mark(node, "affinity only", "warning", "Left out by cycles") for node in extra]
        return {"reason": reason, "scene": self.chart.scene(marks[:MOST_MARKS])}

    def to_svg(self) -> str:
        overview = self.overview(self.settings)
        lines = [
            f"{bar['name']}: {percent(bar['share'])}, {bar['note']}" for bar in overview["bars"]
        ]
        lines.append(overview["verdict"])
        for row in overview["rows"][:MOST_ROWS]:
            shares = ("none" if share is None else percent(share) for share in row["shares"])
            lines.append("{}: cycles {}, affinity {}".format(clip(row["name"], 60), *shares))
        texts = [
            tag("text", line, x=12, y=22 + 20 * at, font_size=13) for at, line in enumerate(lines)
        ]
        return Figure(680, 14 + 20 * len(lines), texts).document()

    def offline_requests(self) -> Iterator[Request]:
        yield "overview", {"settings": self.settings}
        for index in range(max(1, len(self.overview(self.settings)["rows"]))):
            yield "dispute", {"settings": self.settings, "index": index}
        yield from self.pane_requests()

    def release(self) -> None:
        del self.run, self._compared
        self.__dict__.pop("chart", None)
