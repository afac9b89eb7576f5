// Size and installation of the npm package.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { build } from "vite";
import {
  MAX_MISMATCH,
  ROOT,
  waitForViewerEvent,
  launchBrowser,
  computeMismatch,
  openPage,
  renderWithCli,
  createTempDirectory,
  startServer,
  waitForScreenshot,
} from "./support.js";

test("the element is at most 1.5 MB gzipped", (context) => {
  const sizes = ["js", "wasm"].map(
    (extension) => gzipSync(readFileSync(`${ROOT}dist/inei-viewer.${extension}`)).length,
  );
  context.diagnostic(`script and wasm: ${sizes.join(" + ")} bytes`);
  context.diagnostic(
    `decoders, fetched on demand: ${gzipSync(readFileSync(`${ROOT}dist/inei-codecs.wasm`)).length} bytes`,
  );
  assert(sizes[0] + sizes[1] <= 1_500_000);
});

test("the tarball works from a script tag, a bundler and TypeScript", async (context) => {
  const directory = createTempDirectory(context);
  const runCommand = (program, ...args) =>
    execFileSync(program, args, {
      cwd: directory,
      encoding: "utf8",
      stdio: ["ignore", "pipe", "inherit"],
    }).trim();
  writeFileSync(`${directory}/package.json`, '{ "type": "module" }');
  runCommand(
    "npm",
    "install",
    "--offline",
    "--no-audit",
    runCommand("npm", "pack", "--silent", `${ROOT}dist`),
  );
  cpSync(`${ROOT}examples/assets`, `${directory}/public`, { recursive: true });
  writeFileSync(
    `${directory}/index.html`,
    '<body style="margin: 0"><script type="module" src="main.ts"></script>',
  );
  writeFileSync(
    `${directory}/main.ts`,
    `import "inei-viewer";
    const viewer = Object.assign(document.createElement("inei-viewer"), { src: "/fern.obj" });
    viewer.addEventListener("load", (event) => (document.title = event.detail.triangles.toFixed()));
    viewer.style.cssText = "width: 320px; height: 200px";
    document.body.append(viewer);`,
  );
  runCommand(`${ROOT}web/node_modules/.bin/tsc`, "--strict", "--noEmit", "--module", "nodenext", "main.ts");
  runCommand("node", "--input-type=module", "--eval", 'import "inei-viewer"');
  await build({ root: directory, logLevel: "silent" });

  const [browser, server, cdnServer] = await Promise.all([
    launchBrowser("webgl2"),
    startServer({ "/": `${directory}/dist` }),
    startServer({ "/": directory }),
  ]);
  context.after(() => Promise.all([browser.close(), server.close(), cdnServer.close()]));
  const expected = renderWithCli(context, "examples/assets/fern.obj");
  const matchesExpected = (image) => computeMismatch(image, expected) < MAX_MISMATCH;

  const bundlerPage = await browser.newPage();
  await bundlerPage.goto(`${server.url}/index.html`);
  await waitForScreenshot(bundlerPage, "the bundled page renders the model", matchesExpected);

  const script = `${cdnServer.url}/node_modules/inei-viewer/inei-viewer.js`;
  const scriptTagPage = await openPage(browser, server, '<inei-viewer src="fern.obj"></inei-viewer>', {
    script,
  });
  assert.equal((await waitForViewerEvent(scriptTagPage)).type, "load");
  await waitForScreenshot(scriptTagPage, "the cross-origin script renders the model", matchesExpected);
});
