// The view's state: what Python sent, what is playing, and what the pointer is on.
import type { View } from "../common";
import { GraphPicture } from "./graph";
import { GridPicture } from "./grid";
import { readTheme, type Theme } from "./paint";
import { Player } from "./player";
import { Sheet } from "./sheet";
import { executionReel, type Focus, searchReel, type Shot } from "./shot";
import { TablePicture } from "./table";
import type { Entry, Mode, Moment, Results, Scene } from "./types";

/** A small mapping on a large array is shown close up, with a little of the array around it. */
function enlargement({ array: { rows, cols }, film }: Scene): number {
  const times = Math.max(rows, cols) / (film?.reach ?? Infinity);
  return times < 1.5 ? 1 : times;
}

export class Studio {
  scene?: Scene;
  results?: Results;
  moments?: Moment[];
  shot?: Shot;
  focus: Focus = { nodes: [] };
  /** Where a note on the focus goes, from the top left of the view. */
  pointer?: { x: number; y: number };
  rollback = false;
  readonly player: Player;
  readonly sheets: Record<"graph" | "grid" | "table", Sheet>;

  #theme?: Theme;
  #shownStep = -1;
  readonly #fetchSearch: (args: Record<string, unknown>) => void;

  /** `changed` is called when the controls need drawing again. */
  constructor(
    readonly view: View,
    readonly changed: () => void,
  ) {
    this.player = new Player(view.el, () => this.#draw(), view.signal);
    const sheet = (label: string) => new Sheet(label, this.player.redraw, view.signal);
    this.sheets = {
      graph: sheet("Dataflow graph"),
      grid: sheet("Array. Arrow keys choose a tile, and Enter disables or enables it."),
      table: sheet("Reservation table"),
    };
    this.#fetchSearch = view.latest<{ count: number; moments: Moment[] }>(
      "search",
      ({ count, moments }) => {
        if (count !== this.scene?.count) return;
        this.moments = moments;
        this.#load(this.#start);
      },
      () => view.set({ mode: "execution" }),
    );
  }

  start(): void {
    const { view, player } = this;
    if (view.get("position") !== null) player.playing = false;
    const fetchResults = view.latest<Results>("results", (results) => this.#useResults(results));
    const fetchScene = view.latest<Scene>("scene", (scene) => {
      this.#useScene(scene);
      fetchResults({});
    });
    view.watch("_film_count", () => fetchScene({}));
    view.watch("_result_count", () => this.scene && fetchResults({}));
    view.watch("mode", () => this.#load(0));
    view.watch<number | null>("position", (position) => {
      if (position === null) return;
      if (player.playing || position !== player.step) player.seek(position);
      this.changed();
    });
    this.#followTheme();
    this.#followPointer();
  }

  get mode(): Mode {
    return this.view.get<Mode>("mode");
  }

  get entry(): Entry | null {
    const simulation = this.results?.simulation;
    const entry = (this.rollback && simulation?.rolled_back) || simulation?.shown;
    return entry?.values.length ? entry : null;
  }

  togglePlaying(): void {
    if (this.player.playing) return this.seek(this.player.step, true);
    this.player.play();
    this.view.set({ position: null });
    this.changed();
  }

  seek(step: number, smoothly = false): void {
    this.player.seek(step, smoothly);
    this.view.set({ position: this.player.step });
    this.changed();
  }

  showRollback(rollback: boolean): void {
    this.rollback = rollback;
    this.#load(0);
  }

  point(focus: Focus, pointer?: { x: number; y: number }): void {
    [this.focus, this.pointer] = [focus, pointer];
    this.player.redraw();
    this.changed();
  }

  toggleTile(tile?: number): void {
    if (tile === undefined || !this.scene || this.view.offline) return;
    const { cols } = this.scene.array;
    void this.view.request("change", { toggle: [Math.floor(tile / cols), tile % cols] });
  }

  get #start(): number {
    return this.view.get<number | null>("position") ?? 0;
  }

  #useScene(scene: Scene): void {
    const before = this.scene;
    const same = before?.film && before.subject === scene.subject;
    this.scene = scene;
    this.moments = undefined;
    // The same graph computes the same values on any array, but the verdict has to be earned anew.
    this.results = same && this.results ? { ...this.results, waiting: true } : undefined;
    const sameSize =
      before?.array.rows === scene.array.rows && before.array.cols === scene.array.cols;
    this.focus = { nodes: [], tile: sameSize ? this.focus.tile : undefined };
    this.pointer = undefined;
    if (!same) this.sheets.graph.closeUp(1);
    if (!same || !sameSize) this.sheets.grid.closeUp(enlargement(scene));
    this.#load(same ? this.player.time : this.#start);
  }

