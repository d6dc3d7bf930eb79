/** Find a function by name, or a line as "42" or "blur.c:42". */
import { useId, useState } from "preact/hooks";
import { formatCompact, type View } from "../common";
import { useAnswer } from "../panes/hooks";
import type { SourceFile } from "../panes/types";
import type { Landmark } from "./types";

const MOST = 12;

interface Found extends Pick<Landmark, "name" | "where" | "at"> {
  full?: string;
  /** How often a function's busiest line ran. */
  count?: number;
}

interface SearchProps {
  view: View;
  files: SourceFile[];
  onPick: (at: Landmark["at"]) => void;
}

export function Search({ view, files, onPick }: SearchProps) {
  const list = useId();
  const [text, setText] = useState("");
  const [focused, setFocused] = useState(false);
  const [at, setAt] = useState(0);
  const functions = useAnswer<Found[]>(view, "functions", text ? {} : undefined)?.reply;
  const matches = find(text.trim().toLowerCase(), functions ?? [], files).slice(0, MOST);
  const open = focused && text.trim() !== "" && functions !== undefined;
  const pick = (found: Found) => {
    setText("");
    onPick(found.at);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "ArrowDown") setAt(Math.min(at + 1, matches.length - 1));
    else if (event.key === "ArrowUp") setAt(Math.max(at - 1, 0));
    else if (event.key === "Enter" && matches[at]) pick(matches[at]);
    else if (event.key === "Escape") setText("");
    else return;
    event.preventDefault();
  };
  return (
    <div class="al-search">
      <input
        class="al-input"
        role="combobox"
        aria-label="Find a function or line"
        aria-expanded={open}
        aria-controls={list}
        aria-activedescendant={open ? `${list}-${at}` : undefined}
        placeholder="Find function or line"
        value={text}
        onInput={({ currentTarget }) => {
          setText(currentTarget.value);
          setAt(0);
        }}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={onKeyDown}
      />
      <div
        class="al-popup"
        id={list}
        role="listbox"
        hidden={!open}
        onMouseDown={(event) => event.preventDefault()}
      >
        {matches.map((match, index) => (
          <div
            id={`${list}-${index}`}
            role="option"
            aria-selected={index === at}
            title={match.full}
            onClick={() => pick(match)}
          >
            <span>{match.name}</span>
            <small>{match.where}</small>
            {match.count && <small>×{formatCompact(match.count)}</small>}
          </div>
        ))}
        {!matches.length && <p class="al-hint">No function or line that ran matches this.</p>}
      </div>
    </div>
  );
}

function find(query: string, functions: Found[], files: SourceFile[]): Found[] {
  const place = /^(?:(.*):)?(\d+)$/.exec(query);
  if (place) {
    const line = Number(place[2]);
    return files
      .filter(
        ({ name, length }) =>
          name.toLowerCase().includes(place[1] ?? "") && line >= 1 && line <= length,
      )
      .map(({ file, name }) => ({ at: { file, line }, name: `Line ${line}`, where: name }));
  }
  const exact = ({ name }: Found) => Number(name.toLowerCase() === query);
  return functions
    .filter(({ full, where }) => `${full} ${where}`.toLowerCase().includes(query))
    .sort((a, b) => exact(b) - exact(a));
}
