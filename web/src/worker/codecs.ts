// Decoders that are loaded on demand. Until then, stubs record that a decoder was required.

import init, {
  decode_texture,
  draco,
  exr,
  guess_encoding,
  read_texture_header,
} from "../../generated/inei_web_codecs.js";

let wasStubCalled = false;

function throwCodecsNotLoaded(): never {
  wasStubCalled = true;
  throw new Error("the codecs module is not loaded yet");
}

Object.assign(globalThis, {
  ineiCodecs: {
    decode_texture: throwCodecsNotLoaded,
    draco: throwCodecsNotLoaded,
    exr: throwCodecsNotLoaded,
    guess_encoding: () => ((wasStubCalled = true), "windows-1252"),
    read_texture_header: throwCodecsNotLoaded,
  },
});

/** Whether a load attempt called a stub, and must be retried after `installCodecs`. */
export function areCodecsRequired(): boolean {
  return wasStubCalled;
}

export async function installCodecs(module: WebAssembly.Module): Promise<void> {
  await init({ module_or_path: module });
  Object.assign(globalThis, {
    ineiCodecs: { decode_texture, draco, exr, guess_encoding, read_texture_header },
  });
  wasStubCalled = false;
}
