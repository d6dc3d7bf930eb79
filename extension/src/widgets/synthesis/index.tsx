/** A search for a program, as it goes. Its other half is atlaslab/views/synthesis.py. */
import { render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { defineView, exportButtons, type View } from "../common";
import { useTrait } from "../panes/hooks";
import "../panes/panes.css";
import { Tokens } from "../panes/source";
import "./synthesis.css";

type Code = [string, string][][];

interface Influence {
  output: string;
  shape: string;
  inputs: { name: string; rows: number; columns: number; path: string }[];
}

interface Search {
  outcome: "running" | "found" | "failed" | "cancelled";
  message: string;
  /** The share of its time that has gone. */
  spent: number;
  calls: number;
  expressions: number;
  influences: Influence[];
  steps: { seconds: number; kind: string; text: string; formula: string; code: Code }[];
  listings: Record<string, Code>;
}

/** One row for each cell of the output, and one column for each element of an input. */
function Influences({ output, shape, inputs }: Influence) {
  const columns = inputs.reduce((sum, input) => sum + input.columns, 0);
  const unit = Math.min(12, 380 / columns, 110 / (inputs[0]?.rows ?? 1));
  return (
    <div class="al-influence">
      <p class="al-muted">
        <b>{output}</b> {inputs.length ? "depends on" : "showed no dependence on data"}
        {shape && ` (at ${shape})`}
      </p>
      {inputs.map(({ name, rows, columns, path }) => (
        <figure>
          <svg
            role="img"
            aria-label={`Which elements of ${name} affect ${output}`}
            viewBox={`0 0 ${columns} ${rows}`}
            width={columns * unit}
            height={rows * unit}
          >
            <path d={path} />
          </svg>
          <figcaption>{name}</figcaption>
        </figure>
      ))}
    </div>
  );
}

function Synthesis({ view }: { view: View }) {
  const search = useTrait<Search>(view, "search");
  const { outcome, steps, listings } = search;
  // The name of a listing, or the number of a step.
  const [picked, pick] = useState<string | number>();
  const newest = steps.map(({ code }) => code.length > 0).lastIndexOf(true);
  const shown = picked ?? Object.keys(listings)[0] ?? newest;
  const code = typeof shown === "string" ? listings[shown] : steps[shown]?.code;
  const list = useRef<HTMLOListElement>(null);
  const tools = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => tools.current!.append(exportButtons(view)), [view]);
  useLayoutEffect(() => {
    if (picked === undefined) list.current!.scrollTop = list.current!.scrollHeight;
  }, [steps.length, search.influences.length]);
  return (
    <div class="al-synthesis" data-outcome={outcome}>
      <div class="al-toolbar" style={{ "--spent": `${100 * search.spent}%` }}>
        <span role="status">{search.message}</span>
        <span class="al-muted">
          {search.calls.toLocaleString("en")} calls · {search.expressions.toLocaleString("en")}{" "}
          expressions
        </span>
        <span ref={tools} />
      </div>
      <section class="al-pane">
        <header>
          <b>Search</b>
        </header>
        <div class="al-influences">{search.influences.map(Influences)}</div>
        <ol ref={list} tabIndex={0} aria-label="Steps of the search">
          {steps.map(({ seconds, kind, text, formula }, at) => (
            <li data-kind={kind}>
              <span class="al-muted">{seconds.toFixed(2)} s</span>
              <b>{kind}</b>
              {formula ? (
                <button
                  type="button"
                  title={text}
                  aria-pressed={at === shown}
                  onClick={() => pick(at)}
                >
                  {formula}
                </button>
              ) : (
                <span>{text}</span>
              )}
            </li>
          ))}
        </ol>
      </section>
      <section class="al-pane">
        <header>
          {Object.keys(listings).map((name) => (
            <button
              type="button"
              class="al-button"
              aria-pressed={name === shown}
              onClick={() => pick(name)}
            >
              {name}
            </button>
          ))}
          {typeof shown === "number" && (
            <span class="al-muted">{steps[shown]?.text ?? "No candidate yet"}</span>
          )}
        </header>
        <pre tabIndex={0}>
          {code?.map((tokens) => (
            <div>
              <Tokens tokens={tokens} />{" "}
            </div>
          ))}
        </pre>
      </section>
    </div>
  );
}

export default defineView((view) => {
  render(<Synthesis view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
