// The clock: playing, pausing, stepping and seeking. It asks for frames only while it must.
import { prefersReducedMotion } from "../common";
import { clamp } from "./paint";
import type { Reel } from "./shot";

/** How long the end stays up before the reel starts again. */
const LINGER_SECONDS = 1.8;
const STEP_SECONDS = 0.4;

export class Player {
  reel?: Reel;
  time = 0;
  speed = 1;
  playing = !prefersReducedMotion();

  #target?: number;
  #lingered = 0;
  #last?: number;
  #requested = false;
  #visible = true;

  constructor(
    el: HTMLElement,
    readonly draw: () => void,
    readonly signal: AbortSignal,
  ) {
    const observer = new IntersectionObserver((changes) => {
      this.#visible = changes[changes.length - 1].isIntersecting;
      this.redraw();
    });
    observer.observe(el);
    signal.addEventListener("abort", () => observer.disconnect());
  }

  /** The step that is showing, or that a step under way will reach. */
  get step(): number {
    return Math.floor(this.#target ?? this.time);
  }

  load(reel: Reel | undefined, time: number): void {
    this.reel = reel;
    this.#target = undefined;
    this.time = reel ? clamp(time, 0, reel.steps - 0.01) : 0;
    if (!this.playing) this.seek(this.step);
    this.redraw();
  }

  play(): void {
    if (this.reel && this.step === this.reel.steps - 1) this.time = 0;
    this.playing = true;
    this.#target = undefined;
    this.redraw();
  }

  /** Pause on a step. `smoothly` plays the way there. */
  seek(step: number, smoothly = false): void {
    if (!this.reel) return;
    const time = clamp(step, 0, this.reel.steps - 1) + this.reel.rest;
    this.playing = false;
    this.#target = smoothly && !prefersReducedMotion() ? time : undefined;
    if (this.#target === undefined) this.time = time;
    this.redraw();
  }

  redraw = (): void => {
    if (!this.#requested) requestAnimationFrame(this.#tick);
    this.#requested = true;
  };

  #tick = (now: number): void => {
    this.#requested = false;
    const seconds = Math.min((now - (this.#last ?? now)) / 1000, 0.1);
    this.#last = undefined;
    if (this.signal.aborted || !this.reel) return;
    if (this.#target !== undefined) {
      const gap = this.#target - this.time;
      const most = (Math.max(1, Math.abs(gap)) * seconds) / STEP_SECONDS;
      this.time += clamp(gap, -most, most);
      if (Math.abs(gap) <= most) this.#target = undefined;
    } else if (this.playing) {
      const end = this.reel.steps - 0.01;
      this.time = Math.min(this.time + seconds * this.speed * this.reel.rate, end);
      this.#lingered = this.time < end ? 0 : this.#lingered + seconds;
      if (this.#lingered > LINGER_SECONDS) this.time = 0;
    }
    this.draw();
    if (this.#target !== undefined || (this.playing && this.#visible)) {
      this.#last = now;
      this.redraw();
    }
  };
}
