/** The graph pane: nested boxes that open and close, with breadcrumbs and a minimap. */
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { categoryColour } from "../common";
import { Camera } from "./camera";
import { obey, useSize } from "./hooks";
import { BAR, type Picture, type Rect } from "./layout";
import type { Outline } from "./outline";
import { Badges, Edges, isLit, type Paint, Shape } from "./shapes";
import { boxesRound, indexOf, type Mark, parentOf, type Scene } from "./types";

interface GraphProps {
  outline: Outline;
  scene: Scene;
  paint?: Paint;
  selected?: string;
  /** Each new one brings its item into view. */
  look?: { id: string };
  onSelect: (id: string) => void;
}

const HELP =
  "Control-flow graph. Up and down arrows select, right and left open and close, " +
  "Shift with an arrow pans, plus and minus zoom, 0 fits.";

export function Graph({ outline, scene, paint, selected, look, onSelect }: GraphProps) {
  const [frame, stage] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const lens = useRef<SVGRectElement>(null);
  const camera = useRef<Camera>(null!);
  const size = useSize(frame);
  const [overflows, setOverflows] = useState(false);
  const { picture } = outline;
  const whole = (): Rect => ({ x: 0, y: 0, ...outline.picture });
  const rectOf = (id: string) => outline.picture.placed.get(outline.visible(id)) ?? whole();

  const frameOn = (id: string) =>
    camera.current.frame([...boxesRound(id), id].map(rectOf), rectOf(`${id}.0`));
  const follow = (id: string) => camera.current.follow(rectOf(id), rectOf(`${id}.0`));
  const moved = (seen: Rect) => {
    for (const [name, value] of Object.entries(seen)) lens.current!.setAttribute(name, `${value}`);
    const { width, height } = outline.picture;
    setOverflows(seen.width < width * 0.75 || seen.height < height * 0.75);
  };
  useLayoutEffect(() => {
    camera.current = new Camera(frame.current!, stage.current!, moved);
  }, []);
  useLayoutEffect(() => {
    if (size.width) frameOn(selected || scene.target);
  }, [scene, size]);
  useLayoutEffect(() => {
    if (look && frame.current!.clientWidth) follow(look.id);
  }, [look]);

  // A box that opens or closes stays under the pointer, and the rest makes way.
  const anchor = useRef<{ id: string; before: Rect }>(undefined);
  useLayoutEffect(() => {
    if (!anchor.current) return camera.current.moveBy(0, 0);
    const { id, before } = anchor.current;
    anchor.current = undefined;
    if (!id) return frameOn(scene.target);
    const after = rectOf(id);
    camera.current.moveBy(after.x - before.x, after.y - before.y);
    if (outline.open.has(id)) follow(id);
  }, [picture]);
  const setOpen = (id: string, open: boolean) => {
    if (outline.item(id)?.kind === "block" || outline.open.has(id) === open) return;
    anchor.current = { id, before: rectOf(id) };
    if (open) void outline.expand([id]);
    else outline.collapse(id);
  };
  const collapseAll = () => {
    anchor.current = { id: "", before: whole() };
    outline.collapseAll();
  };

  const onClick = (event: MouseEvent) => {
    const target = event.target as Element;
    const id = target.closest<SVGElement>("[data-id]")?.dataset.id;
    if (!id) return;
    if (target.closest(".al-toggle") || event.detail === 2) setOpen(id, !outline.open.has(id));
    if (event.detail < 2) onSelect(id);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const order = [...picture.placed.keys()];
    const at = outline.visible(selected ?? "");
    const go = (id?: string) => {
      if (!id) return;
      onSelect(id);
      camera.current.follow({ ...rectOf(id), height: 2 * BAR });
    };
    const pan = (x: number, y: number) => () => camera.current.moveBy(80 * x, 80 * y);
    obey(event, {
      ArrowDown: event.shiftKey ? pan(0, 1) : () => go(order[order.indexOf(at) + 1]),
      ArrowUp: event.shiftKey ? pan(0, -1) : () => go(order[order.indexOf(at) - 1]),
      ArrowRight: event.shiftKey ? pan(1, 0) : () => setOpen(at, true),
      ArrowLeft: event.shiftKey
        ? pan(-1, 0)
        : () => (at && outline.open.has(at) ? setOpen(at, false) : go(parentOf(at))),
      Enter: () => at && setOpen(at, !outline.open.has(at)),
      "+": () => camera.current.scaleBy(1.3),
      "=": () => camera.current.scaleBy(1.3),
      "-": () => camera.current.scaleBy(1 / 1.3),
      "0": () => camera.current.fit(whole()),
    });
  };

  const drawing = useMemo(
    () => <Drawing outline={outline} scene={scene} paint={paint} selected={selected} />,
    [picture, scene, paint, selected],
  );
  const map = useMemo(() => minimapShapes(picture, paint), [picture, paint]);
  const steer = (event: PointerEvent) => {
    if (!event.buttons) return;
    const inverse = (event.currentTarget as SVGSVGElement).getScreenCTM()!.inverse();
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(inverse);
    camera.current.centre(x, y);
  };
  const mapScale = Math.min(110 / picture.width, 130 / picture.height);
  const tool = (sign: string, label: string, act: () => void) => (
    <button type="button" class="al-button" aria-label={label} title={label} onClick={act}>
      {sign}
    </button>
  );

  return (
    <section class="al-pane al-graph">
      <header>
        <Breadcrumbs
          outline={outline}
          id={selected || outline.visible(scene.target)}
          selected={selected}
          onPick={(id) => {
            onSelect(id);
            camera.current.fit(rectOf(id));
          }}
        />
        {tool("−", "Zoom out", () => camera.current.scaleBy(1 / 1.3))}
        {tool("+", "Zoom in (or Ctrl and the wheel)", () => camera.current.scaleBy(1.3))}
        {tool("Fit", "Fit the whole graph", () => camera.current.fit(whole()))}
        {tool("Close all", "Close all boxes", collapseAll)}
      </header>
      <div
        class="al-frame"
        ref={frame}
        tabIndex={0}
        role="application"
        aria-label={HELP}
        onClick={onClick}
        onKeyDown={onKeyDown}
        onPointerDown={() => frame.current!.focus({ preventScroll: true })}
      >
        {!picture.placed.size && (
          <p class="al-hint">The program stopped before any block was recorded.</p>
        )}
        <div class="al-stage" ref={stage}>
          {drawing}
        </div>
      </div>
      <svg
        class="al-minimap"
        aria-label="Minimap"
        style={{ visibility: overflows ? "visible" : "hidden" }}
        width={Math.max(30, picture.width * mapScale)}
        height={Math.max(30, picture.height * mapScale)}
        viewBox={`0 0 ${picture.width} ${picture.height}`}
        onPointerDown={steer}
        onPointerMove={steer}
      >
        <g>{map}</g>
        <rect class="al-lens" ref={lens} />
      </svg>
      <span class="al-spoken" aria-live="polite">
        {outline.item(selected ?? "")?.tip}
      </span>
    </section>
  );
}

