"""The explorer's static picture: the table of kernels beside the graph."""

from typing import Any

from atlaslab.views.explorer.overlay import Overlay
from atlaslab.views.markup import tag
from atlaslab.views.palette import category_colour, heat_colour
from atlaslab.views.picture import BORDER, MONO, MUTED, PANEL, TONES, Figure, graph_figure
from atlaslab.views.wording import clip, compact, headline, percent, place

TABLE_WIDTH, TOP, ROW, LINE = 480, 66, 22, 16
GRAPH_WIDTH, GRAPH_HEIGHT = 800, 1000
MOST_ROWS, FEWEST_LINES, MOST_LINES = 20, 6, 32


def poster(title: str, overlay: Overlay, scene: dict[str, Any], selected: str) -> str:
    run = overlay.kernels.run
    shares = dict(zip(overlay.loop_of[::-1].tolist(), overlay.kernels.shares[::-1], strict=True))
    graph = graph_figure(scene, shares, set(overlay.strays), selected)
    table = _table(overlay)
    scale = min(1, GRAPH_WIDTH / graph.width, GRAPH_HEIGHT / max(1, graph.height))
    width = max(720, TABLE_WIDTH + scale * graph.width + 12)
    height = TOP + 12 + max(table.height, scale * graph.height)
    source = _source(overlay, selected or scene["target"], height - TOP - table.height)
    letters = int(width - 24) // 7
    ink = TONES["bad"] if run.exit_code or run.truncated else MUTED
    parts = [
        tag("rect", width=width, height=TOP, fill=PANEL),
        tag("text", clip(title, letters * 2 // 3), x=12, y=22, font_size=15, font_weight="bold"),
        tag("text", clip(run.outcome, letters), x=12, y=40, font_size=12, fill=ink),
        tag("text", headline(overlay.kernels), x=12, y=57, font_size=12),
        table.at(12, TOP),
        source.at(12, TOP + table.height),
        graph.at((TABLE_WIDTH + width - scale * graph.width) / 2, TOP + 6, scale),
        tag("rect", width=round(width), height=round(height), fill="none", stroke=BORDER),
    ]
    return Figure(width, height, parts).document()


def _table(overlay: Overlay) -> Figure:
    def line(y: int, indent: int, name: str, *figures: str, fill: str | None = None) -> str:
        cells = [
            tag("text", figure, x=x, y=y, text_anchor="end")
            for figure, x in zip(figures, (332, 388, 454), strict=False)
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
        name = f"{clip(row['name'], (215 - indent) // 7)}:{row['line']}"
        figures = percent(row["share"]), compact(row["entries"]), compact(row["iterations"])
        parts += [
            tag("rect", x=indent, y=y - 9, width=9, height=9, rx=2, fill=colour),
            tag("rect", x=272, y=y - 13, width=64, height=17, rx=2, fill=PANEL),
            tag(
                "rect",
                x=272,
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


def _source(overlay: Overlay, item_id: str, room: float) -> Figure:
    """The source round an item, with its heat, if there is room for some under the table."""
    chart = overlay.chart
    fit = min(MOST_LINES, int(room) // LINE - 2)
    if fit < FEWEST_LINES or not item_id:
        return Figure(0, 0, [])
    file, line = chart.place(chart.outline.item(item_id))
    first = max(1, line - fit // 5)
    parts = []
    for row, text in enumerate(chart.listing.lines(file)[first - 1 : first - 1 + fit], 1):
        y, count = 12 + LINE * row, chart.run.line_counts.get((file, first + row - 1))
        parts.append(tag("text", str(first + row - 1), x=32, y=y, text_anchor="end", fill=MUTED))
        if count:
            heat = heat_colour(chart.listing.heat(count))
            parts.append(tag("rect", x=38, y=y - 12, width=44, height=LINE, fill=heat, opacity=0.3))
            parts.append(tag("text", compact(count), x=78, y=y, text_anchor="end"))
        indent = min(24, len(text.expandtabs(4)) - len(text.expandtabs(4).lstrip())) // 2
        parts.append(tag("text", clip(text, 58 - indent), x=90 + 6.3 * indent, y=y))
    title = tag("text", clip(place(file, line), 60), y=8, font_size=12, fill=MUTED)
    lines = tag("g", parts, font_family=MONO, font_size=10.5)
    return Figure(TABLE_WIDTH, room, [title, lines] if parts else [])
