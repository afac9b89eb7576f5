// Measures time from navigation to first frame for <inei-viewer> and for three.js with OBJLoader, in
// the same Chromium process. After `cargo xtask web`:
//
//   node bench/web.mjs [--webgpu] [--backend auto|gpu|cpu] MODEL.obj...
//
// Both render 800×600 with 4× MSAA and one shadow map. Each run uses a new browser context, so
// nothing is cached, and ends when the frame's pixels have been read back.

import { readFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { ROOT, launchBrowser, startServer } from "../web/test/support.js";

const RUN_COUNT = 5;

const RESULT_SCRIPT = `<link rel="icon" href="data:,"><script>
  function recordResult(canvas, api) {
    const copy = new OffscreenCanvas(80, 60).getContext("2d");
    copy.drawImage(canvas, 0, 0, 80, 60);
    const { data } = copy.getImageData(0, 0, 80, 60);
    result = { milliseconds: performance.now(), api, blank: data.every((byte) => byte === data[0]) };
  }
</script>`;

function createIneiPage(model, backend) {
  return `${RESULT_SCRIPT}<script type="module" src="/dist/inei-viewer.js"></script>
    <inei-viewer src="${model}" backend="${backend}" style="width: 800px; height: 600px"
      onload="recordResult(this.shadowRoot.querySelector('canvas'), event.detail.api)"></inei-viewer>`;
}

function createThreePage(model, materialLibrary) {
  return `${RESULT_SCRIPT}<script type="module">
    import * as THREE from "/three.js";
    const renderer = new THREE.WebGLRenderer({ antialias: true });
    renderer.setSize(800, 600);
    renderer.shadowMap.enabled = true;
    document.body.append(renderer.domElement);

    const manager = new THREE.LoadingManager();
    const loaded = new Promise((resolve) => (manager.onLoad = resolve));
    manager.itemStart("all");
    const loader = new THREE.OBJLoader(manager);
    if (${Boolean(materialLibrary)}) loader.setMaterials((await new THREE.MTLLoader(manager).loadAsync("${materialLibrary}")));
    loader.materials?.preload();
    const object = await loader.loadAsync("${model}");
    manager.itemEnd("all");
    await loaded;

    object.traverse((child) => (child.castShadow = child.receiveShadow = true));
    const { center, radius } = new THREE.Box3().setFromObject(object).getBoundingSphere(new THREE.Sphere());
    const camera = new THREE.PerspectiveCamera(30, 800 / 600, radius, radius * 8);
    camera.position.set(0.47, 0.34, 0.81).multiplyScalar(radius * 3.5).add(center);
    camera.lookAt(center);
    const light = Object.assign(new THREE.DirectionalLight(0xffffff, 2), { castShadow: true, target: object });
    light.position.set(-1, 2, 2).multiplyScalar(radius).add(center);
    light.shadow.mapSize.set(1024, 1024);
    Object.assign(light.shadow.camera, { left: -radius, right: radius, top: radius, bottom: -radius, near: 0, far: radius * 6 });
    renderer.render(new THREE.Scene().add(object, light, new THREE.AmbientLight(0xffffff, 0.8)), camera);
    recordResult(renderer.domElement, "webgl2");
  </script>`;
}

/** Bundles only the three.js exports that `html` uses, minified, as a production site would. */
async function bundleThree(html) {
  const { build } = await import(`${ROOT}web/node_modules/esbuild/lib/main.js`);
  const names = [...new Set(html.match(/(?<=THREE\.)\w+/g))];
  const getModulePath = (name) =>
    /^(OBJ|MTL)Loader$/.test(name) ? `three/addons/loaders/${name}.js` : "three";
  const contents = names.map((name) => `export { ${name} } from "${getModulePath(name)}";`).join("\n");
  const buildResult = await build({
    stdin: { contents, resolveDir: `${ROOT}web` },
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  return buildResult.outputFiles[0].text;
}

async function measureFirstFrame(browser, url) {
  const page = await browser.newPage();
  await page.goto(url, { waitUntil: "commit" });
  const result = await (
    await page.waitForFunction("globalThis.result", undefined, { timeout: 300_000, polling: 100 })
  ).jsonValue();
  await page.close();
  if (result.blank) {
    throw new Error(`${url} rendered a blank frame`);
  }
  return result;
}

const options = { webgpu: { type: "boolean" }, backend: { type: "string", default: "auto" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const browser = await launchBrowser(values.webgpu ? "webgpu" : "webgl2");
for (const file of positionals) {
  const server = await startServer({ "/dist/": `${ROOT}dist`, "/model/": path.dirname(file) });
  const model = `/model/${path.basename(file)}`;
  const materialLibrary = /^mtllib (.*)/m.exec(readFileSync(file).subarray(0, 10_000))?.[1].trim();
  server.files["/inei.html"] = createIneiPage(model, values.backend);
  server.files["/three.html"] = createThreePage(model, materialLibrary && `/model/${materialLibrary}`);
  server.files["/three.js"] = await bundleThree(server.files["/three.html"]);
  const runs = { inei: [], three: [] };
  for (let runIndex = 0; runIndex < RUN_COUNT; runIndex++) {
    for (const [name, results] of Object.entries(runs)) {
      results.push(await measureFirstFrame(browser, `${server.url}/${name}.html`));
    }
  }
  const [ineiResult, threeResult] = Object.values(runs).map(
    (results) => results.sort((a, b) => a.milliseconds - b.milliseconds)[RUN_COUNT >> 1],
  );
  const ratio = (threeResult.milliseconds / ineiResult.milliseconds).toFixed(1);
  console.log(
    `${path.basename(file)}: ${ineiResult.milliseconds.toFixed()} ms (${ineiResult.api}) against ${threeResult.milliseconds.toFixed()} ms = ${ratio}x`,
  );
  server.close();
}
await browser.close();
