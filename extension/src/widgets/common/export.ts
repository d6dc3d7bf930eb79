import { button, html } from "./dom";
import type { View } from "./view";

const PNG_SCALE = 2;
const LONGEST_PNG_SIDE = 8192;
// What a picture needs in order to look the same away from the page's style sheets.
const PAINT =
  `fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray stroke-linecap opacity
   stroke-linejoin display visibility font-family font-size font-weight font-style text-anchor
   dominant-baseline paint-order white-space marker-end transform`.split(/\s+/);

export function download(name: string, content: Blob): void {
  const href = URL.createObjectURL(content);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** An <svg> on the page as a file of its own, in the colours that it has now. */
export function serialiseSvg(picture: SVGSVGElement): string {
  const copy = picture.cloneNode(true) as SVGSVGElement;
  const copies = copy.querySelectorAll<SVGElement>("*");
  picture.querySelectorAll("*").forEach((original, index) => {
    const style = getComputedStyle(original);
    for (const property of PAINT) {
      const value = style.getPropertyValue(property);
      // "none" would override a transform attribute, which some browsers leave out of the style.
      if (property !== "transform" || value !== "none") {
        copies[index].style.setProperty(property, value);
      }
    }
  });
  const box = picture.viewBox.baseVal?.width ? picture.viewBox.baseVal : undefined;
  copy.setAttribute("width", String(box?.width ?? picture.clientWidth));
  copy.setAttribute("height", String(box?.height ?? picture.clientHeight));
  const backdrop = getComputedStyle(picture.closest(".al-view") ?? picture).backgroundColor;
  copy.setAttribute("style", `background: ${backdrop}`);
  return new XMLSerializer().serializeToString(copy);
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

/** Buttons that download the view. The picture is Python's `to_svg()` unless one is given. */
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
    Object.keys(formats).map((format) =>
      button(format, () => view.attempt(() => save(format)), { title: `Download as ${format}` }),
    ),
  );
}
