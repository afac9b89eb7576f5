// Element lifecycle, attributes, input and resource loading.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import {
  MAX_MISMATCH,
  TRIANGLE_OBJ,
  countDominantPixels,
  waitForViewerEvent,
  launchBrowser,
  computeMismatch,
  openPage,
  createSolidColorPng,
  renderWithCli,
  takeScreenshot,
  startServer,
  waitForScreenshot,
} from "./support.js";

const FERN_PATH = "/examples/assets/fern.obj";

let browser;
before(async () => (browser = await launchBrowser("webgl2")));
after(() => browser.close());

async function openViewerPage(context, body, files = {}, options = {}) {
  const server = await startServer();
  Object.assign(server.files, files);
  server.beforeResponse = options.beforeResponse ?? server.beforeResponse;
  const page = await openPage(browser, server, body, options);
  context.after(() => page.close().then(server.close));
  return { page, server, viewer: page.locator("inei-viewer").first() };
}

/** Counts the frames presented in 500 ms, after a 1500 ms settling delay. */
function countPresentedFrames(page) {
  return page.evaluate(async () => {
    const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
    await sleep(1500);
    const { prototype } = ImageBitmapRenderingContext;
    const originalTransfer = prototype.transferFromImageBitmap;
    let frameCount = 0;
    prototype.transferFromImageBitmap = function (bitmap) {
      frameCount++;
      originalTransfer.call(this, bitmap);
    };
    await sleep(500);
    prototype.transferFromImageBitmap = originalTransfer;
    return frameCount;
  });
}

test("attributes match the CLI options and apply when changed", async (context) => {
  const { page, viewer } = await openViewerPage(
    context,
    `<inei-viewer src="${FERN_PATH}" alt="A fern"></inei-viewer>`,
  );
  await waitForViewerEvent(page);
  assert(await page.getByRole("img", { name: "A fern" }).isVisible());
  const flags = [];
  const changes = {
    azimuth: "-70",
    elevation: "50",
    background: "navy",
    up: "z",
    samples: "1",
    show: "normals",
  };
  for (const [name, value] of Object.entries(changes)) {
    await viewer.evaluate((viewer, [name, value]) => viewer.setAttribute(name, value), [name, value]);
    flags.push(`--${name}`, value);
    const expected = renderWithCli(context, FERN_PATH.slice(1), ...flags);
    await waitForScreenshot(
      page,
      `${name} is applied`,
      (image) => computeMismatch(image, expected) < MAX_MISMATCH,
    );
  }
  await viewer.evaluate((viewer) => viewer.setAttribute("samples", "3"));
  assert.match((await waitForViewerEvent(page, 2)).message, /samples="3".*expected 1 or 4/);
});

test("the canvas tracks the element size and device pixel ratio", async (context) => {
  const { page, viewer } = await openViewerPage(
    context,
    `<inei-viewer src="${FERN_PATH}"></inei-viewer>`,
    {},
    { deviceScaleFactor: 2 },
  );
  await waitForViewerEvent(page);
  await viewer.evaluate((viewer) => (viewer.style.width = "150px"));
  const expected = renderWithCli(context, FERN_PATH.slice(1), "--size", "300x400");
  await waitForScreenshot(
    page,
    "the frame is rendered at the new size",
    (image) => computeMismatch(image, expected) < MAX_MISMATCH,
  );
});

