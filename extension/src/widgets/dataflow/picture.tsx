/** Draws the scene that atlaslab/views/tasks.py lays out. */
import { classes } from "../panes/hooks";

const WIDTH = 216;
const HEIGHT = 58;
/** Fitting shrinks a picture no further than this, so that it can still be read. */
const SMALLEST_SCALE = 0.6;

/** A kernel's index or -1, its name, and bytes. */
export type Partner = [number, string, number];

export interface Task {
  index: number;
  name: string;
  lines: [string, string, string];
  tone: string | undefined;
  children: number;
  open: boolean;
  footprint: number;
  size: string;
  dependence: string;
  reads: Partner[];
  feeds: Partner[];
  source: string;
  x: number;
  y: number;
}

interface Flow {
  from: number;
  to: number;
  label: string;
  copied: boolean;
  width: number;
  path: string;
  head: string;
  x: number;
  y: number;
}

export interface Scene {
  tasks: Task[];
  flows: Flow[];
  boxes: { x: number; y: number; width: number; height: number }[];
  opened: number[];
  parents: number[];
  note: string;
  width: number;
  height: number;
}

interface Props {
  scene: Scene;
  selected: number;
  select: (index: number | null) => void;
  toggle: (task: Task) => void;
}

/** What makes a shape a button, for the mouse and for the keyboard. */
function pressable(label: string, act: () => void) {
  const press = (event: Event) => {
    event.preventDefault();
    event.stopPropagation();
    act();
  };
  return {
    role: "button" as const,
    tabindex: 0,
    "aria-label": label,
    onClick: press,
    onKeyDown: (event: KeyboardEvent) => ["Enter", " "].includes(event.key) && press(event),
  };
}

export function Picture({ scene, selected, select, toggle }: Props) {
  const { width, height } = scene;
  return (
    <svg
      width={width}
      height={height}
      viewBox={`0 0 ${width} ${height}`}
      style={{ minWidth: SMALLEST_SCALE * width }}
      onClick={() => select(null)}
    >
      {scene.boxes.map((box) => (
        <rect class="al-task-box" rx={8} {...box} />
      ))}
      {scene.flows.map((flow) => (
        <g
          class={classes(
            "al-flow",
            flow.copied && "al-copied",
            selected >= 0 && ([flow.from, flow.to].includes(selected) ? "al-near" : "al-far"),
          )}
        >
          <path d={flow.path} fill="none" stroke-width={flow.width} />
          <path d={flow.head} stroke="none" />
          <text x={flow.x} y={flow.y} text-anchor="middle">
            {flow.label}
          </text>
        </g>
      ))}
      {scene.tasks.map((task) => (
        <g
          key={task.index}
          class={classes("al-task", task.tone && `al-tone-${task.tone}`)}
          transform={`translate(${task.x} ${task.y})`}
        >
          <g
            {...pressable(task.name, () => select(task.index))}
            aria-pressed={task.index === selected}
          >
            <title>{`${task.name}: ${task.dependence}`}</title>
            <rect width={WIDTH} height={HEIGHT} rx={6} />
            <text x={10} y={18} class="al-task-name">
              {task.lines[0]}
            </text>
            <text x={10} y={34}>
              {task.lines[1]}
            </text>
            <text x={WIDTH - 10} y={34} text-anchor="end">
              {task.size}
            </text>
            <text x={10} y={50} class="al-task-dependence">
              {task.lines[2]}
            </text>
          </g>
          {task.children > 0 && (
            <g
              class="al-task-toggle"
              {...pressable(`${task.open ? "Close" : "Open"} ${task.name}`, () => toggle(task))}
            >
              <rect x={WIDTH - 22} y={4} width={18} height={17} rx={4} />
              <text x={WIDTH - 13} y={17} text-anchor="middle">
                {task.open ? "−" : "+"}
              </text>
            </g>
          )}
        </g>
      ))}
    </svg>
  );
}
