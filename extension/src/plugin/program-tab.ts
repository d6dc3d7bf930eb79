import { PathExt } from "@jupyterlab/coreutils";
import type { Contents } from "@jupyterlab/services";
import { Signal } from "@lumino/signaling";

import { RunForm, type Invocation } from "./form";
import { Tab, type Environment } from "./tab";

/** All that is needed to bring a tab back after a reload. */
export type ProgramState = Invocation & { id: string; paths: string[] };

const SOURCE = /\.(c|cc|cp|cpp|cxx|c\+\+|ll|bc)$/i;
const HEADER = /\.(h|hh|hpp|hxx|inc)$/i;

export function isProgramFile(path: string): boolean {
  return SOURCE.test(path) || PathExt.basename(path) === "compile_commands.json";
}

/** A form that runs a program, above the explorer of its latest run. */
export class ProgramTab extends Tab {
  readonly stateChanged = new Signal<this, void>(this);
  readonly #form: RunForm;
  readonly #start: ProgramState;

  constructor(environment: Environment, state: ProgramState, edit: (path: string) => void) {
    const [first] = state.paths;
    const name = PathExt.basename(first);
    super(environment, `${first}.atlaslab-${state.id}`, name);
    this.#start = state;
    const editable = state.paths.length === 1 && SOURCE.test(first) && !/\.bc$/i.test(first);
    this.#form = new RunForm(state, () => this.run(), editable ? () => edit(first) : undefined);
    this.#form.el.addEventListener("change", () => this.stateChanged.emit());
    this.node.prepend(this.#form.el);
    environment.services.contents.fileChanged.connect(this.#offerRun, this);
  }

  get state(): ProgramState {
    return { ...this.#start, ...this.#form.values };
  }

  /** Show the run that the tab had before a reload, if any. A program never runs unasked. */
  async resume(): Promise<void> {
    const prompt = `Give ${this.fileName} any arguments that it needs, then press Run.`;
    this.notify(prompt);
    const model = await this.connect();
    if (model && (model.state.shown || model.state._status || model.state.error)) this.notify("");
  }

  async run(): Promise<void> {
    this.stateChanged.emit();
    const { timeout } = (await this.environment.settings).composite;
    await this.ask("explore", {
      ...this.#form.values,
      paths: this.#start.paths.map((path) => this.relative(path)),
      timeout: timeout || null,
    });
  }

  protected override onActivateRequest(): void {
    this.#form.focus();
  }

  #offerRun(_contents: unknown, { type, newValue }: Contents.IChangedArgs): void {
    const saved = newValue?.path;
    if (type !== "save" || !saved || !this.model) return;
    const { shown, error, sources } = this.model.state;
    const used = [...this.#start.paths, ...(sources as string[]).map((path) => this.resolve(path))];
    // A header of macros leaves no mark in a run, and a failed build names no files at all.
    const matters = used.includes(saved) || HEADER.test(saved) || (error && SOURCE.test(saved));
    if (matters && (shown || error)) {
      this.notify(`${PathExt.basename(saved)} has changed since this run.`, "Run again");
    }
  }
}
