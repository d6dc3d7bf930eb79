import { button, html } from "../widgets/common/dom";

/** How to build and run a program. Arguments and flags are as typed, and Python splits them. */
export type Invocation = { args: string; flags: string; opt: number; stdin: string; main: string };

const LEVELS = [0, 1, 2, 3];
const MAIN_HELP = "Which program to run: a CMake target, or the file that holds its main";

export class RunForm {
  readonly el: HTMLFormElement;
  readonly #args = textBox("none");
  readonly #flags = textBox("such as -DN=512 -Iinclude -lz");
  readonly #main = textBox("if there are several");
  readonly #opt = html(
    "select",
    { class: "al-input" },
    LEVELS.map((level) => html("option", { value: level }, `-O${level}`)),
  );
  readonly #stdin = html("textarea", { class: "al-input", rows: 3, spellcheck: "false" });

  /** Without `edit` the subject is a project, which may hold several programs to choose from. */
  constructor(values: Invocation, run: () => void, edit?: () => void) {
    this.#main.value = values.main;
    this.#args.value = values.args;
    this.#flags.value = values.flags;
    this.#opt.value = String(values.opt);
    this.#stdin.value = values.stdin;
    const stdinRow = html("label", { class: "al-lab-form-stdin" }, "Standard input", this.#stdin);
    const showStdin = (shown: boolean) => {
      stdinRow.hidden = !shown;
      stdinButton.setAttribute("aria-expanded", String(shown));
    };
    const stdinButton = button("Input…", () => showStdin(Boolean(stdinRow.hidden)), {
      title: "Text for the program to read from standard input",
    });
    showStdin(Boolean(values.stdin));
    const onsubmit = (event: Event) => {
      event.preventDefault();
      run();
    };
    this.el = html(
      "form",
      { class: "al-toolbar al-lab-form", "aria-label": "Run the program", onsubmit },
      html("label", { class: "al-lab-form-wide" }, "Arguments", this.#args),
      html("label", { class: "al-lab-form-wide" }, "Flags", this.#flags),
      !edit && html("label", { class: "al-lab-form-wide", title: MAIN_HELP }, "Main", this.#main),
      html("label", {}, "Optimisation", this.#opt),
      html(
        "span",
        { class: "al-group" },
        stdinButton,
        edit && button("Edit source", edit),
        html("button", { type: "submit", class: "al-button al-lab-primary" }, "Run"),
      ),
      stdinRow,
    );
  }

  get values(): Invocation {
    return {
      args: this.#args.value,
      flags: this.#flags.value,
      opt: Number(this.#opt.value),
      stdin: this.#stdin.value,
      main: this.#main.value,
    };
  }

  focus(): void {
    this.#args.focus();
  }
}

function textBox(placeholder: string): HTMLInputElement {
  return html("input", { class: "al-input", placeholder, spellcheck: "false" });
}
