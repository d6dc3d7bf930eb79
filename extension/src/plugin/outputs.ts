// Shows a view in a notebook: live while its Jupyter kernel has it, and otherwise as its picture.
import type { WidgetModel } from "@jupyter-widgets/base";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IRenderMimeRegistry, type IRenderMime } from "@jupyterlab/rendermime";
import type { Kernel } from "@jupyterlab/services";
import { Debouncer } from "@lumino/polling";
import { Panel, Widget } from "@lumino/widgets";

import { MODEL_EVENT, type Announcement } from "../widgets/common/announce";
import { html } from "../widgets/common/dom";
import { svgAddress } from "../widgets/common/export";
import type { Message } from "../widgets/common/view";

const VIEW_MIME = "application/vnd.atlaslab.view+json";
const SVG_MIME = "image/svg+xml";
/** The widget manager's rank is -10, and the lowest wins. */
const RANK = -20;
/** How long a view must rest before the notebook's copy of its picture is renewed. */
const REST_MS = 1500;

const liveModels = new Map<string, WidgetModel>();
const outputs = new Set<ViewOutput>();

async function track({ id, manager }: Announcement): Promise<void> {
  const model = (await manager.get_model(id)) as unknown as WidgetModel;
  // A model made from state that was saved in the notebook has no Jupyter kernel behind it.
  if (!model.comm_live) return;
  const { kernel } = manager as { kernel?: Kernel.IKernelConnection };
  const refresh = () => outputs.forEach((output) => output.refresh());
  const forget = () => {
    kernel?.disposed.disconnect(forget);
    if (liveModels.get(id) === model) liveModels.delete(id);
    refresh();
  };
  model.once("comm:close destroy", forget);
  model.on("comm_live_update", () => model.comm_live || forget());
  kernel?.disposed.connect(forget);
  liveModels.set(id, model);
  refresh();
}

class ViewOutput extends Panel implements IRenderMime.IRenderer {
  readonly #image = html("img");
  readonly #picture = new Widget({
    node: html(
      "figure",
      { class: "al-lab-picture" },
      this.#image,
      html("figcaption", {}, "This is a picture. Run the cell to explore it live."),
    ),
  });
  readonly #renewal = new Debouncer(() => this.#askForPicture(), REST_MS);
  readonly #requestId = `picture-${Math.random()}`;
  #output?: IRenderMime.IMimeModel;
  #id = "";
  #model?: WidgetModel;
  #live?: Widget;

  constructor() {
    super();
    this.addClass("al-lab-output");
    this.addWidget(this.#picture);
    outputs.add(this);
  }

  async renderModel(output: IRenderMime.IMimeModel): Promise<void> {
    const { id, title } = output.data[VIEW_MIME] as { id: string; title: string };
    this.#output = output;
    this.#id = id;
    this.#image.alt = title;
    this.#image.src = svgAddress([output.data[SVG_MIME] ?? ""].flat().join(""));
    this.refresh();
  }

  refresh(): void {
    const model = this.isDisposed ? undefined : liveModels.get(this.#id);
    if (model === this.#model) return;
    this.#model?.off(null, null, this);
    this.#live?.dispose();
    this.#model = model;
    if (model) void this.#goLive(model);
    else this.#picture.show();
  }

  override dispose(): void {
    outputs.delete(this);
    super.dispose();
    this.#renewal.dispose();
    this.refresh();
  }

  async #goLive(model: WidgetModel): Promise<void> {
    const { luminoWidget } = await model.widget_manager.create_view(model);
    const live = luminoWidget as unknown as Widget;
    if (this.#model !== model) return live.dispose();
    this.#live = live;
    this.#picture.hide();
    this.addWidget(live);
    model.on("change", this.#noteChange, this);
    model.on("msg:custom", this.#storePicture, this);
  }

  #noteChange(model: WidgetModel): void {
    if (Object.keys(model.changed).some((trait) => !trait.startsWith("_"))) {
      // Disposing of a waiting debouncer rejects its promise.
      this.#renewal.invoke().catch(() => undefined);
    }
  }

  #askForPicture(): void {
    this.#model?.send({ id: this.#requestId, request: "to_svg", args: {} });
  }

  #storePicture({ id, json }: Message): void {
    if (id !== this.#requestId || !json || !this.#output) return;
    const { data } = this.#output;
    const picture: string = JSON.parse(json);
    if (picture !== data[SVG_MIME])
      this.#output.setData({ data: { ...data, [SVG_MIME]: picture } });
  }
}

export const outputsPlugin: JupyterFrontEndPlugin<void> = {
  id: "atlaslab:outputs",
  description: "Shows AtlasLab's views live, or as pictures when no Jupyter kernel has them.",
  autoStart: true,
  requires: [IRenderMimeRegistry],
  activate(_app, renderers: IRenderMimeRegistry) {
    addEventListener(MODEL_EVENT, (event) => void track((event as CustomEvent).detail));
    // An <img> runs no scripts, so notebooks that are not trusted show their pictures too.
    const factory = { safe: true, mimeTypes: [VIEW_MIME], createRenderer: () => new ViewOutput() };
    renderers.addFactory(factory, RANK);
  },
};
