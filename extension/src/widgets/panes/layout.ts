/** Places the open boxes, innermost first: each level is a small layered graph of its own. */
import dagre from "@dagrejs/dagre";
import { AGAIN, type Edge, IN, type Item, type Level, OUT } from "./types";

export const WIDTH = 204;
export const BAR = 24;
const BLOCK_HEIGHT = 34;
const BOX_HEIGHT = 42;
const PADDING = 12;
const RAIL = 14;
const ARROW = 5;

export interface Rect {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Route {
  edge: Edge;
  path: string;
  arrow: string;
  /** Where its count is written. */
  label: [number, number];
}

export interface Placed extends Rect {
  item: Item;
  /** Of an open box, in its own coordinates. */
  routes?: Route[];
}

export interface Picture {
  width: number;
  height: number;
  routes: Route[];
  /** Every visible item in reading order, so boxes come before what they hold. */
  placed: Map<string, Placed>;
}

interface Inside {
  width: number;
  height: number;
  rects: Rect[];
  routes: Route[];
}

export function layOut(levels: Map<string, Level>, open: Set<string>): Picture {
  const shown = [""];
  for (const id of shown)
    for (const item of levels.get(id)!.items)
      if (open.has(item.id) && levels.has(item.id)) shown.push(item.id);

  const insides = new Map<string, Inside>();
  for (const id of shown.reverse()) {
    const level = levels.get(id)!;
    const sizes = level.items.map(
      (item) =>
        insides.get(item.id) ?? {
          width: WIDTH,
          height: item.kind === "block" ? BLOCK_HEIGHT : BOX_HEIGHT,
        },
    );
    insides.set(id, arrange(level, sizes, id ? BAR : 0));
  }

  const placed = new Map<string, Placed>();
  const within = (id: string, x: number, y: number): Placed[] =>
    insides
      .get(id)!
      .rects.map((rect, index) => {
        const item = levels.get(id)!.items[index];
        return {
          ...rect,
          x: x + rect.x,
          y: y + rect.y,
          item,
          routes: insides.get(item.id)?.routes,
        };
      })
      .reverse();
  const pending = within("", 0, 0);
  for (let next; (next = pending.pop());) {
    placed.set(next.item.id, next);
    if (next.routes) pending.push(...within(next.item.id, next.x, next.y));
  }
  const { width, height, routes } = insides.get("")!;
  return { width, height, routes, placed };
}

/** A point of the layered graph: how far across, and in which row. */
interface Stop {
  x: number;
  row: number;
}

interface Layers {
  items: Stop[];
  /** For each edge, top to bottom, the rows that it passes through. */
  lanes: Stop[][];
  rows: number;
}

const layersByLevel = new WeakMap<Level, Map<string, Layers>>();

function layersOf(level: Level, widths: number[]): Layers {
  const known = layersByLevel.get(level) ?? new Map<string, Layers>();
  layersByLevel.set(level, known);
  const key = widths.join();
  if (!known.has(key)) known.set(key, findLayers(level, widths));
  return known.get(key)!;
}

/** dagre orders the rows and sets x. With no heights given, its y is twice the row's number. */
function findLayers({ edges }: Level, widths: number[]): Layers {
  const graph = new dagre.graphlib.Graph({ multigraph: true });
  graph.setGraph({ nodesep: 14, edgesep: 12, ranksep: 2 });
  for (const name of ["top", "floor"]) graph.setNode(name, { width: 0, height: 0 });
  widths.forEach((width, index) => graph.setNode(`n${index}`, { width, height: 0 }));
  const ends = edges.map(({ from, to }): [string, string] =>
    from === IN
      ? ["top", `n${to}`]
      : to < 0
        ? [`n${from}`, "floor"]
        : [`n${Math.min(from, to)}`, `n${Math.max(from, to)}`],
  );
  ends.forEach(([upper, lower], index) => {
    const weight = lower === "floor" ? 1 : 1 + Math.round(edges[index].width);
    if (upper !== lower) graph.setEdge(upper, lower, { weight }, `e${index}`);
  });
  // Unseen edges keep every item between the top and the floor.
  for (const name of widths.map((_, index) => `n${index}`)) {
    if (!graph.inEdges(name)!.length) graph.setEdge("top", name, {});
    if (!graph.outEdges(name)!.length) graph.setEdge(name, "floor", {});
  }
  dagre.layout(graph);

  const top = graph.node("top").y;
  const stop = ({ x, y }: { x: number; y: number }): Stop => ({ x, row: (y - top) / 2 - 1 });
  return {
    items: widths.map((_, index) => stop(graph.node(`n${index}`))),
    lanes: ends.map(([upper, lower], index) =>
      (graph.edge(upper, lower, `e${index}`)?.points ?? [])
        .slice(1, -1)
        .map(stop)
        .filter(({ row }: Stop) => Number.isInteger(row)),
    ),
    rows: stop(graph.node("floor")).row,
  };
}

/** Edges run straight down through each row and bend only between rows, so they cross no item. */
function arrange(level: Level, sizes: { width: number; height: number }[], bar: number): Inside {
  if (!sizes.length) return { width: WIDTH, height: BAR, rects: [], routes: [] };
  const widths = sizes.map((size) => size.width);
  const { items, lanes, rows } = layersOf(level, widths);
  const xs = [
    ...items.flatMap(({ x }, index) => [x - widths[index] / 2, x + widths[index] / 2]),
    ...lanes.flat().flatMap(({ x }) => [x - 3, x + 3]),
  ];
  const margin = PADDING + (level.edges.some((edge) => edge.to === AGAIN) ? RAIL : 0);
  const shift = margin - Math.min(...xs);
  const width = Math.max(...xs) + shift + margin;

  const stops = level.edges.map(({ from, to }, index) => {
    const [upper, lower] = from > to && to >= 0 ? [to, from] : [from, to];
    const middle = width / 2 - shift;
    const below = to === OUT ? [{ x: middle, row: rows }] : to === AGAIN ? [] : [items[lower]];
    const above = from === IN ? { x: middle, row: -1 } : items[upper];
    return [above, ...lanes[index], ...below].map(({ x, row }) => ({ x: x + shift, row }));
  });

  // The gap above a row grows with how far its edges must swing.
  const gaps = Array<number>(rows + 1).fill(18);
  gaps[0] = 14;
  gaps[rows] = margin > PADDING ? 24 : 12;
  for (const each of stops)
    each.slice(1).forEach(({ x, row }, before) => {
      gaps[row] = Math.max(gaps[row], Math.min(72, 13 + Math.abs(x - each[before].x) / 11));
    });
  const heights = Array<number>(rows + 1).fill(0);
  items.forEach(({ row }, index) => (heights[row] = Math.max(heights[row], sizes[index].height)));
  const tops = [bar + gaps[0]];
  for (let row = 1; row <= rows; row++) tops.push(tops[row - 1] + heights[row - 1] + gaps[row]);
  const bottom = (row: number) => (row < 0 ? bar : tops[row] + heights[row]);

  const rects = items.map(({ x, row }, index) => ({
    x: x + shift - widths[index] / 2,
    y: tops[row],
    width: widths[index],
    height: sizes[index].height,
  }));

  const routes = level.edges.map((edge, index): Route => {
    const { from, to } = edge;
    if (from === to) return selfLoop(edge, rects[from]);
    const upward = from > to && to >= 0;
    const points = stops[index];
    // An edge that climbs keeps clear of the edges that come down the middle.
    if (upward) for (const end of [points[0], points.at(-1)!]) end.x += WIDTH / 4;
    const upper = rects[upward ? to : from];
    const start = from === IN ? bar : upper.y + upper.height;
    let path = `M${points[0].x} ${start + (upward ? ARROW : 0)}`;
    points.slice(1).forEach(({ x, row }, before) => {
      const lands = before === points.length - 2 && to >= 0 && !upward;
      const [y0, y1] = [bottom(row - 1), tops[row] - (lands ? ARROW : 0)];
      path += `V${y0}C${points[before].x} ${(y0 + y1) / 2} ${x} ${(y0 + y1) / 2} ${x} ${y1}`;
    });
    const last = points.at(-1)!;
    const label: [number, number] = points[1]
      ? [(points[0].x + points[1].x) / 2, tops[points[1].row] - gaps[points[1].row] / 2]
      : [last.x, start + 9];
    if (to === AGAIN) {
      const [floor, header] = [bottom(rows - 1) + 12, rects[0]];
      const y = header.y + Math.min(header.height, BLOCK_HEIGHT) / 2;
      path += `V${floor - 8}q0 8 -8 8H${PADDING + 8}q-8 0 -8 -8V${y + 8}q0 -8 8 -8`;
      path += `H${header.x - ARROW}`;
      return { edge, path, label, arrow: `M${header.x} ${y}l-7 -4.5v9z` };
    }
    const arrow = upward
      ? `M${points[0].x} ${start}l-4.5 7h9z`
      : to === OUT
        ? ""
        : `M${last.x} ${tops[last.row]}l-4.5 -7h9z`;
    return { edge, path, arrow, label };
  });
  return { width, height: tops[rows], rects, routes };
}

function selfLoop(edge: Edge, { x, y, width }: Rect): Route {
  const right = x + width;
  return {
    edge,
    path: `M${right} ${y + 26}c14 0 14 -18 4 -18`,
    arrow: `M${right} ${y + 8}l7 -4.5v9z`,
    label: [right + 10, y + 17],
  };
}