test("keyboard input and pinch gestures control the camera", async (context) => {
  const files = {
    "/sphere.toml": '[[object]]\nshape = { type = "sphere" }\nmaterial = { diffuse = "lime" }',
  };
  const { page } = await openViewerPage(context, `<inei-viewer src="/sphere.toml"></inei-viewer>`, files, {
    hasTouch: true,
  });
  await waitForViewerEvent(page);
  const initialImage = await takeScreenshot(page);
  for (const key of ["Tab", "ArrowLeft", "ArrowLeft", "-", "-", "-"]) {
    await page.keyboard.press(key);
  }
  const zoomedOutImage = await waitForScreenshot(
    page,
    "the camera has zoomed out",
    (image) => countDominantPixels(image, 1) < countDominantPixels(initialImage, 1) * 0.6,
  );
  const cdpSession = await page.context().newCDPSession(page);
  for (const [type, touchOffset] of [
    ["touchStart", 20],
    ["touchMove", 40],
    ["touchMove", 60],
  ]) {
    const touchPoints = [-touchOffset, touchOffset].map((x, id) => ({ x: 160 + x, y: 100, id }));
    await cdpSession.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
  await waitForScreenshot(
    page,
    "the camera has zoomed in",
    (image) => countDominantPixels(image, 1) > countDominantPixels(zoomedOutImage, 1) * 2,
  );
});

test("animation plays, and rendering stops when paused or off screen", async (context) => {
  const body = `<inei-viewer src="/examples/point-light.toml"></inei-viewer><div style="height: 5000px"></div>`;
  const { page, viewer } = await openViewerPage(context, body);
  assert((await waitForViewerEvent(page)).moves);
  const initialImage = await takeScreenshot(page);
  await waitForScreenshot(
    page,
    "the animation has advanced",
    (image) => computeMismatch(image, initialImage) > 0.05,
  );
  await page.evaluate(() => scrollTo(0, 3000));
  assert.equal(await countPresentedFrames(page), 0);
  await page.evaluate(() => scrollTo(0, 0));
  await waitForScreenshot(
    page,
    "the animation has resumed",
    (image) => computeMismatch(image, initialImage) > 0.05,
  );
  await viewer.evaluate((viewer) => (viewer.paused = true));
  assert.equal(await countPresentedFrames(page), 0);
});

test("multiple elements share one WebAssembly download, and removal terminates their workers", async (context) => {
  const viewerHtml = `<inei-viewer src="/examples/shading.toml" backend="gpu" style="float: left; width: 128px; height: 80px"></inei-viewer>`;
  const { page, server } = await openViewerPage(context, viewerHtml.repeat(20));
  await waitForViewerEvent(page, 19);
  const expected = renderWithCli(context, "examples/shading.toml", "--size", "128x80");
  for (const index of [1, 20]) {
    assert(computeMismatch(await takeScreenshot(page, `inei-viewer:nth-of-type(${index})`), expected) < 0.02);
  }
  assert.equal(server.requests.filter((url) => url.endsWith(".wasm")).length, 1);
  const workerClosePromises = page
    .workers()
    .map((worker) => new Promise((resolve) => worker.on("close", resolve)));
  await page.evaluate(() => document.body.replaceChildren());
  await Promise.all(workerClosePromises);
});

test("textures are fetched concurrently while a progress bar is shown", async (context) => {
  const mtl = "newmtl surface\nmap_Kd red.png\nKe 1 1 1\nmap_Ke black.png\n";
  const files = {
    "/triangle.obj": TRIANGLE_OBJ,
    "/triangle.mtl": mtl,
    "/red.png": createSolidColorPng(255, 0, 0),
    "/black.png": createSolidColorPng(0, 0, 0),
  };
  const pendingResponses = [];
  const beforeResponse = (name) =>
    name.endsWith(".png") && new Promise((release) => pendingResponses.push(release));
  const { page } = await openViewerPage(context, `<inei-viewer src="/triangle.obj"></inei-viewer>`, files, {
    beforeResponse,
  });
  await waitForScreenshot(page, "both textures are requested", () => pendingResponses.length === 2);
  assert(await page.getByRole("progressbar").isVisible());
  pendingResponses.forEach((release) => release());
  await waitForViewerEvent(page);
  assert(countDominantPixels(await takeScreenshot(page), 0) > 3000);
  assert(await page.getByRole("progressbar").isHidden());
});

test("changing attributes during a download does not restart it", async (context) => {
  const pendingResponses = [];
  const beforeResponse = (name) =>
    name === "/triangle.obj" && new Promise((release) => pendingResponses.push(release));
  const body = `<inei-viewer src="/triangle.obj" azimuth="wrong"></inei-viewer>`;
  const { page, server, viewer } = await openViewerPage(
    context,
    body,
    { "/triangle.obj": TRIANGLE_OBJ },
    { beforeResponse },
  );
  await waitForScreenshot(page, "the model is requested", () => pendingResponses.length > 0);
  await viewer.evaluate((viewer) => viewer.setAttribute("azimuth", "10"));
  await viewer.evaluate((viewer) => (viewer.paused = true));
  server.beforeResponse = () => {};
  pendingResponses.forEach((release) => release());
  assert.equal((await waitForViewerEvent(page)).type, "load");
  assert.equal(server.requests.filter((url) => url === "/triangle.obj").length, 1);
});

test("a model fetches only from its own directory and the allowed sibling directories", async (context) => {
  const names = [
    "../secret.png",
    "/secret.png",
    "%2e%2e/secret.png",
    "..%2Fsecret.png",
    "a/../../secret.png",
    "..\\secret.png",
    "x?/../../secret.png",
  ];
  const joinMappedNames = (format) => names.map(format).join("");
  const files = {
    "/site/secret.png": createSolidColorPng(255, 0, 0),
    "/secret.png": createSolidColorPng(255, 0, 0),
    "/site/textures/wood grain#1.png": createSolidColorPng(0, 0, 255),
    "/site/model/triangle.obj":
      joinMappedNames((_, index) => TRIANGLE_OBJ.replace("surface", `m${index}`)) + TRIANGLE_OBJ,
    "/site/model/triangle.mtl":
      joinMappedNames((name, index) => `newmtl m${index}\nmap_Kd ${name}\n`) +
      "newmtl surface\nmap_Kd C:\\art\\wood grain#1.png\n",
  };
  const { page, server } = await openViewerPage(
    context,
    `<inei-viewer src="/site/model/triangle.obj"></inei-viewer>`,
    files,
  );
  assert((await waitForViewerEvent(page)).warnings.length > 0);
  assert(countDominantPixels(await takeScreenshot(page), 2) > 3000);
  const disallowedRequests = server.requests.filter(
    (url) =>
      !/^\/(index\.html|dist\/|site\/(model|textures|materials)\/)/.test(url) ||
      url.includes("?") ||
      decodeURIComponent(url).includes("/../"),
  );
  assert.deepEqual(disallowedRequests, []);
});

test("markup in an error message is not parsed as HTML", async (context) => {
  const markup = "<img src=x onerror=alert(1)>";
  const { page } = await openViewerPage(context, `<inei-viewer src="/a.obj"></inei-viewer>`, {
    "/a.obj": `v 0 0 0\nf 1 ${markup}\n`,
  });
  await waitForViewerEvent(page);
  assert((await page.getByRole("alert").innerText()).includes(markup));
  assert.equal(await page.locator("img").count(), 0);
});

test("a model loads from a blob URL", async (context) => {
  const { page, viewer } = await openViewerPage(context, `<inei-viewer></inei-viewer>`);
  await viewer.evaluate(
    (viewer, text) => viewer.setAttribute("src", `${URL.createObjectURL(new Blob([text]))}#triangle.obj`),
    TRIANGLE_OBJ,
  );
  assert.equal((await waitForViewerEvent(page)).triangles, 1);
});
