// Where the tiles and links are.
import { between, type Brush } from "./paint";
import type { Point, TileArray } from "./types";

export const PITCH = 100;
export const TILE = 64;
const MARGIN = 8;

export class Floor {
  readonly width: number;
  readonly height: number;

  constructor(readonly array: TileArray) {
    this.width = array.cols * PITCH + 2 * MARGIN;
    this.height = array.rows * PITCH + 2 * MARGIN;
  }

  centre(tile: number): Point {
    const [row, col] = this.position(tile);
    return [MARGIN + (col + 0.5) * PITCH, MARGIN + (row + 0.5) * PITCH];
  }

  position(tile: number): [row: number, col: number] {
    return [Math.floor(tile / this.array.cols), tile % this.array.cols];
  }

  tileAt(point: Point): number | undefined {
    const { rows, cols } = this.array;
    const [col, row] = point.map((along) => Math.floor((along - MARGIN) / PITCH));
    return col >= 0 && col < cols && row >= 0 && row < rows ? row * cols + col : undefined;
  }

  /**
   * A link as straight pieces, `lane` to the right of its middle. One that wraps round a torus
   * has two: it leaves by one side of the array and comes back by the other.
   */
  link(from: number, to: number, lane = 0): [Point, Point][] {
    const [a, b] = [this.centre(from), this.centre(to)];
    const length = Math.hypot(b[0] - a[0], b[1] - a[1]) || 1;
    const wraps = length > 1.5 * PITCH;
    const side = ((wraps ? -1 : 1) * lane) / length;
    const shift = ([x, y]: Point): Point => [x - (b[1] - a[1]) * side, y + (b[0] - a[0]) * side];
    if (!wraps) return [[shift(a), shift(b)]];
    const stub = (0.55 * PITCH) / length;
    return [
      [shift(a), shift(between(a, b, -stub))],
      [shift(between(a, b, 1 + stub)), shift(b)],
    ];
  }

  along(from: number, to: number, lane: number, amount: number): Point {
    const pieces = this.link(from, to, lane);
    const piece = Math.min(Math.floor(amount * pieces.length), pieces.length - 1);
    return between(...pieces[piece], amount * pieces.length - piece);
  }

  /** Draw a route from `start` through some tiles to `end`. */
  wire(
    brush: Brush,
    route: ArrayLike<number>,
    [start, end]: [Point, Point],
    lane: number,
    paint: Parameters<Brush["line"]>[1],
  ): void {
    let points = [start];
    for (let at = 1; at < route.length; at++) {
      const [first, second] = this.link(route[at - 1], route[at], lane);
      if (second) {
        brush.line([...points, between(...first, 0.6), first[1]], paint, 20);
        points = [second[0], between(...second, 0.4)];
      } else if (brush.scale < 0.3) {
        if (at < route.length - 1) points.push(first[1]);
      } else {
        points.push(between(...first, 0.36), between(...first, 0.64));
      }
    }
    brush.line([...points, end], paint, 20);
  }
}
