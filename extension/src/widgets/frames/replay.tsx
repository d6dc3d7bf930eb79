/** A predictor at work along a run. */
import { useEffect, useMemo, useState } from "preact/hooks";
import { formatCount, formatShare, type View } from "../common";
import { useSettled } from "../panes/hooks";
import { usePlayhead } from "./playhead";
import { Chips, useFresh, Waiting } from "./shared";
import { MODES, type About, type Decision, type Predicted, type Predicting } from "./types";
import type { Replay as Summary } from "./types";

const SPEEDS = [1, 3, 10, 30];

interface ChooserProps {
  view: View;
  about: About;
  predicting: Predicting;
}

export function Chooser({ view, about, predicting: { model, confidence } }: ChooserProps) {
  const [words, setWords] = useState(about.arguments);
  return (
    <fieldset class="al-toolbar al-frames-chooser" disabled={view.offline}>
      <label class="al-group">
        Predictor
        <select
          class="al-input"
          value={model}
          onChange={(event) => view.set({ model: event.currentTarget.value })}
        >
          {about.models.map((name) => (
            <option value={name} disabled={name === "cbow" && !about.torch}>
              {name === "cbow" && !about.torch ? "cbow (needs torch)" : name}
            </option>
          ))}
        </select>
      </label>
      <label class="al-group">
        Confidence
        <select
          class="al-input"
          value={confidence ?? ""}
          onChange={({ currentTarget: { value } }) =>
            view.set({ confidence: value === "" ? null : Number(value) })
          }
        >
          <option value="">default</option>
          {[...new Set([0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, confidence ?? 0])].map((each) => (
            <option value={each}>{each}</option>
          ))}
        </select>
      </label>
      {about.runnable && (
        <form
          class="al-group"
          onSubmit={(event) => {
            event.preventDefault();
            void view.request("test_on", { arguments: words });
          }}
        >
          <input
            class="al-input"
            aria-label="Arguments of the test run"
            placeholder="Arguments of a test run"
            value={words}
            onInput={(event) => setWords(event.currentTarget.value)}
          />
          <button class="al-button" title="Run the program with these arguments, and replay that">
            Run and test
          </button>
        </form>
      )}
    </fieldset>
  );
}

interface ReplayProps {
  view: View;
  asked: Predicted;
  onDecision: (decision: Decision | undefined) => void;
}

export function Replay(props: ReplayProps) {
  const summary = useFresh<Summary>(props.view, "replay", props.asked);
  if (!summary) return <Waiting answer={summary} />;
  return (
    <div class="al-frames-replay">
      <div class="al-frames-legend">
        {MODES.map((mode, index) => (
          <span class={`al-mode ${mode}`}>
            {mode} <b>{formatShare(summary.shares[index])}</b>
          </span>
        ))}
        <span class="al-muted">of instructions, launching {summary.policy}.</span>
        {summary.note && <span class="al-frames-effect">{summary.note}</span>}
      </div>
      <Player {...props} summary={summary} />
    </div>
  );
}

function Player({ view, asked, summary, onDecision }: ReplayProps & { summary: Summary }) {
  const head = usePlayhead(view, asked, summary.paths);
  const { current } = head;
  // The thumb follows a drag at once, and the run is read when it rests.
  const [dragged, drag] = useState<number>();
  const rested = useSettled(dragged, 80);
  useEffect(() => void (rested !== undefined && head.seek(rested)), [rested]);
  useEffect(() => {
    drag((position) => (position === rested ? undefined : position));
    if (current?.position) onDecision(current);
    return () => onDecision(undefined);
  }, [current]);
  const position = dragged ?? current?.position ?? 0;

  const control = (label: string, act: () => void, disabled = false) => (
    <button type="button" class="al-button" onClick={act} disabled={disabled}>
      {label}
    </button>
  );
  return (
    <>
      <div class="al-frames-track">
        <Timeline summary={summary} />
        <input
          type="range"
          aria-label="Position in the run"
          max={summary.paths - 1}
          value={position}
          onInput={(event) => drag(event.currentTarget.valueAsNumber)}
        />
      </div>
      <div class="al-group">
        {control("Back", head.back)}
        {control(head.playing ? "Pause" : "Play", () => head.setPlaying(!head.playing))}
        {control("Step", head.forward)}
        {control("Next miss", head.nextMiss, !summary.failures)}
        <select
          class="al-input"
          aria-label="Speed"
          value={head.speed}
          onChange={(event) => head.setSpeed(Number(event.currentTarget.value))}
        >
          {SPEEDS.map((speed) => (
            <option value={speed}>{speed} a second</option>
          ))}
        </select>
        <span class="al-muted al-frames-position">
          Path {formatCount(position + 1)} of {formatCount(summary.paths)}. {head.notice}
        </span>
      </div>
      {current && <Moment decision={current} />}
    </>
  );
}

function Moment({ decision }: { decision: Decision }) {
  const { confidence, predicted, matched } = decision;
  return (
    <div class="al-frames-moment">
      <span class="al-muted">Context</span>
      <span class="al-muted">Predicted</span>
      <span>
        {predicted.length ? <Chips names={predicted} astray={matched} /> : "no frame"}
        {confidence !== null && <span> with confidence {confidence.toFixed(2)}</span>}
      </span>
      <span class="al-frames-context">
        <Chips names={decision.context} />
      </span>
      <span class="al-muted">Happened</span>
      <Chips names={decision.actual} astray={matched} />
      <p>
        <b class={`al-mode ${decision.mode}`}>{decision.mode}</b> {decision.reason}
      </p>
    </div>
  );
}

/** The four modes, stacked, along the run. */
function Timeline({ summary: { timeline, paths } }: { summary: Summary }) {
  const outlines = useMemo(() => {
    const width = MODES.length + 1;
    const drawn = MODES.map(() => "");
    for (let row = width; row < timeline.length; row += width) {
      const spent = MODES.map((_, m) => timeline[row + 1 + m] - timeline[row + 1 + m - width]);
      const total = spent.reduce((sum, each) => sum + each) || 1;
      const [from, to] = [timeline[row - width] / paths, timeline[row] / paths];
      let floor = 1;
      spent.forEach((amount, mode) => {
        const roof = floor - amount / total;
        drawn[mode] += `M${from} ${floor}V${roof}H${to}V${floor}Z`;
        floor = roof;
      });
    }
    return drawn;
  }, [timeline, paths]);
  return (
    <svg viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="Modes along the run">
      {MODES.map((mode, index) => (
        <path class={mode} d={outlines[index]} shape-rendering="crispEdges" />
      ))}
    </svg>
  );
}
