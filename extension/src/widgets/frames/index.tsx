/** The Frames view. Its other half is atlaslab/views/frames/view.py. */
import { render } from "preact";
import { useMemo, useState } from "preact/hooks";
import { defineView, type View } from "../common";
import { useAnswer, useTrait } from "../panes/hooks";
import { Panes, type Scene } from "../panes/mount";
import { Baselines, Llvm } from "./details";
import "./frames.css";
import { Plots } from "./plots";
import { Ranking, Toolbar } from "./ranking";
import { Chooser, Replay } from "./replay";
import type { About, Decision, Marked, Mined, Overview } from "./types";

const PANELS = ["Replay", "Plots", "Baselines", "LLVM"] as const;

/** The scene with the guard that failed, counted from 0, picked out. */
function withFailure({ scene, guards }: Marked, guard: number | null | undefined): Scene {
  const at = guards.findIndex((numbers) => numbers.includes((guard ?? -1) + 1));
  if (at < 0) return scene;
  const failed = { ...scene.marks[at], tone: "bad" as const, label: `guard ${guard! + 1} failed` };
  const marks = [failed, ...scene.marks.filter((_, index) => index !== at)];
  return { ...scene, marks, target: failed.id, file: failed.file, line: failed.line };
}

function Frames({ view }: { view: View }) {
  const about = useTrait<About>(view, "_about");
  const mining = {
    length: useTrait<number>(view, "length"),
    top: useTrait<number>(view, "top"),
    max_operations: useTrait<number | null>(view, "max_operations"),
    reversible: useTrait<boolean>(view, "reversible"),
  };
  const predicting = {
    model: useTrait<string>(view, "model"),
    confidence: useTrait<number | null>(view, "confidence"),
  };
  const picked = useTrait<number>(view, "rank");
  const [panel, setPanel] = useState<(typeof PANELS)[number]>("Replay");
  const [decision, setDecision] = useState<Decision>();

  const mined: Mined = { mining, revision: about.revision };
  const answer = useAnswer<Overview, Mined>(view, "overview", mined);
  const overview = answer?.reply;
  const rank = Math.max(0, Math.min(picked, (overview?.frames.length ?? 1) - 1));
  const later = useAnswer<Marked, Mined & { rank: number }>(
    view,
    "marked",
    answer && rank > 0 ? { ...answer.args, rank } : undefined,
  );
  const first = useMemo(
    () => answer && { reply: answer.reply.first, args: { ...answer.args, rank: 0 } },
    [answer],
  );
  const current =
    later && JSON.stringify({ ...later.args, rank: 0 }) === JSON.stringify(first?.args);
  const marked = rank > 0 && current ? later : first;
  const failed = decision?.frame === marked?.args.rank ? decision?.guard : null;
  const scene = useMemo(() => marked && withFailure(marked.reply, failed), [marked, failed]);

  const follow = (next: Decision | undefined) => {
    setDecision(next);
    if (typeof next?.frame === "number") view.set({ rank: next.frame });
  };
  const [firstLength] = useState(mining.length);
  const unsaved = view.offline && mining.length !== firstLength;
  const showing = overview && !unsaved && panel;
  const predicted = { ...mined, predicting };
  const stale = JSON.stringify(marked?.args) !== JSON.stringify({ ...mined, rank });
  return (
    <div class="al-frames" aria-busy={stale}>
      <Toolbar view={view} about={about} mining={mining} overview={overview} />
      <Ranking overview={overview} rank={rank} onPick={(rank) => view.set({ rank })} />
      <div class="al-frames-panes">{scene && <Panes view={view} scene={scene} />}</div>
      <div class="al-toolbar">
        <span class="al-group" role="tablist" aria-label="About the frames">
          {PANELS.map((name) => (
            <button
              type="button"
              role="tab"
              class="al-button"
              aria-selected={name === panel}
              onClick={() => setPanel(name)}
            >
              {name}
            </button>
          ))}
        </span>
        {(panel === "Replay" || panel === "Plots") && (
          <Chooser view={view} about={about} predicting={predicting} />
        )}
      </div>
      <div class="al-frames-panel" role="tabpanel" aria-label={panel}>
        {unsaved && <p class="al-hint">This saved page has these for length {firstLength} only.</p>}
        {showing === "Replay" && <Replay view={view} asked={predicted} onDecision={follow} />}
        {showing === "Plots" && <Plots view={view} asked={predicted} overview={overview} />}
        {showing === "Baselines" && <Baselines view={view} asked={mined} />}
        {showing === "LLVM" && <Llvm view={view} asked={mined} rank={rank} />}
      </div>
    </div>
  );
}

export default defineView((view) => {
  render(<Frames view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
