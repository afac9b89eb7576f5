// The worker of one element. Loads and renders one file without blocking the main thread.

import init, { Stage } from "../../generated/inei_web.js";
import {
  type Attributes,
  type FrameRequest,
  type WorkerResponse,
  type ModuleName,
  type WorkerRequest,
  getErrorMessage,
} from "../messages";
import { areCodecsRequired, installCodecs } from "./codecs";
import { FileFetcher, urlToPath } from "./files";
import { Viewport } from "./viewport";

function sendMessage(message: WorkerResponse, transfer: Transferable[] = []): void {
  postMessage(message, { transfer });
}

const moduleResolvers: Partial<Record<ModuleName, (module: WebAssembly.Module) => void>> = {};

/** Resolves when the element has sent the module `name`. */
function waitForModule(name: ModuleName): Promise<WebAssembly.Module> {
  return new Promise((resolve) => (moduleResolvers[name] = resolve));
}

const wasmReady = waitForModule("viewer").then((module) => init({ module_or_path: module }));
const viewport = new Viewport(() => sendMessage({ type: "device-lost" }));
/** The WebAssembly renderer, which owns the loaded scene, its options and its camera. */
let renderer: Stage;

function applyAttributes(attributes: Attributes): void {
  renderer.configure(
    attributes.map(([name]) => name),
    attributes.map(([, value]) => value),
  );
}

async function loadScene(src: string, baseUrl: string, attributes: Attributes): Promise<void> {
  let reportedFraction = 0;
  const url = new URL(src, baseUrl);
  const fetcher = new FileFetcher(url, (fraction) => {
    if (Math.abs(fraction - reportedFraction) > 0.02) {
      sendMessage({ type: "progress", fraction: (reportedFraction = fraction) });
    }
  });
  const attributeMap = new Map(attributes);
  const [root, environment] = [attributeMap.get("root"), attributeMap.get("environment")];
  const fetches = [fetcher.fetchRequired(url, "src").then((bytes) => ({ path: urlToPath(url), bytes }))];
  if (root !== undefined) {
    attributeMap.set("root", urlToPath(new URL(root, url)));
  }
  if (environment !== undefined && environment !== "studio") {
    // The map may be cross-origin, so it gets a relative path that cannot collide with a model file's.
    const environmentUrl = new URL(environment, baseUrl);
    const path = (environmentUrl.host || "environment") + urlToPath(environmentUrl);
    attributeMap.set("environment", path);
    fetches.push(fetcher.fetchRequired(environmentUrl, "environment").then((bytes) => ({ path, bytes })));
  }
  const createRenderer = async () => {
    await wasmReady;
    renderer = new Stage(urlToPath(url));
    applyAttributes([...attributeMap]);
    void viewport.prepareGpu(renderer);
  };
  await Promise.all([Promise.all(fetches), createRenderer()]).then(([files]) =>
    files.forEach(({ path, bytes }) => renderer.supply(path, bytes)),
  );
  fetches.length = 0;
  for (let requestedPaths; (requestedPaths = renderer.load()).length > 0 || areCodecsRequired();) {
    if (areCodecsRequired()) {
      sendMessage({ type: "module-request", name: "codecs" });
      await installCodecs(await waitForModule("codecs"));
      renderer.forget();
    } else {
      await Promise.all(
        requestedPaths.map(async (path) => renderer.supply(path, await fetcher.fetchDependency(path))),
      );
    }
  }
  renderer.finish();
  sendMessage({
    type: "loaded",
    sceneInfo: { triangles: renderer.triangles(), warnings: renderer.warnings(), moves: renderer.moves() },
  });
}

async function renderFrame(request: FrameRequest): Promise<void> {
  applyAttributes(request.attributes);
  const frame = await viewport.renderFrame(renderer, request);
  sendMessage({ type: "frame", ...frame }, [frame.bitmap]);
}

onmessage = async ({ data }: MessageEvent<WorkerRequest>) => {
  try {
    if (data.type === "module") {
      moduleResolvers[data.name]?.(data.module);
    } else if (data.type === "load") {
      await loadScene(data.src, data.baseUrl, data.attributes);
    } else {
      await renderFrame(data);
    }
  } catch (error) {
    const isWasmTrap = error instanceof WebAssembly.RuntimeError;
    sendMessage({
      type: "error",
      message: isWasmTrap
        ? "The viewer stopped. The model may be too large for a browser's memory."
        : getErrorMessage(error),
    });
  }
};
