// The search on the array: a chip for each operation, and wires that become routes.
import { type Floor, TILE } from "./floor";
import { between, type Brush, clamp, inkOn } from "./paint";
import { routeOf, type Shot } from "./shot";
import type { Film, Layout, Point } from "./types";

const sides = new WeakMap<Layout, [side: number, order: number[]]>();

/** Where a node's chip is, and its size. A tile's chips are in the order of their slots. */
export function chipAt(floor: Floor, layout: Layout, node: number): [Point, number] {
  if (!sides.has(layout)) {
    const slot = (each: number) => layout.cycle[each] % layout.ii;
    const [counts, order] = [new Map<number, number>(), [] as number[]];
    for (const each of [...layout.tile.keys()].sort((a, b) => slot(a) - slot(b))) {
      order[each] = counts.get(layout.tile[each]) ?? 0;
      if (layout.tile[each] >= 0) counts.set(layout.tile[each], order[each] + 1);
    }
    // With few slots each has a place of its own, so that chips do not shuffle as others arrive.
    const few = layout.ii <= 9;
    const side = Math.ceil(Math.sqrt(few ? layout.ii : Math.max(...counts.values())));
    sides.set(layout, [side, few ? order.map((_, each) => slot(each)) : order]);
  }
  const [side, order] = sides.get(layout) as [number, number[]];
  const [x, y] = floor.centre(layout.tile[node]);
  const step = (TILE - 4) / side;
  const offset = (index: number) => (index - (side - 1) / 2) * step;
  return [[x + offset(order[node] % side), y + offset(Math.floor(order[node] / side))], step * 0.9];
}

export function drawSearch(
  brush: Brush,
  film: Film,
  floor: Floor,
  { search, lights, progress }: Shot,
  focused: Set<number>,
): void {
  if (!search) return;
  const { theme, scale } = brush;
  const { moment, before, glide, troubled } = search;
  const { rows, cols } = moment.trial;
  if (rows < floor.array.rows || cols < floor.array.cols) {
    const middle = between(
      floor.centre(0),
      floor.centre((rows - 1) * floor.array.cols + cols - 1),
      0.5,
    );
    brush.box(middle, cols * 100, rows * 100, { stroke: theme.edge, dash: [2, 5] }, 18);
  }
  for (let at = 0; at < moment.congested.length; at += 2) {
    const [from, to] = moment.congested.slice(at, at + 2);
    const alpha = glide * (0.3 + 0.12 * Math.sin(2 * Math.PI * progress));
    const glow = from === to ? TILE + 22 : 44;
    brush.box(floor.along(from, to, 0, 0.49), glow, glow, { fill: theme.trouble, alpha }, 22);
  }

  const chips = film.nodes.map((_, node): [Point, number] | undefined => {
    if (moment.tile[node] < 0) return undefined;
    const [place, size] = chipAt(floor, moment, node);
    if (before.tile[node] < 0) return [place, size * glide];
    return [between(chipAt(floor, before, node)[0], place, glide), size];
  });

  const thin = clamp(1.7 * scale, 0.6, 2);
  for (const [index, { src, dst, kind }] of film.edges.entries()) {
    const [start, end] = [chips[src]?.[0], chips[dst]?.[0]];
    const late = troubled.has(index);
    if (!start || !end || src === dst || (kind === "order" && !late)) continue;
    const chosen = focused.has(src) || focused.has(dst);
    const [route, old] = [routeOf(moment, index), routeOf(before, index)];
    const changed = route.length !== old.length || route.some((tile, at) => tile !== old[at]);
    const lane = 5 + 3.5 * (src % 5);
    if (changed && old.length && glide < 1) {
      const ripped = { stroke: theme.trouble, width: thin, dash: [3, 4], alpha: 1 - glide };
      floor.wire(brush, old, [start, end], lane, ripped);
    }
    const colour = route.length ? lights[src]?.colour : theme.edge;
    floor.wire(brush, route, [start, end], lane, {
      stroke: late ? theme.trouble : chosen ? theme.text : colour,
      width: late || chosen ? 1.5 * thin : thin,
      alpha: (changed && route.length ? glide : 1) * (late || chosen || route.length ? 0.9 : 0.55),
    });
  }

  chips.forEach((chip, node) => {
    const fill = lights[node]?.colour;
    if (!chip || !fill) return;
    const [place, size] = chip;
    const stroke = focused.has(node) ? theme.text : undefined;
    brush.box(place, size, size, { fill, stroke, width: 2 });
    const font = Math.round(Math.min(size * 0.38, 15));
    brush.text(film.nodes[node].name.slice(0, 6), place, font, inkOn(fill), { room: size - 2 });
  });
}
