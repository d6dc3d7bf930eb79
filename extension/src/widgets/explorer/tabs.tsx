/** The tabs other than the graph: the program's output, and views of their own. */
import { useEffect, useRef } from "preact/hooks";
import { formatShare, type View } from "../common";
import { useAnswer } from "../panes/hooks";
import type { Row, Selected, Settings } from "./types";

interface TabBarProps {
  names: string[];
  current: string;
  onPick: (name: string) => void;
}

export function TabBar({ names, current, onPick }: TabBarProps) {
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowLeft: names.length - 1, ArrowRight: 1 }[event.key];
    if (!step) return;
    const next = (names.indexOf(current) + step) % names.length;
    ((event.currentTarget as Element).children[next] as HTMLElement).focus();
    onPick(names[next]);
  };
  return (
    <div class="al-tabs" role="tablist" onKeyDown={onKeyDown}>
      {names.map((name) => (
        <button
          type="button"
          role="tab"
          aria-selected={name === current}
          tabIndex={name === current ? 0 : -1}
          onClick={() => onPick(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}

interface ChooserProps {
  rows: Row[];
  chosen?: Row;
  onPick: (row?: Row) => void;
}

export function KernelChooser({ rows, chosen, onPick }: ChooserProps) {
  const depths = new Map([[-1, -1]]);
  for (const row of rows) depths.set(row.index, depths.get(row.parent)! + 1);
  return (
    <select
      class="al-input al-chooser"
      aria-label="Selected kernel"
      value={chosen?.index ?? -1}
      onChange={({ currentTarget }) => onPick(rows[currentTarget.selectedIndex - 1])}
    >
      <option value={-1}>No kernel selected</option>
      {rows.map(({ index, name, where, share }) => (
        <option value={index}>
          {"\u2003".repeat(depths.get(index)!)}
          {name}, {where} ({formatShare(share)})
        </option>
      ))}
    </select>
  );
}

export function Output({ view }: { view: View }) {
  const streams = useAnswer<{ name: string; text: string; note: string }[]>(view, "output", {});
  return (
    <div class="al-output">
      {streams?.reply.map(({ name, text, note }) => (
        <section class="al-pane" aria-label={name}>
          <header>
            <b>{name}</b>
            <span class="al-muted">{note}</span>
          </header>
          <pre class="al-scroll" tabIndex={0}>
            {text}
          </pre>
        </section>
      ))}
    </div>
  );
}

interface GuestProps {
  view: View;
  name: string;
  showing: boolean;
  settings: Settings;
  selected: Selected | null;
  /** In a saved page, the view that was stored for this tab. */
  stored?: string;
}

/** Another view. Python makes it when first asked, and moves it along while it is showing. */
export function Guest({ view, name, showing, settings, selected, stored }: GuestProps) {
  const host = useRef<HTMLDivElement>(null);
  const args = { name, settings, selected };
  const answer = useAnswer<{ view?: string; error?: string }>(
    view,
    "tab",
    showing && !stored ? args : undefined,
  );
  const { view: reference = stored, error } = answer?.reply ?? {};
  useEffect(() => {
    const removal = new AbortController();
    if (reference) void view.attempt(() => view.embed(reference, host.current!, removal.signal));
    return () => removal.abort();
  }, [reference]);
  return (
    <>
      {error && (
        <p class="al-hint" role="alert">
          {error}
        </p>
      )}
      <div class="al-guest" ref={host} hidden={Boolean(error)} />
    </>
  );
}
