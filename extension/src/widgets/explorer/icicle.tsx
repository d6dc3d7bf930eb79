/** Kernels as bars, as wide as their share, each under its parent. */
import { categoryColour, formatShare } from "../common";
import { childrenOf, lineage, type Row } from "./types";

const TIERS = 4;
const NARROWEST = 0.002;

interface IcicleProps {
  rows: Row[];
  chosen?: Row;
  onPick: (row: Row) => void;
}

export function Icicle({ rows, chosen, onPick }: IcicleProps) {
  const children = childrenOf(rows.toSorted((a, b) => b.share - a.share));
  // The tiers slide down to keep a deep selection and its children in view.
  const root = lineage(rows, chosen)
    .slice(1)
    .at(1 - TIERS);
  const whole = root?.share ?? 1;
  const spread = (each: Row[], left: number, tier: number) =>
    each
      .map((row) => ({
        row,
        tier,
        width: row.share / whole,
        left: (left += row.share / whole) - row.share / whole,
      }))
      .filter(({ width }) => width >= NARROWEST);
  const bars = spread(root ? [root] : children.get(-1)!, 0, 0);
  for (const { row, left, tier } of bars)
    if (tier + 1 < TIERS) bars.push(...spread(children.get(row.index)!, left, tier + 1));

  return (
    <section class="al-pane al-icicle">
      <header>
        <b>Share of instructions</b>
        {root && (
          <button
            type="button"
            class="al-button"
            onClick={() => onPick(lineage(rows, root).at(-2)!)}
          >
            ↑ Outer kernels
          </button>
        )}
      </header>
      <div class="al-chart">
        {bars.map(({ row, left, width, tier }) => (
          <button
            type="button"
            tabIndex={-1}
            aria-pressed={row === chosen}
            title={`${row.name}, ${row.where}: ${formatShare(row.share)}`}
            style={{
              left: `${100 * left}%`,
              width: `${100 * width}%`,
              top: `${(100 * tier) / TIERS}%`,
              height: `${100 / TIERS}%`,
              "--hue": categoryColour(row.hue),
            }}
            onClick={() => onPick(row)}
          >
            {width > 0.06 && `${row.name}:${row.line}`}
          </button>
        ))}
      </div>
    </section>
  );
}
