/** The graph beside the source, for other views to put marks on. */
import { useLayoutEffect, useState } from "preact/hooks";
import type { View } from "../common";
import { Graph } from "./graph";
import { useAnswer } from "./hooks";
import { useOutline } from "./outline";
import "./panes.css";
import { Source } from "./source";
import type { Detail, Place, Scene } from "./types";

export type { Scene };

/** Its parent needs a height. The scene is what Python's `marks_payload` gives. */
export function Panes({ view, scene }: { view: View; scene: Scene }) {
  const outline = useOutline(view, scene);
  const [selected, select] = useState<string>();
  const [look, setLook] = useState<{ id: string }>();
  useLayoutEffect(() => select(undefined), [scene]);
  const detail = useAnswer<Detail>(view, "detail", selected ? { id: selected } : undefined);
  const pick = async (place: Place) => {
    const id = await view.request<string>("locate", { ...place });
    await outline.reveal(id);
    select(id);
    setLook({ id });
  };
  return (
    <div class="al-panes">
      <Graph outline={outline} scene={scene} selected={selected} look={look} onSelect={select} />
      <Source
        view={view}
        scene={scene}
        place={(selected && detail?.reply) || scene}
        onPick={pick}
      />
    </div>
  );
}
