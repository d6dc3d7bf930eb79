// The inside of a main-area tab: the progress and errors of a run, and then its explorer.
import { defineView, html } from "../common";

export default defineView((view) => {
  const place = html("div", { style: "height: 100%" });
  view.el.append(place);
  let shown = new AbortController();
  view.watch<string>("shown", (reference) => {
    shown.abort();
    const { signal } = (shown = new AbortController());
    if (reference) void view.attempt(() => view.embed(reference, place, signal));
  });
});
