/** A place among a run's decisions, which come from Python a page at a time. */
import { useEffect, useRef, useState } from "preact/hooks";
import type { View } from "../common";
import type { Decision, Predicted } from "./types";

/** How far back to ask from, in paths, when stepping off the start of a page. */
const REWIND = 200;

export function usePlayhead(view: View, asked: Predicted, paths: number) {
  const [{ page, at }, setPlace] = useState({ page: [] as Decision[], at: 0 });
  const [playing, setPlaying] = useState(false);
  const [speed, setSpeed] = useState(3);
  const [notice, setNotice] = useState("");
  const turn = useRef(0);
  const awaited = useRef(-1);
  const current: Decision | undefined = page[at];

  /** Load the page from `start`. `pick` chooses the decision on it. */
  const load = async (start: number, miss: boolean, pick?: (page: Decision[]) => number) => {
    const mine = (awaited.current = ++turn.current);
    const worked = await view.attempt(async () => {
      const page = await view.request<Decision[]>("decisions", { ...asked, start, miss });
      if (mine !== turn.current) return;
      setNotice(page.length ? "" : miss ? "There are no more misses." : "That is the end.");
      if (page.length) setPlace({ page, at: Math.max(0, pick?.(page) ?? 0) });
      else setPlaying(false);
    });
    if (awaited.current === mine) awaited.current = -1;
    if (!worked) setPlaying(false);
  };
  const moveTo = (at: number) => {
    turn.current++;
    setNotice("");
    setPlace({ page, at });
  };
  const forward = () => {
    if (at + 1 < page.length) moveTo(at + 1);
    else if (current) void load(Math.min(current.position + current.span, paths), false);
  };
  const back = () => {
    if (at > 0) return moveTo(at - 1);
    if (!current?.position) return;
    const before = (each: Decision) => each.position < current.position;
    const start = Math.max(0, current.position - REWIND);
    void load(start, false, (page) => page.filter(before).length - 1);
  };
  const nextMiss = () => {
    setPlaying(false);
    const found = page.findIndex(({ mode }, index) => index > at && mode === "failure");
    if (found >= 0) return moveTo(found);
    const last = page.at(-1);
    // A saved page holds only the first miss.
    const first = view.offline && page[0]?.position === 0;
    void load(last && !first ? last.position + last.span : 0, true);
  };
  const seek = (position: number) => {
    const found = page.findIndex((each) => position < each.position + each.span);
    if (found >= 0 && position >= page[0].position && page[found].span < REWIND) moveTo(found);
    else void load(position, false);
  };

  useEffect(() => void load(0, false), []);
  useEffect(() => {
    if (!playing) return;
    // Playing on would cancel a seek. The page that it brings starts the timer again.
    const timer = setTimeout(() => awaited.current === turn.current || forward(), 1000 / speed);
    return () => clearTimeout(timer);
  }, [playing, speed, page, at]);

  return { current, notice, playing, setPlaying, speed, setSpeed, forward, back, nextMiss, seek };
}
