/** What atlaslab/views/panes sends. */

/** A block, or a box that opens. Its id is its path from the top: "3.0.12". */
export interface Item {
  id: string;
  kind: "block" | "loop" | "call" | "fold";
  title: string;
  text: string;
  figure: string;
  tip: string;
  /** From 0 to 1, by the logarithm of its busiest block's count. */
  heat: number;
  /** The block itself, a loop's header, or the block at which another box starts. */
  node: number;
  /** The biggest loops inside it, each with its hue. */
  holds: [number, number][];
  loop?: number;
  hue?: number;
}

/** The ends of edges that are not items: the way in, the way out, and the way round again. */
export const IN = -1;
export const OUT = -2;
export const AGAIN = -3;

export interface Edge {
  from: number;
  to: number;
  count: string;
  width: number;
}

/** The inside of one box. An edge to an earlier item closes a cycle; no other edge does. */
export interface Level {
  items: Item[];
  edges: Edge[];
}

export interface Place {
  file: string;
  line: number;
}

export interface Detail extends Place {
  id: string;
  /** The item's lines in `file`. */
  lines: number[];
  /** Of a block: its instructions. */
  ir?: SourceLine["tokens"][];
}

export interface Mark extends Place {
  id: string;
  label: string;
  tone: "accent" | "good" | "warning" | "bad";
  note: string;
}

/** What the graph and the source start with. */
export interface Scene extends Place {
  levels: Record<string, Level>;
  marks: Mark[];
  /** Pairs of blocks, by id, whose edges are stressed. */
  edges: [string, string][];
  /** The item to look at first. */
  target: string;
  /** The marked lines of `file`. */
  lines: number[];
  files: SourceFile[];
  /** How many lines of source Python sends at a time. */
  page: number;
}

/** Its place is its hottest line. */
export interface SourceFile extends Place {
  name: string;
  length: number;
}

export interface SourceLine {
  /** Pairs of a syntax class and its text. */
  tokens: [string, string][];
  count?: string;
  exact?: string;
  heat?: number;
}

export const parentOf = (id: string): string => id.slice(0, Math.max(0, id.lastIndexOf(".")));

/** The boxes round an item, outermost first, from the top (""). */
export const boxesRound = (id: string): string[] =>
  id ? id.split(".").map((_, depth, steps) => steps.slice(0, depth).join(".")) : [];

export const indexOf = (id: string): number => Number(id.slice(id.lastIndexOf(".") + 1));
