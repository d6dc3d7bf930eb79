"""Small plots as inline SVG, in the colour of the text around them, so that any theme suits."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from atlaslab.views.markup import Content, tag
from atlaslab.views.picture import SANS

HEIGHT = 240
_LEFT, _TOP, _BOTTOM = 48, 26, HEIGHT - 38
_MOST_TICKS = 6


def text(content: str, x: float, y: float, anchor: str = "middle", **style: object) -> str:
    style = {"opacity": 0.8, "fill": "currentColor"} | style
    return tag("text", content, x=x, y=y, text_anchor=anchor, **style)


def drawing(width: float, height: float, content: Content, about: str) -> str:
    style = f"width: {width}px; max-width: 100%; height: auto; font: 11px {SANS}"
    box = f"0 0 {width} {height}"
    return tag("svg", content, viewBox=box, role="img", aria_label=about, style=style)


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    ticks: Sequence[float]
    label: Callable[[float], str]
    scale: Callable[[float], float] = float

    def share(self, value: float) -> float:
        """From 0 to 1. What lies beyond an end is drawn there."""
        low, high = self.ticks[0], self.ticks[-1]
        inside = self.scale(min(max(value, low), high))
        return (inside - self.scale(low)) / (self.scale(high) - self.scale(low))


def linear(values: Iterable[float], label: Callable[[float], str], finest: float = 0.01) -> Axis:
    finite = [value for value in values if math.isfinite(value)] or [0]
    low, high = min(finite), max(finite)
    least = max((high - low) / (_MOST_TICKS - 1), finest)
    power = 10 ** math.floor(math.log10(least))
    step = next(n * power for n in (1, 2, 5, 10) if n * power >= least * 0.999)
    first = math.floor(low / step)
    return Axis([n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)], label)


def logarithmic(values: Iterable[float], label: Callable[[float], str]) -> Axis:
    powers = [math.log10(value) for value in values if 0 < value < math.inf] or [0]
    steps = linear(powers, label, finest=1).ticks
    return Axis([10.0 ** min(power, 308) for power in steps], label, math.log10)


class Panel:
    def __init__(self, title: str, across: str, x: Axis, y: Axis, width: int = 330) -> None:
        self.title, self.across, self.up, self.width = title, x, y, width
        self.parts = [text(title, _LEFT, 12, "start", font_weight="bold", opacity=1)]
        for tick in y.ticks:
            self.line([(x.ticks[0], tick), (x.ticks[-1], tick)], "currentColor", 1, opacity=0.13)
            self.parts.append(text(y.label(tick), _LEFT - 6, self.y(tick) + 4, "end"))
        self.parts += [text(x.label(tick), self.x(tick), _BOTTOM + 16) for tick in x.ticks]
        self.parts.append(text(across, (_LEFT + width - 22) / 2, HEIGHT - 5))

    def x(self, value: float) -> float:
        return _LEFT + (self.width - _LEFT - 22) * self.across.share(value)

    def y(self, value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * self.up.share(value)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str, width: float = 2, **style: object
    ) -> None:
        path = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)
        self.parts.append(
            tag("polyline", points=path, fill="none", stroke=colour, stroke_width=width, **style)
        )

    def dot(
        self, x: float, y: float, colour: str, tip: str, name: str = "", size: float = 4
    ) -> None:
        at = {"cx": self.x(x), "cy": self.y(y)}
        self.parts.append(tag("circle", tag("title", tip), r=size, fill=colour, opacity=0.85, **at))
        if name:
            # Beside the dot, on the side that has room.
            side = -1 if self.across.share(x) > 0.7 else 1
            anchor = "end" if side < 0 else "start"
            self.parts.append(text(name, at["cx"] + side * (size + 2), at["cy"] + 13, anchor))

    def svg(self) -> str:
        return drawing(self.width, HEIGHT, self.parts, self.title)


def legend(colours: Iterable[tuple[str, str]]) -> str:
    keys = [
        tag("span", tag("span", "● ", style=f"color: {colour}"), name, style="margin-right: 12px")
        for name, colour in colours
    ]
    return tag("div", keys, style=f"margin-left: {_LEFT}px; font-size: 11px")
