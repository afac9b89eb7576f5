// Bundles the output of `cargo xtask web` into ../dist, the npm package.

import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { drawing_options, initSync, reading_options } from "./generated/inei_web.js";

const commonOptions = { bundle: true, minify: true, target: "es2022" };
await rm("../dist", { recursive: true, force: true });

// The worker is inlined in the bundle, because a page cannot start a worker from a cross-origin URL.
const workerBundle = await build({
  ...commonOptions,
  entryPoints: ["src/worker/main.ts"],
  format: "iife",
  write: false,
});
// `observedAttributes` is read before any WebAssembly is fetched, so the option names are inlined too.
initSync({ module: await readFile("generated/inei_web_bg.wasm") });
await build({
  ...commonOptions,
  entryPoints: { "inei-viewer": "src/inei-viewer.ts", "playground/playground": "playground/playground.ts" },
  format: "esm",
  define: {
    WORKER_SOURCE: JSON.stringify(workerBundle.outputFiles[0].text),
    LOAD_ATTRIBUTES: JSON.stringify(reading_options()),
    RENDER_ATTRIBUTES: JSON.stringify(drawing_options()),
  },
  outdir: "../dist",
});

const copiedFiles = {
  "generated/inei_web_bg.wasm": "inei-viewer.wasm",
  "generated/inei_web_codecs_bg.wasm": "inei-codecs.wasm",
  "generated/inei_playground_bg.wasm": "playground/playground.wasm",
  "playground/index.html": "playground/index.html",
  "playground/playground.css": "playground/playground.css",
  "../examples": "playground/examples",
  "../docs/web.md": "README.md",
  "../LICENSE-MIT": "LICENSE-MIT",
  "../LICENSE-APACHE": "LICENSE-APACHE",
};
for (const [source, destination] of Object.entries(copiedFiles)) {
  await cp(source, `../dist/${destination}`, { recursive: true });
}

const cargoManifest = await readFile("../Cargo.toml", "utf8");
const packageManifest = {
  name: "inei-viewer",
  version: /^version = "(.*)"/m.exec(cargoManifest)[1],
  description: "A lit, shadowed 3D model on a web page, in two lines",
  license: "MIT OR Apache-2.0",
  type: "module",
  main: "inei-viewer.js",
  types: "types/inei-viewer.d.ts",
  files: ["inei-viewer.js", "inei-viewer.wasm", "inei-codecs.wasm", "types", "LICENSE-*"],
};
await writeFile("../dist/package.json", JSON.stringify(packageManifest, null, 2) + "\n");
