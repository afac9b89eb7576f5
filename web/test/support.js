// Test utilities: a headless Chromium, an HTTP server for the build and fixtures, and image comparison.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { PNG } from "pngjs";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const MIME_TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".wasm": "application/wasm",
};

/** Without these flags, headless Chromium supports WebGL2 but not WebGPU. */
const WEBGPU_FLAGS = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-angle=swiftshader",
];

export function launchBrowser(api) {
  const candidatePaths = process.env.PATH.split(path.delimiter).map((directory) =>
    path.join(directory, "chromium"),
  );
  const executablePath = process.env.CHROMIUM ?? candidatePaths.find(existsSync);
  assert(executablePath, "chromium not found on PATH. Run ./check to install it, or set CHROMIUM.");
  return chromium.launch({
    executablePath,
    args: ["--disable-quic", ...(api === "webgpu" ? WEBGPU_FLAGS : [])],
  });
}

/** Serves in-memory `files` by URL path, falling back to `mounts` (URL prefix to directory). */
export async function startServer(mounts = { "/dist/": `${ROOT}dist`, "/examples/": `${ROOT}examples` }) {
  const server = { files: {}, requests: [], beforeResponse: async () => {} };
  const httpServer = createServer(async (request, response) => {
    const urlPath = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    server.requests.push(request.url);
    await server.beforeResponse(urlPath);
    const prefix = Object.keys(mounts).find(
      (prefix) => urlPath.startsWith(prefix) && !urlPath.includes("/../"),
    );
    const body =
      server.files[urlPath] ??
      (prefix && (await readFile(path.join(mounts[prefix], urlPath.slice(prefix.length))).catch(() => {})));
    response.statusCode = body === undefined ? 404 : 200;
    response.setHeader("content-type", MIME_TYPES[path.extname(urlPath)] ?? "application/octet-stream");
    response.setHeader("access-control-allow-origin", "*");
    response.end(body);
  });
  await new Promise((resolve) => httpServer.listen(0, "127.0.0.1", resolve));
  server.url = `http://127.0.0.1:${httpServer.address().port}`;
  server.close = () => httpServer.close().closeAllConnections();
  return server;
}

/** Opens a page with `body`. Its `events` global records the viewers' `load` and `error` events. */
export async function openPage(browser, server, body, { script = "/dist/inei-viewer.js", ...options } = {}) {
  server.files["/index.html"] = `<!doctype html><link rel="icon" href="data:,">
    <style>body { margin: 0 } inei-viewer { width: 320px; height: 200px }</style>
    <script>
      events = [];
      for (const type of ["load", "error"])
        document.addEventListener(type, (event) => {
          if (event.target.localName === "inei-viewer") events.push({ type, message: event.message, ...event.detail });
        }, true);
    </script>
    <script type="module" src="${script}"></script>${body}`;
  const page = await browser.newPage({ viewport: { width: 660, height: 620 }, ...options });
  page.setDefaultTimeout(120_000);
  await page.goto(`${server.url}/index.html`);
  return page;
}

/** Waits for `events[index]` and returns it. */
export async function waitForViewerEvent(page, index = 0) {
  return (await page.waitForFunction((index) => globalThis.events[index], index)).jsonValue();
}

export async function takeScreenshot(page, selector = "inei-viewer") {
  return PNG.sync.read(await page.screenshot({ clip: await page.locator(selector).first().boundingBox() }));
}

/** Polls until a screenshot satisfies `predicate`, and returns that screenshot. */
export async function waitForScreenshot(page, description, predicate, selector) {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline; await page.waitForTimeout(100)) {
    const image = await takeScreenshot(page, selector);
    if (predicate(image)) {
      return image;
    }
  }
  assert.fail(`timed out waiting until ${description}`);
}

export function createTempDirectory(context) {
  const directory = mkdtempSync(path.join(tmpdir(), "inei-"));
  context.after(() => rmSync(directory, { recursive: true }));
  return directory;
}

/** Renders a reference image with the native `inei render`. */
export function renderWithCli(context, input, ...flags) {
  const output = path.join(createTempDirectory(context), "reference.png");
  const sizeFlags = flags.includes("--size") ? [] : ["--size", "320x200"];
  execFileSync(`${ROOT}target/release/inei`, ["render", input, "-o", output, ...sizeFlags, ...flags], {
    cwd: ROOT,
  });
  return PNG.sync.read(readFileSync(output));
}

/** Fraction of pixels more than 8 levels outside the range of the other image's 3×3 neighborhood. */
export function computeMismatch(a, b) {
  assert.deepEqual([a.width, a.height], [b.width, b.height]);
  const getChannel = ({ data, width, height }, x, y, channel) =>
    data[4 * (Math.max(0, Math.min(height - 1, y)) * width + Math.max(0, Math.min(width - 1, x))) + channel];
  const isOutlier = (image, other, x, y) =>
    [0, 1, 2].some((channel) => {
      const value = getChannel(image, x, y, channel);
      if (Math.abs(value - getChannel(other, x, y, channel)) <= 8) {
        return false;
      }
      const neighborhood = [-1, 0, 1].flatMap((dy) =>
        [-1, 0, 1].map((dx) => getChannel(other, x + dx, y + dy, channel)),
      );
      return value < Math.min(...neighborhood) - 8 || value > Math.max(...neighborhood) + 8;
    });
  let mismatchCount = 0;
  for (let pixelIndex = 0; pixelIndex < a.width * a.height; pixelIndex++) {
    const [x, y] = [pixelIndex % a.width, Math.floor(pixelIndex / a.width)];
    mismatchCount += isOutlier(a, b, x, y) || isOutlier(b, a, x, y);
  }
  return mismatchCount / (a.width * a.height);
}

/** Mismatch fraction below which two images are considered equal. */
export const MAX_MISMATCH = 0.005;

/** Counts pixels where `channel` (0 red, 1 green, 2 blue) is more than twice each other channel. */
export function countDominantPixels({ data }, channel, maxRatio = 0.5) {
  let pixelCount = 0;
  for (let offset = 0; offset < data.length; offset += 4) {
    pixelCount += [0, 1, 2].every(
      (other) => other === channel || data[offset + other] < data[offset + channel] * maxRatio,
    );
  }
  return pixelCount;
}

/** Encodes an opaque 1×1 PNG. */
export function createSolidColorPng(red, green, blue) {
  const png = new PNG({ width: 1, height: 1 });
  png.data.set([red, green, blue, 255]);
  return PNG.sync.write(png);
}

export const TRIANGLE_OBJ =
  "mtllib triangle.mtl\nusemtl surface\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n";
