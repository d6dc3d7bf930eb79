/** The detector, its thresholds, and what they cover. */
import { useEffect, useState } from "preact/hooks";
import { formatCount, formatShare, type View } from "../common";
import { classes, useSettled } from "../panes/hooks";
import type { Settings, Slider, Start, Summary } from "./types";

interface ControlsProps {
  view: View;
  start: Start;
  settings: Settings;
  summary: Summary;
  /** Whether the summary is of earlier settings. */
  stale: boolean;
  onChange: (settings: Settings) => void;
}

export function Controls({ view, start, settings, summary, stale, onChange }: ControlsProps) {
  const sliders = start.sliders.filter(({ methods }) => methods.includes(settings.method));
  // A saved page holds the results of moving one control at a time from where it was saved.
  const base = view.offline ? { ...start.settings, method: settings.method } : settings;
  const curves = useCurves(view, base, sliders, stale);
  return (
    <div class="al-controls">
      <div class="al-field">
        <span>detector</span>
        <div class="al-segments" role="group" aria-label="Detector">
          {start.methods.map((method) => (
            <button
              type="button"
              class="al-button"
              aria-pressed={method === settings.method}
              onClick={() => onChange({ ...base, method })}
            >
              {method}
            </button>
          ))}
        </div>
      </div>
      {sliders.map((slider) => (
        <Threshold
          key={slider.name}
          slider={slider}
          value={settings[slider.name] as number}
          curve={curves[slider.name]}
          typed={!view.offline}
          onChange={(value) => onChange({ ...base, [slider.name]: value })}
        />
      ))}
      <div class={classes("al-totals", stale && "al-stale")} role="status" aria-busy={stale}>
        <span class="al-count" title="How many kernels there are. The line over each slider.">
          <b>{formatCount(summary.count)}</b> {summary.count === 1 ? "kernel" : "kernels"}
        </span>
        <span
          class="al-coverage"
          title="The share of executed instructions in kernels. The area over each slider."
        >
          <b>{formatShare(summary.coverage)}</b> coverage
        </span>
        <span
          class="al-baseline"
          title="The baseline: the share of executed instructions in blocks that ran at least `hot` times."
        >
          <b>{formatShare(summary.hotCoverage)}</b> hot code
        </span>
      </div>
    </div>
  );
}

/** At each stop of a slider, the count of kernels and their coverage, or null until known. */
type Curve = ([number, number] | null)[];

/** Python fills the curves in a little at a time, and only while the sliders are at rest. */
function useCurves(view: View, settings: Settings, sliders: Slider[], stale: boolean) {
  const [curves, setCurves] = useState<Record<string, Curve>>({});
  const key = JSON.stringify(settings);
  const resting = useSettled(key, 300) === key && !stale;
  useEffect(() => {
    let wanted = resting;
    void view.attempt(async () => {
      for (let todo = sliders; wanted && todo.length;) {
        const [{ name }, ...rest] = todo;
        const curve = await view.request<Curve>("curve", { settings, name });
        setCurves((others) => ({ ...others, [name]: curve }));
        todo = curve.includes(null) ? [...rest, todo[0]] : rest;
      }
    });
    return () => void (wanted = false);
  }, [key, resting]);
  return curves;
}

interface ThresholdProps {
  slider: Slider;
  value: number;
  curve?: Curve;
  typed: boolean;
  onChange: (value: number) => void;
}

function Threshold({
  slider: { name, help, stops },
  value,
  curve,
  typed,
  onChange,
}: ThresholdProps) {
  const distances = stops.map((stop) => Math.abs(stop - value));
  return (
    <div class="al-field al-threshold">
      <label title={help}>
        {name}
        <input
          type="number"
          step="any"
          aria-label={`${name}, exactly`}
          readOnly={!typed}
          defaultValue={String(value)}
          key={value}
          onChange={({ currentTarget: input }) => {
            if (Number.isNaN(input.valueAsNumber)) input.value = String(value);
            else onChange(input.valueAsNumber);
          }}
        />
      </label>
      <Plot curve={curve ?? []} stops={stops} />
      <input
        type="range"
        aria-label={name}
        aria-valuetext={String(value)}
        title={help}
        min={0}
        max={stops.length - 1}
        value={distances.indexOf(Math.min(...distances))}
        onInput={({ currentTarget }) => onChange(stops[currentTarget.valueAsNumber])}
      />
    </div>
  );
}

function Plot({ curve, stops }: { curve: Curve; stops: number[] }) {
  const known = curve.flatMap((point, x) =>
    point ? [{ x, count: point[0], coverage: point[1] }] : [],
  );
  const most = Math.max(1, ...known.map(({ count }) => count));
  return (
    <svg
      class="al-plot"
      role="img"
      aria-label="Kernel count and coverage across the slider's range"
      viewBox={`0 0 ${stops.length - 1} 1`}
      preserveAspectRatio="none"
    >
      {known.length > 0 && (
        <path
          d={`M${known[0].x} 1${known.map(({ x, coverage }) => `L${x} ${1 - coverage}`).join("")}V1z`}
        />
      )}
      <polyline
        points={known.map(({ x, count }) => `${x},${1 - (0.85 * count) / most}`).join(" ")}
      />
      {known.map(({ x, count, coverage }) => (
        <rect x={x - 0.5} width={1} height={1}>
          <title>{`At ${formatCount(stops[x])}: ${formatCount(count)} found, covering ${formatShare(coverage)}`}</title>
        </rect>
      ))}
    </svg>
  );
}
