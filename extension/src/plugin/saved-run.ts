// Double-clicking a .atlas file opens its explorer.
import { PathExt } from "@jupyterlab/coreutils";
import {
  ABCWidgetFactory,
  Base64ModelFactory,
  DocumentWidget,
  type DocumentRegistry,
} from "@jupyterlab/docregistry";

import { icon } from "./look";
import { Tab, type Environment } from "./tab";

export const SAVED_RUN = "AtlasLab run";

class SavedRunTab extends Tab {
  readonly #context: DocumentRegistry.Context;

  constructor(environment: Environment, context: DocumentRegistry.Context) {
    super(environment, `${context.path}.atlaslab`, PathExt.basename(context.path));
    this.#context = context;
    void this.run();
  }

  run(): Promise<void> {
    return this.ask("open_saved", { path: this.relative(this.#context.path) });
  }
}

/** Leaves the file, which may be large, on the server for Python to read. */
class UnreadModelFactory extends Base64ModelFactory {
  override get name(): string {
    return "atlaslab";
  }

  override get fileFormat(): null {
    return null;
  }
}

export class SavedRunFactory extends ABCWidgetFactory<DocumentWidget<Tab>> {
  constructor(
    readonly environment: Environment,
    registry: DocumentRegistry,
  ) {
    const fileTypes = ["atlas"];
    super({ name: SAVED_RUN, modelName: "atlaslab", fileTypes, defaultFor: fileTypes });
    registry.addFileType({
      name: "atlas",
      displayName: SAVED_RUN,
      extensions: [".atlas"],
      mimeTypes: ["application/octet-stream"],
      fileFormat: "base64",
      icon,
    });
    registry.addModelFactory(new UnreadModelFactory());
    registry.addWidgetFactory(this);
  }

  protected createNewWidget(context: DocumentRegistry.Context): DocumentWidget<Tab> {
    // A run is never edited, so Ctrl+S has nothing to write, and a checkpoint would be a mere copy.
    const nothing = async () => undefined;
    Object.assign(context, { save: nothing, createCheckpoint: nothing });
    const document = new DocumentWidget({
      context,
      content: new SavedRunTab(this.environment, context),
    });
    document.title.icon = icon;
    document.toolbar.hide();
    return document;
  }
}
