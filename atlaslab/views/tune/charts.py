"""The two charts as lists of SVG shapes, which the browser and the static picture both draw."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from atlaslab.tune.bench import CUT_OFF, Trial
from atlaslab.tune.result import Size, Tuning
from atlaslab.tune.tree import ORIGINAL
from atlaslab.units import format_seconds, format_speedup
from atlaslab.views.axes import Axis, linear, times
from atlaslab.views.palette import category_colour
from atlaslab.views.panel import Box, Panel
from atlaslab.views.wording import clip

WIDTH, HEIGHT = 520, 230
GREY = "#8a94a0"
MOST_LINES = 6

_BOX = Box(WIDTH, HEIGHT, left=44, top=10, right=16, bottom=36)
_LEAST_SPEEDUP = 0.25


def _panel(across: Axis, caption: str, speedups: Sequence[float]) -> Panel:
    """Speed-ups go up a logarithmic side."""
    low, high = max(min([*speedups, 1]) / 1.1, _LEAST_SPEEDUP), max([*speedups, 1.2]) * 1.1
    ticks = [2.0**n for n in range(-2, 14)] if high > 3 * low else [0.5, 0.75, 1, 1.25, 1.5, 2, 2.5]
    up = Axis([tick for tick in ticks if low <= tick <= high], times, math.log, (low, high))
    panel = Panel("", across, up, (caption, ""), _BOX)
    panel.rule(1, opacity=0.5)
    return panel


def _chart(title: str, panel: Panel, legend: Mapping[str, str]) -> dict[str, Any]:
    shapes = [tuple(shape) for shape in panel.shapes]
    return {"title": title, "shapes": shapes, "legend": list(legend.items())}


def search_chart(trials: Sequence[Trial], seconds: float) -> dict[str, Any]:
    """Each variant's first timing on the program's own calls, under the best so far."""
    sizes = list(dict.fromkeys(trial.size for trial in trials if trial.captured))
    sizes = sorted(sizes, key=lambda size: -sum(trial.size == size for trial in trials))[
        :MOST_LINES
    ]
    shown = [trial for trial in trials if trial.size in sizes]
    end = max([seconds, *(trial.at for trial in shown)])
    speedups = [trial.speedup for trial in shown if trial.speedup]
    ticks = [tick for tick in linear([0, end], str).ticks if tick <= end]
    across = Axis(ticks, ends=(-end / 50, 1.02 * end))
    panel = _panel(across, "seconds (× marks a variant that failed or was cut off)", speedups)
    legend = {}
    for index, size in enumerate(sizes):
        colour = legend[clip(size, 60)] = category_colour(-1 - index)  # not the variants'
        best = [(0.0, 1.0)]
        for trial in (trial for trial in shown if trial.size == size):
            name = f"{trial.variant} on {size}"
            if trial.speedup is None:
                why = trial.status if trial.status == CUT_OFF else trial.problem
                cross = f"M{panel.x(trial.at) - 3:.1f} {panel.y(0) - 6}l6 6m0-6l-6 6"
                tip = clip(f"{name}: {why}", 200)
                panel.add("path", tip, d=cross, stroke=colour, stroke_width=1.5)
                continue
            tip = f"{name}: {format_speedup(trial.speedup)}"
            panel.dot(trial.at, trial.speedup, colour, tip, size=2.5, opacity=0.55)
            if trial.speedup > best[-1][1]:
                best += [(trial.at, best[-1][1]), (trial.at, trial.speedup)]
        panel.line([*best, (shown[-1].at, best[-1][1])], colour, 1.6)
    return _chart("The search", panel, legend)


def size_chart(tuning: Tuning, colours: Mapping[str, str]) -> dict[str, Any]:
    """A line for each variant in use, and a large dot on the dispatcher's choice."""
    caption, values = _axis(tuning)
    ranked = sorted(zip(values, tuning.sizes, strict=True), key=lambda each: each[0])
    lines = {
        name: [(value, _speedup(size, name)) for value, size in ranked if name in size.seconds]
        for name in colours
    }
    speedups = [size.speedup for size in tuning.sizes] + [s for v in lines.values() for _, s in v]
    written = "{:.6g}".format if caption in tuning.sizes[0].features else format_seconds
    margin = (max(values) / min(values)) ** 0.02
    across = Axis(sorted(values), written, math.log, (min(values) / margin, max(values) * margin))
    panel = _panel(across, caption, speedups)
    for name, line in lines.items():
        panel.line(line, colours[name], 1.6, opacity=0.6)
    for value, size in ranked:
        tip = f"{size.label}: {size.winner}, {format_speedup(size.speedup)}"
        radius = 6 if size.count else 3.5
        panel.dot(value, size.speedup, colours[size.winner], tip, size=radius, opacity=1)
    return _chart("The winner by size", panel, colours)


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
