/** The source pane. Only the lines in view exist, and Python sends them a page at a time. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { View } from "../common";
import { themedHeat } from "./heat";
import { classes, useSize } from "./hooks";
import { badgeWidth, fewMarks } from "./shapes";
import type { Mark, Place, Scene, SourceLine } from "./types";

const LINE = 18;
const SPARE = 12;
const MOST_BRACKETS = 5;

/** A kernel's lines, drawn as a bar in the margin. */
export interface Bracket extends Place {
  end: number;
  colour: string;
}

interface SourceProps {
  view: View;
  scene: Scene;
  /** Each new one is scrolled to. Its lines are highlighted. */
  place: Place & { lines?: number[] };
  /** Outer ones first. */
  brackets?: Bracket[];
  onPick: (place: Place) => void;
}

export function Source({ view, scene, place, brackets = [], onPick }: SourceProps) {
  const scroller = useRef<HTMLDivElement>(null);
  const { height } = useSize(scroller);
  const [shown, setShown] = useState(place);
  const [top, setTop] = useState(0);
  const [cursor, setCursor] = useState(place.line);
  useLayoutEffect(() => setShown(place), [place]);
  const file = scene.files.find((each) => each.file === shown.file);

  const scrollTo = (line: number, always: boolean) => {
    const element = scroller.current!;
    const y = (line - 1) * LINE - element.scrollTop;
    if (always || y < 0 || y > height - 3 * LINE)
      element.scrollTop = (line - 1 - Math.round(height / 4 / LINE)) * LINE;
    setTop(element.scrollTop);
    setCursor(line);
  };
  useLayoutEffect(() => scrollTo(shown.line, true), [shown.file, height > 0]);
  useLayoutEffect(() => scrollTo(shown.line, false), [shown]);

  const first = Math.max(1, Math.floor(top / LINE) - SPARE);
  const last = Math.min(file?.length ?? 0, Math.ceil((top + height) / LINE) + SPARE);
  const lineAt = usePages(view, scene.page, shown.file, first, last);
  const numbers = Array.from({ length: Math.max(0, last - first + 1) }, (_, step) => first + step);
  const highlighted = useMemo(
    () => new Set(place.file === shown.file ? place.lines : []),
    [place, shown],
  );
  const here = scene.marks.filter((mark) => mark.file === shown.file);
  const marks = new Map(
    here.map(({ line }) => [
      line,
      fewMarks(
        here.filter((mark) => mark.line === line),
        4,
      ),
    ]),
  );
  // The badges have a column of their own, so that the code keeps its indentation.
  const badges = Math.max(
    0,
    ...[...marks.values()].map((each) =>
      each.reduce((sum, { label }) => sum + badgeWidth(label) + 2, 0),
    ),
  );
  const bars = useMemo(
    () => stack(brackets.filter((each) => each.file === shown.file)),
    [brackets, shown.file],
  );

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) scrollTo(Math.max(1, Math.min(file?.length ?? 1, cursor + step)), false);
    else if (event.key === "Enter") onPick({ file: shown.file, line: cursor });
    else return;
    event.preventDefault();
  };

  return (
    <section class="al-pane al-source">
      <header>
        <select
          class="al-input"
          aria-label="Source file"
          title={shown.file}
          value={shown.file}
          onChange={({ currentTarget }) => setShown(scene.files[currentTarget.selectedIndex])}
        >
          {scene.files.map((each) => (
            <option value={each.file}>{each.name}</option>
          ))}
        </select>
        <span class="al-legend">
          times run{" "}
          <i
            style={{
              background: `linear-gradient(90deg, ${[0, 0.25, 0.5, 0.75, 1].map(themedHeat)})`,
            }}
          />
        </span>
      </header>
      <div
        class="al-lines"
        ref={scroller}
        tabIndex={0}
        role="group"
        aria-label="Source. Arrows move, and Enter selects the code on a line."
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
      >
        {!file && <p class="al-hint">There is no source for this code.</p>}
        <div
          style={{
            height: `${(file?.length ?? 0) * LINE}px`,
            paddingTop: `${(first - 1) * LINE}px`,
            "--badges": `${badges}px`,
            "--digits": `${String(file?.length).length}ch`,
          }}
        >
          {numbers.map((line) => (
            <Line
              key={line}
              number={line}
              text={lineAt(line)}
              highlighted={highlighted.has(line)}
              current={line === cursor}
              bars={bars.filter((bar) => bar.line <= line && line <= bar.end)}
              marks={marks.get(line) ?? []}
              onPick={() => {
                setCursor(line);
                onPick({ file: shown.file, line });
              }}
            />
          ))}
        </div>
      </div>
    </section>
  );
}

