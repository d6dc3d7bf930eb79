import "../panes/panes.css";
import "./style.css";

import { render } from "preact";

import { categoryColour, defineView } from "../common";
import { exportsOf, Setup, Transport } from "./controls";
import { Mounted } from "./mounted";
import { Facts, Source, Tip } from "./notes";
import type { Sheet } from "./sheet";
import { Studio } from "./studio";
import type { Film } from "./types";

function Pane({ title, sheet }: { title: string; sheet: Sheet }) {
  const zoom = (label: string, sign: string, factor: number) => (
    <button aria-label={`${label}: ${title}`} title={label} onClick={() => sheet.zoomBy(factor)}>
      {sign}
    </button>
  );
  return (
    <section>
      <header>
        <span>{title}</span>
        {zoom("Zoom out", "−", 0.5)}
        {zoom("Zoom in", "+", 2)}
      </header>
      <Mounted class="al-cgra-frame" el={sheet.el} />
    </section>
  );
}

function Caption({ studio, film }: { studio: Studio; film: Film }) {
  const { reel, step } = studio.player;
  const [lead, text] = reel?.caption(step) ?? [];
  const running = (studio.shot?.lights ?? []).flatMap((light) =>
    light?.active ? (light.iteration ?? []) : [],
  );
  const key: [string, string][] =
    studio.shot?.search || film.once
      ? film.families.map((name, family) => [name, categoryColour(family)])
      : [...new Set(running)]
          .sort((a, b) => a - b)
          .slice(0, 8)
          .map((iteration) => [`${iteration}`, categoryColour(iteration)]);
  return (
    <div class="al-cgra-caption">
      <span role="status" aria-live={studio.player.playing ? "off" : "polite"}>
        <b>{lead}</b> {text}
      </span>
      <span class="al-cgra-key al-muted">
        {studio.shot?.run && !film.once && key.length > 0 && "iteration"}
        {key.map(([name, background]) => (
          <span key={name}>
            <i style={{ background }} />
            {name}
          </span>
        ))}
      </span>
    </div>
  );
}

function App({ studio, exports }: { studio: Studio; exports: HTMLElement }) {
  const { scene, sheets, view } = studio;
  if (!scene) return <div class="al-cgra" />;
  const { film } = scene;
  const press = (event: KeyboardEvent) => {
    if ((event.target as Element).closest("button, select, input")) return;
    const move = { ArrowLeft: -1, ",": -1, ArrowRight: 1, ".": 1 }[event.key];
    if (move) studio.seek(studio.player.step + move, true);
    else if (event.key === " ") studio.togglePlaying();
    else return;
    event.preventDefault();
  };
  return (
    <div class="al-cgra" tabIndex={-1} onKeyDown={press}>
      <Setup view={view} scene={scene} exports={exports} />
      {!film && (
        <pre class="al-cgra-note" aria-busy={scene.count === 0}>
          {scene.note}
        </pre>
      )}
      {film && (
        <>
          <div class="al-cgra-panes">
            <Pane title={`Dataflow graph, ${film.nodes.length} operations`} sheet={sheets.graph} />
            <Pane title={scene.array.name} sheet={sheets.grid} />
            <Pane title={film.once ? "Schedule" : "Reservation table"} sheet={sheets.table} />
          </div>
          <Caption studio={studio} film={film} />
          <Transport studio={studio} />
          <div class="al-cgra-foot">
            {film.lines.length > 0 && <Source studio={studio} film={film} />}
            <Facts studio={studio} film={film} />
          </div>
          <Tip studio={studio} film={film} />
        </>
      )}
    </div>
  );
}

export default defineView((view) => {
  const exports = exportsOf(view);
  const draw = () => render(<App studio={studio} exports={exports} />, view.el);
  const studio: Studio = new Studio(view, draw);
  studio.start();
  view.signal.addEventListener("abort", () => render(null, view.el));
});
