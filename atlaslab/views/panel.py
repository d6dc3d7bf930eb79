"""A chart with two axes, as SVG in the colour of the text around it, so that any theme suits."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from atlaslab.views.axes import Axis
from atlaslab.views.markup import Content, tag
from atlaslab.views.picture import SANS
from atlaslab.views.wording import clip

_LETTER, _LINE = 6.4, 13


class Box(NamedTuple):
    """A chart's size, and the margins round its plot."""

    width: float = 330
    height: float = 240
    left: float = 48
    top: float = 26
    right: float = 22
    bottom: float = 38


class Shape(NamedTuple):
    """An element as plain values, which a front end can also draw."""

    name: str
    attributes: dict[str, Any]
    words: str  # its text, or its tooltip

    def markup(self) -> str:
        inside = self.words if self.name == "text" or not self.words else tag("title", self.words)
        return tag(self.name, inside, **self.attributes)


def text(content: str, x: float, y: float, anchor: str = "middle", **style: object) -> str:
    style = {"opacity": 0.8, "fill": "currentColor"} | style
    return tag("text", content, x=x, y=y, text_anchor=anchor, **style)


def drawing(width: float, height: float, content: Content, about: str) -> str:
    style = f"width: {width}px; max-width: 100%; height: auto; font: 11px {SANS}"
    box = f"0 0 {width} {height}"
    return tag("svg", content, viewBox=box, role="img", aria_label=about, style=style)


class Panel:
    """`captions` go under `across` and beside `up`. Marks are given in the axes' own values."""

    def __init__(
        self,
        title: str,
        across: Axis,
        up: Axis,
        captions: tuple[str, str] = ("", ""),
        box: Box = Box(),  # noqa: B008 (it is immutable)
        grid: bool = True,
    ) -> None:
        self.title, self.across, self.up, self.box = title, across, up, box
        self.shapes: list[Shape] = []
        right, bottom = box.width - box.right, box.height - box.bottom
        self.write(title, box.left, 12, "start", font_weight="bold", opacity=1)
        for tick, name in _spaced(up, bottom - box.top, by_width=False):
            if grid:
                self.rule(tick, opacity=0.13)
            self.write(clip(name, 14), box.left - 9, self.y(tick) + 4, "end")
        for tick, name in _spaced(across, right - box.left, by_width=True):
            self.write(name, self.x(tick), bottom + 16)
        self.write(clip(captions[0], 80), (box.left + right) / 2, box.height - 5)
        middle = (box.top + bottom) / 2
        self.write(clip(captions[1], 40), 12, middle, transform=f"rotate(-90 12 {middle})")

    def x(self, value: float) -> float:
        box = self.box
        return round(box.left + (box.width - box.left - box.right) * self.across.share(value), 1)

    def y(self, value: float) -> float:
        box = self.box
        return round(box.top + (box.height - box.top - box.bottom) * (1 - self.up.share(value)), 1)

    def add(self, name: str, words: str = "", **attributes: Any) -> None:
        written = {key.replace("_", "-"): value for key, value in attributes.items()}
        self.shapes.append(Shape(name, written, words))

    def write(self, words: str, x: float, y: float, anchor: str = "middle", **style: Any) -> None:
        """At a place in pixels."""
        if words:
            style = {"opacity": 0.8, "fill": "currentColor"} | style
            self.add("text", words, x=x, y=y, text_anchor=anchor, **style)

    def rule(self, value: float, **style: Any) -> None:
        path = f"M{self.box.left} {self.y(value)}H{self.box.width - self.box.right}"
        self.add("path", d=path, stroke="currentColor", **style)

    def line(
        self, points: Iterable[tuple[float, float]], colour: str, width: float = 2, **style: Any
    ) -> None:
        path = " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)
        self.add("polyline", points=path, fill="none", stroke=colour, stroke_width=width, **style)

    def dot(
        self, x: float, y: float, colour: str, tip: str = "", name: str = "", size: float = 4,
        **style: Any,
    ) -> None:  # fmt: skip
        style = {"opacity": 0.85} | style
        self.add("circle", tip, cx=self.x(x), cy=self.y(y), r=size, fill=colour, **style)
        # The name goes beside the dot, on the side that has room.
        side, anchor = (-1, "end") if self.across.share(x) > 0.7 else (1, "start")
        self.write(name, self.x(x) + side * (size + 2), self.y(y) + 13, anchor)

    @property
    def parts(self) -> list[str]:
        return [shape.markup() for shape in self.shapes]

    def svg(self) -> str:
        return drawing(self.box.width, self.box.height, self.parts, self.title)


def _spaced(axis: Axis, pixels: float, by_width: bool) -> Iterator[tuple[float, str]]:
    """The ticks whose labels do not run into the one before."""
    free = -math.inf
    for tick in axis.ticks:
        name, at = axis.label(tick), pixels * axis.share(tick)
        half = (_LETTER * len(name) + 6 if by_width else _LINE) / 2
        if at - half >= free:
            free = at + half
            yield tick, name


def legend(colours: Iterable[tuple[str, str]]) -> str:
    keys = [
        tag("span", tag("span", "● ", style=f"color: {colour}"), name, style="margin-right: 12px")
        for name, colour in colours
    ]
    return tag("div", keys, style=f"margin-left: {Box().left}px; font-size: 11px")
