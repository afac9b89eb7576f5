// The message protocol between an element and its worker.

/** Camera input since the last frame. `orbit` and `pan` are fractions of the viewport height. */
export interface CameraDelta {
  reset: boolean;
  orbit: [number, number];
  pan: [number, number];
  zoom: number;
}

/** The graphics API used for rendering. */
export type GraphicsApi = "webgpu" | "webgl2" | "cpu";

/** Summary of a loaded file. */
export interface SceneInfo {
  /** Triangle count after triangulation: n − 2 per n-gon. */
  triangles: number;
  /** Non-fatal load problems, such as a missing texture. */
  warnings: string[];
  /** Whether the scene is animated (spin, orbit or animation clip). */
  moves: boolean;
}

/** WebAssembly modules: the renderer, and the decoders that are loaded on demand. */
export type ModuleName = "viewer" | "codecs";

export type Attributes = [name: string, value: string][];

export interface FrameRequest {
  attributes: Attributes;
  width: number;
  height: number;
  /** Animation time played so far. */
  elapsedSeconds: number;
  cameraDelta: CameraDelta | undefined;
}

export type WorkerRequest =
  | { type: "load"; src: string; baseUrl: string; attributes: Attributes }
  | { type: "module"; name: ModuleName; module: WebAssembly.Module }
  | ({ type: "render" } & FrameRequest);

export type WorkerResponse =
  | { type: "progress"; fraction: number }
  | { type: "loaded"; sceneInfo: SceneInfo }
  | { type: "frame"; bitmap: ImageBitmap; api: GraphicsApi }
  | { type: "module-request"; name: ModuleName }
  | { type: "device-lost" }
  | { type: "error"; message: string };

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
