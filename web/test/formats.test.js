// glTF, MMD and environment map loading, and on-demand loading of the codecs module.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import {
  MAX_MISMATCH,
  TRIANGLE_OBJ,
  ROOT,
  countDominantPixels,
  waitForViewerEvent,
  launchBrowser,
  computeMismatch,
  openPage,
  createSolidColorPng,
  renderWithCli,
  createTempDirectory,
  takeScreenshot,
  startServer,
  waitForScreenshot,
} from "./support.js";

const MODELS_DIRECTORY = process.env.INEI_MODELS;
/** A 4×2 red environment map. */
const RED_EXR_PATH = `${ROOT}web/test/sky.exr`;
const SEEDS_DIRECTORY = `${ROOT}fuzz/seeds`;

let browser;
before(async () => (browser = await launchBrowser("webgl2")));
after(() => browser.close());

/** Opens a viewer for `name` in `directory`, and waits for its `load` or `error` event. */
async function loadModel(context, directory, name, attributes = "", files = {}) {
  const server = await startServer({ "/dist/": `${ROOT}dist`, "/models/": directory });
  Object.assign(server.files, files);
  const page = await openPage(
    browser,
    server,
    `<inei-viewer src="/models/${name}" paused ${attributes}></inei-viewer>`,
  );
  context.after(() => page.close().then(server.close));
  const viewerEvent = await waitForViewerEvent(page);
  return { page, viewerEvent, fetchedCodecs: server.requests.includes("/dist/inei-codecs.wasm") };
}

for (const [directory, name, triangles, needsCodecs] of [
  [SEEDS_DIRECTORY, "gltf/meshopt.glb", 2, false],
  [SEEDS_DIRECTORY, "gltf/draco.glb", 2, true],
  [SEEDS_DIRECTORY, "pmx/wide.pmx", 2, false],
  [SEEDS_DIRECTORY, "pmd/doll.pmd", 2, false],
  [MODELS_DIRECTORY, "gltf/CesiumMilkTruck-Draco/CesiumMilkTruck.gltf", 3624, true],
  [MODELS_DIRECTORY, "mmd/yw_test_model/yw_test_model.pmx", 3516, false],
]) {
  const skip = !existsSync(`${directory}/${name}`) && "model not found in INEI_MODELS";
  test(`${name} matches inei render`, { skip }, async (context) => {
    const { page, viewerEvent, fetchedCodecs } = await loadModel(context, directory, name, 'backend="gpu"');
    const { type, warnings, message } = viewerEvent;
    assert.deepEqual(
      [type, viewerEvent.triangles, warnings, fetchedCodecs],
      ["load", triangles, [], needsCodecs],
      message,
    );
    const mismatchFraction = computeMismatch(
      await takeScreenshot(page),
      renderWithCli(context, `${directory}/${name}`),
    );
    assert(mismatchFraction < 2 * MAX_MISMATCH, `${mismatchFraction} of the pixels differ`);
  });
}

test("attributes select the animation clip, camera, exposure and tone mapping", async (context) => {
  const options = { clip: "grow", camera: "1", time: "0.5", exposure: "0.5", "tone-mapping": "none" };
  const attributes = Object.entries(options).map(([name, value]) => `${name}="${value}"`);
  const { page, viewerEvent } = await loadModel(
    context,
    SEEDS_DIRECTORY,
    "gltf/rich.glb",
    attributes.join(" "),
  );
  assert.equal(viewerEvent.moves, true, viewerEvent.message);
  const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, value]);
  assert(
    computeMismatch(
      await takeScreenshot(page),
      renderWithCli(context, `${SEEDS_DIRECTORY}/gltf/rich.glb`, ...flags),
    ) < MAX_MISMATCH,
  );
  await page.locator("inei-viewer").evaluate((viewer) => viewer.setAttribute("camera", "side"));
  assert.match((await waitForViewerEvent(page, 1)).message, /no camera "side"/);
});

