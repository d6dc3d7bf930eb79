/** The table of kernels, nested, with the regions that the user marked under it. */
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { categoryColour, formatCompact, formatCount, formatShare } from "../common";
import { obey } from "../panes/hooks";
import { type Tag, Tags, tagsOn } from "./notes";
import { childrenOf, lineage, type Region, type Row, type Summary } from "./types";

const COLUMNS = ["share", "entries", "iterations"] as const;
const FEW = 30;
const OPEN_SHARE = 0.02;
const DEEPEST_INDENT = 8;

interface TreeProps {
  summary: Summary;
  regions: Region[];
  tags: Tag[];
  chosen?: Row;
  onPick: (row: Row) => void;
  onPickRegion: (region: Region) => void;
  onHot?: (hot: number) => void;
}

export function Tree({
  summary: { rows, count, remedy },
  regions,
  tags,
  chosen,
  onPick,
  onPickRegion,
  onHot,
}: TreeProps) {
  const [order, setOrder] = useState<(typeof COLUMNS)[number]>("share");
  const [toggled, setToggled] = useState(new Map<number, boolean>());
  const body = useRef<HTMLDivElement>(null);
  const children = childrenOf(rows.toSorted((a, b) => a[order] - b[order] || b.index - a.index));
  const round = new Set(lineage(rows, chosen).slice(0, -1));
  const isOpen = (row: Row) =>
    round.has(row) || (toggled.get(row.loop) ?? (rows.length <= FEW || row.share >= OPEN_SHARE));
  const setOpen = (row: Row, open: boolean) => {
    setToggled(new Map(toggled).set(row.loop, open));
    if (!open && round.has(row)) onPick(row);
  };

  // Every loop of a nest has the nest's label, which is shown once.
  const newTags = (row: Row) => {
    const above = tagsOn(
      tags,
      rows.find(({ index }) => index === row.parent),
    );
    return tagsOn(tags, row).filter((tag) => !above.some(({ text }) => text === tag.text));
  };

  const listed: { row: Row; depth: number }[] = [];
  const pending = children.get(-1)!.map((row) => ({ row, depth: 0 }));
  for (let next; (next = pending.pop());) {
    const depth = next.depth + 1;
    listed.push(next);
    if (isOpen(next.row))
      pending.push(...children.get(next.row.index)!.map((row) => ({ row, depth })));
  }

  useLayoutEffect(() => {
    // Not scrollIntoView, which would scroll the notebook too.
    const list = body.current!;
    const row = list.querySelector<HTMLElement>('[aria-selected="true"]');
    if (!row) return;
    const lowest = row.offsetTop + row.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(row.offsetTop - 28, Math.max(list.scrollTop, lowest));
  }, [chosen?.loop, chosen?.nth]);

  const onKeyDown = (event: KeyboardEvent) => {
    const at = listed.findIndex(({ row }) => row === chosen);
    const go = (index: number) => listed[index] && onPick(listed[index].row);
    const parent = listed.findIndex(({ row }) => row.index === chosen?.parent);
    obey(event, {
      ArrowDown: () => go(at + 1),
      ArrowUp: () => go(at - 1),
      Home: () => go(0),
      End: () => go(listed.length - 1),
      ArrowRight: () => chosen && setOpen(chosen, true),
      ArrowLeft: () =>
        chosen && isOpen(chosen) && children.get(chosen.index)!.length
          ? setOpen(chosen, false)
          : go(parent),
    });
  };

  return (
    <section class="al-pane al-tree">
      <div class="al-rows" ref={body}>
        <div role="treegrid" aria-label="Kernels" tabIndex={0} onKeyDown={onKeyDown}>
          <div class="al-row al-heads" role="row">
            <span role="columnheader">Kernel</span>
            {COLUMNS.map((column) => (
              <span role="columnheader" aria-sort={column === order ? "descending" : "none"}>
                <button type="button" title={`Sort by ${column}`} onClick={() => setOrder(column)}>
                  {column}
                </button>
              </span>
            ))}
          </div>
          {listed.map(({ row, depth }) => {
            const nested = children.get(row.index)!.length > 0;
            return (
              <div
                key={`${row.loop} ${row.nth}`}
                class="al-row"
                role="row"
                aria-level={depth + 1}
                aria-selected={row === chosen}
                aria-expanded={nested ? isOpen(row) : undefined}
                style={{
                  "--hue": categoryColour(row.hue),
                  "--depth": Math.min(depth, DEEPEST_INDENT),
                }}
                onClick={() => onPick(row)}
              >
                <span
                  role="gridcell"
                  class="al-name"
                  title={`${row.kind} in ${row.name}, ${row.where}`}
                >
                  <i
                    class="al-twisty"
                    onClick={(event) => {
                      if (!nested) return;
                      event.stopPropagation();
                      setOpen(row, !isOpen(row));
                    }}
                  />
                  <i class={`al-swatch al-${row.kind.split(" ").at(-1)}`} />
                  <span>{row.name}</span>
                  <small>:{row.line}</small>
                  <Tags tags={newTags(row)} />
                </span>
                <Share share={row.share} />
                <Count count={row.entries} />
                <Count count={row.iterations} />
              </div>
            );
          })}
        </div>
        {remedy && (
          <p class="al-hint">
            {remedy.text}{" "}
            {remedy.hot && onHot && (
              <button type="button" class="al-button" onClick={() => onHot(remedy.hot!)}>
                Set hot to {remedy.hot}
              </button>
            )}
          </p>
        )}
        {count > rows.length && (
          <p class="al-hint">
            {formatCount(count - rows.length)} smaller kernels are not listed. The graph and the
            search reach them.
          </p>
        )}
        {regions.length > 0 && <div class="al-row al-heads">Marked regions</div>}
        {regions.map((region) => (
          <button
            type="button"
            class="al-row al-region"
            title={region.where}
            onClick={() => onPickRegion(region)}
          >
            <span class="al-name">
              <i class="al-twisty" />
              <i class="al-swatch" />
              <span>{region.name}</span>
            </span>
            <Share share={region.share} />
            <Count count={region.entries} />
          </button>
        ))}
      </div>
    </section>
  );
}

const Share = ({ share }: { share: number }) => (
  <span role="gridcell" class="al-share" style={{ "--share": `${100 * share}%` }}>
    {formatShare(share)}
  </span>
);

const Count = ({ count }: { count: number }) => (
  <span role="gridcell" title={formatCount(count)}>
    {formatCompact(count)}
  </span>
);
