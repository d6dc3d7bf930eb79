import { heatColour } from "../common";

/** Hotter is darker on a light page and brighter on a dark one, so that it always stands out. */
export const themedHeat = (amount: number): string =>
  `light-dark(${heatColour(amount)}, color-mix(in srgb, ${heatColour(0.75 - 0.55 * amount)} ${25 + 75 * amount}%, var(--al-panel)))`;
