/** The baselines beside the frames, and a frame's LLVM function. */
import { useState } from "preact/hooks";
import { formatShare, type View } from "../common";
import { Share, useFresh, Waiting } from "./shared";
import type { Mined, Region } from "./types";

type Proof = { matches: boolean; verdict: string };

const HEADS = {
  size: "Instructions",
  guards: "Branches by which it can be left early",
  idle: "The share of its instructions with nothing to do in an average pass",
  ILP: "Operations for each step of its longest chain of dependences",
  MLP: "Loads and stores for each one on the longest chain of them",
  coverage: "The share of the executed instructions",
};

export function Baselines({ view, asked }: { view: View; asked: Mined }) {
  const regions = useFresh<Region[]>(view, "regions", asked);
  if (!regions) return <Waiting answer={regions} />;
  const byRank = [...regions].sort((a, b) => a.rank - b.rank);
  return (
    <table class="al-frames-regions">
      <thead>
        <tr>
          <th>region</th>
          <th>starts in</th>
          {Object.entries(HEADS).map(([name, meaning]) => (
            <th title={meaning}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {byRank.map((region) => (
          <tr class={region.kind}>
            <td>
              {region.kind} {region.rank}
            </td>
            <td>{region.place}</td>
            <td>{region.size}</td>
            <td>{region.guards}</td>
            <td>{formatShare(region.idle)}</td>
            <td>{region.ilp?.toFixed(1) ?? "–"}</td>
            <td>{region.mlp?.toFixed(1) ?? "–"}</td>
            <td>
              <Share share={region.coverage} />
            </td>
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Llvm({ view, asked, rank }: { view: View; asked: Mined; rank: number }) {
  const code = useFresh<{ summary: string; text: string }>(view, "function", { ...asked, rank });
  const [proof, setProof] = useState<Proof & { key: string }>();
  const key = JSON.stringify(asked);
  const prove = async () =>
    setProof({ ...(await view.request<Proof>("prove", { mining: asked.mining })), key });
  if (!code) return <Waiting answer={code} />;
  return (
    <div class="al-frames-llvm">
      <div class="al-group">
        <span>{code.summary}</span>
        {code.text && !view.offline && (
          <button
            type="button"
            class="al-button"
            title="Build the program with these frames, run it again, and compare its output"
            onClick={prove}
          >
            Run with frames switched in
          </button>
        )}
        {proof?.key === key && (
          <span class={`al-mode ${proof.matches ? "success" : "failure"}`}>{proof.verdict}</span>
        )}
      </div>
      <pre tabIndex={0}>{code.text}</pre>
    </div>
  );
}
