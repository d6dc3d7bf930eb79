/** The blocks, boxes and edges of the graph, as SVG. */
import { categoryColour, formatShare } from "../common";
import { classes } from "./hooks";
import { themedHeat } from "./heat";
import { BAR, type Placed, type Rect, type Route } from "./layout";
import { AGAIN, type Item, type Mark } from "./types";

/** What the thresholds make of the graph. They colour it, and never move it. */
export interface Paint {
  /** The loops on which there is a kernel, with its share. */
  loops: Map<number, number>;
  /** The nodes of those loops that the kernel leaves out. */
  leftOut: Set<number>;
}

export const isLit = (item: Item, paint?: Paint): boolean =>
  item.loop !== undefined && (paint?.loops.has(item.loop) ?? true);

const ruler = new OffscreenCanvas(1, 1).getContext("2d")!;
ruler.font = `600 11px ${getComputedStyle(document.body).getPropertyValue("--jp-ui-font-family") || "system-ui"}`;

/** Shorten a name in its middle, since names often share their start and end in a line number. */
function fit(text: string, width: number): string {
  const full = ruler.measureText(text).width;
  if (full <= width) return text;
  const letters = Math.floor((text.length * width) / full) - 2;
  return `${text.slice(0, letters >> 1)}…${text.slice(-((letters + 1) >> 1))}`;
}

interface ShapeProps {
  placed: Placed;
  paint?: Paint;
  selected: boolean;
}

export function Shape({ placed, paint, selected }: ShapeProps) {
  const { item, x, y, width, height, routes } = placed;
  const box = item.kind !== "block";
  const lit = isLit(item, paint);
  const leftOut = item.kind !== "fold" && paint?.leftOut.has(item.node);
  const figure = lit && paint ? formatShare(paint.loops.get(item.loop!)!) : item.figure;
  const title = fit(item.title, width - 36 - ruler.measureText(figure).width);
  const slack = Math.max(0, width - 80 - ruler.measureText(title).width);
  const closed = box && !routes;
  const [indent, baseline] = box ? [22, 16.5] : [11, 14];
  return (
    <g
      class={classes(
        "al-item",
        `al-${item.kind}`,
        routes && "al-open",
        lit && "al-kernel",
        leftOut && "al-left-out",
        selected && "al-chosen",
      )}
      data-id={item.id}
      data-bar={box ? `${x} ${x + width} ${routes ? slack : 0}` : undefined}
      transform={`translate(${x} ${y})`}
      style={lit ? { "--hue": categoryColour(item.hue!) } : undefined}
    >
      <title>{item.tip + (leftOut ? "\nIn this loop, but left out of its kernel" : "")}</title>
      {closed && <rect class="al-stack" x={4} y={3} width={width - 8} height={height} rx={6} />}
      <rect class="al-body" width={width} height={height} rx={box ? 7 : 4} />
      {routes && <path class="al-bar" d={`M1 ${BAR}V7q0 -6 6 -6H${width - 7}q6 0 6 6V${BAR}z`} />}
      {!box && (
        <path
          d={`M5 1H4q-3 0 -3 3V${height - 4}q0 3 3 3h1z`}
          style={{ fill: themedHeat(item.heat) }}
        />
      )}
      <g class="al-caption">
        {box && (
          <g class="al-toggle">
            <rect width={21} height={BAR} />
            <path d={routes ? "M7.5 10.5l4 4 4 -4" : "M9.5 8.5l4 4 -4 4"} />
          </g>
        )}
        <text class="al-title" x={indent} y={baseline}>
          {title}
        </text>
      </g>
      <text class="al-figure" x={width - 7} y={baseline}>
        {figure}
      </text>
      {!routes && (
        <text class="al-code" x={box ? 9 : indent} y={height - (box ? 8.5 : 6.5)}>
          {item.text}
        </text>
      )}
      {closed &&
        item.holds
          .filter(([loop]) => paint?.loops.has(loop))
          .map(([, hue], at) => (
            <rect
              class="al-pip"
              x={10 + 13 * at}
              y={height - 3}
              width={10}
              height={8}
              rx={2}
              fill={categoryColour(hue)}
            >
              <title>There is a kernel inside</title>
            </rect>
          ))}
      {selected && (
        <rect class="al-ring" x={-3} y={-3} width={width + 6} height={height + 6} rx={9} />
      )}
    </g>
  );
}

