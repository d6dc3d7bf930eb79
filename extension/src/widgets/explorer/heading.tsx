/** The top of the explorer: what ran, how it ended, and the ways to take the view away. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { exportButtons, type View } from "../common";
import { classes } from "../panes/hooks";
import type { Landmark, Start } from "./types";

interface HeadingProps {
  view: View;
  start: Start;
  onPick: (landmark: Landmark) => void;
}

export function Heading({ view, start: { outcome, failed, stack }, onPick }: HeadingProps) {
  const exports = useRef<HTMLSpanElement>(null);
  useLayoutEffect(() => exports.current!.replaceChildren(exportButtons(view)), [view]);
  const title = view.get<string>("title");
  return (
    <>
      <div class="al-heading">
        <b title={title}>{title}</b>
        <span class={classes("al-outcome", failed && "al-failed")} title={outcome}>
          {outcome}
        </span>
        {!view.offline && <CopyAsCode view={view} />}
        <span ref={exports} />
      </div>
      {stack.length > 0 && (
        <div class="al-stopped">
          {stack.map((landmark, depth) => (
            <span>
              {depth ? "called from" : "It stopped in"}{" "}
              <button type="button" onClick={() => onPick(landmark)}>
                {landmark.name}, {landmark.where}
              </button>
            </span>
          ))}
        </div>
      )}
    </>
  );
}

function CopyAsCode({ view }: { view: View }) {
  const [shown, show] = useState<{ code: string; copied: boolean }>();
  const text = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    text.current?.focus({ preventScroll: true });
    if (!shown?.copied) text.current?.select();
  }, [shown]);
  const copy = async () => {
    const code = await view.request<string>("as_code");
    // Only a secure page has a clipboard, and the browser may still refuse.
    const copied = await navigator.clipboard?.writeText(code).then(
      () => true,
      () => false,
    );
    show({ code, copied });
  };
  return (
    <span class="al-copy">
      <button
        type="button"
        class="al-button"
        title="The Python that gives this view"
        onClick={copy}
      >
        Copy as code
      </button>
      {shown && (
        <div class="al-popup" role="dialog" aria-label="This view as code">
          <p role="status">
            {shown.copied ? "Copied. Paste it in a notebook." : "Press Ctrl+C to copy."}
          </p>
          <textarea
            ref={text}
            readOnly
            aria-label="Python code"
            rows={shown.code.split("\n").length}
            value={shown.code}
            onBlur={() => show(undefined)}
            onKeyDown={({ key }) => key === "Escape" && show(undefined)}
          />
        </div>
      )}
    </span>
  );
}
