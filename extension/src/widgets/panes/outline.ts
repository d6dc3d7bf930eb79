import { useMemo, useState } from "preact/hooks";
import type { View } from "../common";
import { layOut, type Picture } from "./layout";
import { boxesRound, indexOf, type Item, type Level, parentOf, type Scene } from "./types";

/** The boxes that Python has sent so far, and which of them are open. */
export class Outline {
  readonly levels = new Map<string, Level>();
  open = new Set<string>();
  picture!: Picture;
  readonly #view: View;
  readonly #changed: () => void;

  constructor(view: View, changed: () => void) {
    this.#view = view;
    this.#changed = changed;
  }

  /** Open the boxes of a scene, and no others. */
  show({ levels }: Scene): void {
    for (const [id, level] of Object.entries(levels))
      if (!this.levels.has(id)) this.levels.set(id, level);
    const ids = Object.keys(levels);
    if (this.#isOpenExactly(ids)) return;
    this.open = new Set(ids);
    this.picture = layOut(this.levels, this.open);
  }

  item(id: string): Item | undefined {
    return id ? this.levels.get(parentOf(id))?.items[indexOf(id)] : undefined;
  }

  /** Open boxes, asking Python for the insides that it has not sent yet. */
  async expand(ids: string[]): Promise<void> {
    if (ids.every((id) => this.open.has(id))) return;
    const missing = ids.filter((id) => !this.levels.has(id));
    const levels = await Promise.all(
      missing.map((id) => this.#view.request<Level>("level", { id })),
    );
    missing.forEach((id, index) => this.levels.set(id, levels[index]));
    this.#setOpen([...this.open, ...ids]);
  }

  /** Go back to the boxes that were open before the page was loaded again. */
  async restore(ids: string[]): Promise<void> {
    if (!ids.length || this.#isOpenExactly(ids)) return;
    await this.expand(ids);
    this.#setOpen(ids);
  }

  reveal(id: string): Promise<void> {
    return this.expand(boxesRound(id));
  }

  collapse(id: string): void {
    this.#setOpen([...this.open].filter((other) => other !== id));
  }

  collapseAll(): void {
    this.#setOpen([""]);
  }

  /** The item itself if it is on show, or else the closed box that hides it. */
  visible(id: string): string {
    while (id && !this.picture.placed.has(id)) id = parentOf(id);
    return id;
  }

  #isOpenExactly(ids: string[]): boolean {
    return ids.length === this.open.size && ids.every((id) => this.open.has(id));
  }

  #setOpen(ids: string[]): void {
    this.open = new Set(ids);
    this.picture = layOut(this.levels, this.open);
    this.#changed();
  }
}

export function useOutline(view: View, scene: Scene): Outline {
  const [, redraw] = useState({});
  const outline = useMemo(() => new Outline(view, () => redraw({})), [view]);
  useMemo(() => outline.show(scene), [outline, scene]);
  return outline;
}
