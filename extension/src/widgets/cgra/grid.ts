// The array, with a mapping running on it.
import { Floor, TILE } from "./floor";
import { brief, type Brush, clamp, ease, inkOn } from "./paint";
import type { Picture } from "./sheet";
import { type Focus, type Light, routeOf, type Shot, type Token } from "./shot";
import type { Film, Point, TileArray } from "./types";
import { chipAt, drawSearch } from "./wiring";

const LANE = 10;
/** The part of a cycle for which operations are seen before their results leave. */
const DEPARTURE = 0.3;

export class GridPicture implements Picture {
  readonly floor: Floor;

  /** `settled` says that the film's mapping is on show, not the search for it. */
  constructor(
    readonly film: Film,
    array: TileArray,
    readonly settled: boolean,
  ) {
    this.floor = new Floor(array);
  }

  measure(): [number, number, number] {
    return [this.floor.width, this.floor.height, 1.6];
  }

  drawStill(brush: Brush): void {
    const { floor, film } = this;
    const { theme, scale } = brush;
    const { links, rows, cols } = floor.array;
    const width = clamp(2.2 * scale, 0.6, 3);
    const strokes = (pairs: ArrayLike<number>[], lanes: number[], stroke: string) =>
      brush.shape({ stroke, width }, (path) => {
        for (const pair of pairs) {
          for (const [start, end] of lanes.flatMap((lane) => floor.link(pair[0], pair[1], lane))) {
            path.moveTo(...start);
            path.lineTo(...end);
          }
        }
      });
    const chunks = (flat: number[] | Int32Array, size: number, skip: number) =>
      Array.from({ length: flat.length / size }, (_, at) =>
        flat.slice(size * at + skip, size * (at + 1)),
      );
    strokes(chunks(links, 2, 0), [-LANE, LANE], theme.cell);
    if (this.settled)
      strokes(chunks(film.transfers, 4, 2), [LANE], scale > 0.3 ? theme.edge : theme.border);

    const hosted = new Map<number, string[]>();
    for (const [node, tile] of this.settled ? film.layout.tile.entries() : []) {
      hosted.set(tile, [...(hosted.get(tile) ?? []), film.nodes[node].name]);
    }
    const [memory, disabled] = [new Set(floor.array.memory), new Set(floor.array.disabled)];
    for (let tile = 0; tile < rows * cols; tile++) {
      const [x, y] = floor.centre(tile);
      if (disabled.has(tile)) {
        brush.box([x, y], TILE, TILE, { stroke: theme.trouble, dash: [3, 4], alpha: 0.7 });
        for (const arm of [-12, 12]) {
          const cross: Point[] = [
            [x - 12, y - arm],
            [x + 12, y + arm],
          ];
          brush.line(cross, { stroke: theme.trouble, width });
        }
        continue;
      }
      const names = hosted.get(tile) ?? [];
      const stroke = names.length && scale > 0.3 ? theme.edge : theme.border;
      const fill = memory.has(tile) ? theme.memory : theme.panel;
      brush.box([x, y], TILE, TILE, { fill, stroke, width: Math.min(1, 4 * scale) });
      const most = scale < 0.8 ? 3 : 4;
      const shown =
        names.length > most ? [...names.slice(0, most - 1), `+${names.length - most + 1}`] : names;
      const size = scale < 0.8 ? 14 : 10;
      shown.forEach((name, at) => {
        const line = y - 3 + (at - (shown.length - 1) / 2) * (size + 1.5);
        brush.text(name, [x, line], size, theme.muted, { room: TILE - 6 });
      });
    }
  }

  draw(brush: Brush, shot: Shot, focus: Focus): void {
    const { floor, film } = this;
    const { theme } = brush;
    const focused = new Set(focus.nodes);
    if (shot.search) drawSearch(brush, film, floor, shot, focused);
    if (shot.run) {
      if (film.once) this.#done(brush, shot);
      const travelled = ease((shot.progress - DEPARTURE) / (1 - DEPARTURE));
      for (const token of shot.run.moving) this.#trail(brush, token, travelled);
      this.#routes(brush, shot, focused);
      // An operation that starts now covers a slow one that is still in the same tile's pipeline.
      const { cycle, ii } = shot.layout;
      for (const starting of [false, true]) {
        for (const [node, light] of shot.lights.entries()) {
          if (light?.active && ((shot.run.cycle - cycle[node]) % ii === 0) === starting)
            this.#firing(brush, shot, node, light);
        }
      }
      this.#registers(brush, shot.run.held);
      if (travelled) for (const token of shot.run.moving) this.#token(brush, token, travelled);
    }
    const ringed = new Set(shot.run ? focus.nodes.map((node) => shot.layout.tile[node]) : []);
    if (focus.tile !== undefined) ringed.add(focus.tile);
    for (const tile of ringed) {
      brush.box(floor.centre(tile), TILE + 9, TILE + 9, { stroke: theme.text, width: 2 }, 14);
    }
  }

