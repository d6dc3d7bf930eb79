// The launcher card's page: lessons and example programs, copied into the user's folder on demand.
import { PathExt, URLExt } from "@jupyterlab/coreutils";
import { ServerConnection, type ServiceManager } from "@jupyterlab/services";
import { Widget } from "@lumino/widgets";

import { fill, html } from "../widgets/common/dom";

/** One card, as atlaslab/server.py describes it. */
interface Entry {
  title: string;
  summary: string;
  folder: string;
  file: string;
  text: string;
}

type Open = (path: string) => unknown;

export class Gallery extends Widget {
  readonly #error = html("div", { class: "al-error", role: "alert", hidden: true });

  constructor(
    readonly services: ServiceManager.IManager,
    readonly folder: string,
    open: { lesson: Open; example: Open },
  ) {
    super();
    this.addClass("al-view");
    this.addClass("al-lab-gallery");
    this.node.tabIndex = -1;
    const sections = html("div");
    this.node.append(
      html("h1", {}, "AtlasLab"),
      html(
        "p",
        {},
        "See where a program spends its time. Pick an example, or right-click a C or C++ file ",
        "of your own in the file browser and choose ",
        html("b", {}, "Explore with AtlasLab"),
        ".",
      ),
      this.#error,
      sections,
    );
    void this.#attempt("load the gallery", async () => {
      const { lessons, examples } = await this.#entries();
      fill(
        sections,
        this.#section("Lessons", lessons, open.lesson),
        this.#section("Example programs", examples, open.example),
      );
    });
  }

  async #entries(): Promise<Record<"lessons" | "examples", Entry[]>> {
    const settings = this.services.serverSettings;
    const address = URLExt.join(settings.baseUrl, "atlaslab", "gallery");
    const response = await ServerConnection.makeRequest(address, {}, settings);
    if (response.ok) return response.json();
    throw new Error("If AtlasLab was installed while JupyterLab was running, restart JupyterLab.");
  }

  #section(heading: string, entries: Entry[], open: Open): HTMLElement {
    const card = (entry: Entry) => {
      const onclick = () =>
        this.#attempt(`copy ${entry.file}`, async () => open(await this.#copy(entry)));
      const label = [html("b", {}, entry.title), html("span", {}, entry.summary)];
      return html("button", { type: "button", class: "al-lab-gallery-card", onclick }, label);
    };
    const cards = html("div", { class: "al-lab-gallery-cards" }, entries.map(card));
    return html("section", { "aria-label": heading }, html("h2", {}, heading), cards);
  }

  /** The path of the user's copy, which is made if it is missing and never overwritten. */
  async #copy({ folder, file, text }: Entry): Promise<string> {
    const { contents } = this.services;
    const exists = async (path: string) => {
      const listing = await contents.get(PathExt.dirname(path));
      return listing.content.some((item: { path: string }) => item.path === path);
    };
    const inside = PathExt.basename(this.folder) === folder;
    const home = inside ? this.folder : PathExt.join(this.folder, folder);
    const path = PathExt.join(home, file);
    if (!(await exists(home))) await contents.save(home, { type: "directory" });
    if (!(await exists(path))) {
      await contents.save(path, { type: "file", format: "text", content: text });
    }
    return path;
  }

  async #attempt(task: string, work: () => Promise<unknown>): Promise<void> {
    this.#error.hidden = true;
    try {
      await work();
    } catch (error) {
      this.#error.hidden = false;
      this.#error.textContent = `Could not ${task}. ${(error as Error).message}`;
    }
  }
}
