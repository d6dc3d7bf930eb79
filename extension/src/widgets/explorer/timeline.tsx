/** Which kernel ran when. Zooming stretches what is drawn at once, and Python then sharpens it. */
import { select } from "d3-selection";
import { type D3ZoomEvent, zoom, zoomIdentity } from "d3-zoom";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { categoryColour, formatCompact, formatCount, type View } from "../common";
import { takesGesture } from "../panes/camera";
import { classes, obey, useAnswer, useSettled } from "../panes/hooks";
import { type Phase, Phases } from "./notes";
import type { Row, Settings } from "./types";

const FEWEST_INSTRUCTIONS = 400;
const OTHERS = "Smaller kernels";
const NARROWEST_LABEL = 0.1;
const THINNEST_LABEL = 0.25;

interface Band {
  /** Null for the kernels too small to have a band each. */
  kernel: Pick<Row, "loop" | "nth" | "hue" | "name"> | null;
  /** The loops of the kernel and of those round it. */
  loops: number[];
  /** Its own part of each slice, children's bands left out. */
  shares: Float32Array;
}

type Span = { start: number; stop: number };

interface TimelineProps {
  view: View;
  settings: Settings;
  instructions: number;
  phases: Phase[];
  chosen?: Row;
  onPick: (kernel: Pick<Row, "loop" | "nth">) => void;
}

export function Timeline({ view, settings, instructions, phases, chosen, onPick }: TimelineProps) {
  const chart = useRef<HTMLDivElement>(null);
  const whole = useMemo(() => ({ start: 0, stop: instructions }), [instructions]);
  const [span, setSpan] = useState<Span>(whole);
  const asked = useSettled(span, 80);
  const answer = useAnswer<Band[], Span & { settings: Settings }>(view, "timeline", {
    settings,
    ...(view.offline ? whole : asked),
  });

  const behaviour = useMemo(() => zoom<HTMLDivElement, unknown>().clickDistance(4), []);
  useLayoutEffect(() => {
    const element = chart.current!;
    behaviour
      .scaleExtent([1, Math.max(1, instructions / FEWEST_INSTRUCTIONS)])
      .filter((event: MouseEvent) => takesGesture(element, event))
      .on("start", () =>
        behaviour.translateExtent([
          [0, 0],
          [element.clientWidth, element.clientHeight],
        ]),
      )
      .on("zoom", ({ transform }: D3ZoomEvent<HTMLDivElement, unknown>) => {
        const at = (x: number) =>
          Math.min(
            instructions,
            Math.max(0, Math.round((instructions * transform.invertX(x)) / element.clientWidth)),
          );
        setSpan({ start: at(0), stop: at(element.clientWidth) });
      });
    select(element).call(behaviour);
  }, [instructions]);
  const scale = (factor: number) => select(chart.current!).call(behaviour.scaleBy, factor);
  const shift = (part: number) => {
    const pixels = (part * chart.current!.clientWidth * (span.stop - span.start)) / instructions;
    select(chart.current!).call(behaviour.translateBy, pixels, 0);
  };
  const reset = () => select(chart.current!).call(behaviour.transform, zoomIdentity);
  const onKeyDown = (event: KeyboardEvent) => {
    obey(event, {
      "+": () => scale(2),
      "=": () => scale(2),
      "-": () => scale(0.5),
      "0": reset,
      ArrowLeft: () => shift(0.25),
      ArrowRight: () => shift(-0.25),
    });
  };

  const outlines = useMemo(() => stack(answer?.reply ?? []), [answer]);
  const drawn = answer?.args ?? whole;
  const slices = answer?.reply[0]?.shares.length ?? 1;
  const x = (instruction: number) =>
    (slices * (instruction - drawn.start)) / (drawn.stop - drawn.start || 1);
  const zoomed = span.stop - span.start < instructions;
  const format = span.stop - span.start < instructions / 100 ? formatCount : formatCompact;

  return (
    <section class="al-pane al-timeline">
      <header>
        <b>Timeline</b>
        <span class="al-muted">
          instructions {format(span.start)} to {format(span.stop)}
        </span>
        <button
          type="button"
          class="al-button"
          aria-label="Zoom the timeline out"
          disabled={!zoomed}
          onClick={() => scale(0.25)}
        >
          −
        </button>
        <button
          type="button"
          class="al-button"
          aria-label="Zoom the timeline in"
          onClick={() => scale(4)}
        >
          +
        </button>
        <button
          type="button"
          class="al-button"
          aria-label="Show the whole run"
          disabled={!zoomed}
          onClick={reset}
        >
          All
        </button>
      </header>
      <Phases {...{ phases, span, onPick }} />
      <div
        class="al-chart"
        ref={chart}
        tabIndex={0}
        role="application"
        aria-label="Timeline. Plus and minus zoom, arrows pan, 0 shows the whole run."
        onKeyDown={onKeyDown}
        onPointerDown={() => chart.current!.focus({ preventScroll: true })}
      >
        <svg
          viewBox={`${x(span.start)} 0 ${x(span.stop) - x(span.start) || 1} 1`}
          preserveAspectRatio="none"
        >
          {answer?.reply.map(({ kernel, loops }, index) => (
            <path
              d={outlines[index].path}
              class={classes(chosen && !loops.includes(chosen.loop) && "al-faint")}
              fill={kernel ? categoryColour(kernel.hue) : "var(--al-edge)"}
              onClick={() => kernel && onPick(kernel)}
            >
              <title>{kernel ? kernel.name : OTHERS}</title>
            </path>
          ))}
        </svg>
        {outlines.map(({ run, middle }, index) => {
          const [left, right] = run.map((slice) =>
            Math.min(1, Math.max(0, (slice - x(span.start)) / (x(span.stop) - x(span.start)))),
          );
          return (
            right - left > NARROWEST_LABEL && (
              <span
                class="al-label"
                style={{
                  left: `${100 * left}%`,
                  width: `${100 * (right - left)}%`,
                  top: `${100 * middle}%`,
                }}
              >
                {answer!.reply[index].kernel?.name ?? OTHERS}
              </span>
            )
          );
        })}
      </div>
    </section>
  );
}

/** The outline of each band, lying on those before it, and its longest thick stretch for a label. */
function stack(bands: Band[]): { path: string; run: number[]; middle: number }[] {
  const heights = Array<number>(bands[0]?.shares.length ?? 0).fill(1);
  return bands.map(({ shares }) => {
    const under = heights.map((y, slice) => `V${y.toFixed(3)}H${slice}`).reverse();
    const over = heights.map(
      (_, slice) => `V${(heights[slice] -= shares[slice]).toFixed(3)}H${slice + 1}`,
    );
    let [run, from] = [[0, 0], 0];
    shares.forEach((share, slice) => {
      if (share < THINNEST_LABEL) from = slice + 1;
      else if (slice + 1 - from > run[1] - run[0]) run = [from, slice + 1];
    });
    const centre = (run[0] + run[1]) >> 1;
    return {
      path: `M0 1${over.join("")}${under.join("")}z`,
      run,
      middle: heights[centre] + shares[centre] / 2,
    };
  });
}
