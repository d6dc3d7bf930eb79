/** Kernels ranked by the gain within reach. Its other half is atlaslab/views/overview.py. */
import { render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { defineView, exportButtons, formatShare, type View } from "../common";
import { classes, useAnswer, useTrait } from "../panes/hooks";
import "./overview.css";

interface Way {
  action: "tune" | "replace" | "accelerate";
  about: string;
  code: string;
  speedup: number | null;
  gain: number | null;
  basis: string;
  best: boolean;
}

interface Row {
  index: number;
  name: string;
  label: string;
  share: number;
  ceiling: number;
  ways: Way[];
}

type Scene = { headline: string; notes: string[]; rows: Row[] } | null;
type Choice = { index: number; action: Way["action"] };

const HEADS = { tune: "Tune", replace: "Replace by a library", accelerate: "Accelerate on a CGRA" };
const times = (ratio: number) => `${ratio < 10 ? ratio.toFixed(2) : ratio.toFixed(0)}×`;

function Overview({ view }: { view: View }) {
  const revision = useTrait<number>(view, "revision");
  const scene = useAnswer<Scene>(view, "scene", { revision })?.reply;
  const [choice, setChoice] = useState<Choice>();
  const exports = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => exports.current!.append(exportButtons(view)), [view]);
  const row = scene?.rows.find(({ index }) => index === choice?.index);
  const way = row?.ways.find(({ action }) => action === choice?.action);
  const measure = (text: string, tune: boolean, title: string) =>
    !view.offline && (
      <button
        type="button"
        class="al-button"
        title={title}
        onClick={() => view.request("measure", { tune })}
      >
        {text}
      </button>
    );

  return (
    <div class="al-overview">
      <div class="al-toolbar">
        <b role="status">{scene?.headline ?? "Weighing the kernels…"}</b>
        <span class="al-group">
          {measure("Measure", true, "Tune the largest kernels for 30 s. The program runs again.")}
          {measure("Refresh", false, "Take in what has been tuned since")}
          <span ref={exports} />
        </span>
      </div>
      {scene && scene.rows.length > 0 && (
        <table>
          <thead>
            <tr>
              <th>Kernel</th>
              <th>Time, modelled</th>
              <th title="The whole program's gain if the kernel took no time">At most</th>
              {Object.values(HEADS).map((head) => (
                <th>{head}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {scene.rows.map(({ index, name, label, share, ceiling, ways }) => (
              <tr>
                <th scope="row">
                  {name} <span class="al-muted">{label}</span>
                </th>
                <td>
                  <div class="al-time" style={{ "--share": `${100 * share}%` }}>
                    {formatShare(share)}
                  </div>
                </td>
                <td>{times(ceiling)}</td>
                {ways.map((each) => (
                  <td>
                    <button
                      type="button"
                      class={classes("al-button", each.best && "al-best")}
                      aria-pressed={each === way}
                      aria-label={`${HEADS[each.action]}: ${name}`}
                      title={each.about}
                      onClick={() => setChoice({ index, action: each.action })}
                    >
                      <Figures way={each} />
                    </button>
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
      {scene && (
        <p class="al-muted">
          {scene.rows.length > 0 &&
            "The first figure is the whole program's gain. Click one for its next step. "}
          {scene.notes.join(" ")}
        </p>
      )}
      {row && way && <Step key={`${row.index} ${way.action}`} view={view} row={row} way={way} />}
    </div>
  );
}

function Figures({ way: { gain, speedup, basis, code } }: { way: Way }) {
  if (gain === null || speedup === null)
    return <span class="al-muted">{code ? "worth a try" : "no: see why"}</span>;
  return (
    <>
      <b>{times(gain)}</b>{" "}
      <span class="al-muted">
        kernel {times(speedup)}, {basis}
      </span>
    </>
  );
}

function Step({ view, row, way }: { view: View; row: Row; way: Way }) {
  const host = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const removal = new AbortController();
    if (!view.offline && way.action !== "replace" && way.code.includes("kernels["))
      void view.attempt(async () => {
        const args = { index: row.index, action: way.action };
        const reference = await view.request<string>("open_step", args);
        if (!removal.signal.aborted) await view.embed(reference, host.current!, removal.signal);
      });
    return () => removal.abort();
  }, []);
  return (
    <section class="al-step" aria-label="Next step">
      <p>
        <b>{row.name}.</b> {way.about}
      </p>
      {way.code && <pre>{way.code}</pre>}
      <div ref={host} />
    </section>
  );
}

export default defineView((view) => {
  render(<Overview view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
