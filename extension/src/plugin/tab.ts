// What every explorer tab has: a Jupyter kernel of its own, and Python's Workbench drawn from it.
import { PathExt } from "@jupyterlab/coreutils";
import type { ServiceManager } from "@jupyterlab/services";
import type { ISettingRegistry } from "@jupyterlab/settingregistry";
import { Widget } from "@lumino/widgets";

import type { HostedModel, State } from "../host/model";
import { button, fill, html } from "../widgets/common/dom";
import { Connection } from "./connection";

export interface Environment {
  services: ServiceManager.IManager;
  settings: Promise<ISettingRegistry.ISettings>;
}

export abstract class Tab extends Widget {
  /** The Workbench, while there is a connection to it. */
  protected model?: HostedModel;
  readonly #notice = html("div", { class: "al-lab-notice", role: "status", hidden: true });
  readonly #stage = html("div", { class: "al-lab-stage" });
  #connection?: Promise<Connection>;
  #closing?: Promise<void>;
  #ready?: Promise<HostedModel | undefined>;

  /** `sessionPath` names the session, and its folder is the Jupyter kernel's working folder. */
  constructor(
    protected readonly environment: Environment,
    readonly sessionPath: string,
    readonly fileName: string,
  ) {
    super();
    this.addClass("al-view");
    this.addClass("al-lab-tab");
    this.node.tabIndex = -1;
    this.node.append(this.#notice, this.#stage);
  }

  /** Build and run the program again, or read the saved run again. */
  abstract run(): Promise<void>;

  /** The server path of a file that Python names from its working folder, and the reverse. */
  protected resolve(path: string): string {
    return PathExt.join(PathExt.dirname(this.sessionPath), path);
  }

  protected relative(path: string): string {
    return PathExt.relative(`/${PathExt.dirname(this.sessionPath)}`, `/${path}`);
  }

  /** Show one line above the explorer, perhaps with a button that calls `run`. */
  protected notify(text: string, offer?: string): void {
    this.#notice.hidden = !text;
    fill(this.#notice, html("span", {}, text), offer && button(offer, () => this.run()));
  }

  protected connect(): Promise<HostedModel | undefined> {
    return (this.#ready ??= this.#connect());
  }

  /** Send the Workbench a request. It shows the progress and the outcome itself. */
  protected async ask(request: string, args: State): Promise<void> {
    this.notify(this.model ? "" : "Starting Python…");
    const model = await this.connect();
    if (!model) return;
    this.notify("");
    const { thresholds } = (await this.environment.settings).composite;
    model.channel.send({ id: "tab", request, args: { ...args, thresholds } });
  }

  override dispose(): void {
    if (this.isDisposed) return;
    super.dispose();
    this.#disconnect();
  }

  async #connect(): Promise<HostedModel | undefined> {
    const { services } = this.environment;
    const opening = Promise.resolve(this.#closing).then(() =>
      Connection.open(services, this.sessionPath, `AtlasLab: ${this.fileName}`),
    );
    this.#connection = opening;
    const giveUp = (why: string) => {
      if (this.#connection !== opening) return;
      this.#disconnect();
      this.notify(why, "Start again");
    };
    try {
      const connection = await opening;
      connection.lost.addEventListener("abort", () => giveUp("This tab's Jupyter kernel stopped."));
      this.model = await connection.workbench();
      await this.model.render(this.#stage, connection.lost, connection.find);
      return this.model;
    } catch (error) {
      giveUp(`AtlasLab could not start in Python. ${(error as Error).message}`);
    }
  }

  #disconnect(): void {
    // A session that never started, or has gone already, needs no closing.
    this.#closing = this.#connection
      ?.then((connection) => connection.close())
      .catch(() => undefined);
    this.#connection = this.#ready = this.model = undefined;
  }
}
