// Rendering tests, run on each graphics API.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import {
  MAX_MISMATCH,
  ROOT,
  waitForViewerEvent,
  launchBrowser,
  computeMismatch,
  openPage,
  renderWithCli,
  takeScreenshot,
  startServer,
  waitForScreenshot,
} from "./support.js";

const EXAMPLES = [
  ...readdirSync(`${ROOT}examples`).filter((name) => name.endsWith(".toml")),
  "assets/fern.obj",
];

for (const api of ["webgl2", "webgpu", "cpu"]) {
  describe(api, () => {
    let browser, server;
    before(async () => ([browser, server] = await Promise.all([launchBrowser(api), startServer()])));
    after(() => Promise.all([browser.close(), server.close()]));

    async function openViewerPage(context, src, attributes = "", options = {}) {
      const backend = api === "cpu" ? "cpu" : "gpu";
      const page = await openPage(
        browser,
        server,
        `<inei-viewer src="${src}" backend="${backend}" paused ${attributes}></inei-viewer>`,
        options,
      );
      context.after(() => page.close());
      return page;
    }

    for (const name of EXAMPLES) {
      test(`${name} matches inei render`, async (context) => {
        const page = await openViewerPage(context, `/examples/${name}`, 'time="0.8"');
        const { type, api: actualApi, warnings, message } = await waitForViewerEvent(page);
        assert.deepEqual([type, actualApi, warnings], ["load", api, []], message);
        const mismatchFraction = computeMismatch(
          await takeScreenshot(page),
          renderWithCli(context, `examples/${name}`, "--time", "0.8"),
        );
        assert(mismatchFraction < MAX_MISMATCH, `${mismatchFraction} of the pixels differ`);
      });
    }

    test("a drag orbits, and a double click resets the camera", async (context) => {
      const page = await openViewerPage(context, "/examples/shadow-map.toml", 'elevation="10"');
      await waitForViewerEvent(page);
      const initialImage = await takeScreenshot(page);
      await page.mouse.move(160, 60);
      await page.mouse.down();
      await page.mouse.move(160, 110, { steps: 5 });
      await page.mouse.up();
      // Dragging by a quarter of the viewport height orbits by one radian.
      const expectedOrbitImage = renderWithCli(context, "examples/shadow-map.toml", "--elevation", "67.296");
      await waitForScreenshot(
        page,
        "the camera has orbited",
        (image) => computeMismatch(image, expectedOrbitImage) < MAX_MISMATCH,
      );
      await page.mouse.dblclick(160, 100);
      await waitForScreenshot(
        page,
        "the camera is reset",
        (image) => computeMismatch(image, initialImage) < MAX_MISMATCH,
      );
    });

    test("a transparent background shows the page", async (context) => {
      server.files["/translucent.toml"] =
        `color_space = "display"\n[[object]]\nshape = { type = "sphere" }\nmaterial = { diffuse = "orange", opacity = 0.4 }`;
      const page = await openViewerPage(
        context,
        "/translucent.toml",
        'background="transparent" style="background: teal"',
      );
      await waitForViewerEvent(page);
      const referencePage = await openViewerPage(context, "/translucent.toml", 'background="teal"');
      await waitForViewerEvent(referencePage);
      assert(computeMismatch(await takeScreenshot(page), await takeScreenshot(referencePage)) < MAX_MISMATCH);
    });

    for (const [faultKind, contents, expectedMessage] of [
      ["missing", undefined, /missing\.obj: the server answered 404/],
      ["malformed", "v 0 0 0\nv 1 0 0\nf 1 2 7\n", /malformed\.obj, line 3/],
    ]) {
      test(`a ${faultKind} file dispatches and displays an error`, async (context) => {
        server.files[`/${faultKind}.obj`] = contents;
        const page = await openViewerPage(context, `/${faultKind}.obj`);
        const { type, message } = await waitForViewerEvent(page);
        assert.equal(type, "error");
        assert.match(message, expectedMessage);
        assert.match(await page.getByRole("alert").innerText(), expectedMessage);
      });
    }

    if (api !== "cpu") {
      test("rendering recovers from context loss", async (context) => {
        const page = await openViewerPage(context, "/examples/shading.toml");
        await waitForViewerEvent(page);
        const [worker] = page.workers();
        await worker.evaluate((api) => {
          const originalTransfer = OffscreenCanvas.prototype.transferToImageBitmap;
          OffscreenCanvas.prototype.transferToImageBitmap = function () {
            OffscreenCanvas.prototype.transferToImageBitmap = originalTransfer;
            const context = this.getContext(api);
            context.getExtension?.("WEBGL_lose_context").loseContext();
            context.getConfiguration?.().device.destroy();
            globalThis.wasLost = true;
            return originalTransfer.call(this);
          };
        }, api);
        await page.locator("inei-viewer").evaluate((viewer) => viewer.setAttribute("shading", "flat"));
        const expected = renderWithCli(context, "examples/shading.toml", "--shading", "flat");
        await waitForScreenshot(
          page,
          "rendering has recovered",
          (image) => computeMismatch(image, expected) < MAX_MISMATCH,
        );
        assert(await worker.evaluate(() => globalThis.wasLost));
        assert.equal(await page.evaluate(() => globalThis.events.length), 1);
      });
    }
  });
}
