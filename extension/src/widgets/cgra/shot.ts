// What is happening at one instant, of the execution or of the search. The three panes draw it.
import { categoryColour } from "../common";
import { ease } from "./paint";
import type { Entry, Film, Layout, Moment } from "./types";

/** What the pointer is on. */
export interface Focus {
  nodes: number[];
  tile?: number;
}

export interface Light {
  colour: string;
  /** Whether the node is at work now. Otherwise the colour is that of its last iteration. */
  active: boolean;
  iteration?: number;
  /** Null if its predicate was false; empty if the program has not been run for values. */
  value?: string | null;
  failed?: boolean;
}

export interface Token {
  from: number;
  to: number;
  node: number;
  colour: string;
  value: string;
}

export interface Shot {
  layout: Layout;
  /** How far through the cycle or the moment it is, from 0 to 1. */
  progress: number;
  lights: (Light | undefined)[];
  run?: { cycle: number; iterations: number; moving: Token[]; held: Token[] };
  search?: { moment: Moment; before: Moment; glide: number; troubled: Set<number> };
}

export interface Segment {
  label: string;
  steps: number;
  tone: string;
}

/** A sequence of steps that can be played. */
export interface Reel {
  steps: number;
  /** Steps a second at the usual speed. */
  rate: number;
  /** How far into a step a paused reel rests. */
  rest: number;
  segments: Segment[];
  caption(step: number): [lead: string, text: string];
  shot(time: number): Shot;
}

/** A loop's values are coloured by iteration. A frame has only one, so it uses the operation. */
export function colourOf(film: Film, iteration: number, node: number): string {
  return categoryColour(film.once ? film.nodes[node].family : iteration);
}

export function routeOf(layout: Layout, edge: number): Int16Array {
  return layout.routes.subarray(layout.offsets[edge], layout.offsets[edge + 1]);
}

export function executionReel(film: Film, entry: Entry | null): Reel {
  const { layout, transfers, length } = film;
  const { ii } = layout;
  const iterations = Math.min(film.iterations, entry?.values.length ?? Infinity);
  const steps = (iterations - 1) * ii + length;
  const valueOf = (iteration: number, node: number) => (entry ? entry.values[iteration][node] : "");

  const bySlot = Array.from({ length: ii }, (): number[] => []);
  for (let at = 0; at < transfers.length; at += 4) bySlot[transfers[at] % ii].push(at);
  const tokens = (cycle: number): Token[] =>
    (bySlot[cycle % ii] ?? []).flatMap((at) => {
      const [start, node, from, to] = transfers.subarray(at, at + 4);
      const iteration = (cycle - start) / ii;
      const value = iteration >= 0 && iteration < iterations ? valueOf(iteration, node) : null;
      return value === null
        ? []
        : { from, to, node, colour: colourOf(film, iteration, node), value };
    });

  const light = (cycle: number, node: number): Light | undefined => {
    const since = cycle - layout.cycle[node];
    const iteration = Math.min(Math.floor(since / ii), iterations - 1);
    if (iteration < 0) return undefined;
    return {
      colour: colourOf(film, iteration, node),
      active: since - iteration * ii < film.nodes[node].latency,
      iteration,
      value: valueOf(iteration, node),
      failed: node === entry?.failed_guard,
    };
  };

  const draining = Math.min(iterations * ii, steps);
  const full = Math.min(Math.floor((length - 1) / ii) * ii, draining);
  const guard = entry?.failed_guard ?? null;
  const doomed = guard === null ? steps : layout.cycle[guard];
  const segments = film.once
    ? [
        { label: "speculating", steps: doomed, tone: "accent" },
        { label: "rolling back", steps: steps - doomed, tone: "bad" },
      ]
    : [
        { label: "prologue", steps: full, tone: "warn" },
        { label: "steady state", steps: draining - full, tone: "good" },
        { label: "epilogue", steps: steps - draining, tone: "accent" },
      ];

  const describe = (cycle: number): string => {
    if (film.once && cycle >= doomed) return "A guard has failed: the stores will be thrown away.";
    if (film.once && cycle === steps - 1) return "Every guard has held: the stores are committed.";
    if (film.once) return "The frame runs once. Its stores wait until every guard has held.";
    const first = Math.max(0, Math.ceil((cycle - length + 1) / ii));
    const last = Math.min(iterations - 1, Math.floor(cycle / ii));
    const flying = first >= last ? `iteration ${last}` : `iterations ${first} to ${last}`;
    if (cycle < full) return `Prologue: the pipeline fills, with ${flying}.`;
    if (cycle < draining) return `Steady state, with ${flying} under way.`;
    const cut = entry && entry.iterations > iterations ? " The real loop runs on for longer." : "";
    return `Epilogue: the pipeline drains, with ${flying}.${cut}`;
  };

  let latest: Shot | undefined;
  return {
    steps,
    rate: Math.max(0.9, steps / 45),
    rest: 0.6,
    segments: segments.filter((segment) => segment.steps),
    caption: (cycle) => [`Cycle ${cycle}`, describe(cycle)],
    shot(time) {
      const cycle = Math.floor(time);
      if (latest?.run?.cycle !== cycle) {
        const moving = tokens(cycle).filter(({ from, to }) => from !== to);
        const lights = film.nodes.map((_, node) => light(cycle, node));
        const run = { cycle, iterations, moving, held: tokens(cycle - 1) };
        latest = { layout, progress: 0, lights, run };
      }
      return { ...latest, progress: time - cycle };
    },
  };
}

export function searchReel(film: Film, moments: Moment[]): Reel {
  const tones = { place: "accent", anneal: "warn", route: "good", "rip up": "bad" };
  const sameTrial = (a: Moment, b?: Moment) => JSON.stringify(a.trial) === JSON.stringify(b?.trial);
  const segments: Segment[] = [];
  for (const [at, moment] of moments.entries()) {
    const fresh = !sameTrial(moment, moments[at - 1]);
    if (fresh || moment.phase !== moments[at - 1].phase) {
      const label = fresh ? `${moment.trial.ii}: ${moment.phase}` : moment.phase;
      segments.push({ label, steps: 0, tone: tones[moment.phase] });
    }
    segments[segments.length - 1].steps++;
  }
  return {
    steps: moments.length,
    rate: Math.max(2.5, moments.length / 45),
    rest: 0.99,
    segments,
    caption: (step) => [
      `${film.once ? "Aiming for" : "Interval"} ${moments[step].trial.ii}`,
      moments[step].caption,
    ],
    shot(time) {
      const step = Math.floor(time);
      const moment = moments[step];
      const before = sameTrial(moment, moments[step - 1]) ? moments[step - 1] : moment;
      const lights = film.nodes.map(({ family }, node) =>
        moment.tile[node] < 0 ? undefined : { colour: categoryColour(family), active: true },
      );
      const troubled = new Set([...moment.late, ...moment.blocked]);
      const search = { moment, before, glide: ease((time - step) / 0.75), troubled };
      return { layout: moment, progress: time - step, lights, search };
    },
  };
}
