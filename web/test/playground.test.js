// End-to-end tests of the playground page.

import assert from "node:assert/strict";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { PNG } from "pngjs";
import {
  MAX_MISMATCH,
  TRIANGLE_OBJ,
  countDominantPixels,
  launchBrowser,
  computeMismatch,
  createSolidColorPng,
  renderWithCli,
  createTempDirectory,
  startServer,
  waitForScreenshot,
} from "./support.js";

let browser, server;
before(async () => ([browser, server] = await Promise.all([launchBrowser("webgl2"), startServer()])));
after(() => Promise.all([browser.close(), server.close()]));

async function openPlayground(context) {
  const page = await browser.newPage({ viewport: { width: 900, height: 600 } });
  context.after(() => page.close());
  await page.goto(`${server.url}/dist/playground/index.html`);
  await waitForScreenshot(
    page,
    "the first example is rendered",
    (image) => countDominantPixels(image, 0) > 300,
    "canvas",
  );
  return page;
}

async function clickAndDownload(page, buttonName) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: buttonName }).click(),
  ]);
  return download.path();
}

test("each example renders its scene", async (context) => {
  const page = await openPlayground(context);
  for (const name of ["shading", "three-spots", "transparency", "shadow-map", "projector"]) {
    await page.getByRole("button", { name: "Next" }).click();
    for (let retryCount = 0; ; retryCount++) {
      const image = PNG.sync.read(readFileSync(await clickAndDownload(page, "Save picture")));
      if (
        computeMismatch(
          image,
          renderWithCli(context, `examples/${name}.toml`, "--size", `${image.width}x${image.height}`),
        ) < MAX_MISMATCH
      ) {
        break;
      }
      assert(retryCount < 30, `${name} was not rendered after 30 retries`);
      await page.waitForTimeout(500);
    }
  }
});

test("a directory opens without network requests, and the saved scene reproduces the saved image", async (context) => {
  const [page, directory] = [await openPlayground(context), createTempDirectory(context)];
  mkdirSync(`${directory}/Maps`);
  const files = {
    "<b>triangle.obj": TRIANGLE_OBJ,
    "triangle.mtl": "newmtl surface\nmap_Kd maps\\surface.png\n",
    "Maps/Surface.png": createSolidColorPng(0, 255, 0),
  };
  Object.entries(files).forEach(([name, contents]) => writeFileSync(`${directory}/${name}`, contents));
  const initialRequestCount = server.requests.length;
  await page.locator("#folder").setInputFiles(directory);
  const initialImage = await waitForScreenshot(
    page,
    "the triangle is rendered",
    (image) => countDominantPixels(image, 1) > 10_000,
    "canvas",
  );
  assert.match(await page.locator("option:checked").innerText(), /<b>triangle\.obj$/);

  await page.mouse.move(200, 300);
  await page.mouse.down();
  await page.mouse.move(140, 310, { steps: 6 });
  await page.mouse.up();
  await waitForScreenshot(
    page,
    "the camera has orbited",
    (image) => computeMismatch(image, initialImage) > 0.01,
    "canvas",
  );
  await page.waitForTimeout(1000);
  const image = PNG.sync.read(readFileSync(await clickAndDownload(page, "Save picture")));
  copyFileSync(await clickAndDownload(page, "Save scene"), `${directory}/saved.toml`);
  assert(
    computeMismatch(
      image,
      renderWithCli(context, `${directory}/saved.toml`, "--size", `${image.width}x${image.height}`),
    ) < MAX_MISMATCH,
  );
  assert.equal(server.requests.length, initialRequestCount);
});

test("a dropped file opens", async (context) => {
  const page = await openPlayground(context);
  const dataTransfer = await page.evaluateHandle(() => {
    const transfer = new DataTransfer();
    transfer.items.add(
      new File(['[[object]]\nshape = { type = "sphere" }\nmaterial = { diffuse = "lime" }'], "sphere.toml"),
    );
    return transfer;
  });
  await page.dispatchEvent("canvas", "drop", { dataTransfer });
  await waitForScreenshot(
    page,
    "the sphere is rendered",
    (image) => countDominantPixels(image, 1) > 10_000,
    "canvas",
  );
});
