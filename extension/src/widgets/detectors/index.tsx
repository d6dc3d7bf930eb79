/** Where the two detectors disagree. Its other half is atlaslab/views/compare.py. */
import { render } from "preact";
import { useState } from "preact/hooks";
import { defineView, formatShare, type View } from "../common";
import { useAnswer, useTrait } from "../panes/hooks";
import { Panes, type Scene } from "../panes/mount";
import "./detectors.css";

interface Overview {
  bars: { name: string; share: number; note: string }[];
  verdict: string;
  /** For cycles and then affinity: the share, and in how many calling contexts it is a kernel. */
  rows: { name: string; short: [string, number]; shares: (number | null)[]; copies: number[] }[];
}

function Detectors({ view }: { view: View }) {
  const settings = useTrait<object>(view, "settings");
  const overview = useAnswer<Overview>(view, "overview", { settings });
  const [picked, pick] = useState<string>();
  const rows = overview?.reply.rows ?? [];
  const index = Math.max(
    0,
    rows.findIndex(({ name }) => name === picked),
  );
  const dispute = useAnswer<{ reason: string; scene: Scene }>(
    view,
    "dispute",
    overview && { ...overview.args, index },
  );
  if (!overview) return <div class="al-detectors" />;
  return (
    <div class="al-detectors">
      <section class="al-pane al-disputes">
        <header>
          <b>Coverage</b>
        </header>
        <dl>
          {overview.reply.bars.map(({ name, share, note }) => (
            <>
              <dt>{name}</dt>
              <dd style={{ "--share": `${100 * share}%` }}>
                <b>{formatShare(share)}</b> {note}
              </dd>
            </>
          ))}
        </dl>
        <p role="status">{overview.reply.verdict}</p>
        {rows.length > 0 && (
          <div class="al-dispute al-muted">
            <span>They disagree on</span>
            <span>cycles</span>
            <span>affinity</span>
          </div>
        )}
        <div class="al-list">
          {rows.map(({ name, short, shares, copies }, at) => (
            <button
              type="button"
              class="al-dispute"
              title={name}
              aria-pressed={at === index}
              onClick={() => pick(name)}
            >
              <span class="al-place">
                <span>{short[0]}</span>
                <small>:{short[1]}</small>
              </span>
              {shares.map((share, side) => (
                <span title={`A kernel in ${copies[side]} calling contexts`}>
                  {share === null ? "–" : formatShare(share)}
                  {copies[side] > 1 && <small> ×{copies[side]}</small>}
                </span>
              ))}
            </button>
          ))}
        </div>
      </section>
      <div class="al-evidence">
        {dispute?.reply.reason && <p>{dispute.reply.reason}</p>}
        {dispute && <Panes view={view} scene={dispute.reply.scene} />}
      </div>
    </div>
  );
}

export default defineView((view) => {
  render(<Detectors view={view} />, view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
