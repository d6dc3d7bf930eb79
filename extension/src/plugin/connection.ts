// A tab's own Jupyter kernel, and the views in it, reached by ipywidgets' message protocol.
import type { Kernel, KernelMessage, ServiceManager, Session } from "@jupyterlab/services";
import type { JSONObject } from "@lumino/coreutils";

import { HostedModel, type State } from "../host/model";

const WIDGET_TARGET = "jupyter.widget";
// The user's folder comes off the import path, so that no Python file that lies there is run.
const START = `
import sys
sys.path[:] = filter(None, sys.path)
from atlaslab.views.workbench import identity
print(identity())`;

export class Connection {
  /** Aborted when the Jupyter kernel, and so every view in it, is gone. */
  readonly lost: AbortSignal;
  readonly #kernel: Kernel.IKernelConnection;
  readonly #models = new Map<string, Promise<HostedModel>>();
  readonly #loss = new AbortController();

  /** Join the session at `path`, which outlives a page reload, or start it. */
  static async open(services: ServiceManager.IManager, path: string, name: string) {
    await services.ready;
    const { sessions, kernelspecs } = services;
    await sessions.refreshRunning();
    const running = await sessions.findByPath(path);
    if (running) return new Connection(sessions.connectTo({ model: running }));
    // "python3" is the server's own environment, where this plug-in and so AtlasLab are installed.
    const { specs } = kernelspecs;
    const kernel = { name: specs?.kernelspecs.python3 ? "python3" : specs?.default };
    return new Connection(await sessions.startNew({ path, name, kernel, type: "atlaslab" }));
  }

  private constructor(readonly session: Session.ISessionConnection) {
    this.#kernel = session.kernel!;
    this.lost = this.#loss.signal;
    this.#kernel.registerCommTarget(WIDGET_TARGET, (comm, { content }) => {
      this.#models.set(comm.commId, this.#listen(comm, content.data.state as State));
    });
    this.#kernel.disposed.connect(() => this.#loss.abort());
    this.#kernel.statusChanged.connect((_kernel, status) => {
      if (["restarting", "autorestarting", "dead"].includes(status)) this.#loss.abort();
    });
  }

  /** The model of Python's Workbench. */
  async workbench(): Promise<HostedModel> {
    const execution = this.#kernel.requestExecute({ code: START, store_history: false });
    let printed = "";
    execution.onIOPub = ({ content }) => {
      const stream = content as KernelMessage.IStreamMsg["content"];
      if (stream.name === "stdout") printed += stream.text;
    };
    const { content } = await execution.done;
    if (content.status === "error") throw new Error(`${content.ename}: ${content.evalue}`);
    return this.find(printed.trim());
  }

  readonly find = (id: string): Promise<HostedModel> => {
    if (!this.#models.has(id)) {
      // The view is older than this page.
      const comm = this.#kernel.createComm(WIDGET_TARGET, id);
      this.#models.set(id, this.#listen(comm));
      comm.send({ method: "request_state" });
    }
    return this.#models.get(id)!;
  };

  /** End the Jupyter kernel, which frees all that the tab held. */
  async close(): Promise<void> {
    const gone = this.session.isDisposed || this.#kernel.isDisposed;
    if (!gone) await this.session.shutdown();
  }

  #listen(comm: Kernel.IComm, state?: State): Promise<HostedModel> {
    const send = (data: State) => void (comm.isDisposed || comm.send(data as JSONObject));
    const model = new HostedModel(state ?? {}, {
      update: (changes) => send({ method: "update", state: changes, buffer_paths: [] }),
      send: (content) => send({ method: "custom", content }),
    });
    comm.onClose = () => void this.#models.delete(comm.commId);
    return new Promise((resolve) => {
      if (state) resolve(model);
      comm.onMsg = ({ content: { data }, buffers = [] }) => {
        if (data.method === "update") {
          model.update(data.state as State);
          if (model.state._esm) resolve(model);
        } else if (data.method === "custom") {
          const views = buffers.map((part) =>
            ArrayBuffer.isView(part) ? part : new DataView(part),
          );
          model.receive(data.content as State, views);
        }
      };
    });
  }
}
