// Bundles each src/widgets/<name>/index.ts into ../atlaslab/views/static/<name>.js and .css.
//   node build.mjs            every widget, and the page that hosts them offline
//   node build.mjs explorer   only the named ones
//   node build.mjs --plugin   the JupyterLab plug-in, into lib/ for jupyter-builder
import { globSync } from "glob";
import { build } from "esbuild";
import { basename, dirname } from "node:path";

const wanted = process.argv.slice(2);
const shared = {
  absWorkingDir: import.meta.dirname,
  bundle: true,
  format: "esm",
  target: "es2022",
};

function widgetEntries() {
  const found = globSync("src/widgets/*/index.{ts,tsx}", {
    cwd: import.meta.dirname,
    ignore: "src/widgets/common/*",
  });
  const all = Object.fromEntries(found.map((path) => [basename(dirname(path)), path]));
  all.offline = "src/host/offline.ts";
  const unknown = wanted.find((name) => !(name in all));
  if (unknown) throw new Error(`There is no src/widgets/${unknown}/index.ts.`);
  return wanted.length ? Object.fromEntries(wanted.map((name) => [name, all[name]])) : all;
}

await build(
  wanted.includes("--plugin")
    ? {
        ...shared,
        entryPoints: { plugin: "src/plugin/index.ts" },
        outdir: "lib",
        packages: "external",
        loader: { ".css": "text", ".svg": "text" },
      }
    : { ...shared, entryPoints: widgetEntries(), outdir: "../atlaslab/views/static", minify: true },
);
