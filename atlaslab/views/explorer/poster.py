"""The explorer's static picture: the table of kernels beside the graph."""

from typing import Any

from atlaslab.views.explorer.overlay import Overlay
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour
from atlaslab.views.picture import BORDER, MUTED, PANEL, TONES, Figure, graph_figure
from atlaslab.views.wording import clip, compact, headline, percent

TABLE_WIDTH, TOP, ROW, MOST_ROWS = 430, 66, 22, 28
GRAPH_WIDTH, GRAPH_HEIGHT = 900, 1300


def poster(title: str, overlay: Overlay, scene: dict[str, Any], selected: str) -> str:
    run = overlay.kernels.run
    graph = graph_figure(scene, set(overlay.loop_of.tolist()), selected)
    table = _table(overlay)
    scale = min(1, GRAPH_WIDTH / graph.width, GRAPH_HEIGHT / max(1, graph.height))
    width = max(720, TABLE_WIDTH + scale * graph.width + 12)
    height = TOP + 12 + max(table.height, scale * graph.height)
    letters = int(width - 24) // 7
    ink = TONES["bad"] if run.exit_code or run.truncated else MUTED
    parts = [
        tag("rect", width=width, height=TOP, fill=PANEL),
        tag("text", clip(title, letters * 2 // 3), x=12, y=22, font_size=15, font_weight="bold"),
        tag("text", clip(run.outcome, letters), x=12, y=40, font_size=12, fill=ink),
        tag("text", headline(overlay.kernels), x=12, y=57, font_size=12),
        table.at(12, TOP),
        graph.at((TABLE_WIDTH + width - scale * graph.width) / 2, TOP + 6, scale),
        tag("rect", width=round(width), height=round(height), fill="none", stroke=BORDER),
    ]
    return Figure(width, height, parts).document()


def _table(overlay: Overlay) -> Figure:
    def line(y: int, indent: int, name: str, *figures: str, fill: str | None = None) -> str:
        cells = [
            tag("text", figure, x=x, y=y, text_anchor="end")
            for figure, x in zip(figures, (282, 338, 404), strict=False)
        ]
        return tag("g", tag("text", name, x=indent, y=y), cells, font_size=12, fill=fill)

    parts = [line(ROW, 0, "kernel", "share", "entries", "iterations", fill=MUTED)]
    rows = overlay.rows(MOST_ROWS)
    y = ROW
    for row in rows:
        y += ROW
        indent, colour = (
            10 * min(8, overlay.kernels.depths[row["index"]]),
            category_colour(row["hue"]),
        )
        name = f"{clip(row['name'], (165 - indent) // 7)}:{row['line']}"
        figures = percent(row["share"]), compact(row["entries"]), compact(row["iterations"])
        parts += [
            tag("rect", x=indent, y=y - 9, width=9, height=9, rx=2, fill=colour),
            tag("rect", x=222, y=y - 13, width=64, height=17, rx=2, fill=PANEL),
            tag(
                "rect",
                x=222,
                y=y - 13,
                width=round(64 * row["share"]),
                height=17,
                fill=colour,
                opacity=0.38,
            ),
            line(y, indent + 15, name, *figures),
        ]
    if rest := len(overlay.kernels) - len(rows):
        y += ROW
        parts.append(line(y, 0, f"and {rest:,} smaller", fill=MUTED))
    return Figure(TABLE_WIDTH, y + ROW, parts)
