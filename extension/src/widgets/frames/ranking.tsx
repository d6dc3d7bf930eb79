/** The sliders, and the list of frames that they give. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { exportButtons, formatCompact, formatShare, type View } from "../common";
import { Chips, Share } from "./shared";
import type { About, Mining, Overview } from "./types";

interface ToolbarProps {
  view: View;
  about: About;
  mining: Mining;
  overview?: Overview;
}

export function Toolbar({ view, about, mining, overview }: ToolbarProps) {
  const exports = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => exports.current!.replaceChildren(exportButtons(view)), [view]);
  const slider = (trait: "length" | "top", label: string, most: number, disabled = false) => (
    <label class="al-group">
      {label}
      <input
        type="range"
        aria-label={label}
        min={1}
        max={Math.max(most, mining[trait])}
        value={mining[trait]}
        disabled={disabled}
        onInput={(event) => view.set({ [trait]: event.currentTarget.valueAsNumber, rank: 0 })}
      />
      <b class="al-frames-number">{mining[trait]}</b>
    </label>
  );
  return (
    <div class="al-toolbar">
      {slider("length", "Length", about.lengths)}
      {slider("top", "Top", about.tops, view.offline)}
      <span role="status" class="al-frames-coverage">
        Coverage <b>{overview ? formatShare(overview.coverage) : "…"}</b>
      </span>
      <label class="al-group" title="Leave out frames with more instructions than this">
        Largest
        <input
          class="al-input al-frames-cap"
          type="number"
          min={1}
          placeholder="any"
          disabled={view.offline}
          value={mining.max_operations ?? ""}
          onChange={({ currentTarget: { valueAsNumber } }) =>
            view.set({ max_operations: valueAsNumber >= 1 ? Math.floor(valueAsNumber) : null })
          }
        />
      </label>
      <label class="al-group" title="Leave out frames that do what a rollback cannot undo">
        <input
          type="checkbox"
          checked={mining.reversible}
          disabled={view.offline}
          onChange={(event) => view.set({ reversible: event.currentTarget.checked })}
        />
        Reversible only
      </label>
      <span ref={exports} class="al-frames-end" />
    </div>
  );
}

interface RankingProps {
  overview?: Overview;
  rank: number;
  onPick: (rank: number) => void;
}

export function Ranking({ overview, rank, onPick }: RankingProps) {
  return (
    <section class="al-pane al-frames-ranking" aria-label="Frames">
      <header title={overview?.subject}>
        <b>Frames</b> <span class="al-muted">of {overview?.subject ?? "…"}</span>
      </header>
      <div class="al-frames-list">
        {overview?.note && <p class="al-hint">{overview.note}</p>}
        {overview?.frames.length === 0 && (
          <p class="al-hint">
            No sequence of paths fits. Try a shorter length, or lift the limits.
          </p>
        )}
        {overview?.frames.map((frame) => (
          <button
            type="button"
            class="al-frames-row"
            aria-label={`Frame ${frame.rank}: ${frame.name}`}
            aria-pressed={frame.rank === rank}
            onClick={() => onPick(frame.rank)}
          >
            <Chips names={frame.paths} />
            <span title="The coverage that it adds to the frames above it">
              <Share share={frame.coverage} />
            </span>
            <span class="al-muted al-frames-facts" title={frame.place}>
              {formatCompact(frame.count)} × {frame.size} instr., {frame.guards}{" "}
              {frame.guards === 1 ? "guard" : "guards"}, in {frame.place}
            </span>
            {frame.effect && <span class="al-frames-effect">⚠ Never launched. {frame.effect}</span>}
          </button>
        ))}
      </div>
    </section>
  );
}
