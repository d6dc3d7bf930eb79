// Words beside the pictures: the source, the verdicts, and a note on what the pointer is on.
import { useEffect, useRef } from "preact/hooks";

import type { Studio } from "./studio";
import type { Film } from "./types";

const MOST_LISTED = 8;

export function Source({ studio, film }: { studio: Studio; film: Film }) {
  const list = useRef<HTMLDivElement>(null);
  const focused = new Set(studio.focus.nodes.map((node) => film.nodes[node].row));
  const colours = film.lines.map(() => new Set<string>());
  for (const [node, light] of studio.shot?.run ? studio.shot.lights.entries() : []) {
    if (light?.active) colours[film.nodes[node].row]?.add(light.colour);
  }
  const used = new Set(film.nodes.map(({ row }) => row));
  const first = Math.min(...[...(studio.pointer ? focused : [])].filter((row) => row >= 0));
  useEffect(() => {
    // scrollIntoView would scroll the notebook too.
    const [box, line] = [list.current, list.current?.children[first] as HTMLElement | undefined];
    const top = box && line ? line.offsetTop - box.scrollTop : 0;
    if (box && line && (top < 0 || top + line.clientHeight > box.clientHeight)) {
      box.scrollTop = line.offsetTop - box.clientHeight / 2;
    }
  }, [first]);
  const nodesOf = (row: number) => [...film.nodes.keys()].filter((n) => film.nodes[n].row === row);
  return (
    <div
      ref={list}
      class="al-cgra-source al-pane"
      role="list"
      aria-label="Source"
      onPointerLeave={() => studio.point({ nodes: [] })}
    >
      {film.lines.map(({ file, number, tokens }, row) => {
        const before = film.lines[row - 1];
        const follows = before?.file === file && before.number === number - 1;
        return (
          <div
            key={row}
            role="listitem"
            aria-current={focused.has(row)}
            class={`${used.has(row) ? "" : "al-cgra-idle"} ${follows ? "" : "al-cgra-jump"}`}
            onPointerEnter={() => studio.point({ nodes: nodesOf(row) })}
          >
            <span class="al-cgra-beads">
              {[...colours[row]].slice(0, 4).map((background) => (
                <i key={background} style={{ background }} />
              ))}
            </span>
            <span class="al-cgra-number">{number}</span>
            <code>
              {tokens.map(([kind, text], at) => (
                <span key={at} class={kind && `al-${kind}`}>
                  {text}
                </span>
              ))}
            </code>
            {!follows && <span class="al-cgra-file">{file}</span>}
          </div>
        );
      })}
    </div>
  );
}

function Verdict({ studio }: { studio: Studio }) {
  const { results, view } = studio;
  if (!results) return null;
  const { simulation } = results;
  if (!results.runnable) return <p class="al-muted">This graph has a shape but no values.</p>;
  if (results.waiting) {
    return (
      <p class="al-muted">
        {simulation ? "Simulating…" : "Running the program again for its values…"}
      </p>
    );
  }
  if (!simulation) {
    return results.note || view.offline ? (
      <p class="al-muted">{results.note || "Saved without real values."}</p>
    ) : (
      <p>
        <button class="al-button" onClick={() => view.request("capture")}>
          Show real values
        </button>{" "}
        <span class="al-muted">This runs the program again, and checks the array against it.</span>
      </p>
    );
  }
  return (
    <p class={simulation.matches ? "al-cgra-good" : "al-cgra-bad"}>
      {simulation.matches ? "✓" : "✗"} {simulation.summary}{" "}
      {simulation.rolled_back && simulation.shown?.failed_guard === null && (
        <button
          class="al-button"
          aria-pressed={studio.rollback}
          onClick={() => studio.showRollback(!studio.rollback)}
        >
          Show a rollback
        </button>
      )}
    </p>
  );
}

export function Facts({ studio, film }: { studio: Studio; film: Film }) {
  const pointingAt = (nodes: number[]) => ({
    onPointerEnter: () => studio.point({ nodes }),
    onPointerLeave: () => studio.point({ nodes: [] }),
  });
  return (
    <div class="al-cgra-facts">
      {film.bounds.length > 0 && (
        <p class="al-cgra-bounds" role="group" aria-label="Bounds on the interval">
          {film.bounds.map(({ name, ii, reason, nodes, binding }) => (
            <span class={binding ? "al-cgra-binding" : ""} title={reason} {...pointingAt(nodes)}>
              {name} <b>{ii}</b>
            </span>
          ))}
        </p>
      )}
      <p {...pointingAt(film.limiting)}>
        <b>{film.headline}.</b> {film.limit}
      </p>
      <Verdict studio={studio} />
      {studio.results?.estimate && <p class="al-muted">{studio.results.estimate}</p>}
    </div>
  );
}

export function Tip({ studio, film }: { studio: Studio; film: Film }) {
  const { focus, pointer, shot, scene, view } = studio;
  if (!pointer || !shot || !scene || (focus.tile === undefined && !focus.nodes.length)) return null;
  const { array } = scene;
  const at = (tile: number) => `(${Math.floor(tile / array.cols)}, ${tile % array.cols})`;
  const describe = (node: number) => {
    const { op, label, row } = film.nodes[node];
    const [light, line] = [shot.lights[node], film.lines[row]];
    const [tile, cycle] = [shot.layout.tile[node], shot.layout.cycle[node]];
    const facts = [
      tile < 0
        ? "not placed yet"
        : `${focus.tile === undefined ? `tile ${at(tile)}, ` : ""}cycle ${cycle}`,
      line && `${line.file}:${line.number}`,
    ];
    const value = light?.value === null ? "skipped" : light?.value && `= ${light.value}`;
    return (
      <div key={node}>
        <b>{op}</b> {label} {value && <code>{value}</code>}
        {value && !film.once && ` in iteration ${light?.iteration}`}
        <span class="al-muted"> · {facts.filter(Boolean).join(" · ")}</span>
      </div>
    );
  };
  const waits = film.edges.filter(
    ({ kind, dst }) => kind === "order" && focus.tile === undefined && dst === focus.nodes[0],
  );
  const off = array.disabled.includes(focus.tile ?? -1);
  const lacking = array.lacking[focus.tile ?? -1];
  const right = pointer.x > view.el.clientWidth / 2;
  const side = right
    ? { right: `${view.el.clientWidth - pointer.x + 24}px` }
    : { left: `${pointer.x + 24}px` };
  return (
    <div class="al-cgra-tip" role="tooltip" style={{ top: `${pointer.y + 20}px`, ...side }}>
      {focus.tile !== undefined && (
        <div>
          <b>Tile {at(focus.tile)}</b>
          {array.memory.includes(focus.tile) && " · loads and stores"}
          {lacking && ` · no ${lacking.join(" or ")}`}
          {!view.offline && <span class="al-muted"> · click to {off ? "enable" : "disable"}</span>}
        </div>
      )}
      {focus.nodes.slice(0, MOST_LISTED).map(describe)}
      {focus.nodes.length > MOST_LISTED && <div>and {focus.nodes.length - MOST_LISTED} more</div>}
      {waits.slice(0, 3).map(({ src, distance, note }, index) => (
        <div key={index} class="al-muted">
          waits for {film.nodes[src].op} {film.nodes[src].label}
          {distance > 0 && ` of ${distance} iteration${distance > 1 ? "s" : ""} before`}
          {note && `: ${note}`}
        </div>
      ))}
    </div>
  );
}
