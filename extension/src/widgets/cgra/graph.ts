// The dataflow graph, with values on their way along its edges.

import { between, brief, type Brush, inkOn } from "./paint";
import type { Picture } from "./sheet";
import { colourOf, type Focus, type Light, type Shot } from "./shot";
import type { Edge, Film, Point } from "./types";

const DASHES = { order: [1, 4], carried: [5, 4] };

function trace(path: CanvasPath, { curve }: Edge): void {
  path.moveTo(curve[0], curve[1]);
  for (let at = 2; at + 5 < curve.length; at += 6) {
    const [a, b, c, d, x, y] = curve.slice(at, at + 6);
    path.bezierCurveTo(a, b, c, d, x, y);
  }
}

function along({ curve }: Edge, amount: number): Point {
  const pieces = (curve.length - 2) / 6;
  const piece = Math.min(Math.floor(amount * pieces), pieces - 1);
  let points = [0, 2, 4, 6].map((at): Point => [curve[6 * piece + at], curve[6 * piece + at + 1]]);
  while (points.length > 1) {
    const ends = points;
    points = ends.slice(1).map((end, at) => between(ends[at], end, amount * pieces - piece));
  }
  return points[0];
}

export class GraphPicture implements Picture {
  constructor(readonly film: Film) {}

  measure(): [number, number, number] {
    return [this.film.diagram.width, this.film.diagram.height, 1.25];
  }

  drawStill(brush: Brush): void {
    const { theme, scale } = brush;
    for (const edge of this.film.edges) {
      const ordering = edge.kind === "order";
      if (ordering && scale < 0.4) continue;
      const dash = ordering ? DASHES.order : edge.distance ? DASHES.carried : undefined;
      const alpha = Math.min(0.8, 2.5 * scale ** 2 + 0.08);
      brush.shape({ stroke: theme.edge, dash, alpha }, (path) => trace(path, edge));
      if (scale < 0.3) continue;
      const [tip, behind] = [along(edge, 1), along(edge, 0.97)];
      const angle = Math.atan2(behind[1] - tip[1], behind[0] - tip[0]);
      brush.shape({ fill: theme.edge }, (path) => {
        path.moveTo(...tip);
        for (const turn of [angle - 0.42, angle + 0.42]) {
          path.lineTo(tip[0] + 7 * Math.cos(turn), tip[1] + 7 * Math.sin(turn));
        }
      });
      const [x, y] = along(edge, 0.5);
      if (edge.distance > 1) brush.text(`d=${edge.distance}`, [x + 12, y], 11, theme.text);
    }
    this.film.nodes.forEach((_, node) => this.#node(brush, node));
  }

  draw(brush: Brush, shot: Shot, focus: Focus): void {
    const { film } = this;
    const { theme } = brush;
    const focused = new Set(focus.nodes);
    for (const [index, edge] of film.edges.entries()) {
      const troubled = shot.search?.troubled.has(index);
      if (troubled || focused.has(edge.src) || focused.has(edge.dst)) {
        const dash = edge.kind === "order" ? DASHES.order : undefined;
        const paint = { stroke: troubled ? theme.trouble : theme.text, width: 2, dash };
        brush.shape(paint, (path) => trace(path, edge));
      }
      if (shot.run && edge.kind !== "order") this.#flow(brush, shot, edge, shot.run);
    }
    shot.lights.forEach((light, node) => light && this.#node(brush, node, light));
    for (const node of focused) {
      const { x, y } = film.nodes[node];
      brush.box([x, y], film.box.width + 7, film.box.height + 7, { stroke: theme.text, width: 2 });
    }
  }

  pick([x, y]: Point): Focus {
    const { nodes, box } = this.film;
    const found = nodes.findIndex(
      (node) =>
        Math.abs(node.x - x) < box.width / 2 + 4 && Math.abs(node.y - y) < box.height / 2 + 4,
    );
    return { nodes: found < 0 ? [] : [found] };
  }

  /** A dot for each iteration whose value has been made and not yet used. */
  #flow(brush: Brush, shot: Shot, edge: Edge, run: NonNullable<Shot["run"]>): void {
    const { ii, cycle } = shot.layout;
    const wait = cycle[edge.dst] + edge.distance * ii - cycle[edge.src];
    const since = run.cycle + shot.progress - cycle[edge.src];
    const newest = Math.min(Math.floor(since / ii), run.iterations - 1);
    for (let iteration = newest; iteration >= 0 && since - iteration * ii < wait; iteration--) {
      const radius = Math.max(4.5, 1.3 / brush.scale);
      const place = along(edge, (since - iteration * ii) / wait);
      brush.dot(place, radius, { fill: colourOf(this.film, iteration, edge.src) });
    }
  }

  #node(brush: Brush, index: number, light?: Light): void {
    const { theme, scale } = brush;
    const { x, y, name, label } = this.film.nodes[index];
    const { width, height } = this.film.box;
    const colour = light?.failed
      ? theme.trouble
      : light?.value === null
        ? theme.edge
        : light?.colour;
    const solid = colour !== undefined && light?.active;
    if (scale < 0.34) {
      const paint = { fill: colour ?? theme.border, alpha: colour && !solid ? 0.55 : 1 };
      return brush.box([x, y], width, height, paint);
    }
    brush.box([x, y], width, height, { fill: theme.panel, stroke: colour ?? theme.border });
    if (colour) brush.box([x, y], width, height, { fill: colour, alpha: solid ? 1 : 0.16 });
    const ink = solid ? inkOn(colour) : theme.text;
    const detail = scale < 0.7 ? "" : light?.value ? brief(light.value) : label.slice(0, 10);
    const room = width - 4;
    brush.text(name, [x, detail ? y - 5.5 : y], detail ? 12 : 16, ink, { bold: solid, room });
    brush.text(detail, [x, y + 7], 9.5, solid ? ink : theme.muted, { mono: true, room });
  }
}
