"""A tuning as one static picture."""

import textwrap
from typing import Any

from atlaslab.views.markup import tag
from atlaslab.views.panel import Shape, text
from atlaslab.views.picture import MONO, MUTED, Figure
from atlaslab.views.tune.charts import HEIGHT, WIDTH
from atlaslab.views.wording import clip

_MARGIN, _ROW, _LETTER = 12, 17, 6.4
_WHOLE = 2 * WIDTH + 3 * _MARGIN
_COLUMNS = (0, 340, 420, 510, 600, 680)
_CHARACTERS = 160


def poster(scene: dict[str, Any]) -> Figure:
    heading = scene["heading"] or "Nothing has been tuned yet."
    parts: list[str] = [_text(heading, _MARGIN, 22, font_weight="bold", font_size=13)]
    charts = [_chart(chart) for chart in scene["charts"]]
    parts += [chart.at(_MARGIN + at * (WIDTH + _MARGIN), 32) for at, chart in enumerate(charts)]
    y = 40 + max((chart.height for chart in charts), default=0)
    if result := scene.get("result"):
        for row in [
            ["call", "times", "original", "tuned", "speed-up", "variant"],
            *result["calls"],
        ]:
            cells = zip(row, _COLUMNS, strict=True)
            y += _ROW
            parts += [_text(clip(cell, 52), _MARGIN + x, y) for cell, x in cells]
        y += _ROW / 2
        for depth, condition, name in result["rules"]:
            leaf = f" → {name}: {result['variants'][name]['description']}" if name else ""
            y += _ROW
            parts.append(
                _text(clip(condition + leaf, 140), _MARGIN + 18 * depth, y, font_family=MONO)
            )
        y += _ROW / 2
        for line in (line for note in result["notes"] for line in textwrap.wrap(note, _CHARACTERS)):
            y += _ROW
            parts.append(_text(line, _MARGIN, y, fill=MUTED))
    return Figure(_WHOLE, y + _MARGIN, parts)


def _chart(chart: dict[str, Any]) -> Figure:
    shapes = [Shape(*shape).markup() for shape in chart["shapes"]]
    parts: list[str] = [_text(chart["title"], 0, 14, font_weight="bold")]
    parts.append(tag("g", shapes, transform="translate(0 18)"))
    x, y = 0.0, HEIGHT + 36
    for name, colour in chart["legend"]:
        width = 26 + _LETTER * len(name)
        x, y = (0, y + _ROW) if x and x + width > WIDTH else (x, y)
        parts += [tag("circle", cx=x + 5, cy=y - 4, r=4, fill=colour), _text(name, x + 14, y)]
        x += width
    return Figure(WIDTH, y, parts)


def _text(words: str, x: float, y: float, **style: object) -> str:
    return text(clip(words, _CHARACTERS), x, y, "start", opacity=1, **style)
