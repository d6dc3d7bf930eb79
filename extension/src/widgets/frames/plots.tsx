/** Coverage against length, outcomes against confidence, and the paths as vectors. */
import type { ComponentChildren } from "preact";
import { formatCount, formatShare, type View } from "../common";
import { pathColour, useFresh, Waiting } from "./shared";
import { MODES, type Overview, type Plots as Data, type Point, type Predicted } from "./types";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [320, 170, 38, 14, 10, 32];
const toX = (share: number) => LEFT + share * (WIDTH - LEFT - RIGHT);
const toY = (share: number) => HEIGHT - BOTTOM - share * (HEIGHT - TOP - BOTTOM);

interface ChartProps {
  title: string;
  across: string;
  /** Labels at even distances along the bottom. With them, the side runs from 0 to 100%. */
  ticks?: (string | number)[];
  children: ComponentChildren;
}

function Chart({ title, across, ticks = [], children }: ChartProps) {
  return (
    <figure>
      <figcaption>{title}</figcaption>
      <svg viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={title}>
        {(ticks.length ? [0, 0.25, 0.5, 0.75, 1] : []).map((share) => (
          <>
            <path class="rule" d={`M${toX(0)} ${toY(share)}H${toX(1)}`} />
            <text x={LEFT - 5} y={toY(share) + 3} text-anchor="end">
              {100 * share}%
            </text>
          </>
        ))}
        {ticks.map((tick, at) => (
          <text x={toX(at / (ticks.length - 1))} y={toY(0) + 14} text-anchor="middle">
            {tick}
          </text>
        ))}
        <text x={toX(0.5)} y={HEIGHT - 4} text-anchor="middle">
          {across}
        </text>
        {children}
      </svg>
    </figure>
  );
}

interface SeriesProps {
  name: string;
  shares: number[];
  chosen?: number;
  onPick?: (at: number) => void;
}

function Series({ name, shares, chosen, onPick }: SeriesProps) {
  const points = shares.map((share, at) => [toX(at / (shares.length - 1)), toY(share)]);
  return (
    <g class={`series ${name}`}>
      <polyline points={points.join(" ")} />
      {points.map(([x, y], at) => (
        <circle cx={x} cy={y} r={at === chosen ? 5.5 : 3} onClick={() => onPick?.(at)}>
          <title>{`${name} ${formatShare(shares[at])}`}</title>
        </circle>
      ))}
    </g>
  );
}

function Scatter({ points }: { points: Point[] }) {
  const reach = Math.max(1e-6, ...points.flatMap(({ x, y }) => [Math.abs(x), Math.abs(y)]));
  const most = Math.max(...points.map(({ count }) => count));
  const labelled: number[][] = [];
  return (
    <>
      <path class="rule" d={`M${toX(0)} ${toY(0.5)}H${toX(1)}M${toX(0.5)} ${toY(0)}V${toY(1)}`} />
      {points.map(({ name, place, count, ...at }) => {
        const [x, y] = [toX(0.5 + (0.45 * at.x) / reach), toY(0.5 + (0.47 * at.y) / reach)];
        const radius = 2.5 + 5 * Math.sqrt(count / most);
        // The commoner paths come first, and keep their labels.
        const free = labelled.every(([a, b]) => Math.abs(a - x) > 22 || Math.abs(b - y) > 9);
        if (free) labelled.push([x, y]);
        return (
          <g>
            <circle cx={x} cy={y} r={radius} fill={pathColour(name)} opacity={0.8}>
              <title>{`${name} in ${place}, ${formatCount(count)} times`}</title>
            </circle>
            {free && (
              <text x={x + radius + 2} y={y + 3}>
                {name}
              </text>
            )}
          </g>
        );
      })}
    </>
  );
}

export function Plots(props: { view: View; asked: Predicted; overview?: Overview }) {
  const { view, asked, overview } = props;
  const { mining, predicting } = asked;
  const data = useFresh<Data>(view, "plots", asked);
  return (
    <div class="al-frames-plots">
      {overview && (
        <Chart
          title={`Coverage of the top ${mining.top} against length`}
          across="paths in a frame"
          ticks={overview.curve.map((_, at) => at + 1)}
        >
          <Series
            name="coverage"
            shares={overview.curve}
            chosen={mining.length - 1}
            onPick={(at) => view.set({ length: at + 1, rank: 0 })}
          />
        </Chart>
      )}
      {data ? (
        <>
          <div>
            <Chart title="Outcomes against confidence" across="threshold" ticks={data.confidences}>
              {MODES.map((mode, index) => (
                <Series
                  name={mode}
                  shares={data.shares[index]}
                  chosen={data.confidences.indexOf(predicting.confidence ?? -1)}
                  onPick={(at) => view.offline || view.set({ confidence: data.confidences[at] })}
                />
              ))}
            </Chart>
            <div class="al-frames-legend">
              {MODES.map((mode) => (
                <span class={`al-mode ${mode}`}>{mode}</span>
              ))}
            </div>
          </div>
          <Chart
            title="Path embeddings"
            across={`principal components of ${
              predicting.model === "cbow" ? "the network's vectors" : "which paths run nearby"
            }`}
          >
            <Scatter points={data.points} />
          </Chart>
        </>
      ) : (
        <Waiting answer={data} />
      )}
    </div>
  );
}
