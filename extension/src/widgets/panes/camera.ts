/** Pan and zoom. A gesture changes one CSS transform, so the picture is not drawn again. */
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity, zoomTransform } from "d3-zoom";
import type { Rect } from "./layout";

const LEGIBLE = 0.8;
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

  /** The whole picture if its text can then be read, or else as much as fits round `target`. */
  frame(whole: Rect, target: Rect): void {
    if (this.#scaleFor(whole) >= LEGIBLE) return this.fit(whole);
    this.#place(target, Math.max(LEGIBLE, Math.min(1, this.#scaleFor(target))));
    const seen = this.seen;
    const slack = (start: number, size: number, limit: number) =>
      size > limit
        ? (limit - size) / 2 - start
        : Math.max(0, Math.min(start, limit - size)) - start;
    this.moveBy(slack(seen.x, seen.width, whole.width), slack(seen.y, seen.height, whole.height));
  }

  /** Move as little as brings `rect` in view, or its top if it is too big. */
  follow(rect: Rect): void {
    const { k } = zoomTransform(this.#frame);
    const wanted = Math.max(LEGIBLE, Math.min(k, this.#scaleFor(rect)));
    if (wanted !== k) return this.#place(rect, wanted);
    const seen = this.seen;
    const nudge = (start: number, size: number, from: number, room: number) =>
      Math.min(start - MARGIN - from, Math.max(0, start + size + MARGIN - from - room));
    const across =
      rect.width > seen.width
        ? rect.x + rect.width / 2 - (seen.x + seen.width / 2)
        : nudge(rect.x, rect.width, seen.x, seen.width);
    this.moveBy(across, nudge(rect.y, rect.height, seen.y, seen.height));
  }

  #scaleFor({ width, height }: Rect): number {
    const { clientWidth, clientHeight } = this.#frame;
    return Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  #place(rect: Rect, k: number): void {
    const { clientWidth, clientHeight } = this.#frame;
    const x = clientWidth / 2 - k * (rect.x + rect.width / 2);
    const y = Math.max(MARGIN, (clientHeight - k * rect.height) / 2) - k * rect.y;
    select(this.#frame).call(this.#zoom.transform, zoomIdentity.translate(x, y).scale(k));
  }
}