  pick(point: Point, shot: Shot): Focus {
    const tile = this.floor.tileAt(point);
    if (tile === undefined) return { nodes: [] };
    const nodes = [...shot.layout.tile.keys()].filter((node) => shot.layout.tile[node] === tile);
    const under = nodes.filter((node) => {
      const [[x, y], size] = chipAt(this.floor, shot.layout, node);
      return shot.search && Math.max(Math.abs(x - point[0]), Math.abs(y - point[1])) < size / 2;
    });
    return { tile, nodes: under.length ? under : nodes };
  }

  /** Tiles keep a tint once they have run, so that a frame is seen to spread over the array. */
  #done(brush: Brush, { layout, lights }: Shot): void {
    const latest = new Map<number, number>();
    lights.forEach((light, node) => {
      const before = latest.get(layout.tile[node]);
      if (light && (before === undefined || layout.cycle[before] < layout.cycle[node]))
        latest.set(layout.tile[node], node);
    });
    for (const [tile, node] of latest) {
      brush.box(this.floor.centre(tile), TILE, TILE, {
        fill: lights[node]?.colour,
        alpha: brush.scale < 0.35 ? 0.5 : 0.22,
      });
    }
  }

  #routes(brush: Brush, { layout }: Shot, focused: Set<number>): void {
    for (const [index, { src, dst }] of focused.size ? this.film.edges.entries() : []) {
      const route = routeOf(layout, index);
      if (route.length > 1 && (focused.has(src) || focused.has(dst))) {
        const [start, end] = [src, dst].map((node) => this.floor.centre(layout.tile[node]));
        const paint = { stroke: brush.theme.text, width: 2, alpha: 0.7 };
        this.floor.wire(brush, route, [start, end], LANE, paint);
      }
    }
  }

  #firing(brush: Brush, shot: Shot, node: number, { colour, value, failed }: Light): void {
    const { theme, scale } = brush;
    const [x, y] = this.floor.centre(shot.layout.tile[node]);
    const off = value === null;
    const fill = failed ? theme.trouble : off ? theme.cell : colour;
    const ripple = TILE + 26 * ease(shot.progress / 0.6);
    const alpha = 0.45 * (1 - ease(shot.progress / 0.6));
    if (!off && alpha) brush.box([x, y], ripple, ripple, { fill, alpha }, ripple / 4.5);
    brush.box([x, y], TILE, TILE, { fill, stroke: off ? colour : undefined });
    const ink = off ? theme.muted : inkOn(fill);
    const detail = scale < 0.55 ? "" : off ? "skipped" : brief(value ?? "");
    const [room, size] = [TILE - 6, scale < 0.8 ? 19 : 15];
    brush.text(this.film.nodes[node].name, [x, y - (detail ? 11 : 3)], size, ink, {
      bold: true,
      room,
    });
    brush.text(detail, [x, y + 8], size - 4, ink, { mono: true, room });
  }

  /** A bead at the foot of a tile for each value that it holds. */
  #registers(brush: Brush, held: Token[]): void {
    const beads = new Map<number, Map<string, string>>();
    for (const { to, node, colour } of held) {
      beads.set(to, (beads.get(to) ?? new Map()).set(`${node}${colour}`, colour));
    }
    for (const [tile, colours] of beads) {
      const [x, y] = this.floor.centre(tile);
      if (brush.scale < 0.35) {
        const [fill] = colours.values();
        brush.dot([x, y], 10 + 2 * Math.min(colours.size, 8), { fill, alpha: 0.8 });
        continue;
      }
      const step = Math.min(9, (TILE - 8) / colours.size);
      [...colours.values()].forEach((fill, at) => {
        const place: Point = [x + (at - (colours.size - 1) / 2) * step, y + TILE / 2 - 8];
        brush.dot(place, 3.4, { fill, stroke: brush.theme.bg, width: brush.scale });
      });
    }
  }

  #trail(brush: Brush, { from, to, colour }: Token, travelled: number): void {
    const paint = {
      stroke: colour,
      width: Math.max(3.5 * brush.scale, 1),
      alpha: 0.25 + 0.5 * travelled,
    };
    const pieces = this.floor.link(from, to, LANE);
    if (pieces.length === 1) {
      brush.line(
        [0.335, 0.665].map((amount) => this.floor.along(from, to, LANE, amount)),
        paint,
      );
    }
  }

  #token(brush: Brush, { from, to, colour, value }: Token, travelled: number): void {
    const { theme, scale } = brush;
    const place = this.floor.along(from, to, LANE, 0.14 + 0.72 * travelled);
    // It swells as it leaves its tile and shrinks into the next.
    const size = ease(Math.min(travelled, 1 - travelled) / 0.08);
    // An address is too long for the gap between two tiles, and would hide their names.
    if (!value || value.startsWith("0x") || scale < 0.5) {
      const stroke = scale < 0.3 ? theme.text : theme.bg;
      return brush.dot(place, size * Math.max(7.5, 3.2 / scale), { fill: colour, stroke });
    }
    const [text, font] = [brief(value), Math.round(clamp(9.5 / scale, 9, 14))];
    const [width, height] = [font * (0.61 * text.length + 0.9), font * 1.55];
    const paint = { fill: colour, stroke: theme.bg, width: 1.5 };
    brush.box(place, size * Math.max(width, height), size * height, paint, (size * height) / 2);
    if (size > 0.9) brush.text(text, place, font, inkOn(colour), { mono: true });
  }
}
