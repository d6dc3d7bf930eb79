/** What arrives after the first picture: tags on kernels, and the phases over the timeline. */
import { formatShare } from "../common";
import type { Row } from "./types";

type Address = Pick<Row, "loop" | "nth">;

export interface Tag extends Address {
  kind: "label" | "match";
  text: string;
  about: string;
}

export interface Phase {
  name: string;
  span: [number, number];
  /** The window that is most like the whole phase. */
  typical: [number, number];
  kernels: string[];
  main: (Address & { name: string }) | null;
}

export const tagsOn = (tags: Tag[], kernel?: Address): Tag[] =>
  tags.filter(({ loop, nth }) => loop === kernel?.loop && nth === kernel.nth);

export const Tags = ({ tags }: { tags: Tag[] }) => (
  <>
    {tags.map(({ kind, text, about }) => (
      <em class={`al-tag al-tag-${kind}`} title={about}>
        {text}
      </em>
    ))}
  </>
);

interface PhasesProps {
  phases: Phase[];
  span: { start: number; stop: number };
  onPick: (kernel: Address) => void;
}

export function Phases({ phases, span: { start, stop }, onPick }: PhasesProps) {
  const whole = phases.at(-1)?.span[1] ?? 1;
  const part = (at: number) => Math.min(1, Math.max(0, (at - start) / (stop - start)));
  const placed = ([from, to]: number[]) => ({
    left: `${100 * part(from)}%`,
    width: `${100 * (part(to) - part(from))}%`,
  });
  return (
    <div class="al-phases" role="group" aria-label="Phases">
      {phases
        .filter(({ span }) => span[1] > start && span[0] < stop)
        .map(({ name, span, typical, kernels, main }) => (
          <>
            <button
              type="button"
              style={placed(span)}
              title={[
                `Phase ${name}, ${formatShare((span[1] - span[0]) / whole)} of the run`,
                ...kernels,
              ].join("\n")}
              onClick={() => main && onPick(main)}
            >
              <b>{name}</b> {main?.name}
            </button>
            <i style={placed(typical)} title={`The window that best stands for phase ${name}`} />
          </>
        ))}
    </div>
  );
}
