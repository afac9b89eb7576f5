// Accumulates mouse, touch and keyboard input into camera orbit, pan and zoom deltas.

import type { CameraDelta } from "./messages";

const ARROW_KEY_DIRECTIONS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
const ZOOM_KEY_FACTORS: Record<string, number> = { "+": 1.15, "=": 1.15, "-": 1 / 1.15 };

/** Drag distance per arrow key press, as a fraction of the viewport height. */
const KEY_DRAG_STEP = 0.04;

export class CameraControls {
  #pointers = new Map<number, { x: number; y: number }>();
  #pendingDelta: CameraDelta | undefined;
  #target: HTMLElement;
  #onChange: () => void;

  constructor(target: HTMLElement, onChange: () => void) {
    [this.#target, this.#onChange] = [target, onChange];
    target.addEventListener("pointerdown", (event) => {
      target.setPointerCapture(event.pointerId);
      this.#pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    });
    target.addEventListener("pointermove", (event) => this.#handlePointerMove(event));
    target.addEventListener("lostpointercapture", (event) => this.#pointers.delete(event.pointerId));
    target.addEventListener("contextmenu", (event) => event.preventDefault());
    target.addEventListener("dblclick", () => this.reset());
    target.addEventListener("wheel", (event) => this.#handleWheel(event), { passive: false });
    target.addEventListener("keydown", (event) => this.#handleKeyDown(event));
  }

  /** Returns and clears the input accumulated since the last call. */
  takeDelta(): CameraDelta | undefined {
    const cameraDelta = this.#pendingDelta;
    this.#pendingDelta = undefined;
    return cameraDelta;
  }

  reset(): void {
    this.#beginUpdate().reset = true;
  }

  /** Calls `onChange` and returns the pending delta for modification. */
  #beginUpdate(): CameraDelta {
    this.#onChange();
    return (this.#pendingDelta ??= { reset: false, orbit: [0, 0], pan: [0, 0], zoom: 1 });
  }

  #addDrag(isPan: boolean, x: number, y: number): void {
    const accumulated = this.#beginUpdate()[isPan ? "pan" : "orbit"];
    accumulated[0] += x;
    accumulated[1] += y;
  }

  #handlePointerMove(event: PointerEvent): void {
    const previous = this.#pointers.get(event.pointerId);
    if (!previous) {
      return;
    }
    const current = { x: event.clientX, y: event.clientY };
    const otherPointer = [...this.#pointers.values()].find((pointer) => pointer !== previous);
    const scale = 1 / Math.max(1, this.#target.clientHeight) / this.#pointers.size;
    this.#addDrag(
      !!otherPointer || event.shiftKey || event.buttons !== 1,
      (current.x - previous.x) * scale,
      (current.y - previous.y) * scale,
    );
    if (otherPointer) {
      const getPinchDistance = (pointer: typeof current) =>
        Math.max(1, Math.hypot(pointer.x - otherPointer.x, pointer.y - otherPointer.y));
      this.#beginUpdate().zoom *= getPinchDistance(current) / getPinchDistance(previous);
    }
    this.#pointers.set(event.pointerId, current);
  }

  #handleWheel(event: WheelEvent): void {
    // Without focus, the wheel scrolls the page. Browsers report a touchpad pinch as Ctrl+wheel.
    if (event.ctrlKey || this.#target.matches(":focus")) {
      event.preventDefault();
      const deltaPixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.#beginUpdate().zoom *= Math.exp(
        -Math.max(-150, Math.min(150, deltaPixels * (event.ctrlKey ? 5 : 1))) / 600,
      );
    }
  }

  #handleKeyDown(event: KeyboardEvent): void {
    const [direction, zoomFactor] = [ARROW_KEY_DIRECTIONS[event.key], ZOOM_KEY_FACTORS[event.key]];
    if (
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      !(direction || zoomFactor || event.key === "Home")
    ) {
      return;
    }
    event.preventDefault();
    if (direction) {
      this.#addDrag(event.shiftKey, direction[0] * KEY_DRAG_STEP, direction[1] * KEY_DRAG_STEP);
    } else if (zoomFactor) {
      this.#beginUpdate().zoom *= zoomFactor;
    } else {
      this.reset();
    }
  }
}
