import "./theme.css";

export * from "./dom";
export * from "./export";
export * from "./format";
export * from "./palette";
export * from "./view";
