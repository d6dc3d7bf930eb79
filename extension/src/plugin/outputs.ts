// Shows a view in a notebook: live while its Jupyter kernel has it, and otherwise as its picture.
import type { WidgetModel } from "@jupyter-widgets/base";
import type { JupyterFrontEndPlugin } from "@jupyterlab/application";
import { IRenderMimeRegistry, type IRenderMime } from "@jupyterlab/rendermime";
import { CommsOverSubshells, type Kernel } from "@jupyterlab/services";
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
/** How long a view may be without an output, as while its cell is moved, before Python is told. */
const GRACE_MS = 3000;
const SUBSHELL_PATIENCE_MS = 2000;

const liveModels = new Map<string, WidgetModel>();
const outputs = new Set<ViewOutput>();
const unshown = new WeakSet<WidgetModel>();

/**
 * From JupyterLab 4.7 on, a widget's messages wait behind the running cell unless it asks for a
 * subshell. Views are safe to call from any thread, and would otherwise be blank during Run All.
 */
async function overtakeCells(model: WidgetModel, kernel?: Kernel.IKernelConnection) {
  const comm = (model.comm as { jsServicesComm?: Kernel.IComm }).jsServicesComm;
  if (!kernel?.supportsSubshells || comm?.commsOverSubshells !== CommsOverSubshells.Disabled)
    return;
  comm.commsOverSubshells = CommsOverSubshells.PerCommTarget;
  const started = (comm as { subshellStarted?: Promise<void> }).subshellStarted;
  const patience = new Promise((resolve) => setTimeout(resolve, SUBSHELL_PATIENCE_MS));
  await Promise.race([started?.catch(() => undefined), patience]);
}

/** Python frees a view that no output shows, unless a variable holds it. */
function letGoIfUnshown(id: string): void {
  const model = liveModels.get(id);
  if (!model || unshown.has(model) || [...outputs].some((output) => output.viewId === id)) return;
  unshown.add(model);
  model.send({ shown: false });
}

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
  await overtakeCells(model, kernel);
  if (!model.comm || !model.comm_live || kernel?.isDisposed) return;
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
  viewId = "";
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
    this.viewId = id;
    this.#image.alt = title;
    this.#image.src = svgAddress([output.data[SVG_MIME] ?? ""].flat().join(""));
    this.refresh();
  }

  refresh(): void {
    const model = this.isDisposed ? undefined : liveModels.get(this.viewId);
    if (model === this.#model) return;
    this.#model?.off(null, null, this);
    this.#live?.dispose();
    this.#model = model;
    if (model && unshown.delete(model)) model.send({ shown: true });
    if (model) void this.#goLive(model);
    else this.#picture.show();
  }

  override dispose(): void {
    outputs.delete(this);
    super.dispose();
    this.#renewal.dispose();
    setTimeout(letGoIfUnshown, GRACE_MS, this.viewId);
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
