// The script of a saved HTML file. It answers the views' requests from what was stored with them.
import { HostedModel, type State } from "./model";

interface StoredView {
  state: State;
  answers: { request: string; args: State; json: string; buffers: string[] }[];
}

const NOT_STORED = "This saved page cannot work that out. Open the program in AtlasLab to do so.";

function requestKey(request: unknown, args: unknown): string {
  return JSON.stringify([request, args], (_key, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

function storedModel({ state, answers }: StoredView): HostedModel {
  const byKey = new Map(answers.map((answer) => [requestKey(answer.request, answer.args), answer]));
  const model: HostedModel = new HostedModel(state, {
    update() {},
    send(content) {
      const id = content.id as string;
      const answer = byKey.get(requestKey(content.request, content.args));
      if (answer) model.receive({ id, json: answer.json }, answer.buffers.map(fromBase64));
      else model.receive({ id, error: NOT_STORED }, []);
    },
  });
  return model;
}

const packed = new Blob([fromBase64(document.getElementById("views")!.textContent)]);
const unpacked = packed.stream().pipeThrough(new DecompressionStream("gzip"));
const stored: StoredView[] = await new Response(unpacked).json();
const models = new Map(stored.map((view) => [view.state._id, storedModel(view)]));
const find = async (id: unknown) => models.get(id)!;
const main = document.querySelector("main")!;
const outermost = await find(stored[0].state._id);
await outermost.render(main, new AbortController().signal, find);
document.getElementById("picture")!.remove();
