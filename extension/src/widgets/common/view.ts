// The browser's half of atlaslab/views/base.py.
import type { AnyModel, RenderProps } from "@anywidget/types";

import { announce } from "./announce";
import { html } from "./dom";
import { claimKeys } from "./keys";
import { unpack } from "./payload";
import { StatusBar, type Status } from "./status";

type Arguments = Record<string, unknown>;

/** What Python sends: the reply to request `id`, or an `event`. */
export interface Message {
  id?: string;
  event?: string;
  json?: string;
  error?: string;
}

/** A request that failed or was cancelled. The view has already said why. */
export class RequestError extends Error {}

export class View {
  /** The element to draw in. */
  readonly el = html("div", { class: "al-content" });
  readonly model: AnyModel;
  /** Aborted when the view leaves the page: stop timers and observers then. */
  readonly signal: AbortSignal;
  /** True in a saved HTML file, where only the answers stored with it can be had. */
  readonly offline: boolean;

  readonly #host: RenderProps["host"];
  readonly #status: StatusBar;
  readonly #waiting = new Map<string, (message: Message, buffers: DataView[]) => void>();
  // Several displays of one view share a channel, so each marks its requests.
  readonly #mark = Math.random().toString(36).slice(2);
  #sent = 0;
  /** The request whose error is showing. Its next success clears the error. */
  #failed?: string;

  constructor({ model, el, signal, host }: RenderProps) {
    this.model = model;
    this.signal = signal;
    this.#host = host;
    this.offline = Boolean(model.get("_offline"));
    this.#status = new StatusBar(() => model.send({ cancel: true }));
    const root = html("div", { class: "al-view", tabindex: -1 }, this.#status.el, this.el);
    claimKeys(root, signal);
    el.append(root);
    signal.addEventListener("abort", () => root.remove());
    this.watch<Status | null>("_status", (status) => this.#status.showProgress(status));
    this.watch<string>("error", (message) => this.showError(message));
    model.on("msg:custom", (message: Message, buffers: DataView[]) => {
      if (message.id) this.#waiting.get(message.id)?.(message, buffers);
    });
  }

  get<T>(trait: string): T {
    return this.model.get(trait);
  }

  /** Set traits here and in Python. */
  set(traits: Arguments): void {
    for (const [name, value] of Object.entries(traits)) this.model.set(name, value);
    this.model.save_changes();
  }

  /** Call `listener` with a trait's value now, and whenever it changes. */
  watch<T>(trait: string, listener: (value: T) => void): void {
    this.model.on(`change:${trait}`, () => listener(this.get(trait)));
    listener(this.get(trait));
  }

  /** Hear what Python sends with `View.emit`. */
  on<T>(event: string, listener: (value: T) => void): void {
    this.model.on("msg:custom", (message: Message, buffers: DataView[]) => {
      if (message.event === event) listener(unpack(message.json ?? "null", buffers) as T);
    });
  }

  /** Call a Python method marked `@request`. A failure is shown, then thrown as RequestError. */
  request<T>(name: string, args: Arguments = {}): Promise<T> {
    const id = `${this.#mark}-${this.#sent++}`;
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, ({ json, error }, buffers) => {
        this.#waiting.delete(id);
        if (error === undefined) {
          if (this.#failed === name) this.showError("");
          return resolve(unpack(json ?? "null", buffers) as T);
        }
        if (error) {
          this.showError(error);
          this.#failed = name;
        }
        reject(new RequestError(error));
      });
      this.model.send({ id, request: name, args });
    });
  }

  /**
   * A sender for sliders: one request is in flight at a time and only the newest one waits, so
   * that a fast drag never builds a queue. `fail` hears if the newest fails or is cancelled.
   */
  latest<T, A extends Arguments = Arguments>(
    name: string,
    use: (reply: T, args: A) => unknown,
    fail?: () => void,
  ): (args: A) => void {
    let next: A | undefined;
    let busy = false;
    const drain = async () => {
      busy = true;
      while (next && !this.signal.aborted) {
        const args = next;
        next = undefined;
        const worked = await this.attempt(async () => use(await this.request<T>(name, args), args));
        // Going back to earlier arguments will succeed, which must not clear the message.
        if (!worked && fail) this.#failed = undefined;
        if (!worked && !next) fail?.();
      }
      busy = false;
    };
    return (args) => {
      next = args;
      if (!busy) void drain();
    };
  }

  /** Run `work`, showing in the view whatever it throws. Tells whether it worked. */
  async attempt(work: () => unknown): Promise<boolean> {
    try {
      await work();
      return true;
    } catch (error) {
      if (!(error instanceof RequestError)) {
        console.error(error);
        this.showError(`This view failed, which is a bug in AtlasLab: ${String(error)}`);
      }
      return false;
    }
  }

  /** Show a message above the view; an empty one clears it. */
  showError(message: string): void {
    this.#failed = undefined;
    this.#status.showError(message);
  }

  /** Draw in `el` the view that Python's `View.adopt` named. Aborting `signal` removes it. */
  async embed(reference: string, el: HTMLElement, signal?: AbortSignal): Promise<void> {
    const child = await this.#host.getWidget(reference);
    await child.render({ el, signal: signal && AbortSignal.any([signal, this.signal]) });
  }
}

/** The default export of a widget's index.ts. */
export function defineView(render: (view: View) => unknown) {
  return {
    initialize: announce,
    render(props: RenderProps) {
      const view = new View(props);
      void view.attempt(() => render(view));
    },
  };
}

// A failed request has been shown already, so callers need not catch it.
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof RequestError) event.preventDefault();
});
