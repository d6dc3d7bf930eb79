/** The explorer: holds the thresholds and the selection, and lays out the panes that show them. */
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { categoryColour, type View } from "../common";
import { Graph } from "../panes/graph";
import { useAnswer, useSettled, useTrait } from "../panes/hooks";
import { type Outline, useOutline } from "../panes/outline";
import type { Paint } from "../panes/shapes";
import { Source } from "../panes/source";
import { boxesRound, type Detail } from "../panes/types";
import { Controls } from "./controls";
import { Heading } from "./heading";
import { Icicle } from "./icicle";
import { Ir, Why } from "./inspector";
import { type Phase, type Tag, tagsOn } from "./notes";
import { Search } from "./search";
import { Guest, KernelChooser, Output, TabBar } from "./tabs";
import { Timeline } from "./timeline";
import { Tree } from "./tree";
import {
  type Landmark,
  type Row,
  sameSettings,
  type Saved,
  type Selected,
  type Settings,
  type Start,
  type Summary,
} from "./types";

// In characters. It is kept from the start, so that nothing moves when the tags arrive.
const TAG_ROOM = 10;

export function Explorer({ view }: { view: View }) {
  const start = view.get<Start>("_start");
  const saved = view.get<Saved | undefined>("_saved");
  const { settings, answered, resting, summary, change } = useSummary(view, start);
  const outline = useOutline(view, start.scene);
  const { selected, look, select, goTo } = useSelection(view, outline);
  const { tags, phases } = useNotes(view, saved ? start.settings : resting);
  const tab = useTrait<string>(view, "_tab");
  const setTab = (name: string) => view.set({ _tab: name });
  const visited = useRef(new Set<string>()).current.add(tab);

  const paint = useMemo(
    () => ({
      loops: new Map(
        summary.loops.map((loop, at) => [loop, summary.shares[at]] as const).reverse(),
      ),
      leftOut: new Set(summary.leftOut),
    }),
    [summary],
  );
  const brackets = useMemo(
    () => summary.rows.map((row) => ({ ...row, colour: categoryColour(row.hue) })),
    [summary],
  );
  const chosen = kernelOf(selected, outline, summary.rows, paint);
  const answer = useAnswer<Detail>(view, "detail", selected ? { id: selected.id } : undefined);
  const detail = selected ? answer?.reply : undefined;
  // A line that was asked for is shown even if the code that it selects starts elsewhere.
  const [sought, setSought] = useState<Partial<Detail>>();
  const place = useMemo(() => {
    const base = answer?.reply ?? start.scene;
    const lines = detail?.lines ?? [];
    if (!sought?.line || sought.id !== detail?.id) return { ...base, lines };
    const { file = base.file, line } = sought;
    return { file, line, lines: sought.lines ?? (file === base.file ? lines : [line]) };
  }, [detail, sought]);

  const pickKernel = (kernel?: Pick<Row, "loop" | "nth">) =>
    kernel ? goTo({ loop: kernel.loop }, kernel.nth) : select("");
  const seek = async (at: Landmark["at"], shown: Partial<Detail> = at) => {
    setTab("Graph");
    setSought({ ...shown, id: await goTo(at) });
  };
  const pickLandmark = (landmark: Landmark) => seek(landmark.at, landmark);
  const guests = saved ? Object.keys(saved.tabs) : start.tabs;

  return (
    <div
      class="al-explorer"
      style={{
        "--longest-name": `${Math.max(0, ...start.summary.rows.map(({ name }) => name.length)) + TAG_ROOM}ch`,
      }}
    >
      <Heading view={view} start={start} onPick={pickLandmark} />
      <Controls
        {...{ view, start, settings, summary }}
        stale={!sameSettings(settings, answered)}
        onChange={(next) => {
          view.showError("");
          change(next);
        }}
      />
      <div class="al-tab-row">
        <TabBar names={["Graph", ...guests, "Output"]} current={tab} onPick={setTab} />
        {guests.includes(tab) && !saved ? (
          <KernelChooser rows={summary.rows} chosen={chosen} onPick={pickKernel} />
        ) : (
          <Search view={view} files={start.scene.files} onPick={seek} />
        )}
      </div>
      <div class="al-main" role="tabpanel" aria-label="Graph" hidden={tab !== "Graph"}>
        <Tree
          summary={summary}
          regions={start.regions}
          tags={tags}
          chosen={chosen}
          onPick={pickKernel}
          onPickRegion={pickLandmark}
          onHot={saved ? undefined : (hot) => change({ ...settings, hot })}
        />
        <Why
          view={view}
          settings={saved?.explainsEveryStop === false ? start.settings : resting}
          selected={selected}
          tags={tagsOn(tags, chosen)}
          saved={saved}
        />
        <Graph
          {...{ outline, paint, look }}
          scene={start.scene}
          selected={selected?.id}
          onSelect={select}
        />
        <div class="al-code-panes">
          <Source
            view={view}
            scene={start.scene}
            place={place}
            brackets={brackets}
            onPick={(line) => seek({ ...line })}
          />
          {detail?.ir && <Ir title={outline.item(detail.id)?.title} ir={detail.ir} />}
        </div>
        <div class="al-strip">
          <Icicle rows={summary.rows} chosen={chosen} onPick={pickKernel} />
          <Timeline
            view={view}
            settings={saved ? start.settings : resting}
            instructions={start.instructions}
            phases={phases}
            chosen={chosen}
            onPick={pickKernel}
          />
        </div>
      </div>
      {[...guests, "Output"]
        .filter((name) => visited.has(name))
        .map((name) => (
          <div key={name} class="al-tab" role="tabpanel" aria-label={name} hidden={tab !== name}>
            {name === "Output" ? (
              <Output view={view} />
            ) : (
              <Guest
                {...{ view, name, selected }}
                showing={tab === name}
                settings={resting}
                stored={saved?.tabs[name]}
              />
            )}
          </div>
        ))}
    </div>
  );
}

