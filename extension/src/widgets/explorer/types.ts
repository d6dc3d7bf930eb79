/** What atlaslab/views/explorer sends. */
import type { Place, Scene } from "../panes/types";

/** The detector's name under `method`, and each threshold under its own. */
export type Settings = { method: string } & Record<string, number | string>;

/** An item of the graph. Where kernels share a loop, `nth` says which, from the outermost. */
export interface Selected {
  id: string;
  nth: number;
}

export interface Row extends Place {
  index: number;
  parent: number;
  loop: number;
  nth: number;
  hue: number;
  name: string;
  where: string;
  kind: string;
  end: number;
  share: number;
  entries: number;
  iterations: number;
}

export interface Summary {
  /** The biggest kernels, parents first. */
  rows: Row[];
  count: number;
  coverage: number;
  hotCoverage: number;
  /** For every kernel, its loop and its share. */
  loops: number[];
  shares: number[];
  leftOut: number[];
  /** Why there is no kernel, and the `hot` at which there may be one. */
  remedy: { text: string; hot?: number } | null;
}

export interface Slider {
  name: string;
  help: string;
  methods: string[];
  /** The values that the handle stops at. Others can be typed. */
  stops: number[];
}

/** A place in the graph that has a name: a function, a call on the stack, or a marked region. */
export interface Landmark extends Place {
  name: string;
  where: string;
  /** What to ask Python's `locate` for. */
  at: Record<string, unknown>;
  /** The lines to highlight, if not those of what is found there. */
  lines?: number[];
}

export interface Region extends Landmark {
  share: number;
  entries: number;
}

export interface Start {
  scene: Scene;
  settings: Settings;
  summary: Summary;
  sliders: Slider[];
  methods: string[];
  tabs: string[];
  outcome: string;
  failed: boolean;
  /** Where a run that was cut short had got to, innermost call first. */
  stack: Landmark[];
  regions: Region[];
  instructions: number;
}

/** What a saved page has answers for. */
export interface Saved {
  explained: string[];
  explainsEveryStop: boolean;
  tabs: Record<string, string>;
}

export const sameSettings = (a: Settings, b: Settings): boolean =>
  Object.keys(a).every((name) => a[name] === b[name]);

/** Each kernel's children, and under -1 the outermost kernels, in the order of `rows`. */
export function childrenOf(rows: Row[]): Map<number, Row[]> {
  const children = new Map<number, Row[]>([
    [-1, []],
    ...rows.map((row): [number, Row[]] => [row.index, []]),
  ]);
  for (const row of rows) children.get(row.parent)!.push(row);
  return children;
}

/** A kernel and those round it, outermost first. */
export function lineage(rows: Row[], row?: Row): Row[] {
  const line: Row[] = [];
  for (; row; row = rows.find(({ index }) => index === line[0].parent)) line.unshift(row);
  return line;
}
