// AtlasLab's commands, and their places in JupyterLab: launcher, palette and context menus.
import {
  ILabShell,
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from "@jupyterlab/application";
import { ICommandPalette, MainAreaWidget, WidgetTracker } from "@jupyterlab/apputils";
import { PathExt } from "@jupyterlab/coreutils";
import { DocumentWidget } from "@jupyterlab/docregistry";
import { IFileBrowserFactory } from "@jupyterlab/filebrowser";
import { ILauncher } from "@jupyterlab/launcher";
import { ISettingRegistry } from "@jupyterlab/settingregistry";
import { UUID } from "@lumino/coreutils";
import type { Widget } from "@lumino/widgets";

import { Gallery } from "./gallery";
import { icon } from "./look";
import { isProgramFile, ProgramTab, type ProgramState } from "./program-tab";
import { SAVED_RUN, SavedRunFactory } from "./saved-run";
import { Tab, type Environment } from "./tab";

const PLUGIN = "atlaslab:workspace";
const GALLERY = "atlaslab:gallery";
const EXPLORE = "atlaslab:explore";
const EXPLORE_SELECTED = "atlaslab:explore-selected";
const EXPLORE_CURRENT = "atlaslab:explore-current";
const RUN_AGAIN = "atlaslab:run-again";
const SETTINGS = "atlaslab:settings";

async function showTab<T extends Widget>(
  app: JupyterFrontEnd,
  tracker: WidgetTracker<MainAreaWidget<T>>,
  content: T,
  label: string,
): Promise<MainAreaWidget<T>> {
  const tab = new MainAreaWidget({ content });
  Object.assign(tab.title, { label, icon });
  tab.toolbar.hide();
  app.shell.add(tab, "main");
  await tracker.add(tab);
  return tab;
}

function addProgramTabs(app: JupyterFrontEnd, environment: Environment, restorer: ILayoutRestorer) {
  const tracker = new WidgetTracker<MainAreaWidget<ProgramTab>>({ namespace: "atlaslab-programs" });
  app.commands.addCommand(EXPLORE, {
    label: "Explore with AtlasLab",
    // Takes `paths`, any other part of a ProgramState, and `run` to run at once.
    async execute({ run, ...given }) {
      const { opt } = (await environment.settings).composite;
      const state = { id: UUID.uuid4(), args: "", flags: "", stdin: "", main: "", opt, ...given };
      const edit = (path: string) =>
        app.commands.execute("docmanager:open", { path, options: { mode: "split-left" } });
      const content = new ProgramTab(environment, state as ProgramState, edit);
      const tab = await showTab(app, tracker, content, `Kernels of ${content.fileName}`);
      content.stateChanged.connect(() => tracker.save(tab));
      void (run ? content.run() : content.resume());
    },
  });
  void restorer.restore(tracker, {
    command: EXPLORE,
    args: (tab) => tab.content.state,
    name: (tab) => tab.content.state.id,
  });
}

function addSavedRuns(app: JupyterFrontEnd, environment: Environment, restorer: ILayoutRestorer) {
  const tracker = new WidgetTracker<DocumentWidget>({ namespace: "atlaslab-saved-runs" });
  new SavedRunFactory(environment, app.docRegistry).widgetCreated.connect((_factory, document) => {
    document.context.pathChanged.connect(() => tracker.save(document));
    void tracker.add(document);
  });
  void restorer.restore(tracker, {
    command: "docmanager:open",
    args: (document) => ({ path: document.context.path, factory: SAVED_RUN }),
    name: (document) => document.context.path,
  });
}

function addGallery(
  app: JupyterFrontEnd,
  browsers: IFileBrowserFactory,
  restorer: ILayoutRestorer,
) {
  const tracker = new WidgetTracker<MainAreaWidget<Gallery>>({ namespace: "atlaslab-gallery" });
  app.commands.addCommand(GALLERY, {
    label: ({ isPalette }) => (isPalette ? "Open the AtlasLab Gallery" : "AtlasLab"),
    caption: "Lessons and example programs",
    icon: ({ isPalette }) => (isPalette ? undefined : icon),
    execute({ cwd }) {
      tracker.forEach((earlier) => earlier.dispose());
      const folder = (cwd as string) ?? browsers.tracker.currentWidget?.model.path ?? "";
      const gallery = new Gallery(app.serviceManager, folder, {
        lesson: (path) => app.commands.execute("docmanager:open", { path }),
        example: (path) => app.commands.execute(EXPLORE, { paths: [path], run: true }),
      });
      return showTab(app, tracker, gallery, "AtlasLab");
    },
  });
  void restorer.restore(tracker, {
    command: GALLERY,
    args: (tab) => ({ cwd: tab.content.folder }),
    name: () => "gallery",
  });
}

/** The commands that act on what is selected or in front. */
function addShortcuts({ commands, shell }: JupyterFrontEnd, browsers: IFileBrowserFactory) {
  const selected = () =>
    [...(browsers.tracker.currentWidget?.selectedItems() ?? [])]
      .filter((item) => item.type === "directory" || isProgramFile(item.path))
      .map((item) => item.path);
  commands.addCommand(EXPLORE_SELECTED, {
    label: "Explore with AtlasLab",
    icon,
    isVisible: () => selected().length > 0,
    execute: () => commands.execute(EXPLORE, { paths: selected() }),
  });

  const source = () => {
    const current = shell.currentWidget;
    const context = current instanceof DocumentWidget ? current.context : undefined;
    return context && isProgramFile(context.path) ? context : undefined;
  };
  commands.addCommand(EXPLORE_CURRENT, {
    label: ({ isPalette }) =>
      `Explore ${isPalette ? PathExt.basename(source()?.path ?? "the Current File") : "This File"} with AtlasLab`,
    isEnabled: () => Boolean(source()),
    isVisible: ({ isPalette }) => Boolean(isPalette || source()),
    async execute() {
      const context = source();
      if (context?.model.dirty) await context.save();
      if (context) await commands.execute(EXPLORE, { paths: [context.path] });
    },
  });

  const tab = () => {
    const current = shell.currentWidget;
    return current instanceof MainAreaWidget && current.content instanceof Tab
      ? current.content
      : undefined;
  };
  commands.addCommand(RUN_AGAIN, {
    label: "Run the Program Again",
    isEnabled: () => Boolean(tab()),
    execute: () => tab()?.run(),
  });
  commands.addCommand(SETTINGS, {
    label: "AtlasLab Settings",
    execute: () => commands.execute("settingeditor:open", { query: "AtlasLab" }),
  });
}

export const workspacePlugin: JupyterFrontEndPlugin<void> = {
  id: PLUGIN,
  description: "Explores programs and saved runs in tabs of their own.",
  autoStart: true,
  requires: [ISettingRegistry],
  optional: [ILabShell, ILayoutRestorer, IFileBrowserFactory, ILauncher, ICommandPalette],
  activate(
    app,
    registry: ISettingRegistry,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    browsers: IFileBrowserFactory | null,
    launcher: ILauncher | null,
    palette: ICommandPalette | null,
  ) {
    // Notebook 7 has no tabs to open these in.
    if (!labShell || !restorer || !browsers) return;
    const environment = { services: app.serviceManager, settings: registry.load(PLUGIN) };
    addProgramTabs(app, environment, restorer);
    addSavedRuns(app, environment, restorer);
    addGallery(app, browsers, restorer);
    addShortcuts(app, browsers);
    launcher?.add({ command: GALLERY, category: "Other", rank: 0 });
    for (const command of [GALLERY, EXPLORE_CURRENT, RUN_AGAIN, SETTINGS]) {
      palette?.addItem({ command, category: "AtlasLab", args: { isPalette: true } });
    }
    app.contextMenu.addItem({
      command: EXPLORE_SELECTED,
      selector: ".jp-DirListing-item",
      rank: 1.5,
    });
    app.contextMenu.addItem({ command: EXPLORE_CURRENT, selector: ".jp-FileEditor", rank: 0 });
  },
};
