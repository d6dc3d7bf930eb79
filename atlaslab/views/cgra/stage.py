"""A film drawn as SVG: a backdrop, and what lies over it in a cycle or a moment of the search."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from atlaslab.cgra import Place
from atlaslab.cgra.architecture import Tile
from atlaslab.units import counted
from atlaslab.views.cgra.diagram import NODE_HEIGHT, NODE_WIDTH
from atlaslab.views.cgra.film import Film, family, memory_tiles, named_bounds, short_name
from atlaslab.views.cgra.shapes import arrowhead, box, ink_on, line, squares, text
from atlaslab.views.markup import tag, xy
from atlaslab.views.palette import category_colour
from atlaslab.views.picture import BORDER, EDGE, INK, MUTED, PANEL, TONES, Figure
from atlaslab.views.wording import clip

if TYPE_CHECKING:
    from atlaslab.cgra.simulation import Entry

WIDTH, HEIGHT = 1000, 530
TOP, TALL = 66, 420
GRAPH, GRID, TABLE = (12, 290), (320, TALL), (796, 190)  # left and width
MANY = 256  # more operations or tiles than this are drawn as plain marks
TROUBLE = "#d1242f"
# Values leave once their operations have been seen. A still shows them on their way.
DEPARTURE, REST = 0.3, 0.35


class Stage:
    def __init__(self, film: Film, entry: Entry | None = None, most: int | None = None) -> None:
        """`entry` gives real values, and `most` caps the iterations."""
        self.film, self.mapping, self.entry = film, film.mapping, entry
        self.nodes, self.cgra = self.mapping.graph.nodes, self.mapping.cgra
        self.iterations = min(film.iterations, most or film.iterations)
        if entry:
            self.iterations = min(self.iterations, len(entry.values))
        self.cycles = self.mapping.cycles(self.iterations)
        self.rows, self.cols = min(self.cgra.rows, film.reach), min(self.cgra.cols, film.reach)
        self.pitch = min(TALL / max(self.rows, self.cols), 130)
        diagram = film.diagram
        self.zoom = min(GRAPH[1] / diagram.width, TALL / diagram.height, 1.1)
        self._by_slot = defaultdict(list)
        for transfer in film.transfers:
            self._by_slot[transfer[0] % self.mapping.ii].append(transfer)

    def figure(self, *layers: Any) -> Figure:
        return Figure(WIDTH, HEIGHT, [tag("g", *layers, text_anchor="middle")])

    def backdrop(self, schedule: bool = True) -> str:
        graph, film = self.mapping.graph, self.film
        about = f"{counted(len(self.nodes), 'operation')} · {film.headline}"
        if bounds := [f"{name} {bound.ii}" for name, bound in named_bounds(self.mapping).items()]:
            about += f" ({', '.join(bounds)})"
        parts = [
            text(clip(graph.name, 50), 12 + 20j, 15, text_anchor="start", font_weight="bold"),
            text(about, WIDTH - 14 + 20j, 13, MUTED, text_anchor="end"),
        ]
        array = str(self.cgra) + ", top left" * (film.reach < max(self.cgra.rows, self.cgra.cols))
        titles = "Dataflow graph", array, "Schedule" if graph.once else "Reservation table"
        for (left, width), title in zip((GRAPH, GRID, TABLE), titles, strict=True):
            parts.append(text(title, complex(left + width / 2, 50), 12, MUTED))
        parts += [self._in_graph(self._graph()), *self._grid(schedule)]
        if schedule:
            parts += self._table(self.mapping.places, self.mapping.ii, {})
        return tag("g", parts)

    def cycle(self, cycle: int, progress: float = REST, beat: float | None = None) -> str:
        """With `beat`, values move by themselves, taking that many seconds for a cycle."""
        mapping, ii = self.mapping, self.mapping.ii
        parts: list[str] = []
        boxes: list[str] = []
        colours, done = {}, defaultdict(set)
        for node, place in enumerate(mapping.places if mapping.graph.once else ()):
            if place.cycle < cycle:
                done[self._colour(0, node)].add(place.tile)
        for colour, tiles in done.items():
            tinted = squares(map(self._centre, sorted(tiles)), 0.56 * self.pitch, colour)
            parts.append(tag("g", tinted, opacity=0.35))
        for node, place in enumerate(mapping.places):
            iteration, off_beat = divmod(cycle - place.cycle, ii)
            if off_beat or not 0 <= iteration < self.iterations:
                continue
            value, centre = self._value(iteration, node), self._centre(place.tile)
            colour = colours[node] = EDGE if value is None else self._colour(iteration, node)
            boxes += self._node(node, colour)
            parts.append(self._tile(centre, fill=colour))
            if self.pitch >= 40:
                size, lift = self.pitch / 7 + 2, 0.07j * self.pitch * bool(value)
                name = short_name(self.nodes[node])
                parts.append(text(name, centre - lift, size, ink_on(colour), font_weight="bold"))
                parts.append(
                    text(value or "", centre + 1.6 * lift, size * 0.62, ink_on(colour), True)
                )
        for start, node, here, there in self._by_slot[cycle % ii]:
            if here != there and 0 <= (iteration := (cycle - start) // ii) < self.iterations:
                parts += self._token(here, there, iteration, node, progress, beat)
        filling = cycle < (mapping.length - 1) // ii * ii
        phase = (
            "epilogue"
            if cycle >= self.iterations * ii
            else "prologue"
            if filling
            else "steady state"
        )
        caption = f"Cycle {cycle}" + (
            "" if mapping.graph.once else f", {phase}. A colour is an iteration."
        )
        table = self._table(mapping.places, ii, colours, cycle % ii)
        return tag("g", parts, self._in_graph(boxes), table, self._caption(caption))

    def moment(self, index: int) -> str:
        moment, edges = self.film.moments[index], self.mapping.graph.edges
        ii = moment.trial.ii
        if self.mapping.graph.once:
            ii = max(ii, *(place.cycle + 1 for place in moment.places if place))
        colours = {
            n: category_colour(family(self.nodes[n])) for n, p in enumerate(moment.places) if p
        }
        side = 1 if self.cgra.spatial else math.ceil(ii**0.5)
        step = 0.56 * self.pitch / side

        def chip(place: Place) -> complex:
            row, col = divmod(place.cycle % ii % side**2, side)
            return self._centre(place.tile) + step * (complex(col, row) - (side - 1) * (0.5 + 0.5j))

        parts, troubled = [], {*moment.late, *moment.blocked}
        for a, b in moment.congested:
            glow = {"stroke_width": self.pitch / 3, "opacity": 0.25, "stroke_linecap": "round"}
            parts.append(line([self._centre(a), self._beyond(a, b)], TROUBLE, **glow))
        for at, (edge, route) in enumerate(zip(edges, moment.routes, strict=True)):
            src, dst = moment.places[edge.src], moment.places[edge.dst]
            if src and dst and edge.routed:
                points = [
                    chip(src),
                    *(p for hop in pairwise(route) for p in self._lane(*hop)),
                    chip(dst),
                ]
                ink = TROUBLE if at in troubled else colours[edge.src] if route else EDGE
                parts.append(line(points, ink, stroke_width=max(self.pitch / 60, 0.5)))
        for node, place in enumerate(moment.places):
            if place:
                parts.append(box(chip(place), step * (0.88 + 0.88j), fill=colours[node]))
                if step >= 20:
                    parts.append(
                        text(
                            short_name(self.nodes[node])[:6],
                            chip(place),
                            step / 3.3,
                            ink_on(colours[node]),
                        )
                    )
        boxes = [part for node, colour in colours.items() for part in self._node(node, colour)]
        caption = self._caption(f"Aiming for {moment.trial.ii}. {self.film.narrate(index)}")
        return tag(
            "g", parts, self._in_graph(boxes), self._table(moment.places, ii, colours), caption
        )

    def _colour(self, iteration: int, node: int) -> str:
        return category_colour(family(self.nodes[node]) if self.mapping.graph.once else iteration)

    def _value(self, iteration: int, node: int) -> str | None:
        value = self.entry.values[iteration][node] if self.entry else ""
        return value and (
            value if len(value) <= 9 else f"…{value[-5:]}" if "x" in value else clip(value, 9)
        )

    def _caption(self, words: str) -> str:
        return text(words, complex(WIDTH / 2, HEIGHT - 20), 14)

    def _in_graph(self, parts: Any) -> str:
        diagram = self.film.diagram
        left = GRAPH[0] + (GRAPH[1] - self.zoom * diagram.width) / 2
        top = TOP + (TALL - self.zoom * diagram.height) / 2
        return Figure(diagram.width, diagram.height, list(parts)).at(left, top, self.zoom)

    def _graph(self) -> Iterator[str]:
        if len(self.nodes) > MANY:
            yield squares(self.film.diagram.centres, NODE_HEIGHT, BORDER)
            return
        for edge, (start, *curve) in zip(
            self.mapping.graph.edges, self.film.diagram.curves, strict=True
        ):
            if edge.routed or self.zoom > 0.3:
                dashes = "1 3" if not edge.routed else "4 3" if edge.distance else None
                path = f"M{xy(start)}C{xy(*curve)}"
                yield tag("path", d=path, fill="none", stroke=EDGE, stroke_dasharray=dashes)
            if self.zoom > 0.3:
                yield arrowhead(curve[-1], curve[-2], EDGE)
            if self.zoom > 0.3 and edge.distance > 1:
                a, b, c, d = [start, *curve][len(curve) // 6 * 3 :][:4]
                yield text(f"d={edge.distance}", (a + 3 * b + 3 * c + d) / 8 + 12, 11)
        for node in range(len(self.nodes)):
            yield from self._node(node)

    def _node(self, node: int, colour: str | None = None) -> Iterator[str]:
        centre, size = self.film.diagram.centres[node], complex(NODE_WIDTH, NODE_HEIGHT)
        yield box(centre, size, fill=colour or PANEL, stroke=colour or BORDER)
        if self.zoom > 0.3:
            yield text(short_name(self.nodes[node]), centre, 13, ink_on(colour or PANEL))

    def _centre(self, tile: Tile) -> complex:
        from_middle = complex(tile[1] - (self.cols - 1) / 2, tile[0] - (self.rows - 1) / 2)
        return complex(GRID[0] + TALL / 2, TOP + TALL / 2) + self.pitch * from_middle

    def _beyond(self, here: Tile, there: Tile) -> complex:
        """The far end of a link. One that wraps round a torus ends just off the array."""
        step = complex(there[1] - here[1], there[0] - here[0])
        wraps = abs(step) > 1.5
        return self._centre(here) + self.pitch * (-0.5 * step / abs(step) if wraps else step)

    def _tile(self, centre: complex, **paint: Any) -> str:
        return box(centre, self.pitch * (0.6 + 0.6j), **paint)

    def _lane(self, here: Tile, there: Tile) -> tuple[complex, complex]:
        """A link's two ends, on the edges of its tiles and to the right of its opposite."""
        start = self._centre(here)
        step = self._beyond(here, there) - start
        inset, aside = (step / abs(step) * self.pitch * part for part in (0.3, 0.1j))
        return start + inset + aside, start + step - inset * (abs(step) > 0.6 * self.pitch) + aside

    def _grid(self, routed: bool) -> Iterator[str]:
        cgra, many = self.cgra, self.rows * self.cols > MANY
        tiles, memory, disabled = (
            [tile for tile in each if max(tile) < self.film.reach]
            for each in (cgra.tiles, memory_tiles(cgra), cgra.disabled)
        )
        links = [] if many else [(a, b) for a in tiles for b in cgra.neighbours(a) if b in tiles]
        used = sorted({(a, b) for _, _, a, b in self.film.transfers if routed and a != b})
        for pairs, ink in ((links, "#e3e7ec"), (used, EDGE)):
            path = "".join(f"M{xy(*self._lane(a, b))}" for a, b in pairs)
            yield tag("path", d=path, stroke=ink, stroke_width=max(self.pitch / 50, 0.6))
        if many:
            yield squares(map(self._centre, tiles), 0.6 * self.pitch, "#e3e7ec")
            yield squares(map(self._centre, memory), 0.6 * self.pitch, "#f5e3b8")
        for tile in [] if many else tiles:
            fill = "#fdf3dc" if tile in memory else PANEL
            yield self._tile(self._centre(tile), fill=fill, stroke=BORDER)
        for tile in disabled:
            yield text("×", self._centre(tile), self.pitch / 2, TONES["bad"])

    def _token(
        self,
        here: Tile,
        there: Tile,
        iteration: int,
        node: int,
        progress: float,
        beat: float | None,
    ) -> Iterator[str]:
        value, colour = self._value(iteration, node), self._colour(iteration, node)
        if value is None:
            return
        start, end = self._lane(here, there)
        yield line([start, end], colour, stroke_width=self.pitch / 28)
        worded = bool(value) and self.pitch >= 60
        size = complex(10 + 6.1 * len(value), 16) if worded else max(self.pitch / 7, 4) * (1 + 1j)
        parts = [box(0j, size, size.imag / 2, fill=colour, stroke="white")]
        parts.append(text(value if worded else "", 0j, 10, ink_on(colour), True))
        if beat:
            course = {
                "values": ";".join(map(xy, (start, start, end))),
                "keyTimes": f"0;{DEPARTURE};1",
            }
            forever = {"dur": f"{beat}s", "repeatCount": "indefinite", "type": "translate"}
            parts.append(tag("animateTransform", attributeName="transform", **course, **forever))
        yield tag("g", parts, transform=f"translate({xy(start + progress * (end - start))})")

    def _table(
        self,
        places: Sequence[Place | None],
        ii: int,
        colours: dict[int, str],
        now: int | None = None,
    ) -> list[str]:
        """The whole table, or with `now` only that slot's column, to lie over it."""
        rows = {tile: row for row, tile in enumerate(sorted({p.tile for p in places if p}))}
        cell = complex(TABLE[1] / ii, min((TALL - 16) / len(rows), 26))
        corner, parts = complex(TABLE[0], TOP + 16), []

        def middle(row: float, slot: float) -> complex:
            return corner + complex((slot + 0.5) * cell.real, (row + 0.5) * cell.imag)

        if now is not None:
            column = complex(cell.real, len(rows) * cell.imag + 18)
            parts.append(
                box(middle(len(rows) / 2 - 0.5, now) - 8j, column, 3, fill="none", stroke=INK)
            )
        else:
            every = math.ceil((18 if ii < 100 else 32) / cell.real)
            parts += [text(str(s), middle(-0.5, s) - 8j, 10, MUTED) for s in range(0, ii, every)]
            for (row, col), at in rows.items() if cell.imag >= 10 else ():
                parts.append(text(f"{row},{col}", middle(at, -0.5) - 18, 10, MUTED))
        if len(places) > MANY and now is None:
            cells = (middle(rows[place.tile], place.cycle % ii) for place in places if place)
            return [*parts, squares(cells, max(min(cell.real, cell.imag) - 1, 1.5), EDGE)]
        size = complex(max(cell.real - 2, 2), max(cell.imag - 2, 2))
        for node, place in enumerate(places):
            if place and (now is None or node in colours):
                centre, colour = middle(rows[place.tile], place.cycle % ii), colours.get(node)
                parts.append(box(centre, size, fill=colour or "#dfe3e9"))
                if cell.imag >= 12 and cell.real >= 24:
                    name = short_name(self.nodes[node])[: int(cell.real / 6)]
                    parts.append(text(name, centre, 10, ink_on(colour or PANEL)))
        return parts
