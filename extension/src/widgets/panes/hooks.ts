import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { View } from "../common";

type Arguments = Record<string, unknown>;

export function useTrait<T>(view: View, trait: string): T {
  const [value, setValue] = useState(view.get<T>(trait));
  useLayoutEffect(() => view.watch<T>(trait, setValue), [view, trait]);
  return value;
}

export interface Answer<T, A> {
  reply: T;
  args: A;
}

/**
 * Python's answer to the newest arguments that it has got round to. The last answer stays until
 * the next arrives, so nothing flickers. With no arguments, nothing is asked.
 */
export function useAnswer<T, A extends Arguments = Arguments>(
  view: View,
  name: string,
  args: A | undefined,
): Answer<T, A> | undefined {
  const [answer, setAnswer] = useState<Answer<T, A>>();
  const ask = useMemo(
    () => view.latest<T, A>(name, (reply, args) => setAnswer({ reply, args })),
    [view, name],
  );
  useLayoutEffect(() => args && ask(args), [ask, JSON.stringify(args)]);
  return answer;
}

/** An element's size. It keeps its last one while the element is hidden. */
export function useSize(element: RefObject<Element | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width) setSize({ width: contentRect.width, height: contentRect.height });
    });
    observer.observe(element.current!);
    return () => observer.disconnect();
  }, []);
  return size;
}

/** `value`, once it has stayed the same for a moment: for work too slow to follow a drag. */
export function useSettled<T>(value: T, milliseconds = 150): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

export const classes = (...names: (string | false | undefined)[]): string =>
  names.filter(Boolean).join(" ");

/** Do what a key stands for, if anything, and leave the browser its own shortcuts. */
export function obey(event: KeyboardEvent, keys: Record<string, () => unknown>): void {
  if (!(event.key in keys) || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  keys[event.key]();
}
