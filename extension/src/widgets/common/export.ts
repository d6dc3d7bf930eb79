import { button, html, svg } from "./dom";
import type { View } from "./view";

const PNG_SCALE = 2;
const LONGEST_PNG_SIDE = 8192;

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** An address for an <img>, where an SVG can neither run scripts nor load anything. */
export function svgAddress(text: string): string {
  return `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
}

export async function svgToPng(text: string): Promise<Blob> {
  const image = html("img", { src: svgAddress(text) });
  await image.decode();
  const scale = Math.min(PNG_SCALE, LONGEST_PNG_SIDE / Math.max(image.width, image.height));
  const canvas = new OffscreenCanvas(
    Math.ceil(image.width * scale),
    Math.ceil(image.height * scale),
  );
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

function fullScreenButton(view: View): HTMLElement {
  const root = view.el.closest(".al-view")!;
  const toggle = () =>
    document.fullscreenElement === root ? document.exitFullscreen() : root.requestFullscreen();
  const enlarge = button("", () => view.attempt(toggle), {
    class: "al-button al-enlarge",
    "aria-label": "Full screen",
    title: "Full screen",
    hidden: !document.fullscreenEnabled,
  });
  const corners = svg("path", { d: "M1 4V1h3M7 1h3v3M10 7v3H7M4 10H1V7" });
  enlarge.append(svg("svg", { viewBox: "0 0 11 11", "aria-hidden": true }, corners));
  return enlarge;
}

/**
 * Buttons that project and download the view. The picture is Python's `to_svg()` unless one is
 * given.
 */
export function exportButtons(
  view: View,
  picture: () => string | Promise<string> = () => view.request<string>("to_svg"),
): HTMLElement {
  const formats: Record<string, () => Promise<Blob>> = {
    SVG: async () => new Blob([await picture()], { type: "image/svg+xml" }),
    PNG: async () => svgToPng(await picture()),
  };
  if (!view.offline) {
    formats.HTML = async () =>
      new Blob([await view.request<string>("to_html")], { type: "text/html" });
  }
  const save = async (format: string) => {
    const stem = view.get<string>("title").replace(/[^\p{L}\p{N}]+/gu, "-");
    download(`${stem}.${format.toLowerCase()}`, await formats[format]());
  };
  return html(
    "span",
    { class: "al-group", role: "group", "aria-label": "Export" },
    fullScreenButton(view),
    Object.keys(formats).map((format) =>
      button(format, () => view.attempt(() => save(format)), { title: `Download as ${format}` }),
    ),
  );
}
