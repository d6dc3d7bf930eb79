// What atlaslab/views/cgra/messages.py sends. Tiles are numbered row by row.

export type Mode = "execution" | "search";
export type Point = [x: number, y: number];

export interface TileArray {
  name: string;
  rows: number;
  cols: number;
  kind: string;
  registers: number;
  /** Pairs of tiles, flat. */
  links: number[];
  memory: number[];
  disabled: number[];
  lacking: Record<number, string[]>;
}

export interface Node {
  op: string;
  name: string;
  label: string;
  family: number;
  latency: number;
  /** Its place in Film.lines, or -1. */
  row: number;
  x: number;
  y: number;
}

export interface Edge {
  src: number;
  dst: number;
  distance: number;
  kind: "data" | "control" | "order";
  note: string;
  /** A start, then three points for each Bézier piece, flat. */
  curve: number[];
}

/** A tile (or -1) and a cycle for each node, and the tiles that each edge's route passes. */
export interface Layout {
  ii: number;
  tile: Int16Array;
  cycle: Int32Array;
  routes: Int16Array;
  offsets: Int32Array;
}

export interface Film {
  name: string;
  once: boolean;
  headline: string;
  limit: string;
  limiting: number[];
  /** The interval, then the bounds on it. A frame has none. */
  bounds: { name: string; ii: number; reason: string; nodes: number[]; binding: boolean }[];
  /** The side of the top left square in which everything happens. */
  reach: number;
  length: number;
  iterations: number;
  families: string[];
  diagram: { width: number; height: number };
  box: { width: number; height: number };
  nodes: Node[];
  edges: Edge[];
  lines: { file: string; number: number; tokens: [kind: string, text: string][] }[];
  layout: Layout;
  /** Cycle, producer, from and to of each step that a value of iteration 0 takes, flat. */
  transfers: Int32Array;
}

export interface Moment extends Layout {
  trial: { ii: number; rows: number; cols: number; obstacle: string | null };
  phase: "place" | "anneal" | "route" | "rip up";
  caption: string;
  late: number[];
  blocked: number[];
  /** Pairs of tiles, flat. A tile paired with itself is out of registers. */
  congested: number[];
}

export interface Choices {
  loops: { index: number; name: string }[];
  frames: number[];
  chosen: [kind: string, number: number] | null;
  unroll: number;
}

export interface Scene {
  /** Rises with each new film, so that late replies about an older one can be told. */
  count: number;
  /** Stays the same while the graph does. */
  subject: number;
  array: TileArray;
  presets: string[];
  preset: string;
  film: Film | null;
  note: string;
  choices?: Choices;
}

export interface Entry {
  iterations: number;
  /** By iteration and node; null where a predicate was false. */
  values: (string | null)[][];
  failed_guard: number | null;
}

export interface Results {
  count: number;
  runnable: boolean;
  waiting: boolean;
  note: string;
  estimate: string;
  simulation: {
    matches: boolean;
    summary: string;
    shown: Entry | null;
    rolled_back: Entry | null;
  } | null;
}
