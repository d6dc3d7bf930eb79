// Runs a view's front end without a notebook: in a saved HTML file, or in a tab of its own.
import type { Message } from "../widgets/common/view";

export type State = Record<string, unknown>;
type Listener = (...values: unknown[]) => void;

/** The other end of a model: a Jupyter kernel, or the answers stored in a file. */
export interface Channel {
  update(changes: State): void;
  send(content: State): void;
}

// A browser never frees a module, so views with the same code share one.
const modules = new Map<string, Promise<{ default: { render(props: unknown): void } }>>();

function load(code: string) {
  if (!modules.has(code)) {
    const address = URL.createObjectURL(new Blob([code], { type: "text/javascript" }));
    modules.set(code, import(/* webpackIgnore: true */ address));
  }
  return modules.get(code)!;
}

export class HostedModel {
  readonly #events = new EventTarget();
  #unsaved: State = {};

  constructor(
    readonly state: State,
    readonly channel: Channel,
  ) {}

  update(changes: State): void {
    const changed = Object.keys(changes).filter(
      (name) => JSON.stringify(this.state[name]) !== JSON.stringify(changes[name]),
    );
    Object.assign(this.state, changes);
    for (const name of changed) this.#emit(`change:${name}`);
  }

  receive(message: Message, buffers: ArrayBufferView[]): void {
    this.#emit("msg:custom", message, buffers);
  }

  on(event: string, listener: Listener, signal: AbortSignal): void {
    const relay = (fired: Event) => listener(...(fired as CustomEvent).detail);
    this.#events.addEventListener(event, relay, { signal });
  }

  /** Draw the view in `el` until `signal` aborts. `find` gives the models of embedded views. */
  async render(
    el: HTMLElement,
    signal: AbortSignal,
    find: (id: string) => Promise<HostedModel>,
  ): Promise<void> {
    const module = await load(this.state._esm as string);
    if (signal.aborted) return;
    const style = document.createElement("style");
    style.textContent = this.state._css as string;
    document.head.append(style);
    signal.addEventListener("abort", () => style.remove());
    const getWidget = async (reference: string) => {
      const model = await find(reference.replace("anywidget:", ""));
      return {
        render: (child: { el: HTMLElement; signal?: AbortSignal }) =>
          model.render(child.el, child.signal ?? signal, find),
      };
    };
    module.default.render({ model: this.#facade(signal), el, signal, host: { getWidget } });
  }

  /** The part of anywidget's model interface that views use. */
  #facade(signal: AbortSignal) {
    return {
      get: (name: string) => this.state[name],
      set: (name: string, value: unknown) => {
        this.#unsaved[name] = value;
        this.update({ [name]: value });
      },
      save_changes: () => {
        this.channel.update(this.#unsaved);
        this.#unsaved = {};
      },
      send: (content: State) => this.channel.send(content),
      on: (event: string, listener: Listener) => this.on(event, listener, signal),
    };
  }

  #emit(name: string, ...detail: unknown[]): void {
    this.#events.dispatchEvent(new CustomEvent(name, { detail }));
  }
}