/** Slide the name and the share of each wide box along its bar, so that they stay in view. */
export function keepCaptionsIn(seen: Rect, stage: Element): void {
  for (const box of stage.querySelectorAll<SVGElement>("[data-bar]")) {
    const [left, right, slack] = box.dataset.bar!.split(" ").map(Number);
    const name = Math.max(0, Math.min(slack, seen.x - left));
    const share = Math.max(0, Math.min(slack - name, right - seen.x - seen.width));
    box.querySelector<SVGElement>(".al-caption")!.style.translate = name ? `${name}px` : "";
    box.querySelector<SVGElement>(".al-figure")!.style.translate = share ? `${-share}px` : "";
  }
}

interface EdgesProps {
  routes: Route[];
  /** The box that they are in. */
  box?: Placed;
  lit: boolean;
  /** The item whose edges show their counts, by its index in the box. */
  counted?: number;
  /** Edges to stress, each as "from>to". */
  stressed?: Set<string>;
}

export function Edges({ routes, box, lit, counted, stressed }: EdgesProps) {
  const touches = ({ edge }: Route) => edge.from === counted || edge.to === counted;
  const isStressed = (route: Route) =>
    touches(route) ||
    stressed?.has(`${route.edge.from}>${route.edge.to === AGAIN ? 0 : route.edge.to}`);
  const labelled = routes.filter(touches);
  return (
    <g
      transform={box && `translate(${box.x} ${box.y})`}
      style={lit ? { "--hue": categoryColour(box!.item.hue!) } : undefined}
    >
      {[...routes.filter((route) => !isStressed(route)), ...routes.filter(isStressed)].map(
        (route) => (
          <g
            class={classes(
              "al-edge",
              route.edge.to === AGAIN && "al-again",
              isStressed(route) && "al-stressed",
            )}
          >
            <title>{`Taken ${route.edge.count} times`}</title>
            <path d={route.path} stroke-width={route.edge.width} />
            <path class="al-arrow" d={route.arrow} />
          </g>
        ),
      )}
      {labelled.length <= 8 &&
        labelled.map(({ edge, label: [x, y] }) => (
          <text class="al-edge-count" x={x + 7} y={y + 3}>
            {edge.count}
          </text>
        ))}
    </g>
  );
}

const MOST_BADGES = 5;

export const badgeWidth = (label: string): number =>
  Math.max(15, 7 + ruler.measureText(label).width);

/** The first few marks, and a count of the rest. */
export function fewMarks(marks: Mark[], most: number): Mark[] {
  const distinct = [...new Map(marks.map((mark) => [mark.label + mark.tone, mark])).values()];
  if (distinct.length <= most) return distinct;
  const rest = distinct.slice(most - 1);
  const note = rest.map((mark) => mark.label).join(", ");
  return [...distinct.slice(0, most - 1), { ...rest[0], label: `+${rest.length}`, note }];
}

/** The marks on an item, along its top edge. */
export function Badges({ placed, marks }: { placed: Placed; marks: Mark[] }) {
  let right = placed.width + 6;
  return (
    <g transform={`translate(${placed.x} ${placed.y})`} data-id={placed.item.id}>
      <rect
        class={`al-marked al-${marks.at(-1)!.tone}`}
        width={placed.width}
        height={placed.height}
        rx={4}
      />
      {fewMarks(marks, MOST_BADGES)
        .reverse()
        .map(({ label, tone, note }) => {
          const width = badgeWidth(label);
          right -= width + 2;
          return (
            <g class={`al-badge al-${tone}`}>
              <title>{note}</title>
              <rect x={right} y={-11} width={width} height={15} rx={7.5} />
              <text x={right + width / 2} y={0}>
                {label}
              </text>
            </g>
          );
        })}
    </g>
  );
}
