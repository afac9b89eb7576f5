import { CameraControls } from "./camera-controls";
import {
  type GraphicsApi,
  type Attributes,
  type WorkerResponse,
  type SceneInfo,
  type ModuleName,
  type WorkerRequest,
  getErrorMessage,
} from "./messages.js";
import { compileModule } from "./modules";
import { ShadowDom } from "./shadow-dom";

/** Source of the worker bundle, inlined by build.js. */
declare const WORKER_SOURCE: string;

/** Options of `inei render` whose change requires a reload. Inlined by build.js. */
declare const LOAD_ATTRIBUTES: string[];
/** Options whose change only requires a new frame. Inlined by build.js. */
declare const RENDER_ATTRIBUTES: string[];

/** The `detail` of a `load` event. */
export interface LoadDetail extends SceneInfo {
  api: GraphicsApi;
}

export interface IneiViewerEventMap extends HTMLElementEventMap {
  /** Fired when the first frame of a file is displayed. */
  load: CustomEvent<LoadDetail>;
  /** Fired on failure. The element also displays `message` instead of the frame. */
  error: ErrorEvent;
}

let workerUrl: string | undefined;

// HTMLElement is undefined in server-side rendering, where importing this module must not throw.
const BaseElement = globalThis.HTMLElement ?? (Object as unknown as typeof HTMLElement);

/** An interactive 3D model viewer with lighting and shadows: `<inei-viewer src="model.glb">`. */
export class IneiViewer extends BaseElement {
  static observedAttributes = ["src", "alt", "paused", ...LOAD_ATTRIBUTES, ...RENDER_ATTRIBUTES];

  #shadowDom = new ShadowDom(this);
  #controls = new CameraControls(this.#shadowDom.canvas, () => this.#invalidate());
  #observerAbortController: AbortController | undefined;
  #worker: Worker | undefined;
  #sceneInfo: SceneInfo | undefined;
  #loadEventDispatched = false;
  #isVisible = false;
  /** Whether the displayed frame is out of date. */
  #isDirty = true;
  #isFramePending = false;
  /** Animation time played so far. */
  #elapsedSeconds = 0;
  /** Timestamp of the last frame request in seconds, while the animation is playing. */
  #lastFrameTime: number | undefined;

  /** URL of a model or scene file. */
  get src(): string {
    return this.getAttribute("src") ?? "";
  }
  set src(value: string) {
    this.setAttribute("src", value);
  }

  /** Text alternative for assistive technology. */
  get alt(): string {
    return this.getAttribute("alt") ?? "";
  }
  set alt(value: string) {
    this.setAttribute("alt", value);
  }

  /** Whether animation playback is paused. */
  get paused(): boolean {
    return this.hasAttribute("paused");
  }
  set paused(value: boolean) {
    this.toggleAttribute("paused", value);
  }

  /** Undoes the user's orbiting, panning and zooming. */
  resetCamera(): void {
    this.#controls.reset();
  }

  declare addEventListener: (<K extends keyof IneiViewerEventMap>(
    type: K,
    listener: (this: IneiViewer, event: IneiViewerEventMap[K]) => unknown,
    options?: boolean | AddEventListenerOptions,
  ) => void) &
    HTMLElement["addEventListener"];

