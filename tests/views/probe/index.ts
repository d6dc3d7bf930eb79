// A front end that uses each part of the base view once.
import { button, defineView, exportButtons, html } from "../../../extension/src/widgets/common";

export default defineView(async (view) => {
  const label = html("h3");
  const answer = html("output");
  const child = html("div");
  const show = (value: unknown) => (answer.textContent = String(value));
  const echo = view.latest("echo", show);
  view.watch<string>("label", (text) => (label.textContent = text));
  view.on("news", show);
  view.el.append(
    label,
    answer,
    html("input", { onchange: (event: Event) => show((event.target as HTMLInputElement).value) }),
    button("Count", async () => {
      const { counts } = await view.request<{ counts: Float64Array }>("count", { to: 3, by: 1 });
      show(`${counts.constructor.name} ${counts}`);
    }),
    button("Rename", () => view.set({ label: "renamed" })),
    button("Refuse", () => view.request("refuse")),
    button("Spin", () => view.request("spin")),
    button("Close", () => view.request("close")),
    button("Drag", () => Array.from({ length: 100 }, (_, value) => echo({ value }))),
    exportButtons(view),
    child,
  );
  if (view.get("child")) await view.embed(view.get("child"), child);
});
