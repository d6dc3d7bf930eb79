import { useEffect, useState } from "preact/hooks";
import { categoryColour, formatShare, type View } from "../common";
import { useSettled } from "../panes/hooks";

/**
 * The answer to a slow request, once its arguments have settled. Unlike `useAnswer` it does not
 * wait for the request before, which Python cancels, and it gives no answer that is out of date.
 * It is undefined while waiting, and null if the request failed or was cancelled.
 */
export function useFresh<T>(view: View, name: string, args: object): T | null | undefined {
  const key = JSON.stringify(args);
  const settled = useSettled(key, 250);
  const [answer, setAnswer] = useState<{ key: string; reply: T | null }>();
  useEffect(() => {
    let wanted = true;
    void view
      .request<T>(name, JSON.parse(settled))
      .catch(() => null)
      .then((reply) => wanted && setAnswer({ key: settled, reply }));
    return () => void (wanted = false);
  }, [view, name, settled]);
  return answer?.key === key ? answer.reply : undefined;
}

export const pathColour = (name: string): string =>
  name.startsWith("P") ? categoryColour(Number(name.slice(1)) - 1) : "var(--al-edge)";

/** Paths in a row. The one at `astray` is crossed, and those after it never came into it. */
export function Chips({ names, astray }: { names: string[]; astray?: number | null }) {
  const tone = (at: number) =>
    astray === null || astray === undefined || at < astray ? "" : at > astray ? "after" : "astray";
  return (
    <span class="al-chips">
      {names.map((name, at) => (
        <span class={`al-chip ${tone(at)}`} style={{ "--tone": pathColour(name) }}>
          {name}
        </span>
      ))}
    </span>
  );
}

export function Share({ share }: { share: number }) {
  return (
    <span class="al-frames-share" style={{ "--share": `${100 * share}%` }}>
      {formatShare(share)}
    </span>
  );
}

export const Waiting = ({ answer }: { answer: null | undefined }) => (
  <p class="al-hint">
    {answer === null
      ? "This was not worked out. Change a setting to try again."
      : "Working it out…"}
  </p>
);