  connectedCallback(): void {
    this.#observerAbortController = new AbortController();
    const { signal } = this.#observerAbortController;
    const resizeObserver = new ResizeObserver(() => this.#invalidate());
    const intersectionObserver = new IntersectionObserver(
      (entries) => {
        this.#isVisible = entries.at(-1)?.isIntersecting ?? false;
        this.#update();
      },
      { rootMargin: "200px" },
    );
    for (const observer of [resizeObserver, intersectionObserver]) {
      observer.observe(this);
      signal.addEventListener("abort", () => observer.disconnect());
    }
    const watchPixelRatio = () => {
      const query = matchMedia(`(resolution: ${devicePixelRatio}dppx)`);
      query.addEventListener("change", watchPixelRatio, { once: true, signal });
      this.#invalidate();
    };
    watchPixelRatio();
  }

  disconnectedCallback(): void {
    this.#observerAbortController?.abort();
    this.#isVisible = false;
    // Deferred, so that an element that is moved within the DOM keeps its model.
    queueMicrotask(() => this.isConnected || this.#unload());
  }

  attributeChangedCallback(name: string, oldValue: string | null, newValue: string | null): void {
    if (name === "alt") {
      this.#shadowDom.canvas.ariaLabel = newValue;
    } else if (oldValue !== newValue) {
      if (name === "src" || LOAD_ATTRIBUTES.includes(name) || (name === "backend" && !this.#sceneInfo)) {
        this.#unload();
      } else if (name === "time") {
        this.#elapsedSeconds = 0;
      }
      this.#invalidate();
    }
  }

  /** Terminates the worker, which frees the model's memory and the GPU device. */
  #unload(): void {
    this.#worker?.terminate();
    this.#worker = this.#sceneInfo = this.#lastFrameTime = undefined;
    this.#loadEventDispatched = this.#isFramePending = false;
    this.#elapsedSeconds = 0;
    this.#controls.takeDelta();
    this.#shadowDom.showFrame(null);
  }

  #invalidate(): void {
    this.#isDirty = true;
    queueMicrotask(() => this.#update());
  }

  /** Starts a load or requests a frame if needed. Idle while off screen or up to date. */
  #update(): void {
    if (!this.#isVisible) {
      this.#lastFrameTime = undefined;
    } else if (!this.#worker && this.src) {
      this.#load();
    } else if (this.#sceneInfo && this.#isDirty && !this.#isFramePending) {
      this.#requestFrame();
    }
  }

  #load(): void {
    workerUrl ??= URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
    const worker = (this.#worker = new Worker(workerUrl));
    const handleMessage = (message: WorkerResponse) =>
      worker === this.#worker && this.#handleMessage(message);
    worker.onmessage = ({ data }) => handleMessage(data);
    worker.onerror = () =>
      handleMessage({
        type: "error",
        message: "The viewer's worker did not start. A content security policy must allow worker-src blob:.",
      });
    this.#shadowDom.showProgress(0);
    // `backend` lets the worker create a GPU device during the download. The other render attributes
    // are sent per frame, so changing them does not restart the load.
    const attributes = this.#collectAttributes([...LOAD_ATTRIBUTES, "backend"]);
    this.#sendMessage({ type: "load", src: this.src, baseUrl: this.baseURI, attributes });
    this.#sendModule("viewer");
  }

  #sendModule(name: ModuleName): void {
    const worker = this.#worker;
    compileModule(name).then(
      (module) => worker?.postMessage({ type: "module", name, module } satisfies WorkerRequest),
      (error) =>
        worker === this.#worker && this.#handleMessage({ type: "error", message: getErrorMessage(error) }),
    );
  }

  #requestFrame(): void {
    const now = performance.now() / 1000;
    this.#elapsedSeconds += Math.min(now - (this.#lastFrameTime ?? now), 0.25);
    this.#lastFrameTime = this.#isPlaying() ? now : undefined;
    [this.#isDirty, this.#isFramePending] = [false, true];
    this.#sendMessage({
      type: "render",
      attributes: this.#collectAttributes(RENDER_ATTRIBUTES),
      width: Math.round(this.#shadowDom.canvas.clientWidth * devicePixelRatio),
      height: Math.round(this.#shadowDom.canvas.clientHeight * devicePixelRatio),
      elapsedSeconds: this.#elapsedSeconds,
      cameraDelta: this.#controls.takeDelta(),
    });
  }

  #isPlaying(): boolean {
    return (
      !!this.#sceneInfo?.moves && !this.paused && !matchMedia("(prefers-reduced-motion: reduce)").matches
    );
  }

  #handleMessage(message: WorkerResponse): void {
    switch (message.type) {
      case "progress":
        return this.#shadowDom.showProgress(message.fraction * 0.9);
      case "loaded":
        this.#sceneInfo = message.sceneInfo;
        message.sceneInfo.warnings.forEach((warning) => console.warn("inei-viewer: %s", warning));
        return this.#invalidate();
      case "module-request":
        return this.#sendModule(message.name);
      case "device-lost":
        return this.#invalidate();
      case "error":
        this.#isFramePending = false;
        this.#shadowDom.showError(message.message);
        return void this.dispatchEvent(new ErrorEvent("error", { message: message.message }));
      case "frame": {
        this.#shadowDom.showFrame(message.bitmap);
        // Throttle to one frame per display refresh, and none in a hidden tab.
        const worker = this.#worker;
        requestAnimationFrame(() => {
          if (worker === this.#worker) {
            [this.#isDirty, this.#isFramePending] = [this.#isDirty || this.#isPlaying(), false];
            this.#update();
          }
        });
        if (this.#sceneInfo && !this.#loadEventDispatched) {
          this.#loadEventDispatched = true;
          this.dispatchEvent(new CustomEvent("load", { detail: { ...this.#sceneInfo, api: message.api } }));
        }
      }
    }
  }

  #collectAttributes(names: string[]): Attributes {
    return names
      .filter((name) => this.hasAttribute(name))
      .map((name) => [name, this.getAttribute(name) ?? ""]);
  }

  #sendMessage(message: WorkerRequest): void {
    this.#worker?.postMessage(message);
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "inei-viewer": IneiViewer;
  }
}

if (globalThis.customElements && !customElements.get("inei-viewer")) {
  customElements.define("inei-viewer", IneiViewer);
}
