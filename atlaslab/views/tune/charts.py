"""The two charts as lists of SVG shapes, which the browser and the static picture both draw."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from atlaslab.tune.bench import CUT_OFF, Trial
from atlaslab.tune.result import Size, Tuning
from atlaslab.tune.tree import ORIGINAL
from atlaslab.units import format_seconds
from atlaslab.views.palette import category_colour
from atlaslab.views.wording import clip

WIDTH, HEIGHT = 520, 230
GREY = "#8a94a0"
MOST_LINES = 6

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, WIDTH - 16, 10, HEIGHT - 36
_LEAST_SPEEDUP = 0.25

# A tag, its attributes, and its text or tooltip.
Shape = tuple[str, dict[str, Any], str]


class _Plot:
    """Speed-ups up a logarithmic side. Positions along the bottom run from 0 to 1."""

    def __init__(self, title: str, across: str, speedups: Sequence[float]) -> None:
        self._title, self.shapes, self.legend = title, list[Shape](), dict[str, str]()
        self._low = max(min([*speedups, 1]) / 1.1, _LEAST_SPEEDUP)
        self._high = max([*speedups, 1.2]) * 1.1
        wide = self._high / self._low > 3
        for tick in [2.0**n for n in range(-2, 14)] if wide else [0.5, 0.75, 1, 1.25, 1.5, 2, 2.5]:
            if self._low <= tick <= self._high:
                y, opacity = self.y(tick), 0.55 if tick == 1 else 0.13
                self._add(
                    "path", d=f"M{_LEFT} {y}H{_RIGHT}", stroke="currentColor", opacity=opacity
                )
                self._text(f"{tick:g}×", _LEFT - 6, y + 4, "end")
        self._text(clip(across, 80), self.x(0.5), HEIGHT - 4)

    def x(self, along: float) -> float:
        return round(_LEFT + 8 + along * (_RIGHT - _LEFT - 16), 1)

    def y(self, speedup: float) -> float:
        share = math.log(max(speedup, self._low) / self._low) / math.log(self._high / self._low)
        return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)

    def tick(self, along: float, text: str) -> None:
        self._text(text, self.x(along), _BOTTOM + 15)

    def line(self, points: Sequence[tuple[float, float]], colour: str, opacity: float = 1) -> None:
        path = " ".join(f"{self.x(along)},{self.y(speedup)}" for along, speedup in points)
        style = {"fill": "none", "stroke": colour, "stroke-width": 1.6, "opacity": opacity}
        self._add("polyline", points=path, **style)  # type: ignore[arg-type]

    def dot(self, along: float, speedup: float, radius: float, colour: str, tip: str) -> None:
        place = {"cx": self.x(along), "cy": self.y(speedup), "r": radius}
        self._add("circle", tip, fill=colour, opacity=1 if radius > 3 else 0.55, **place)

    def cross(self, along: float, colour: str, tip: str) -> None:
        path = f"M{self.x(along) - 3} {_BOTTOM - 6}l6 6m0-6l-6 6"
        self._add("path", tip, d=path, stroke=colour, **{"stroke-width": 1.5})

    def done(self) -> dict[str, Any]:
        return {"title": self._title, "shapes": self.shapes, "legend": list(self.legend.items())}

    def _text(self, text: str, x: float, y: float, anchor: str = "middle") -> None:
        self._add("text", text, x=x, y=y, fill="currentColor", **{"text-anchor": anchor})

    def _add(self, name: str, text: str = "", **attributes: Any) -> None:
        self.shapes.append((name, attributes, text))


def search_chart(trials: Sequence[Trial], seconds: float) -> dict[str, Any]:
    """Each variant's first timing on the program's own calls, under the best so far."""
    sizes = list(dict.fromkeys(trial.size for trial in trials if trial.captured))
    sizes = sorted(sizes, key=lambda size: -sum(trial.size == size for trial in trials))[
        :MOST_LINES
    ]
    shown = [trial for trial in trials if trial.size in sizes]
    end = max([seconds, *(trial.at for trial in shown)])
    speedups = [trial.speedup for trial in shown if trial.speedup]
    plot = _Plot("The search", "seconds (× marks a variant that failed or was cut off)", speedups)
    step = next(s for e in range(-2, 9) for m in (1, 2, 5) if (s := m * 10.0**e) * 8 > end)
    for at in range(int(end / step) + 1):
        plot.tick(at * step / end, f"{at * step:g}")
    for index, size in enumerate(sizes):
        colour = plot.legend[clip(size, 60)] = category_colour(-1 - index)  # not the variants'
        best = [(0.0, 1.0)]
        for trial in (trial for trial in shown if trial.size == size):
            along, name = trial.at / end, f"{trial.variant} on {size}"
            if trial.speedup is None:
                why = trial.status if trial.status == CUT_OFF else trial.problem
                plot.cross(along, colour, clip(f"{name}: {why}", 200))
                continue
            plot.dot(along, trial.speedup, 2.5, colour, f"{name}: {trial.speedup:.2f}×")
            if trial.speedup > best[-1][1]:
                best += [(along, best[-1][1]), (along, trial.speedup)]
        plot.line([*best, (shown[-1].at / end, best[-1][1])], colour)
    return plot.done()


def size_chart(tuning: Tuning, colours: Mapping[str, str]) -> dict[str, Any]:
    """A line for each variant in use, and a large dot on the dispatcher's choice."""
    across, values = _axis(tuning)
    low, high = min(values), max(values)
    places = [math.log(v / low) / math.log(high / low) if high > low else 0.5 for v in values]
    ranked = sorted(zip(places, values, tuning.sizes, strict=True), key=lambda each: each[0])
    lines = {
        name: [(at, _speedup(size, name)) for at, _, size in ranked if name in size.seconds]
        for name in colours
    }
    speedups = [size.speedup for size in tuning.sizes]
    plot = _Plot("The winner by size", across, speedups + [s for v in lines.values() for _, s in v])
    last = -1.0
    for along, value, _ in ranked:
        if along - last > 0.11:
            plot.tick(
                last := along,
                f"{value:.6g}" if across in tuning.sizes[0].features else format_seconds(value),
            )
    for name, line in lines.items():
        plot.legend[name] = colours[name]
        plot.line(line, colours[name], 0.6)
    for along, _, size in ranked:
        tip = f"{size.label}: {size.winner}, {size.speedup:.2f}×"
        plot.dot(along, size.speedup, 6 if size.count else 3.5, colours[size.winner], tip)
    return plot.done()


def colours_of(tuning: Tuning) -> dict[str, str]:
    used = [name for name in tuning.tree.variants if name != ORIGINAL]
    return {ORIGINAL: GREY} | {name: category_colour(at) for at, name in enumerate(used)}


def _speedup(size: Size, name: str) -> float:
    return size.seconds[ORIGINAL] / size.seconds[name]


def _axis(tuning: Tuning) -> tuple[str, list[float]]:
    """The one feature that matters, if there is one; or else how long the original takes."""
    sizes = tuning.sizes
    varied = [name for name in sizes[0].features if len({s.features[name] for s in sizes}) > 1]
    names = varied if len(varied) == 1 else tuning.tree.features
    if len(names) == 1 and all(size.features.get(names[0], 0) > 0 for size in sizes):
        return names[0], [size.features[names[0]] for size in sizes]
    return "the original's time for the call", [size.original for size in sizes]
