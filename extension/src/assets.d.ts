// Widgets import a style sheet for its effect; the plug-in imports its text.
declare module "*.css" {
  const text: string;
  export default text;
}
declare module "*.svg" {
  const text: string;
  export default text;
}
