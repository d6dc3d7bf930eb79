// The colours are shared with Python, so that static pictures match the live views.
import palette from "../../../../atlaslab/views/palette.json";

/** A colour for the i-th of several things: Okabe and Ito's colour-blind-safe set, extended. */
export function categoryColour(index: number): string {
  return palette.categories[index % palette.categories.length];
}

/** A colour for an amount from 0 to 1. It darkens steadily, so it reads without hue. */
export function heatColour(amount: number): string {
  const last = palette.heat.length - 1;
  return palette.heat[Math.round(Math.min(1, Math.max(0, amount)) * last)];
}

/** `colour` thinned with the theme's background, as a fill that text stays legible on. */
export function tint(colour: string, strength = 0.15): string {
  return `color-mix(in srgb, ${colour} ${Math.round(strength * 100)}%, var(--al-bg))`;
}
