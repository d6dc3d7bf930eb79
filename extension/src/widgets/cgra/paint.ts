// Drawing on a canvas in the view's theme.
import { html } from "../common";
import type { Point } from "./types";

const COLOURS = {
  bg: "var(--al-bg)",
  panel: "var(--al-panel)",
  cell: "var(--al-hover)",
  border: "var(--al-border)",
  text: "var(--al-text)",
  muted: "var(--al-muted)",
  edge: "var(--al-edge)",
  memory: "light-dark(#fdf3dc, #332b19)",
  trouble: "light-dark(#d1242f, #ff6b6b)",
};

export type Theme = Record<keyof typeof COLOURS | "font" | "mono", string>;

/** A canvas knows nothing of CSS variables, so an element is asked what they come to. */
export function readTheme(inside: HTMLElement): Theme {
  const ask = (property: string, value: string) => {
    const probe = inside.appendChild(html("span", { style: `${property}: ${value}` }));
    const answer = getComputedStyle(probe).getPropertyValue(property);
    probe.remove();
    return answer;
  };
  const colours = Object.entries(COLOURS).map(([name, value]) => [name, ask("color", value)]);
  const [font, mono] = ["font", "mono"].map((name) => ask("font-family", `var(--al-${name})`));
  return { ...Object.fromEntries(colours), font, mono };
}

/** Black or white, whichever reads better on a colour of the palette. */
export function inkOn(colour: string): string {
  if (!colour.startsWith("#")) return "#fff";
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? "#14181d" : "#fff";
}

export const clamp = (value: number, low = 0, high = 1) => Math.min(high, Math.max(low, value));
export const ease = (amount: number) => clamp(amount) ** 2 * (3 - 2 * clamp(amount));
export const between = (a: Point, b: Point, amount: number): Point => [
  a[0] + (b[0] - a[0]) * amount,
  a[1] + (b[1] - a[1]) * amount,
];

/** A value in at most nine characters. Addresses differ at the end. */
export function brief(value: string): string {
  if (value.length <= 9) return value;
  if (value.startsWith("0x")) return `…${value.slice(-5)}`;
  return Number(value).toPrecision(3).replace("e+", "e");
}

interface Paint {
  fill?: string;
  stroke?: string;
  /** In pixels, whatever the zoom. */
  width?: number;
  alpha?: number;
  dash?: number[];
}

export class Brush {
  #font = "";

  /** `scale` is the pixels to a unit of the picture. */
  constructor(
    readonly context: CanvasRenderingContext2D,
    readonly theme: Theme,
    readonly scale: number,
  ) {
    context.lineCap = context.lineJoin = "round";
    context.textBaseline = "middle";
  }

  /** Paint whatever `trace` adds to a new path. */
  shape(paint: Paint, trace: (path: CanvasPath) => void): void {
    const { context, scale } = this;
    context.globalAlpha = paint.alpha ?? 1;
    context.beginPath();
    trace(context);
    if (paint.fill) {
      context.fillStyle = paint.fill;
      context.fill();
    }
    if (paint.stroke) {
      context.strokeStyle = paint.stroke;
      context.lineWidth = (paint.width ?? 1) / scale;
      if (paint.dash) context.setLineDash(paint.dash.map((length) => length / scale));
      context.stroke();
      if (paint.dash) context.setLineDash([]);
    }
  }

  box([x, y]: Point, width: number, height: number, paint: Paint, radius = height / 6): void {
    const corners = radius * this.scale < 2 ? 0 : radius;
    if (!corners && paint.fill && !paint.stroke) {
      // A large array has thousands of these, and a path costs several times as much.
      this.context.globalAlpha = paint.alpha ?? 1;
      this.context.fillStyle = paint.fill;
      return this.context.fillRect(x - width / 2, y - height / 2, width, height);
    }
    this.shape(paint, (path) =>
      path.roundRect(x - width / 2, y - height / 2, width, height, corners),
    );
  }

  dot([x, y]: Point, radius: number, paint: Paint): void {
    if (radius * this.scale < 2) return this.box([x, y], 2 * radius, 2 * radius, paint);
    this.shape(paint, (path) => path.arc(x, y, radius, 0, 2 * Math.PI));
  }

  /** A line through the points, with its corners rounded by `radius`. */
  line(points: Point[], paint: Paint, radius = 0): void {
    this.shape(paint, (path) => {
      path.moveTo(...points[0]);
      for (let at = 1; at < points.length - 1; at++) {
        if (radius * this.scale < 6) {
          path.lineTo(...points[at]);
          continue;
        }
        const [before, corner, after] = points.slice(at - 1, at + 2);
        const towards = (end: Point) => {
          const length = Math.hypot(end[0] - corner[0], end[1] - corner[1]);
          return between(corner, end, Math.min(0.5, radius / (length || 1)));
        };
        path.lineTo(...towards(before));
        path.quadraticCurveTo(...corner, ...towards(after));
      }
      path.lineTo(...points[points.length - 1]);
    });
  }

  /** Text that would be too small to read is left out. */
  text(
    text: string,
    [x, y]: Point,
    size: number,
    ink: string,
    style: { bold?: boolean; mono?: boolean; room?: number; align?: CanvasTextAlign } = {},
  ): void {
    const { context, theme } = this;
    if (size * this.scale < 5.5 || !text) return;
    const font = `${style.bold ? 600 : 400} ${size}px ${style.mono ? theme.mono : theme.font}`;
    if (font !== this.#font) context.font = this.#font = font;
    context.globalAlpha = 1;
    context.fillStyle = ink;
    context.textAlign = style.align ?? "center";
    context.fillText(text, x, y + size * 0.06, style.room);
  }
}
