import { outputsPlugin } from "./outputs";
import { workspacePlugin } from "./workspace";

export default [outputsPlugin, workspacePlugin];
