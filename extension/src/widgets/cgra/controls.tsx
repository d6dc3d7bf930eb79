// The bar that sets the array, and the one that plays the film.
import { button, download, exportButtons, type View } from "../common";
import { Mounted } from "./mounted";
import type { Studio } from "./studio";
import type { Choices, Scene } from "./types";

const SPEEDS = [0.25, 0.5, 1, 2, 4, 8];
const UNROLLS = [1, 2, 4, 8, 16];
const ICONS = {
  Play: "M4 2l10 6-10 6z",
  Pause: "M3 2h4v12H3zM9 2h4v12H9z",
  "Step back": "M2 3h2v10H2zM13 3v10L5 8z",
  "Step forward": "M12 3h2v10h-2zM3 3v10l8-5z",
};

type Option = [value: string | number, text: string];

function Menu(props: {
  label: string;
  value: string | number;
  options: Option[];
  disabled?: boolean;
  choose: (value: string) => unknown;
}) {
  return (
    <select
      class="al-input"
      aria-label={props.label}
      title={props.label}
      disabled={props.disabled}
      value={props.value}
      onChange={(event) => props.choose(event.currentTarget.value)}
    >
      {props.options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Subject({ view, choices }: { view: View; choices: Choices }) {
  const { chosen, unroll } = choices;
  if (!chosen) return null;
  const choose = (kind: string, number: number, unroll: number) =>
    view.request("choose", { kind, number, unroll });
  const frame = (paths: number) => `Hottest frame of ${paths} path${paths > 1 ? "s" : ""}`;
  return (
    <span class="al-group">
      <Menu
        label="What to map"
        value={chosen.join(" ")}
        disabled={view.offline}
        options={[
          ...choices.loops.map(({ index, name }): Option => [`loop ${index}`, name]),
          ...choices.frames.map((paths): Option => [`frame ${paths}`, frame(paths)]),
        ]}
        choose={(value) => choose(value.split(" ")[0], Number(value.split(" ")[1]), unroll)}
      />
      {chosen[0] === "loop" && (
        <Menu
          label="Unrolling"
          value={unroll}
          disabled={view.offline}
          options={UNROLLS.map((times) => [times, times > 1 ? `unroll ×${times}` : "no unrolling"])}
          choose={(times) => choose(...chosen, Number(times))}
        />
      )}
    </span>
  );
}

export function exportsOf(view: View): HTMLElement {
  const group = exportButtons(view);
  const movie = (label: string, suffix: string, type: string) => {
    const save = async () => {
      const mode = view.get<string>("mode");
      const bytes = await view.request<Uint8Array<ArrayBuffer>>("movie", { suffix, mode });
      download(`cgra-${mode}${suffix}`, new Blob([bytes], { type }));
    };
    return button(label, () => view.attempt(save), { title: `Download as ${label}, for slides` });
  };
  if (!view.offline) {
    group.append(movie("GIF", ".gif", "image/gif"), movie("Animated SVG", ".svg", "image/svg+xml"));
  }
  return group;
}

export function Setup(props: { view: View; scene: Scene; exports: HTMLElement }) {
  const { view, scene } = props;
  const { array, choices } = scene;
  const change = (fields: Record<string, unknown>) => view.request("change", fields);
  const sides = Array.from({ length: 32 }, (_, at): Option => [at + 1, `${at + 1}`]);
  const side = (label: string, name: "rows" | "cols") => (
    <Menu
      label={label}
      value={array[name]}
      options={sides}
      choose={(n) => change({ [name]: +n })}
    />
  );
  const named = (names: string[]) => names.map((name): Option => [name, name]);
  return (
    <div class="al-toolbar">
      {choices?.chosen ? <Subject view={view} choices={choices} /> : <b>{scene.film?.name}</b>}
      {!view.offline && (
        <span class="al-group" role="group" aria-label="Array">
          <Menu
            label="Preset"
            value={scene.preset}
            options={[...(scene.preset ? [] : [["", "custom"] as Option]), ...named(scene.presets)]}
            choose={(preset) => change({ preset })}
          />
          {side("Rows", "rows")}×{side("Columns", "cols")}
          <Menu
            label="Links"
            value={array.kind}
            options={named(["mesh", "torus", "diagonal"])}
            choose={(links) => change({ links })}
          />
          {array.disabled.length > 0 && (
            <button class="al-button" onClick={() => change({ disabled: [] })}>
              Enable all tiles
            </button>
          )}
        </span>
      )}
      <Mounted class="al-cgra-exports" el={props.exports} />
    </div>
  );
}

function IconButton({ name, onClick }: { name: keyof typeof ICONS; onClick: () => void }) {
  return (
    <button class="al-button al-cgra-icon" aria-label={name} title={name} onClick={onClick}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[name]} />
      </svg>
    </button>
  );
}

export function Transport({ studio }: { studio: Studio }) {
  const { player, view } = studio;
  const { reel, step } = player;
  if (!reel) return null;
  const mode = (name: string, title: string) => (
    <button
      class="al-button"
      title={title}
      aria-pressed={studio.mode === name.toLowerCase()}
      onClick={() => view.set({ mode: name.toLowerCase(), position: player.playing ? null : 0 })}
    >
      {name}
    </button>
  );
  return (
    <div class="al-cgra-transport">
      <span class="al-group" role="group" aria-label="Mode">
        {mode("Search", "Replay how the mapper found this mapping")}
        {mode("Execution", "Watch the mapping run")}
      </span>
      <span class="al-group">
        <IconButton name="Step back" onClick={() => studio.seek(player.step - 1, true)} />
        <IconButton
          name={player.playing ? "Pause" : "Play"}
          onClick={() => studio.togglePlaying()}
        />
        <IconButton name="Step forward" onClick={() => studio.seek(player.step + 1, true)} />
      </span>
      <div
        class="al-cgra-scrub"
        style={{ "--al-cgra-at": `${(100 * (step + 0.5)) / reel.steps}%` }}
      >
        {reel.segments.map(({ label, steps, tone }, at) => (
          <span key={at} style={{ flexGrow: steps, "--al-cgra-tone": `var(--al-${tone})` }}>
            <span>{label}</span>
          </span>
        ))}
        <input
          type="range"
          aria-label="Position"
          max={reel.steps - 1}
          value={step}
          onInput={(event) => studio.seek(event.currentTarget.valueAsNumber)}
        />
      </div>
      <Menu
        label="Speed"
        value={player.speed}
        options={SPEEDS.map((speed) => [speed, `${speed}×`])}
        choose={(speed) => (player.speed = Number(speed))}
      />
    </div>
  );
}
