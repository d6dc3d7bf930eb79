/** Tuning. Its other half is atlaslab/views/tune/view.py. */
import { h, render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { defineView, exportButtons, type View } from "../common";
import { useAnswer, useTrait } from "../panes/hooks";
import { Outcome, Swatch, type Result } from "./result";
import "../panes/panes.css";
import "./tune.css";

interface Chart {
  title: string;
  /** A tag, its attributes, and its text or tooltip. */
  shapes: [string, Record<string, string | number>, string][];
  legend: [name: string, colour: string][];
}

interface Form {
  kernel: string;
  inputs: string;
  running: boolean;
}

interface Scene {
  heading: string;
  charts: Chart[];
  result?: Result;
  form?: Form;
  hint?: string;
}

function Plot({ title, shapes, legend }: Chart) {
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <svg viewBox="0 0 520 230" role="img" aria-label={title}>
        {shapes.map(([tag, attributes, text]) =>
          h(tag, attributes, tag === "text" ? text : text && <title>{text}</title>),
        )}
      </svg>
      <div class="al-tune-legend">
        {legend.map(([name, colour]) => (
          <Swatch name={name} colour={colour} />
        ))}
      </div>
    </figure>
  );
}

function Controls({ view, form }: { view: View; form: Form }) {
  const [inputs, setInputs] = useState(form.inputs);
  useLayoutEffect(() => setInputs(form.inputs), [form.inputs]);
  const start = (event: Event) => {
    event.preventDefault();
    const fields = new FormData(event.currentTarget as HTMLFormElement);
    const seconds = Number(fields.get("seconds"));
    void view.request("start", { inputs, seconds, reassociate: fields.has("reassociate") });
  };
  const seconds = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => void (seconds.current!.value = "30"), []);
  return (
    <form class="al-toolbar" onSubmit={start}>
      <label>
        Arguments, one run a line
        <textarea
          class="al-input"
          rows={2}
          value={inputs}
          spellcheck={false}
          onInput={({ currentTarget }) => setInputs(currentTarget.value)}
        />
      </label>
      <label>
        Seconds
        <input class="al-input" name="seconds" type="number" min={1} required ref={seconds} />
      </label>
      <label title="This changes the last digits of floating-point results.">
        <input type="checkbox" name="reassociate" />
        Let sums be reordered
      </label>
      <button type="submit" class="al-button al-tune-start" disabled={form.running}>
        Tune
      </button>
      <span class="al-muted">{form.kernel}</span>
    </form>
  );
}

function Tune({ view }: { view: View }) {
  const revision = useTrait<number>(view, "revision");
  const answer = useAnswer<Scene, { revision: number }>(view, "scene", { revision });
  const exports = useRef<HTMLSpanElement>(null);
  const finished = Boolean(answer?.reply.result);
  useLayoutEffect(() => exports.current?.replaceChildren(exportButtons(view)), [finished]);
  if (!answer) return <div class="al-tune" />;
  const { heading, charts, result, form, hint } = answer.reply;
  return (
    <div class="al-tune">
      {form && !view.offline && <Controls view={view} form={form} />}
      {heading ? (
        <header>
          <h3>{heading}</h3>
          {result && <span ref={exports} />}
        </header>
      ) : (
        <p class="al-tune-hint al-muted">
          {hint ??
            "Tuning searches for faster variants of this kernel. It runs the program again on " +
              "each input, with its side effects. A small and a large input suit it best."}
        </p>
      )}
      <div class="al-tune-pair">
        {charts.map((chart) => (
          <Plot {...chart} />
        ))}
      </div>
      {result && <Outcome view={view} revision={answer.args.revision} {...result} />}
    </div>
  );
}

export default defineView((view) => {
  render(<Tune view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
