// The element's shadow DOM: a canvas, a progress bar and an error message.

const STYLE = `
:host { display: block; position: relative; width: 100%; aspect-ratio: 4 / 3; contain: content; }
:host([hidden]), [hidden] { display: none !important; }
canvas { position: absolute; inset: 0; width: 100%; height: 100%; cursor: grab; touch-action: pan-y; outline-offset: -2px; }
canvas:active { cursor: grabbing; }
canvas:focus { touch-action: none; }
progress { position: absolute; left: 30%; top: 50%; width: 40%; height: 10px; accent-color: #666; }
div { position: absolute; inset: 0; overflow: auto; padding: 1em; white-space: pre-wrap; overflow-wrap: anywhere;
  font: 13px/1.5 ui-monospace, monospace; color: #7a1c20; background: #fdf1f1; }
`;

export class ShadowDom {
  readonly canvas = document.createElement("canvas");
  #progress = document.createElement("progress");
  #error = document.createElement("div");

  constructor(host: HTMLElement) {
    const shadowRoot = host.attachShadow({ mode: "open" });
    const styleSheet = new CSSStyleSheet();
    styleSheet.replaceSync(STYLE);
    shadowRoot.adoptedStyleSheets = [styleSheet];
    Object.assign(this.canvas, { tabIndex: 0, role: "img", part: "canvas" });
    Object.assign(this.#progress, { hidden: true, ariaLabel: "Loading", part: "progress" });
    Object.assign(this.#error, { hidden: true, role: "alert", part: "error" });
    shadowRoot.append(this.canvas, this.#progress, this.#error);
  }

  /** Displays `bitmap` and takes ownership of it. `null` releases the current frame. */
  showFrame(bitmap: ImageBitmap | null): void {
    Object.assign(this.canvas, { width: bitmap?.width ?? 1, height: bitmap?.height ?? 1 });
    this.canvas.getContext("bitmaprenderer")?.transferFromImageBitmap(bitmap);
    this.#progress.hidden = this.#error.hidden = true;
  }

  showProgress(fraction: number): void {
    Object.assign(this.#progress, { hidden: false, value: fraction });
  }

  /** `message` may contain untrusted text from a file, so it is inserted as text, never as HTML. */
  showError(message: string): void {
    Object.assign(this.#error, { hidden: false, textContent: message });
    this.#progress.hidden = true;
  }
}