  #useResults(results: Results): void {
    if (results.count !== this.scene?.count) return;
    const simulation = results.waiting ? this.results?.simulation : results.simulation;
    this.results = { ...results, simulation: simulation ?? null };
    if (this.mode === "execution") this.#load(this.player.time);
    else this.changed();
  }

  #load(time: number): void {
    const { scene, moments, sheets } = this;
    let searching = this.mode === "search";
    const film = scene?.film;
    if (film && searching && !moments) {
      // Until the replay arrives, the execution stands in, so that nothing of an older film shows.
      this.#fetchSearch({});
      searching = false;
    }
    if (film && searching && !moments?.length) return this.view.set({ mode: "execution" });

    if (film) {
      const layouts = searching && moments ? moments : [film.layout];
      const grid = new GridPicture(film, scene.array, !searching);
      sheets.graph.show(new GraphPicture(film));
      sheets.grid.show(grid);
      sheets.table.show(new TablePicture(film, grid.floor, layouts));
    }
    const reel =
      film && (searching && moments ? searchReel(film, moments) : executionReel(film, this.entry));
    this.player.load(reel ?? undefined, time);
    this.shot = reel?.shot(this.player.time);
    this.changed();
  }

  #draw(): void {
    const { reel, time } = this.player;
    if (!reel || !this.view.el.isConnected) return;
    this.#theme ??= readTheme(this.view.el);
    const fresh = Math.floor(time) !== this.#shownStep;
    this.shot = reel.shot(time);
    for (const sheet of Object.values(this.sheets)) sheet.draw(this.#theme, this.shot, this.focus);
    this.#shownStep = Math.floor(time);
    if (fresh) this.changed();
  }

  #followTheme(): void {
    const { signal } = this.view;
    const repaint = () => {
      this.#theme = undefined;
      for (const sheet of Object.values(this.sheets)) sheet.show();
      this.player.redraw();
    };
    const observer = new MutationObserver(repaint);
    observer.observe(document.body, { attributeFilter: ["data-jp-theme-light"] });
    signal.addEventListener("abort", () => observer.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint, { signal });
  }

  #followPointer(): void {
    for (const sheet of Object.values(this.sheets)) {
      const pick = (event: MouseEvent) =>
        (this.shot && sheet.picture?.pick(sheet.locate(event), this.shot)) ?? { nodes: [] };
      sheet.el.addEventListener("pointermove", (event) => {
        const { left, top } = this.view.el.getBoundingClientRect();
        this.point(pick(event), { x: event.clientX - left, y: event.clientY - top });
      });
      sheet.el.addEventListener("pointerleave", () => this.point({ nodes: [] }));
      sheet.el.addEventListener("click", (event) => this.toggleTile(pick(event).tile));
    }
    const { el } = this.sheets.grid;
    Object.assign(el, { tabIndex: 0, role: "application" });
    el.addEventListener("keydown", (event) => this.#moveOnGrid(event));
  }

  #moveOnGrid(event: KeyboardEvent): void {
    const { scene, shot, focus } = this;
    if (!scene || !shot) return;
    const { rows, cols } = scene.array;
    const moves: Record<string, number> = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -cols,
      ArrowDown: cols,
    };
    if (event.key === "Enter") this.toggleTile(focus.tile);
    else if (event.key in moves) {
      const tile =
        focus.tile === undefined
          ? 0
          : (focus.tile + moves[event.key] + rows * cols) % (rows * cols);
      const nodes = [...shot.layout.tile.keys()].filter((node) => shot.layout.tile[node] === tile);
      this.point({ tile, nodes }, { x: 0, y: this.view.el.clientHeight / 4 });
    } else return;
    event.preventDefault();
    event.stopPropagation();
  }
}