type Bar = Bracket & { column: number };

/** Give each bracket a column, further in than those round it. One loop may be many kernels. */
function stack(brackets: Bracket[]): Bar[] {
  const bars: Bar[] = [];
  for (const bracket of brackets.toSorted((a, b) => a.line - b.line || b.end - a.end)) {
    const round = bars.filter((bar) => bar.end >= bracket.line);
    if (!round.some((bar) => bar.line === bracket.line))
      bars.push({ ...bracket, column: Math.min(round.length, MOST_BRACKETS - 1) });
  }
  return bars;
}

/** Fetch the pages that hold these lines. While the user scrolls on, only the newest is asked for. */
function usePages(view: View, size: number, file: string, first: number, last: number) {
  const [, redraw] = useState({});
  const pages = useMemo(() => new Map<string, SourceLine[]>(), [view]);
  const fetch = useMemo(
    () =>
      view.latest<SourceLine[], { file: string; page: number }>("source", (lines, args) => {
        pages.set(`${args.page} ${args.file}`, lines);
        redraw({});
      }),
    [view],
  );
  const pageOf = (line: number) => Math.floor((line - 1) / size);
  const page = [(first + last) / 2, first, last]
    .map(pageOf)
    .find((each) => !pages.has(`${each} ${file}`));
  useLayoutEffect(() => {
    if (page !== undefined && first <= last) fetch({ file, page });
  }, [file, page, first <= last]);
  return (line: number) => pages.get(`${pageOf(line)} ${file}`)?.[(line - 1) % size];
}

interface LineProps {
  number: number;
  text?: SourceLine;
  highlighted: boolean;
  current: boolean;
  bars: Bar[];
  marks: Mark[];
  onPick: () => void;
}

function Line({ number, text, highlighted, current, bars, marks, onPick }: LineProps) {
  return (
    <div
      class={classes(
        "al-line",
        highlighted && "al-chosen",
        current && "al-cursor",
        text?.count && "al-ran",
      )}
      data-line={number}
      onClick={() => text?.count && getSelection()?.isCollapsed !== false && onPick()}
    >
      <span class="al-gutter">
        <span class="al-number">{number}</span>
        <span
          class="al-heat"
          title={text?.exact && `Ran ${text.exact} times`}
          style={text?.count ? { "--heat": themedHeat(text.heat!) } : undefined}
        >
          {text?.count}
        </span>
        <span class="al-bars">
          {bars.map(({ colour, column }) => (
            <i style={{ background: colour, left: `${3 + 4 * column}px` }} />
          ))}
        </span>
      </span>
      <span class="al-badges">
        {" "}
        {marks.map(({ label, tone, note }) => (
          <b class={`al-badge al-${tone}`} title={note}>
            {label}
          </b>
        ))}
      </span>
      <Tokens tokens={text?.tokens ?? []} />
    </div>
  );
}

export function Tokens({ tokens }: Pick<SourceLine, "tokens">) {
  return (
    <code>
      {tokens.map(([kind, text]) => (kind ? <span class={`al-${kind}`}>{text}</span> : text))}
    </code>
  );
}
