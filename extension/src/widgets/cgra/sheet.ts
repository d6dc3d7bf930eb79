// A canvas that pans and zooms. What does not move is drawn once, on a second canvas beneath it.
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";

import { html } from "../common";
import { takesGesture } from "../panes/camera";
import { Brush, type Theme } from "./paint";
import type { Focus, Shot } from "./shot";
import type { Point } from "./types";

export interface Picture {
  /** Its size in its own units, given the room in pixels, and the most pixels to a unit. */
  measure(width: number, height: number): [width: number, height: number, scale: number];
  drawStill(brush: Brush): void;
  draw(brush: Brush, shot: Shot, focus: Focus): void;
  pick(point: Point, shot: Shot): Focus;
}

export class Sheet {
  readonly el: HTMLElement;
  picture?: Picture;

  readonly #still = html("canvas");
  readonly #moving = html("canvas");
  readonly #zoom = zoom<HTMLElement, unknown>().scaleExtent([1, 40]).clickDistance(4);
  #view = zoomIdentity;
  #place = { x: 0, y: 0, scale: 1 };
  #stale = true;
  #closeUp?: number;

  constructor(label: string, redraw: () => void, signal: AbortSignal) {
    const described = { class: "al-cgra-sheet", role: "img", "aria-label": label, tabindex: -1 };
    this.el = html("div", described, this.#still, this.#moving);
    const refresh = () => {
      this.#stale = true;
      redraw();
    };
    this.#zoom
      .filter((event: MouseEvent) => takesGesture(this.el, event))
      .on("zoom", ({ transform }: D3ZoomEvent<HTMLElement, unknown>) => {
        this.#view = transform;
        refresh();
      });
    select(this.el).call(this.#zoom).on("dblclick.zoom", null);
    const observer = new ResizeObserver(() => {
      const corner: Point = [this.el.clientWidth, this.el.clientHeight];
      this.#zoom.translateExtent([[0, 0], corner]);
      refresh();
    });
    observer.observe(this.el);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  show(picture = this.picture): void {
    this.picture = picture;
    this.#stale = true;
  }

  /** Show the top left of the picture, enlarged so many times; 1 shows it whole. */
  closeUp(times: number): void {
    this.#closeUp = times;
    this.#stale = true;
  }

  zoomBy(factor: number): void {
    select(this.el).call(this.#zoom.scaleBy, factor);
  }

  /** Where in the picture a pointer is. */
  locate({ clientX, clientY }: MouseEvent): Point {
    const { left, top } = this.el.getBoundingClientRect();
    const { x, y, scale } = this.#place;
    return [(clientX - left - x) / scale, (clientY - top - y) / scale];
  }

  draw(theme: Theme, shot: Shot, focus: Focus): void {
    const { picture, el } = this;
    if (!picture || (this.#stale && !(el.clientWidth && el.clientHeight))) return;
    if (this.#stale) {
      const { clientWidth, clientHeight } = el;
      const [width, height, most] = picture.measure(clientWidth, clientHeight);
      const fit = Math.min(clientWidth / width, clientHeight / height, most);
      const [left, top] = [(clientWidth - fit * width) / 2, (clientHeight - fit * height) / 2];
      if (this.#closeUp) {
        const [k, shift] = [this.#closeUp, 1 - this.#closeUp];
        this.#closeUp = undefined;
        select(el).call(
          this.#zoom.transform,
          zoomIdentity.translate(left * shift, top * shift).scale(k),
        );
      }
      const [x, y] = this.#view.apply([left, top]);
      this.#place = { x, y, scale: fit * this.#view.k };
      for (const canvas of [this.#still, this.#moving]) {
        canvas.width = clientWidth * devicePixelRatio;
        canvas.height = clientHeight * devicePixelRatio;
      }
      picture.drawStill(this.#brush(this.#still, theme));
      this.#stale = false;
    }
    picture.draw(this.#brush(this.#moving, theme), shot, focus);
  }

  #brush(canvas: HTMLCanvasElement, theme: Theme): Brush {
    const context = canvas.getContext("2d") as CanvasRenderingContext2D;
    const { x, y, scale } = this.#place;
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(scale, 0, 0, scale, x, y);
    return new Brush(context, theme, scale);
  }
}
