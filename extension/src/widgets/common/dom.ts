// Elements are built from values, never parsed from markup, so users' text stays text.

export type Child = Node | string | number | null | undefined | false;
/** Keys such as `onclick` take a listener. False, null and undefined leave an attribute out. */
export type Attributes = Record<
  string,
  string | number | boolean | null | undefined | ((event: never) => unknown)
>;

export function setAttributes<E extends Element>(element: E, attributes: Attributes): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), value as EventListener);
    } else if (value === null || value === undefined) {
      element.removeAttribute(name);
    } else if (typeof value === "boolean" && !name.startsWith("aria-")) {
      element.toggleAttribute(name, value);
    } else {
      element.setAttribute(name, String(value));
    }
  }
  return element;
}

/** Replace an element's children. A child may be an array, of any length. */
export function fill<E extends Element>(element: E, ...children: (Child | Child[])[]): E {
  element.replaceChildren();
  for (const child of children.flat()) {
    if (child === null || child === undefined || child === false) continue;
    element.append(typeof child === "number" ? String(child) : child);
  }
  return element;
}

export function html<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: (Child | Child[])[]
): HTMLElementTagNameMap[K] {
  return fill(setAttributes(document.createElement(tag), attributes), ...children);
}

export function svg<K extends keyof SVGElementTagNameMap>(
  tag: K,
  attributes: Attributes = {},
  ...children: (Child | Child[])[]
): SVGElementTagNameMap[K] {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  return fill(setAttributes(element, attributes), ...children);
}

export function button(
  label: string,
  onclick: (event: MouseEvent) => unknown,
  attributes: Attributes = {},
): HTMLButtonElement {
  return html("button", { type: "button", class: "al-button", onclick, ...attributes }, label);
}

export function prefersReducedMotion(): boolean {
  return matchMedia("(prefers-reduced-motion: reduce)").matches;
}
