"""The three plots as SVG. The browser shows the same drawing, and gives its marks behaviour.

A mark's data-row is the position of its row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from atlaslab.sweeps.pareto import unbeaten
from atlaslab.units import counted
from atlaslab.views.axes import label, named
from atlaslab.views.markup import tag
from atlaslab.views.palette import heat_colour
from atlaslab.views.panel import Box, Panel, text
from atlaslab.views.picture import EDGE, INK, TONES, Figure
from atlaslab.views.sweep.columns import Column
from atlaslab.views.wording import clip

HEIGHT, TOP, BOTTOM, LEFT, RIGHT = 420, 44, 372, 110, 100
MOST_MARKS, MOST_CELLS, MOST_AXES = 1500, 48, 10


@dataclass(frozen=True)
class Plot:
    columns: dict[str, Column]
    failed: np.ndarray
    settings: dict[str, Any]
    width: int

    def draw(self) -> Figure:
        drawings = {"heatmap": self._heatmap, "parallel": self._parallel, "pareto": self._pareto}
        ready = len(self.failed) and self.settings["value"] in self.columns
        parts = drawings[self.settings["kind"]]() if ready else [_caption("No results to draw.")]
        return Figure(self.width, HEIGHT, parts)

    def _cost(self, column: Column) -> np.ndarray:
        return column.values if column.name in self.settings["minimize"] else -column.values

    def _across(self, share: Any) -> Any:
        return LEFT + share * (self.width - LEFT - RIGHT)

    def _heatmap(self) -> list[str]:
        x, value = self.columns[self.settings["x"]], self.columns[self.settings["value"]]
        y = self.columns.get(self.settings["y"])
        (column, x_names), (line, y_names) = _bins(x), _bins(y) if y else (0 * x.codes, [""])
        cell = line * len(x_names) + column
        order = np.lexsort((self._cost(value), cell))  # which puts NaN last
        best = order[np.unique(cell[order], return_index=True)[1]]
        wide, high = (self._across(1) - LEFT) / len(x_names), (BOTTOM - TOP) / len(y_names)
        shared = len(best) < len(cell)
        which = "lowest" if value.name in self.settings["minimize"] else "highest"
        parts = [_caption(f"{value.name}{f', the {which} in each cell' if shared else ''}")]
        for row, heat in zip(best, value.place(value.values[best]), strict=True):
            left, top = LEFT + column[row] * wide, BOTTOM - (line[row] + 1) * high
            missing = np.isnan(heat)
            box = {"x": left, "y": top, "width": wide - 1, "height": high - 1}
            colour = "#b9bec5" if missing else heat_colour(heat)
            parts.append(tag("rect", **box, fill=colour, data_row=row))
            words = "×" * int(self.failed[row]) if missing else label(value.values[row])
            if words and high > 11 and wide > 7 * len(words):
                ink = "white" if heat > 0.62 else INK
                parts.append(text(words, left + wide / 2, top + high / 2 + 3, fill=ink, opacity=1))
        x_ticks = [((at + 0.5) / len(x_names), name) for at, name in enumerate(x_names)]
        y_ticks = [((at + 0.5) / len(y_names), name) for at, name in enumerate(y_names)]
        return parts + self._axes(x.name, x_ticks, y.name if y else "", y_ticks) + self._key(value)

    def _parallel(self) -> list[str]:
        value = self.columns[self.settings["value"]]
        others = [each for each in self.columns.values() if each is not value]
        axes = [*others[: MOST_AXES - 1], value]
        xs = self._across(np.linspace(0, 1, len(axes)))
        ys = np.nan_to_num(_down(np.array([a.place(a.values) for a in axes])), nan=BOTTOM + 22)
        heats = value.place(value.values)
        rows, note = _sample(np.argsort(self._cost(value))[::-1])  # the best on top
        lines = [
            tag(
                "polyline",
                points=" ".join(f"{x:.0f},{y:.0f}" for x, y in zip(xs, ys[:, row], strict=True)),
                stroke=EDGE if np.isnan(heats[row]) else heat_colour(heats[row]),
                data_row=row,
            )
            for row in rows
        ]
        hidden = len(self.columns) - len(axes)
        note += f"; {counted(hidden, 'column')} not shown" * (hidden > 0)
        parts = [_caption(f"A line for each row, coloured by {value.name}{note}")]
        parts.append(tag("g", lines, fill="none", stroke_width=1.5, stroke_opacity=0.7))
        for at, (x, axis) in enumerate(zip(xs, axes, strict=True)):
            parts.append(_rule(f"M{x:.0f} {TOP}V{BOTTOM}"))
            parts.append(text(clip(axis.name, 18), x, TOP - 10, font_weight="bold"))
            ticks = [(_down(share), name) for share, name in axis.ticks()]
            ticks += [(BOTTOM + 22, "none")] * bool((axis.codes < 0).any())
            halo = {"stroke": "white", "stroke_width": 3, "paint_order": "stroke", "opacity": 1}
            parts += [text(name, x - 9, y + 4, "end", **halo) for y, name in ticks]
            box = {"x": x - 8, "y": TOP - 4, "width": 16, "height": BOTTOM - TOP + 8}
            parts.append(tag("rect", **box, fill_opacity=0, data_axis=at))
        return parts

    def _pareto(self) -> list[str]:
        x, y = self.columns[self.settings["against"]], self.columns[self.settings["value"]]
        costs = np.stack([self._cost(x), self._cost(y)], axis=1)
        front = unbeaten(costs)
        xs, ys = self._across(x.place(x.values)), _down(y.place(y.values))
        best, _ = _sample(np.flatnonzero(front)[np.argsort(costs[front, 0])])
        rest, note = _sample(np.flatnonzero(~front & ~np.isnan(xs + ys)))
        low = self.settings["minimize"]
        aims = " and ".join(f"{'low' if c.name in low else 'high'} {c.name}" for c in (y, x))
        parts = [_caption(f"{front.sum():,} of {counted(len(xs), 'row')} unbeaten on {aims}{note}")]
        parts += self._axes(x.name, x.ticks(), y.name, y.ticks())
        if len(best):
            steps = "".join(f"H{xs[row]:.0f}V{ys[row]:.0f}" for row in best[1:])
            path = f"M{xs[best[0]]:.0f} {ys[best[0]]:.0f}{steps}"
            parts.append(tag("path", d=path, fill="none", stroke=heat_colour(0.5)))
        for rows, radius, colour in ((rest, 3.5, EDGE), (best, 5.5, TONES["bad"])):
            dots = [tag("circle", cx=xs[row], cy=ys[row], r=radius, data_row=row) for row in rows]
            parts.append(tag("g", dots, fill=colour))
        return parts

    def _axes(self, x: str, x_ticks: list, y: str, y_ticks: list) -> list[str]:
        box = Box(self.width, HEIGHT, LEFT, TOP, RIGHT, HEIGHT - BOTTOM)
        panel = Panel("", named(x_ticks), named(y_ticks), (x, y), box, grid=False)
        return [_rule(f"M{LEFT - 3} {TOP}V{BOTTOM + 3}H{self._across(1):.0f}"), *panel.parts]

    def _key(self, value: Column) -> list[str]:
        left, shades = self._across(1) + 16, 40
        box = {"x": left, "width": 12, "height": (BOTTOM - TOP) / shades + 0.5}
        return [
            tag("rect", **box, y=_down((at + 1) / shades), fill=heat_colour((at + 0.5) / shades))
            for at in range(shades)
        ] + [text(name, left + 17, _down(at) + 4, "start") for at, name in value.ticks()]


def _bins(column: Column) -> tuple[np.ndarray, list[str]]:
    """Each row's cell along one side, and the cells' names. Too many values share cells."""
    together = max(1, -(-len(column.levels) // MOST_CELLS))
    names = [label(level) + "…" * (together > 1) for level in column.levels[::together]]
    missing = column.codes < 0
    return np.where(missing, len(names), column.codes // together), names + ["none"] * bool(
        missing.any()
    )


def _sample(rows: np.ndarray) -> tuple[np.ndarray, str]:
    if len(rows) <= MOST_MARKS:
        return rows, ""
    kept = np.linspace(0, len(rows) - 1, MOST_MARKS).astype(int)
    return rows[kept], f"; {MOST_MARKS:,} of {len(rows):,} drawn"


def _down(share: Any) -> Any:
    return BOTTOM - share * (BOTTOM - TOP)


def _caption(words: str) -> str:
    return text(clip(words, 140), 8, 15, "start", font_size=12, opacity=1)


def _rule(path: str) -> str:
    return tag("path", d=path, fill="none", stroke=EDGE)