/** The thresholds on the sliders, and the newest for which Python has found the kernels. */
function useSummary(view: View, start: Start) {
  const settings = useTrait<Settings>(view, "settings");
  const [known, setKnown] = useState({ answered: start.settings, summary: start.summary });
  const fallback = useRef(known.answered);
  fallback.current = known.answered;
  const change = (next: Settings) => view.set({ settings: next });
  const ask = useMemo(
    () =>
      view.latest<Summary, { settings: Settings }>(
        "summary",
        (summary, args) => setKnown({ answered: args.settings, summary }),
        () => change(fallback.current),
      ),
    [view],
  );
  const asked = useRef(start.settings);
  useLayoutEffect(() => {
    if (!sameSettings(settings, asked.current)) ask({ settings });
    asked.current = settings;
  }, [settings]);
  // Slower work waits until the sliders are at rest, so that it never holds up a drag.
  const resting = useRef(known.answered);
  const still = useSettled(settings, 250) === settings;
  if (still && sameSettings(settings, known.answered)) resting.current = known.answered;
  return { settings, change, resting: resting.current, ...known };
}

/** Labels, matches and phases, which are asked for only once the first picture is up. */
function useNotes(view: View, settings: Settings) {
  const [painted, setPainted] = useState(false);
  useEffect(() => setPainted(true), []);
  const ready = useSettled(painted, 300);
  const marked = useTrait<number>(view, "_marked");
  const tags = useAnswer<Tag[]>(view, "tags", ready ? { settings, marked } : undefined);
  const phases = useAnswer<Phase[]>(view, "phases", tags && { settings });
  return { tags: tags?.reply ?? [], phases: phases?.reply ?? [] };
}

/** The selection and the open boxes, both of which Python knows too. */
function useSelection(view: View, outline: Outline) {
  const selected = useTrait<Selected | null>(view, "selected");
  const [look, setLook] = useState<{ id: string }>();
  const clicked = useRef<string>(undefined);
  const asked = useRef(0);

  useLayoutEffect(() => void outline.restore(view.get<string[]>("opened")), []);
  useEffect(() => view.set({ opened: [...outline.open] }), [outline.open]);
  useLayoutEffect(() => {
    // What was clicked in the graph is in view already.
    if (!selected || selected.id === clicked.current) return;
    let current = true;
    void outline.reveal(selected.id).then(() => current && setLook({ id: selected.id }));
    return () => void (current = false);
  }, [selected]);

  const select = (id: string) => {
    clicked.current = id;
    view.set({ selected: id ? { id, nth: 0 } : null });
  };
  /** Select whatever Python's `locate` finds, and bring it into view. */
  const goTo = async (what: Record<string, unknown>, nth = 0) => {
    const turn = ++asked.current;
    const id = await view.request<string>("locate", what);
    if (turn !== asked.current) return id;
    clicked.current = undefined;
    view.set({ selected: { id, nth } });
    await outline.reveal(id);
    setLook({ id });
    return id;
  };
  return { selected, look, select, goTo };
}

/** The kernel on the selected loop, or else the innermost kernel round the selection. */
function kernelOf(
  selected: Selected | null,
  outline: Outline,
  rows: Row[],
  paint: Paint,
): Row | undefined {
  const item = outline.item(selected?.id ?? "");
  if (!selected || !item) return undefined;
  const on = (loop?: number) => rows.filter((row) => row.loop === loop);
  if (item.kind === "loop") return on(item.loop)[selected.nth];
  const loops = boxesRound(item.id).flatMap((id) => outline.item(id)?.loop ?? []);
  if (paint.leftOut.has(item.node)) loops.pop();
  return on(loops.findLast((loop) => paint.loops.has(loop))).at(-1);
}
