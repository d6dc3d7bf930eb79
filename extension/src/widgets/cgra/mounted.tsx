/** An element that something other than preact looks after. */
export function Mounted({ el, ...attributes }: { el: HTMLElement; class: string }) {
  const adopt = (parent: HTMLElement | null) => {
    if (parent && el.parentNode !== parent) parent.append(el);
  };
  return <div {...attributes} ref={adopt} />;
}
