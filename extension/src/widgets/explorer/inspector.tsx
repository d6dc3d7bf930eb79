/** The panes that tell about the selection: why it is a kernel or is not, and its IR. */
import type { View } from "../common";
import { useAnswer } from "../panes/hooks";
import { Tokens } from "../panes/source";
import { boxesRound, type Detail } from "../panes/types";
import { type Tag, Tags } from "./notes";
import type { Saved, Selected, Settings } from "./types";

interface Reasons {
  question: string;
  subject: string;
  verdict: string;
  checks: { name: string; holds: boolean; text: string }[];
}

interface WhyProps {
  view: View;
  settings: Settings;
  selected: Selected | null;
  tags: Tag[];
  saved?: Saved;
}

export function Why({ view, settings, selected, tags, saved }: WhyProps) {
  let subject = selected;
  if (saved && selected) {
    // A saved page explains only loops, so the nearest one stands for a block.
    const id = [...boxesRound(selected.id), selected.id].findLast((box) =>
      saved.explained.includes(box),
    );
    subject = id ? { id, nth: 0 } : null;
  }
  const answer = useAnswer<Reasons>(view, "why", subject ? { settings, ...subject } : undefined);
  const reasons = subject && answer?.reply;
  return (
    <section class="al-pane al-why" aria-label="Why">
      <header>
        <b>{reasons?.question ?? "Why?"}</b>
        <span class="al-muted">{reasons?.subject}</span>
      </header>
      <div class="al-scroll" tabIndex={0}>
        {reasons ? (
          <>
            {reasons.verdict && <p>{reasons.verdict}</p>}
            {tags.map((tag) => (
              <p>
                <Tags tags={[tag]} />
                {tag.about}
              </p>
            ))}
            {saved && !saved.explainsEveryStop && (
              <p class="al-muted">At the thresholds that this page was saved with:</p>
            )}
            <ul>
              {reasons.checks.map(({ name, holds, text }) => (
                <li class={holds ? "al-good" : "al-bad"}>
                  <span role="img" aria-label={holds ? "holds" : "fails"}>
                    {holds ? "✓" : "✗"}
                  </span>
                  <span>
                    <b>{name}</b> {text}
                  </span>
                </li>
              ))}
            </ul>
          </>
        ) : (
          <p class="al-hint">
            Click a kernel, a box, a block or a line of source to see why it is a kernel, or why
            not. A coloured box is a kernel; a dashed one is a loop that falls short.
          </p>
        )}
      </div>
    </section>
  );
}

export function Ir({ title, ir }: { title?: string; ir: NonNullable<Detail["ir"]> }) {
  return (
    <section class="al-pane al-ir" aria-label="LLVM IR">
      <header>
        <b>LLVM IR</b>
        <span class="al-muted">{title}</span>
      </header>
      <div class="al-scroll" tabIndex={0}>
        {ir.map((tokens) => (
          <div>
            <Tokens tokens={tokens} />
          </div>
        ))}
      </div>
    </section>
  );
}
