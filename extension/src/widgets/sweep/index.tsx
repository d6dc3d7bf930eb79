/** A sweep's results. Its other half is atlaslab/views/sweep. */
import { render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { defineView, exportButtons, type View } from "../common";
import { useAnswer, useSize, useTrait } from "../panes/hooks";
import { Plot } from "./plot";
import "./sweep.css";

const KINDS = { heatmap: "Heat map", parallel: "Parallel coordinates", pareto: "Pareto front" };
const SAVED_WIDTH = 860;

type Role = "x" | "y" | "value" | "against";
type Settings = Record<Role | "kind", string> & { minimize: string[] };
type Tally = { text: string; done: number; total?: number; running?: boolean };
type Point = { text: string; error: string };

interface Scene {
  svg: string;
  settings: Settings;
  parameters: string[];
  results: string[];
  numeric: string[];
  failures: number[];
}

function Controls({ view, scene }: { view: View; scene: Scene }) {
  const { settings, parameters, results, numeric } = scene;
  const change = (changes: Partial<Settings>) =>
    view.set({ settings: { ...view.get<Settings>("settings"), ...changes } });
  const choice = (role: Role, title: string, names: string[]) => (
    <label>
      {title}{" "}
      <select
        class="al-input"
        aria-label={title}
        disabled={view.offline}
        value={settings[role]}
        onChange={({ currentTarget }) => change({ [role]: currentTarget.value })}
      >
        {names.map((name) => (
          <option value={name}>{name}</option>
        ))}
      </select>
    </label>
  );
  const aim = (name: string) => {
    const low = settings.minimize.includes(name);
    const others = settings.minimize.filter((each) => each !== name);
    const flip = () => change({ minimize: low ? others : [...others, name] });
    return (
      <button type="button" class="al-button" disabled={view.offline} onClick={flip}>
        {low ? "lower" : "higher"} is better
      </button>
    );
  };
  return (
    <div class="al-toolbar">
      <span class="al-group">
        {Object.entries(KINDS).map(([kind, name]) => (
          <button
            type="button"
            class="al-button"
            aria-pressed={kind === settings.kind}
            onClick={() => change({ kind })}
          >
            {name}
          </button>
        ))}
      </span>
      {choice("value", "Show", [...new Set([...results, settings.value])])}
      {aim(settings.value)}
      {settings.kind === "heatmap" && choice("x", "across", parameters)}
      {settings.kind === "heatmap" && parameters.length > 1 && choice("y", "up", parameters)}
      {settings.kind === "pareto" && choice("against", "against", numeric)}
      {settings.kind === "pareto" && aim(settings.against)}
    </div>
  );
}

function Opened({ view, row }: { view: View; row: number }) {
  const point = useAnswer<Point>(view, "point", { row })?.reply;
  const asked = view.offline ? undefined : { row };
  const opened = useAnswer<{ view?: string; text?: string }>(view, "opened", asked)?.reply;
  const place = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const removal = new AbortController();
    const reference = opened?.view;
    if (reference) void view.attempt(() => view.embed(reference, place.current!, removal.signal));
    return () => removal.abort();
  }, [opened]);
  return (
    <section class="al-sweep-opened" aria-label="The point">
      <div class="al-toolbar">
        <b>{point?.text}</b>
        <button type="button" class="al-button" onClick={() => view.set({ row: -1 })}>
          Close
        </button>
      </div>
      {(point?.error || opened?.text) && <pre>{point?.error || opened?.text}</pre>}
      <div ref={place} />
    </section>
  );
}

function Sweep({ view }: { view: View }) {
  const settings = useTrait<object>(view, "settings");
  const { text, done, total, running } = useTrait<Tally>(view, "tally");
  const row = useTrait<number>(view, "row");
  const preview = useTrait<string>(view, "_preview");
  const root = useRef<HTMLDivElement>(null);
  const room = Math.min(1200, Math.round(useSize(root).width));
  const asked = { settings, width: view.offline ? SAVED_WIDTH : room, done };
  const scene = useAnswer<Scene>(view, "scene", room && !running ? asked : undefined)?.reply;
  const drawing = preview || scene?.svg;
  const [hovered, hover] = useState(-1);
  const hint = useAnswer<Point>(
    view,
    "point",
    hovered < 0 || running ? undefined : { row: hovered },
  )?.reply;
  // Rows are renumbered as points arrive.
  const pick = (chosen: number) => running || view.set({ row: chosen });
  const [buttons] = useState(() => exportButtons(view));
  const brushing = scene?.settings.kind === "parallel" ? " Drag along an axis to filter." : "";
  return (
    <div class="al-sweep" ref={root}>
      <div class="al-toolbar">
        <b>{view.get<string>("title")}</b>
        {running && <progress value={done} max={total} />}
        <span role="status">{text}</span>
        {!running &&
          scene?.failures.map((failure) => (
            <button type="button" class="al-button" onClick={() => pick(failure)}>
              First failure
            </button>
          ))}
        <span class="al-sweep-end" ref={(end) => end?.append(buttons)} />
      </div>
      {scene && !running && <Controls view={view} scene={scene} />}
      {drawing && <Plot drawing={drawing} row={row} hover={hover} pick={pick} />}
      <p class="al-sweep-hint al-muted">
        {hovered >= 0 && hint
          ? hint.text
          : running
            ? "Interrupt the cell to stop."
            : `Click a point to open it.${brushing}`}
      </p>
      {row >= 0 && <Opened key={row} view={view} row={row} />}
    </div>
  );
}

export default defineView((view) => {
  render(<Sweep view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
