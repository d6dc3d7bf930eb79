/** What a finished tuning shows under its charts: the calls, the tree and the code. */
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { View } from "../common";
import { useAnswer } from "../panes/hooks";

export interface Result {
  notes: string[];
  calls: string[][];
  rules: [depth: number, condition: string, variant: string | null][];
  variants: Record<string, { colour: string; description: string }>;
  files: [name: string, label: string][];
}

type Line = [kind: string, text: string][];

const COLUMNS = ["call", "times", "original", "tuned", "speed-up", "variant"];

export function Swatch({ name, colour }: { name: string; colour: string }) {
  return (
    <span class="al-tune-swatch">
      <i style={{ background: colour }} />
      {name}
    </span>
  );
}

interface CodeProps {
  view: View;
  revision: number;
  file: string;
  title: string;
  /** Show the end first, which is where a dispatcher has its tree. */
  fromEnd?: boolean;
  children?: ComponentChildren;
}

function Code({ view, revision, file, title, fromEnd, children }: CodeProps) {
  const lines = useAnswer<Line[]>(view, "code", { revision, file })?.reply;
  const text = useRef<HTMLPreElement>(null);
  useLayoutEffect(
    () => text.current!.scrollTo(0, fromEnd ? text.current!.scrollHeight : 0),
    [lines],
  );
  return (
    <section class="al-pane" aria-label={title}>
      <header>
        <b>{title}</b>
        {children}
      </header>
      <pre tabIndex={0} ref={text}>
        {lines?.map((line) => [
          ...line.map(([kind, piece]) =>
            kind ? <span class={`al-${kind}`}>{piece}</span> : piece,
          ),
          "\n",
        ])}
      </pre>
    </section>
  );
}

function ExportC({ view }: { view: View }) {
  const [folder, setFolder] = useState("tuned");
  const [said, setSaid] = useState("");
  const write = async (event: Event) => {
    event.preventDefault();
    setSaid("");
    setSaid(await view.request<string>("export_c", { folder }));
  };
  return (
    <form class="al-toolbar" onSubmit={write}>
      <label>
        Folder
        <input
          class="al-input"
          value={folder}
          onInput={({ currentTarget }) => setFolder(currentTarget.value)}
        />
      </label>
      <button type="submit" class="al-button">
        Export C
      </button>
      <span class="al-muted">{said || "The whole program with a Makefile."}</span>
    </form>
  );
}

export function Outcome(props: Result & { view: View; revision: number }) {
  const { view, revision, notes, calls, rules, variants, files } = props;
  const [chosen, choose] = useState("");
  const [file] = files.find(([, label]) => label === chosen) ?? files[0];
  const swatch = (name: string) => <Swatch name={name} colour={variants[name].colour} />;
  return (
    <>
      <div class="al-tune-pair">
        <section aria-label="Calls">
          <h4>The program's calls, timed through the dispatcher</h4>
          <table>
            <tr>
              {COLUMNS.map((name) => (
                <th>{name}</th>
              ))}
            </tr>
            {calls.map((row) => (
              <tr>
                {row.map((cell, at) => (
                  <td>{at === row.length - 1 ? swatch(cell) : cell}</td>
                ))}
              </tr>
            ))}
          </table>
          {notes.map((note) => (
            <p class="al-tune-note">{note}</p>
          ))}
        </section>
        <section aria-label="Tree">
          <h4>The tree</h4>
          {rules.map(([depth, condition, name]) => (
            <div class="al-tune-rule" style={{ marginLeft: `${18 * depth}px` }}>
              <code>{condition}</code>
              {name && (
                <>
                  <button type="button" class="al-button" onClick={() => choose(name)}>
                    {swatch(name)}
                  </button>
                  <span class="al-muted" title={variants[name].description}>
                    {variants[name].description}
                  </span>
                </>
              )}
            </div>
          ))}
        </section>
      </div>
      <div class="al-tune-pair">
        <Code view={view} revision={revision} file="" title="Before" />
        <Code
          view={view}
          revision={revision}
          file={file}
          title="After"
          fromEnd={file === files[0][0]}
        >
          <select
            class="al-input"
            aria-label="File"
            value={file}
            onChange={({ currentTarget }) => choose(files[currentTarget.selectedIndex][1])}
          >
            {files.map(([name, label]) => (
              <option value={name}>{label}</option>
            ))}
          </select>
        </Code>
      </div>
      {!view.offline && <ExportC view={view} />}
    </>
  );
}