function Drawing({ outline, scene, paint, selected }: Omit<GraphProps, "onSelect">) {
  const { picture } = outline;
  const placed = [...picture.placed.values()];
  const chosen = outline.visible(selected ?? "");
  const marks = new Map<string, Mark[]>();
  for (const mark of scene.marks) {
    const id = outline.visible(mark.id);
    marks.set(id, [...(marks.get(id) ?? []), mark]);
  }
  const stressed = stressedEdges(scene.edges);
  const edgesOf = (id: string) => ({
    stressed: stressed.get(id),
    counted: chosen && parentOf(chosen) === id ? indexOf(chosen) : undefined,
  });
  return (
    <svg
      width={picture.width}
      height={picture.height}
      viewBox={`0 0 ${picture.width} ${picture.height}`}
    >
      {placed.map((each) => (
        <Shape key={each.item.id} placed={each} paint={paint} selected={each.item.id === chosen} />
      ))}
      <g>
        <Edges routes={picture.routes} lit={false} {...edgesOf("")} />
        {placed
          .filter((box) => box.routes)
          .map((box) => (
            <Edges
              key={box.item.id}
              routes={box.routes!}
              box={box}
              lit={isLit(box.item, paint)}
              {...edgesOf(box.item.id)}
            />
          ))}
      </g>
      <g>
        {[...marks].map(([id, each]) => (
          <Badges placed={picture.placed.get(id)!} marks={each} />
        ))}
      </g>
    </svg>
  );
}

/** For each box, its edges that carry one of these edges between blocks. */
function stressedEdges(pairs: [string, string][]): Map<string, Set<string>> {
  const stressed = new Map<string, Set<string>>();
  for (const [from, to] of pairs) {
    const box = boxesRound(from).findLast((id) => !id || to.startsWith(`${id}.`))!;
    const step = (id: string) => id.split(".")[boxesRound(box).length];
    stressed.set(box, (stressed.get(box) ?? new Set<string>()).add(`${step(from)}>${step(to)}`));
  }
  return stressed;
}

function minimapShapes(picture: Picture, paint?: Paint) {
  return [...picture.placed.values()].map(({ item, x, y, width, height, routes }) => (
    <rect
      {...{ x, y, width, height }}
      fill={isLit(item, paint) ? categoryColour(item.hue!) : "currentColor"}
      opacity={routes ? 0.18 : 0.6}
    />
  ));
}

interface BreadcrumbsProps {
  outline: Outline;
  id: string;
  selected?: string;
  onPick: (id: string) => void;
}

function Breadcrumbs({ outline, id, selected, onPick }: BreadcrumbsProps) {
  const trail = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    trail.current!.scrollLeft = trail.current!.scrollWidth;
  }, [id, outline.picture]);
  return (
    <nav
      onScroll={({ currentTarget: nav }) => nav.classList.toggle("al-scrolled", nav.scrollLeft > 0)}
      class="al-crumbs"
      aria-label="Breadcrumbs"
      ref={trail}
    >
      {[...boxesRound(id), id].map((step) => (
        <button type="button" aria-current={step === selected} onClick={() => onPick(step)}>
          {outline.item(step)?.title ?? "Program"}
        </button>
      ))}
    </nav>
  );
}
