import { h, render } from "preact";
import { defineView } from "../common";
import "../panes/panes.css";
import { Explorer } from "./explorer";
import "./explorer.css";
import "./controls.css";
import "./tables.css";

export default defineView((view) => {
  render(h(Explorer, { view }), view.el);
  view.signal.addEventListener("abort", () => render(null, view.el));
});
