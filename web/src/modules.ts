// Fetches and compiles the WebAssembly modules, which are served next to the script.

import type { ModuleName } from "./messages.js";

// Bundlers only detect assets referenced as `new URL("literal", import.meta.url)`.
const MODULE_URLS = {
  viewer: () => new URL("./inei-viewer.wasm", import.meta.url),
  codecs: () => new URL("./inei-codecs.wasm", import.meta.url),
};

const moduleCache: Partial<Record<ModuleName, Promise<WebAssembly.Module>>> = {};

/** Compiles a module once for all elements. Failures are not cached. */
export function compileModule(name: ModuleName): Promise<WebAssembly.Module> {
  return (moduleCache[name] ??= fetchAndCompile(MODULE_URLS[name]()).catch((error: unknown) => {
    moduleCache[name] = undefined;
    throw error;
  }));
}

async function fetchAndCompile(url: URL): Promise<WebAssembly.Module> {
  const response = await fetch(url);
  if (!response.ok) {
    throw new Error(
      `${response.url}: the server answered ${response.status}.\nPut it beside inei-viewer.js.`,
    );
  }
  // `compileStreaming` requires this MIME type, which some servers do not send.
  return WebAssembly.compileStreaming(
    new Response(response.body, { headers: { "content-type": "application/wasm" } }),
  );
}
