import { button, html, setAttributes } from "./dom";

/** What background work is doing. `fraction` is null when its length is unknown. */
export interface Status {
  text: string;
  fraction: number | null;
}

/** Progress with a Cancel button, and the latest error. Each is hidden while it is empty. */
export class StatusBar {
  readonly el: HTMLElement;
  readonly #bar = html("progress", { max: 1, "aria-label": "Progress" });
  readonly #doing = html("span");
  readonly #message = html("pre");
  readonly #progress: HTMLElement;
  readonly #error: HTMLElement;

  constructor(cancel: () => void) {
    this.#progress = html(
      "div",
      { class: "al-progress", role: "status", hidden: true },
      this.#bar,
      this.#doing,
      button("Cancel", cancel),
    );
    this.#error = html(
      "div",
      { class: "al-error", role: "alert", hidden: true },
      this.#message,
      button("Dismiss", () => this.showError("")),
    );
    this.el = html("div", { class: "al-status" }, this.#error, this.#progress);
  }

  showProgress(status: Status | null): void {
    this.#progress.hidden = !status;
    this.#doing.textContent = status?.text ?? "";
    setAttributes(this.#bar, { value: status?.fraction });
  }

  showError(message: string): void {
    this.#error.hidden = !message;
    this.#message.textContent = message;
  }
}
