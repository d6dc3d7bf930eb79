// The modulo reservation table: a row for each tile in use, a column for each slot of the interval.
import type { Floor } from "./floor";
import { between, type Brush, inkOn } from "./paint";
import type { Picture } from "./sheet";
import type { Focus, Shot } from "./shot";
import type { Film, Layout, Point } from "./types";

const [LEFT, TOP, RIGHT] = [40, 22, 12];

export class TablePicture implements Picture {
  readonly #rows: Map<number, number>;
  #size: Point = [0, 0];

  /** The table has a row for every tile that any of `layouts` uses. */
  constructor(
    readonly film: Film,
    readonly floor: Floor,
    layouts: Layout[],
  ) {
    const used = new Set<number>();
    for (const layout of layouts) for (const tile of layout.tile) if (tile >= 0) used.add(tile);
    // A frame's tiles go by when they start, which shows it as a wave.
    const start = new Map<number, number>();
    const { tile, cycle } = film.layout;
    if (film.once && layouts[0] === film.layout) {
      tile.forEach((at, node) => start.set(at, Math.min(cycle[node], start.get(at) ?? Infinity)));
    }
    const key = (at: number) => start.get(at) ?? at;
    this.#rows = new Map([...used].sort((a, b) => key(a) - key(b)).map((tile, row) => [tile, row]));
  }

  measure(width: number, height: number): [number, number, number] {
    this.#size = [width - LEFT - RIGHT, Math.min((height - TOP - 6) / this.#rows.size, 30)];
    return [width, height, 1];
  }

  drawStill(brush: Brush): void {
    const [width, height] = this.#size;
    const every = Math.ceil(11 / (height * brush.scale));
    const size = Math.min(10.5, 10.5 / brush.scale + height / 4);
    for (const [tile, row] of this.#rows) {
      const y = TOP + (row + 0.5) * height;
      const name = row % every ? "" : this.floor.position(tile).join(",");
      brush.text(name, [LEFT - 5, y], size, brush.theme.muted, { align: "right" });
      if (every < 4)
        brush.box([LEFT + width / 2, y], width, height * 0.88, { fill: brush.theme.panel });
    }
  }

  draw(brush: Brush, { layout, lights, run, search }: Shot, focus: Focus): void {
    const { theme } = brush;
    const [width, height] = [this.#size[0] / layout.ii, this.#size[1]];
    const now = run ? run.cycle % layout.ii : -1;
    if (run) {
      const tall = TOP + this.#rows.size * height + 2;
      const column: Point = [LEFT + (now + 0.5) * width, tall / 2 + 1];
      brush.box(column, Math.max(width + 1, 2), tall, { fill: theme.text, alpha: 0.1 }, 4);
    }
    const every = width >= 18 ? 1 : 5 * Math.ceil(6 / width);
    for (let slot = 0; slot < layout.ii; slot += every) {
      const [place, bold] = [[LEFT + (slot + 0.5) * width, TOP / 2] as Point, slot === now];
      brush.text(`${slot}`, place, 11, bold ? theme.text : theme.muted, { bold });
    }
    const least = 2.2 / brush.scale;
    const [across, down] = [
      Math.max(width - Math.min(3, width / 6), least),
      Math.max(height * 0.88, least),
    ];
    const focused = new Set(focus.nodes);
    for (const [node, { name }] of this.film.nodes.entries()) {
      if (layout.tile[node] < 0) continue;
      let place = this.#cell(layout, node);
      if (search && search.before.tile[node] >= 0) {
        place = between(this.#cell(search.before, node), place, search.glide);
      }
      const light = lights[node];
      const solid = light?.active && light.value !== null;
      const fill = light?.failed ? theme.trouble : (light?.colour ?? theme.edge);
      const faint = height < 4 ? 0.5 : 0.22;
      brush.box(place, across, down, { fill, alpha: solid ? 1 : faint });
      if (focused.has(node)) brush.box(place, across, down, { stroke: theme.text, width: 2 });
      const size = Math.min(11.5, down * 0.8, across / 2.4);
      brush.text(name, place, size, solid ? inkOn(fill) : theme.text, { room: across * 0.94 });
    }
  }

  pick([x, y]: Point, { layout }: Shot): Focus {
    const reach = [this.#size[0] / layout.ii, this.#size[1]].map((size) => Math.max(size / 2, 2));
    const found = [...layout.tile.keys()].find((node) => {
      const [left, top] = this.#cell(layout, node);
      return Math.abs(left - x) <= reach[0] && Math.abs(top - y) <= reach[1];
    });
    return { nodes: found === undefined ? [] : [found] };
  }

  #cell({ tile, cycle, ii }: Layout, node: number): Point {
    const [width, height] = this.#size;
    const row = this.#rows.get(tile[node]) ?? NaN;
    return [LEFT + (((cycle[node] % ii) + 0.5) * width) / ii, TOP + (row + 0.5) * height];
  }
}
