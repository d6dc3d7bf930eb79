/** Pan and zoom. A gesture changes one CSS transform, so the picture is not drawn again. */
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Rect } from "./layout";
import { keepCaptionsIn } from "./shapes";

const LEGIBLE = 0.75;
const OVERVIEW = 0.65;
const LABELS_VANISH = 0.3;
const MARGIN = 10;

/** The wheel scrolls the notebook, unless Ctrl is held or the user has clicked into `element`. */
export function takesGesture(element: Element, event: MouseEvent): boolean {
  if (event.type !== "wheel") return !event.button;
  return event.ctrlKey || event.metaKey || element.contains(document.activeElement);
}

export class Camera {
  readonly #frame: HTMLElement;
  readonly #zoom = zoom<HTMLElement, unknown>().scaleExtent([0.02, 3]).clickDistance(4);

  constructor(frame: HTMLElement, stage: HTMLElement, moved: (seen: Rect) => void) {
    this.#frame = frame;
    this.#zoom
      .filter((event: MouseEvent) => takesGesture(frame, event))
      .on("zoom", ({ transform: { x, y, k }, sourceEvent }: D3ZoomEvent<HTMLElement, unknown>) => {
        stage.style.transform = `translate(${x}px, ${y}px) scale(${k})`;
        // As a layer of its own the picture moves smoothly, but is blurred until it is one no more.
        if (sourceEvent) stage.style.willChange = "transform";
        moved(this.seen);
      })
      .on("end", ({ transform }: D3ZoomEvent<HTMLElement, unknown>) => {
        stage.style.willChange = "";
        keepCaptionsIn(this.seen, stage);
        stage.classList.toggle("al-far", transform.k < LABELS_VANISH);
      });
    select(frame).call(this.#zoom).on("dblclick.zoom", null);
  }

  /** The part of the picture that is in the frame. */
  get seen(): Rect {
    const { x, y, k } = zoomTransform(this.#frame);
    const { clientWidth, clientHeight } = this.#frame;
    return { x: -x / k, y: -y / k, width: clientWidth / k, height: clientHeight / k };
  }

  scaleBy(factor: number): void {
    select(this.#frame).call(this.#zoom.scaleBy, factor);
  }

  moveBy(x: number, y: number): void {
    select(this.#frame).call(this.#zoom.translateBy, -x, -y);
  }

  centre(x: number, y: number): void {
    select(this.#frame).call(this.#zoom.translateTo, x, y);
  }

  fit(rect: Rect): void {
    this.#place(rect, Math.min(1.1, this.#scaleFor(rect)));
  }

  /** Of the whole picture and ever smaller boxes in it, show the first that can then be read. */
  frame(nest: Rect[], start: Rect): void {
    const whole = nest[0];
    const target = nest.find((rect) => this.#scaleFor(rect) >= OVERVIEW) ?? nest.at(-1)!;
    this.#place(target, Math.max(OVERVIEW, Math.min(1, this.#scaleFor(target))), start);
    const seen = this.seen;
    const slack = (start: number, size: number, limit: number) =>
      size > limit
        ? (limit - size) / 2 - start
        : Math.max(0, Math.min(start, limit - size)) - start;
    this.moveBy(slack(seen.x, seen.width, whole.width), slack(seen.y, seen.height, whole.height));
  }

  /** Bring `rect` into view, unless it is there already. If it is too big, show its `start`. */
  follow(rect: Rect, start = rect): void {
    const { k } = zoomTransform(this.#frame);
    const { x, y, width, height } = this.seen;
    const across = rect.x >= x && rect.x + rect.width <= x + width;
    if (k >= OVERVIEW && across && rect.y >= y && rect.y + rect.height <= y + height) return;
    const fitting = Math.min(Math.max(k, LEGIBLE), this.#scaleFor(rect));
    if (fitting >= OVERVIEW) this.#place(rect, fitting);
    else this.#place(rect, LEGIBLE, start);
  }

  #scaleFor({ width, height }: Rect): number {
    const { clientWidth, clientHeight } = this.#frame;
    return Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  #place(rect: Rect, k: number, start = rect): void {
    const { clientWidth, clientHeight } = this.#frame;
    const half = clientWidth / 2 / k - MARGIN;
    const leeway = Math.max(0, rect.width / 2 - half);
    const middle = rect.x + rect.width / 2;
    const shift = Math.max(-leeway, Math.min(leeway, start.x + start.width / 2 - middle));
    const x = clientWidth / 2 - k * (middle + shift);
    const y = Math.max(MARGIN, (clientHeight - k * rect.height) / 2) - k * rect.y;
    select(this.#frame).call(this.#zoom.transform, zoomIdentity.translate(x, y).scale(k));
  }
}
