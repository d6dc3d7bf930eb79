// Who gets a key that is pressed in a view: the view, or the JupyterLab around it.

/** Saving, running the cell, and commands such as the palette's. */
function isForJupyter({ key, ctrlKey, metaKey, shiftKey }: KeyboardEvent): boolean {
  const accel = ctrlKey || metaKey;
  return key === "Enter" ? accel || shiftKey : accel && (shiftKey || key === "s");
}

export function claimKeys(root: HTMLElement, signal: AbortSignal): void {
  const first = { capture: true, signal };
  // Otherwise JupyterLab takes the arrows and letters for its own commands, such as deleting a cell.
  addEventListener(
    "keydown",
    (event) => {
      const { target } = event;
      if (target instanceof Element && root.contains(target)) {
        target.toggleAttribute("data-lm-suppress-shortcuts", !isForJupyter(event));
      }
    },
    first,
  );
  // It also cancels Enter anywhere in a cell, so that a field would never commit its value.
  root.addEventListener(
    "beforeinput",
    (event) => event.inputType === "insertLineBreak" && event.stopPropagation(),
    first,
  );
}
