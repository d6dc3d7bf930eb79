"""A comparison drawn with matplotlib at its printed size, so that it reads without colour."""

import math
import textwrap
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from atlaslab.sweeps.comparison import GEOMEAN, PROGRAM, Comparison
from atlaslab.views.axes import label
from atlaslab.views.wording import clip

POINTS = 7
STYLE: dict[Any, Any] = {
    "font.size": POINTS,
    **dict.fromkeys(("axes.titlesize", "figure.labelsize"), POINTS),
    **dict.fromkeys(("axes.linewidth", "xtick.major.width", "ytick.major.width"), 0.5),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size", "axes.titlepad"), 2),
    **dict.fromkeys(("xtick.major.pad", "ytick.major.pad"), 2),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    "hatch.linewidth": 0.4,
    "text.parse_math": False,  # a $ in a name is just that
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "atlaslab",  # so that the same figure is the same file
}
# Neighbours differ in lightness and in shape, and no meaning rests on hue.
_INKS = ("#000000", "#e69f00", "#0072b2", "#cc79a7", "#00664a", "#56b4e9", "#a34700", "#777777")
_MARKERS = "os^Dvx+*"
_DASHES = ("-", "--", ":", "-.")
_FILLS = ("#ffffff", "#c6dbef", "#5b9bd0", "#08306b")
_HATCHES = ("", "/////")
MOST_SERIES = len(_INKS)
_PANEL_INCHES, _LETTERS_AN_INCH, _MOST_MARKERS = 0.95, 17, 16


def draw(
    shown: Comparison, labels: Mapping[str, str], notes: list[str], width: float, log: bool
) -> Figure:
    """Call it under `STYLE`."""

    def called(column: str) -> str:
        return clip(str(labels.get(column, column)), 120)

    panels, xs = shown.levels(shown.panels), shown.levels(shown.x)
    lines = all(isinstance(each, Real) for each in xs)
    room = _PANEL_INCHES if lines else 0.3 + 0.06 * len(xs) * (1 + len(shown.levels(shown.series)))
    rows = math.ceil(len(panels) / max(1, int((width - 0.3) / room)))
    columns = math.ceil(len(panels) / rows)
    footnote = textwrap.wrap(clip(" ".join(notes), 400), int(width * _LETTERS_AN_INCH))
    height = rows * min(1.6, max(0.85, 0.6 * width / columns)) + 0.5 + 0.12 * len(footnote)
    figure = Figure((width, height + 0.4 * (not lines)), layout="constrained")
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.025)  # type: ignore[call-arg,union-attr]
    grid = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for at, (axes, panel) in enumerate(zip(grid, panels, strict=False)):
        part = shown.table[shown.table[shown.panels] == panel] if shown.panels else shown.table
        (_lines if lines else _bars)(axes, shown, part, (width - 0.4) / columns)
        axes.tick_params(labelbottom=at + columns >= len(panels))
        axes.grid(axis="y", color="#dddddd", linewidth=0.4)
        axes.set_axisbelow(True)
        if "speedup" in shown.value or "ratio" in shown.value.split():
            axes.axhline(1, color="#666666", linewidth=0.6, zorder=1)
        if shown.panels:
            name = panel if isinstance(panel, str) else f"{called(shown.panels)} = {label(panel)}"
            weight = "bold" if panel == GEOMEAN else None
            axes.set_title(clip(name, int(_LETTERS_AN_INCH * width / columns)), weight=weight)
    for axes in grid[len(panels) :]:
        axes.remove()
    _scale(grid[0], shown.table[shown.value], log)
    figure.supylabel(textwrap.fill(called(shown.value), int(_LETTERS_AN_INCH * (height - 0.3))))
    figure.supxlabel("\n".join([called(shown.x)] * (shown.x != PROGRAM) + footnote))
    if shown.series:
        _legend(figure, grid[0], called(shown.series), width)
    return figure


def _series(shown: Comparison, part: pd.DataFrame) -> Iterator[tuple[int, str, np.ndarray]]:
    """Each one's number, name, and value at every x. A missing value leaves a gap."""
    for at, level in enumerate(shown.levels(shown.series)):
        rows = part[part[shown.series] == level] if shown.series else part
        values = np.full(len(shown.levels(shown.x)), np.nan)
        values[rows[shown.x].cat.codes] = rows[shown.value]
        yield at, label(level, 40), values


def _lines(axes: Axes, shown: Comparison, part: pd.DataFrame, inches: float) -> None:
    xs = np.array(shown.levels(shown.x), float)
    for at, name, values in _series(shown, part):
        style = {"color": _INKS[at], "linestyle": _DASHES[at % 4], "linewidth": 0.8}
        # Hollow, so that series which coincide all show.
        marker = {"marker": _MARKERS[at], "markersize": 3.2, "fillstyle": "none", "mew": 0.6}
        every = math.ceil(len(xs) / _MOST_MARKERS)
        axes.plot(xs, values, label=name, markevery=every, **style, **marker)  # type: ignore[arg-type]
    geometric = len(xs) > 2 and xs[0] > 0 and np.diff(xs).min() < np.ptp(xs) / (len(xs) - 1) / 2
    axes.set_xscale("log" if geometric else "linear")
    axes.minorticks_off()
    axes.margins(x=0.08)
    names = [label(each) for each in xs]
    every = math.ceil(len(xs) * (1.5 + max(map(len, names))) / (_LETTERS_AN_INCH * inches))
    axes.set_xticks(xs[::every], names[::every])


def _bars(axes: Axes, shown: Comparison, part: pd.DataFrame, inches: float) -> None:
    names, count = [label(x, 24) for x in shown.levels(shown.x)], len(shown.levels(shown.series))
    places = np.arange(len(names)) + 0.4 * (np.array(names) == GEOMEAN)
    shades = np.linspace(0, 3, min(count, 4)).round().astype(int) if count > 1 else [2]
    for at, name, values in _series(shown, part):
        fill = {"color": _FILLS[shades[at % 4]], "hatch": _HATCHES[at // 4], "linewidth": 0.4}
        centres = places + 0.8 * ((at + 0.5) / count - 0.5)
        edge = "#999999" if at == MOST_SERIES - 1 else "black"  # or the hatching would not show
        axes.bar(centres, values, 0.8 / count, label=name, edgecolor=edge, **fill)  # type: ignore[arg-type]
    crowded = len(names) * (1 + max(map(len, names))) > _LETTERS_AN_INCH * inches
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(places, names, **(slant if crowded else {}))
    axes.set_xlim(-0.6, places[-1] + 0.6)
    if names[-1] == GEOMEAN:
        axes.get_xticklabels()[-1].set_fontweight("bold")


def _scale(axes: Axes, values: pd.Series, log: bool) -> None:
    if log:
        axes.set_yscale("log")
        narrow = values.max() < 100 * values[values > 0].min()
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    else:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_ylim(bottom=0 if values.min() >= 0 else None)
    axes.yaxis.set_major_formatter(lambda value, _: label(value))


def _legend(figure: Figure, axes: Axes, series: str, width: float) -> None:
    lines = [each for each in axes.lines if each.get_marker() != "None"]
    marks: list[Any] = [*axes.containers, *lines]
    names = [str(mark.get_label()) for mark in marks]
    heading = clip(series, 30)
    across = max(1, int(width * _LETTERS_AN_INCH / (7 + max(map(len, names)))))
    options: dict[str, Any] = {
        "handlelength": 2.4,
        "columnspacing": 1.2,
        "borderpad": 0,
        "borderaxespad": 0.3,
    }
    figure.legend(marks, names, title=heading, loc="outside upper center", ncols=across, **options)
