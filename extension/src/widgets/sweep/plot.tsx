/** Python's drawing, with hovering, clicking, arrow keys, and brushes on parallel axes. */
import { useLayoutEffect, useRef } from "preact/hooks";
import { setAttributes, svg } from "../common";
import { obey } from "../panes/hooks";

type Brushes = Map<number, [number, number]>;

interface Props {
  drawing: string;
  row: number;
  hover: (row: number) => void;
  pick: (row: number) => void;
}

const marksOf = (root: Element) => [...root.querySelectorAll<SVGElement>("[data-row]")];
const rowOf = (target: EventTarget | null) => Number((target as SVGElement).dataset?.row ?? -1);

function showBrushes(picture: SVGSVGElement, brushes: Brushes): void {
  picture.querySelectorAll(".al-sweep-brush").forEach((each) => each.remove());
  for (const [axis, [top, bottom]] of brushes) {
    const x = picture.querySelector(`[data-axis="${axis}"]`)?.getAttribute("x");
    if (!x) continue;
    picture.append(
      svg("rect", { class: "al-sweep-brush", x, y: top, width: 16, height: bottom - top }),
    );
  }
  for (const line of picture.querySelectorAll("polyline")) {
    const outside = [...brushes].some(([axis, [top, bottom]]) => {
      const y = line.points[axis]?.y;
      return y < top || y > bottom;
    });
    line.classList.toggle("al-sweep-faint", outside);
  }
}

export function Plot({ drawing, row, hover, pick }: Props) {
  const frame = useRef<HTMLDivElement>(null);
  const brushes = useRef<Brushes>(new Map()).current;
  const drag = useRef<{ axis: number; from: number }>(undefined);
  const cursor = useRef(-1);
  const picture = () => frame.current!.firstElementChild as SVGSVGElement;
  const heightOf = ({ clientX, clientY }: PointerEvent) =>
    new DOMPoint(clientX, clientY).matrixTransform(picture().getScreenCTM()!.inverse()).y;

  useLayoutEffect(() => {
    const parsed = new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;
    parsed.firstElementChild!.remove(); // the white background
    frame.current!.replaceChildren(parsed);
    showBrushes(picture(), brushes);
  }, [drawing]);

  useLayoutEffect(() => {
    for (const mark of marksOf(picture())) {
      setAttributes(mark, { "aria-current": rowOf(mark) === row || null });
    }
  }, [drawing, row]);

  const move = (by: number) => {
    const marks = marksOf(picture()).filter((mark) => !mark.classList.contains("al-sweep-faint"));
    const at = marks.findIndex((mark) => rowOf(mark) === cursor.current);
    const next = marks.at((at < 0 ? Math.min(by, 0) : at + by) % marks.length);
    if (!next) return;
    marks.forEach((mark) => mark.classList.toggle("al-sweep-cursor", mark === next));
    hover((cursor.current = rowOf(next)));
  };

  return (
    <div
      ref={frame}
      class="al-sweep-plot"
      tabIndex={0}
      role="application"
      aria-label="Plot. Arrow keys move among the points, and Enter opens one."
      onPointerOver={(event) => hover(rowOf(event.target))}
      onPointerLeave={() => hover(-1)}
      onClick={(event) => rowOf(event.target) >= 0 && pick(rowOf(event.target))}
      onPointerDown={(event) => {
        const axis = (event.target as SVGElement).dataset?.axis;
        if (axis === undefined) return;
        drag.current = { axis: Number(axis), from: heightOf(event) };
        brushes.delete(Number(axis));
        frame.current!.setPointerCapture(event.pointerId);
        showBrushes(picture(), brushes);
      }}
      onPointerMove={(event) => {
        if (!drag.current) return;
        const ends = [drag.current.from, heightOf(event)];
        brushes.set(drag.current.axis, [Math.min(...ends), Math.max(...ends)]);
        showBrushes(picture(), brushes);
      }}
      onLostPointerCapture={() => (drag.current = undefined)}
      onKeyDown={(event) =>
        obey(event, {
          ArrowRight: () => move(1),
          ArrowLeft: () => move(-1),
          Enter: () => cursor.current >= 0 && pick(cursor.current),
          Escape: () => pick(-1),
        })
      }
    />
  );
}
