/** The task graph. Its other half is atlaslab/views/dataflow.py. */
import { render } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { defineView, exportButtons, formatCount, type View } from "../common";
import { classes, useAnswer, useTrait } from "../panes/hooks";
import { Picture, type Partner, type Scene, type Task } from "./picture";
import "./dataflow.css";

type Reply = Scene | { note: string; rerun: boolean };

function Partners(props: { title: string; rows: Partner[]; select: (index: number) => void }) {
  if (!props.rows.length) return null;
  return (
    <>
      <h4>{props.title}</h4>
      {props.rows.map(([index, name, bytes]) => (
        <button
          type="button"
          class="al-partner"
          title={name}
          disabled={index < 0}
          onClick={() => props.select(index)}
        >
          <span>{index < 0 ? "outside these kernels" : name}</span>
          <span>{formatCount(bytes)} B</span>
        </button>
      ))}
    </>
  );
}

function Details({ task, select }: { task?: Task; select: (index: number) => void }) {
  if (!task) {
    return (
      <aside class="al-muted">
        <p>Select a kernel to see what it reads and who reads what it writes.</p>
        <p>
          An arrow counts each written byte once, however often it is read. A dashed one came mostly
          through a copy. The size on a kernel is its footprint.
        </p>
      </aside>
    );
  }
  return (
    <aside>
      <h3>{task.name}</h3>
      <p>Footprint: {formatCount(task.footprint)} bytes</p>
      <p class={classes(task.tone && `al-tone-${task.tone}`)}>Iterations: {task.dependence}</p>
      {task.open && <p class="al-muted">These flows leave out the kernels inside it.</p>}
      <Partners title="Reads from" rows={task.reads} select={select} />
      <Partners title="Is read by" rows={task.feeds} select={select} />
      {task.source && <pre>{task.source}</pre>}
    </aside>
  );
}

function Offer({ view, note, rerun }: { view: View; note: string; rerun: boolean }) {
  const [busy, setBusy] = useState(false);
  const runAgain = async () => {
    setBusy(true);
    await view.attempt(() => view.request("run_again"));
    setBusy(false);
  };
  return (
    <div class="al-dataflow-offer">
      <p>{note}</p>
      {rerun && !view.offline ? (
        <>
          <button type="button" class="al-button" disabled={busy} onClick={runAgain}>
            Run again with memory
          </button>
          <p class="al-muted">The program runs a second time, with its side effects.</p>
        </>
      ) : (
        <p class="al-muted">Record one with program.run(memory=True).</p>
      )}
    </div>
  );
}

function TaskGraph({ view }: { view: View }) {
  const revision = useTrait<number>(view, "revision");
  const opened = useTrait<number[] | null>(view, "opened");
  const selected = useTrait<number | null>(view, "selected");
  const scene = useAnswer<Reply>(view, "scene", { revision, opened })?.reply;
  const [fit, setFit] = useState(true);
  const exports = useRef<HTMLSpanElement>(null);
  const drawn = scene && "tasks" in scene;
  useLayoutEffect(() => exports.current?.replaceChildren(exportButtons(view)), [drawn]);
  if (!scene) return <div class="al-dataflow" />;
  if (!("tasks" in scene)) return <Offer view={view} {...scene} />;

  // A kernel that is hidden in a closed one selects that one.
  const byIndex = new Map(scene.tasks.map((task) => [task.index, task]));
  let shown = selected ?? -1;
  while (shown >= 0 && !byIndex.has(shown)) shown = scene.parents[shown] ?? -1;
  const select = (index: number | null) => view.set({ selected: index });
  const open = (indices: number[]) => view.set({ opened: indices.sort((a, b) => a - b) });
  const toggle = ({ index, open: isOpen }: Task) =>
    open(isOpen ? scene.opened.filter((each) => each !== index) : [...scene.opened, index]);
  const holders = [...new Set(scene.parents)].filter((index) => index >= 0);
  return (
    <div class="al-dataflow">
      <div class="al-toolbar">
        <span class="al-group">
          <button
            type="button"
            class="al-button"
            hidden={view.offline}
            onClick={() => open(holders)}
          >
            Open all
          </button>
          <button type="button" class="al-button" hidden={view.offline} onClick={() => open([])}>
            Close all
          </button>
          <button type="button" class="al-button" aria-pressed={fit} onClick={() => setFit(!fit)}>
            Fit width
          </button>
        </span>
        <span class="al-muted" role="status">
          {scene.note}
        </span>
        <span ref={exports} />
      </div>
      <div class={classes("al-tasks", fit && "al-fit")}>
        <Picture scene={scene} selected={shown} select={select} toggle={toggle} />
      </div>
      <Details task={byIndex.get(shown)} select={select} />
    </div>
  );
}

export default defineView((view) => {
  render(<TaskGraph view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