test("the environment URL resolves relative to the page", async (context) => {
  const hdrPath = `${createTempDirectory(context)}/sky.hdr`;
  const greenRgbe = Buffer.from([0, 200, 0, 128]);
  writeFileSync(
    hdrPath,
    Buffer.concat([Buffer.from("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 2\n"), greenRgbe, greenRgbe]),
  );
  const files = {
    "/sky.hdr": readFileSync(hdrPath),
    "/sky.exr": readFileSync(RED_EXR_PATH),
    "/truncated.exr": readFileSync(RED_EXR_PATH).subarray(0, 8),
  };
  const { page, fetchedCodecs } = await loadModel(
    context,
    SEEDS_DIRECTORY,
    "gltf/meshopt.glb",
    'environment="sky.hdr"',
    files,
  );
  const expected = renderWithCli(context, `${SEEDS_DIRECTORY}/gltf/meshopt.glb`, "--environment", hdrPath);
  assert(countDominantPixels(expected, 1) > 1000 && !fetchedCodecs);
  assert(computeMismatch(await takeScreenshot(page), expected) < MAX_MISMATCH);

  const exrResult = await loadModel(
    context,
    SEEDS_DIRECTORY,
    "gltf/meshopt.glb",
    'environment="sky.exr"',
    files,
  );
  const expectedExrImage = renderWithCli(
    context,
    `${SEEDS_DIRECTORY}/gltf/meshopt.glb`,
    "--environment",
    RED_EXR_PATH,
  );
  assert(
    exrResult.fetchedCodecs &&
      computeMismatch(await takeScreenshot(exrResult.page), expectedExrImage) < MAX_MISMATCH,
  );

  const truncatedResult = await loadModel(
    context,
    SEEDS_DIRECTORY,
    "gltf/meshopt.glb",
    'environment="truncated.exr"',
    files,
  );
  assert.match(truncatedResult.viewerEvent.message, /truncated\.exr: cannot read it: .*invalid/);
});

/** One red pixel as an uncompressed DDS. */
function createRedDds() {
  const header = new Uint32Array(31);
  header.set([124, 0x1007, 1, 1]);
  header.set([32, 0x40, 0, 24, 0xff, 0xff00, 0xff0000], 18);
  return Buffer.concat([Buffer.from("DDS "), Buffer.from(header.buffer), Buffer.from([255, 0, 0])]);
}

/** One red pixel as an uncompressed TIFF: the pixel at offset 8, then the directory at offset 12. */
function createRedTiff() {
  const tags = { 256: 1, 257: 1, 258: 8, 262: 2, 273: 8, 277: 3, 278: 1, 279: 3 };
  const entries = Object.entries(tags).map(([tag, value]) => [Number(tag), 3, 1, 0, value, 0]);
  return Buffer.from(
    Uint16Array.of(0x4949, 42, 12, 0, 255, 0, entries.length, ...entries.flat(), 0, 0).buffer,
  );
}

/** Asserts that a triangle whose MTL names `encodedName` fetches the codecs and is rendered red. */
async function assertRedTextureNeedsCodecs(context, encodedName, name, texture, maxRatio) {
  const files = {
    "/models/triangle.obj": TRIANGLE_OBJ,
    "/models/triangle.mtl": Buffer.concat([
      Buffer.from("newmtl surface\nmap_Kd "),
      encodedName,
      Buffer.from("\n"),
    ]),
    [`/models/${name}`]: texture,
  };
  const { page, viewerEvent, fetchedCodecs } = await loadModel(
    context,
    SEEDS_DIRECTORY,
    "triangle.obj",
    "",
    files,
  );
  assert.deepEqual([viewerEvent.warnings, fetchedCodecs], [[], true]);
  await waitForScreenshot(
    page,
    "the red texture is rendered",
    (image) => countDominantPixels(image, 0, maxRatio) > 1000,
  );
}

for (const [name, texture, maxRatio] of [
  ["red.dds", createRedDds()],
  ["red.tif", createRedTiff()],
  // Its green and blue are 0.5, which is 0.74 in sRGB.
  ["red.exr", readFileSync(RED_EXR_PATH), 0.8],
]) {
  test(`the texture ${name} is decoded on demand`, (context) =>
    assertRedTextureNeedsCodecs(context, Buffer.from(name), name, texture, maxRatio));
}

test("file names in a legacy encoding are decoded", (context) => {
  // テクスチャ, in Shift-JIS.
  const encodedName = Buffer.concat([Buffer.from("8365834e835883608383", "hex"), Buffer.from(".png")]);
  return assertRedTextureNeedsCodecs(context, encodedName, "テクスチャ.png", createSolidColorPng(255, 0, 0));
});
