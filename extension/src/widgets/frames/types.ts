import type { Scene } from "../panes/mount";

export const MODES = ["success", "unoptimized", "failure", "host"] as const;
export type Mode = (typeof MODES)[number];

export interface Mining {
  length: number;
  top: number;
  max_operations: number | null;
  reversible: boolean;
}

export interface Predicting {
  model: string;
  confidence: number | null;
}

/** What names a set of frames in a request. A new revision is another kernel or test run. */
export type Mined = { mining: Mining; revision: number };
export type Predicted = Mined & { predicting: Predicting };

export interface About {
  revision: number;
  arguments: string;
  runnable: boolean;
  models: string[];
  torch: boolean;
  lengths: number;
  tops: number;
}

export interface Frame {
  rank: number;
  name: string;
  paths: string[];
  place: string;
  count: number;
  size: number;
  guards: number;
  coverage: number;
  effect: string | null;
}

export interface Overview {
  subject: string;
  coverage: number;
  note: string;
  frames: Frame[];
  /** Coverage at each length from 1 up. */
  curve: number[];
  first: Marked;
}

export interface Marked {
  scene: Scene;
  /** For each mark of the scene, the guards that it stands for, numbered from 1. */
  guards: number[][];
}

export interface Replay {
  shares: number[];
  policy: string;
  note: string;
  paths: number;
  failures: number;
  /** Rows of a position and the instructions in each mode until then. */
  timeline: Float64Array;
}

export interface Decision {
  position: number;
  span: number;
  mode: Mode;
  context: string[];
  frame: number | null;
  confidence: number | null;
  predicted: string[];
  actual: string[];
  matched: number | null;
  guard: number | null;
  reason: string;
}

export interface Point {
  name: string;
  place: string;
  count: number;
  x: number;
  y: number;
}

export interface Plots {
  confidences: number[];
  /** For each mode, its share at each confidence. */
  shares: number[][];
  points: Point[];
}

export interface Region {
  kind: string;
  rank: number;
  place: string;
  size: number;
  guards: number;
  idle: number;
  ilp: number | null;
  mlp: number | null;
  coverage: number;
}
