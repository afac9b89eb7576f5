// Renders frames to bitmaps with WebGPU, WebGL2 or the CPU, depending on browser support.

import { Canvas, type Stage } from "../../generated/inei_web.js";
import type { GraphicsApi, FrameRequest } from "../messages";

interface GpuContext {
  api: GraphicsApi;
  offscreenCanvas: OffscreenCanvas;
  canvas: Canvas;
  isLost: () => boolean;
  /** Resolves when all submitted GPU work has completed. */
  waitForIdle: () => Promise<unknown>;
}

export class Viewport {
  private gpu: Promise<GpuContext | undefined> | undefined;

  constructor(private onDeviceLost: () => void) {}

  /** Creates the GPU context ahead of the first frame, unless the options rule out GPU rendering. */
  prepareGpu(renderer: Stage): Promise<GpuContext | undefined> | undefined {
    if (renderer.wants_gpu(false)) {
      this.gpu ??= this.createGpuContext(true)
        .catch(() => this.createGpuContext(false))
        .catch(() => undefined);
    }
    return this.gpu;
  }

  async renderFrame(
    renderer: Stage,
    request: FrameRequest,
  ): Promise<{ bitmap: ImageBitmap; api: GraphicsApi }> {
    let gpu = await this.prepareGpu(renderer);
    if (gpu?.isLost()) {
      gpu.canvas.free();
      this.gpu = undefined;
      gpu = await this.prepareGpu(renderer);
    }
    gpu = gpu && renderer.wants_gpu(gpu.canvas.is_software()) ? gpu : undefined;

    const scale = Math.min(1, (gpu?.canvas.longest_side() ?? 8192) / Math.max(request.width, request.height));
    const scaleDimension = (dimension: number) => Math.max(1, Math.floor(dimension * scale));
    const [width, height] = [scaleDimension(request.width), scaleDimension(request.height)];
    renderer.resize(width, height);
    const { cameraDelta } = request;
    if (cameraDelta?.reset) {
      renderer.reset();
    } else if (cameraDelta) {
      renderer.steer(...cameraDelta.orbit, ...cameraDelta.pan, cameraDelta.zoom);
    }

    if (!gpu) {
      const pixels = new Uint8ClampedArray(renderer.draw(request.elapsedSeconds).buffer as ArrayBuffer);
      return { bitmap: await createImageBitmap(new ImageData(pixels, width, height)), api: "cpu" };
    }
    try {
      renderer.draw_on(gpu.canvas, request.elapsedSeconds);
      const bitmap = gpu.offscreenCanvas.transferToImageBitmap();
      // Without this wait, frames would queue up on a slow device and increase input latency.
      await gpu.waitForIdle();
      return { bitmap, api: gpu.api };
    } catch (error) {
      if (!gpu.isLost()) {
        throw error;
      }
      return this.renderFrame(renderer, { ...request, cameraDelta: undefined });
    }
  }

  private async createGpuContext(useWebGpu: boolean): Promise<GpuContext> {
    if (useWebGpu && !(await navigator.gpu.requestAdapter())) {
      throw new Error("no WebGPU adapter");
    }
    const offscreenCanvas = new OffscreenCanvas(1, 1);
    const canvas = await Canvas.open(offscreenCanvas, useWebGpu);
    const device = useWebGpu
      ? (offscreenCanvas.getContext("webgpu") as GPUCanvasContext).getConfiguration()?.device
      : undefined;
    if (device) {
      let lost = false;
      void device.lost.then(() => {
        lost = true;
        this.onDeviceLost();
      });
      return {
        api: "webgpu",
        offscreenCanvas,
        canvas,
        isLost: () => lost,
        waitForIdle: () => device.queue.onSubmittedWorkDone(),
      };
    }
    const gl = offscreenCanvas.getContext("webgl2") as WebGL2RenderingContext;
    offscreenCanvas.addEventListener("webglcontextlost", this.onDeviceLost);
    return {
      api: "webgl2",
      offscreenCanvas,
      canvas,
      isLost: () => gl.isContextLost(),
      waitForIdle: () => waitForGlIdle(gl),
    };
  }
}

async function waitForGlIdle(gl: WebGL2RenderingContext): Promise<void> {
  const fence = gl.fenceSync(gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
  gl.flush();
  while (fence && gl.clientWaitSync(fence, 0, 0) === gl.TIMEOUT_EXPIRED) {
    await new Promise((resolve) => setTimeout(resolve, 1));
  }
  gl.deleteSync(fence);
}
