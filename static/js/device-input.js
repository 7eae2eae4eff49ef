const LINE_PIXELS = 16;
const WHEEL_LIMIT = 10_000;

/** Turns what the mouse and keyboard do on the canvas into the recorder's messages. */
export class DeviceInput {
  #stroke = null;
  #held = new Map();

  /** `page` has send(message), size(), hover(point), trail(points) and claims(point). */
  constructor(canvas, page) {
    this.canvas = canvas;
    this.page = page;
    canvas.addEventListener("pointerdown", (event) => this.#down(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#end("up", event));
    canvas.addEventListener("pointercancel", (event) => this.#end("cancel", event));
    canvas.addEventListener("pointerleave", () => page.hover(null));
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.#keyDown(event));
    canvas.addEventListener("keyup", (event) => this.#keyUp(event));
    document.addEventListener("paste", (event) => this.#paste(event));
  }

  #place(event) {
    const box = this.canvas.getBoundingClientRect();
    const size = this.page.size();
    const x = Math.floor(((event.clientX - box.left) * size[0]) / box.width);
    const y = Math.floor(((event.clientY - box.top) * size[1]) / box.height);
    return { x, y, size };
  }

  #send(event, message) {
    // Not since page load: times must keep rising when the page is reloaded.
    this.page.send({ ...message, t: Math.round(performance.timeOrigin + event.timeStamp) });
  }

  #point(phase, event) {
    const place = this.#place(event);
    this.#stroke.push(place);
    this.page.trail(this.#stroke);
    this.#send(event, { type: "pointer", phase, ...place });
  }

  #down(event) {
    if (event.button !== 0 || !event.isPrimary || !this.page.size()) return;
    if (this.page.claims(this.#place(event))) return;
    this.canvas.setPointerCapture(event.pointerId);
    this.#stroke = [];
    this.#point("down", event);
  }

  #move(event) {
    if (!event.isPrimary || !this.page.size()) return;
    if (this.#stroke) this.#point("move", event);
    else this.page.hover(this.#place(event));
  }

  #end(phase, event) {
    if (!this.#stroke || !event.isPrimary) return;
    this.#point(phase, event);
    this.#stroke = null;
    this.page.trail([]);
  }

  #wheel(event) {
    event.preventDefault();
    if (!this.page.size()) return;
    const place = this.#place(event);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
    const scale = (unit * place.size[1]) / this.canvas.clientHeight;
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) =>
      Math.max(-WHEEL_LIMIT, Math.min(WHEEL_LIMIT, Math.round(delta * scale))),
    );
    this.#send(event, { type: "wheel", ...place, dx, dy });
  }

  #keyDown(event) {
    if (event.key === "Escape") return this.canvas.blur();
    const shortcut = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
    if (shortcut || /^F\d+$/.test(event.key)) return;
    event.preventDefault();
    // Shift may be let go first, and then the browser names the key differently on its way up.
    this.#held.set(event.code, event.key);
    this.#send(event, { type: "key", phase: "down", key: event.key });
  }

  #keyUp(event) {
    const key = this.#held.get(event.code);
    this.#held.delete(event.code);
    if (key) this.#send(event, { type: "key", phase: "up", key });
  }

  #paste(event) {
    const text = event.clipboardData.getData("text/plain");
    if (text && document.activeElement === this.canvas) this.#send(event, { type: "paste", text });
  }
}
