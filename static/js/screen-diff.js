import { amend, placeOn } from "./amend.js";

const MAX_ZOOM = 16;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
let chosenMode = "side"; // kept from step to step

/** The recorded and replayed screens, which zoom and pan together. */
class ScreenDiff extends HTMLElement {
  #zoom = 1;
  #centre = [0.5, 0.5]; // as shares of a screen

  connectedCallback() {
    this.screens = [...this.querySelectorAll("svg")].map((svg) => {
      const { width, height } = svg.querySelector("image");
      return { svg, size: [width.baseVal.value, height.baseVal.value] };
    });
    this.ignoring = this.querySelector("[data-ignore]");
    this.#setMode(chosenMode);
    this.querySelector(".tools").addEventListener("change", ({ target }) => this.#setMode(target.value));
    this.querySelector("[type=range]").addEventListener("input", ({ target }) => this.style.setProperty("--divide", `${target.value}%`));
    this.ignoring.addEventListener("click", () => {
      this.#setMode("side");
      this.ignoring.ariaPressed = String(this.ignoring.ariaPressed !== "true");
    });
    for (const button of this.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.#zoomBy(button.dataset.zoom, this.#firstRegion()));
    }
    for (const screen of this.screens) {
      screen.svg.addEventListener("wheel", (event) => this.#wheel(screen, event), { passive: false });
      screen.svg.addEventListener("pointerdown", (event) => this.#drag(screen, event));
    }
  }

  #setMode(mode) {
    this.setAttribute("mode", (chosenMode = mode));
    this.querySelector(`[value="${mode}"]`).checked = true;
  }

  /** The first press of + goes to the first difference, as shares of its screen. */
  #firstRegion() {
    const { svg, size } = this.screens.findLast((screen) => screen.svg.querySelector(".region")) ?? {};
    if (!svg || this.#zoom > 1) return this.#centre;
    const { x, y, width, height } = svg.querySelector(".region").getBBox();
    return (this.#centre = [(x + width / 2) / size[0], (y + height / 2) / size[1]]);
  }

  #wheel({ svg, size }, event) {
    event.preventDefault();
    this.#zoomBy(event.deltaY < 0 ? 1.25 : 0.8, placeOn(svg, event).map((at, axis) => at / size[axis]));
  }

  #zoomBy(factor, around) {
    const zoom = clamp(this.#zoom * factor, 1, MAX_ZOOM);
    this.#centre = around.map((at, axis) => at + ((this.#centre[axis] - at) * this.#zoom) / zoom);
    this.#zoom = zoom;
    this.#show();
  }

  #show() {
    const half = 0.5 / this.#zoom;
    this.#centre = this.#centre.map((at) => clamp(at, half, 1 - half));
    this.toggleAttribute("zoomed", this.#zoom > 1);
    for (const { svg, size } of this.screens) {
      const corner = this.#centre.map((at, axis) => (at - half) * size[axis]);
      svg.setAttribute("viewBox", [...corner, ...size.map((side) => side / this.#zoom)].join(" "));
    }
  }

  #drag(screen, down) {
    const { svg, size } = screen;
    const start = placeOn(svg, down);
    const over = new AbortController();
    const listen = (type, listener) => svg.addEventListener(type, listener, { signal: over.signal });
    svg.setPointerCapture(down.pointerId);
    if (this.ignoring.ariaPressed === "true" && screen === this.screens[0]) {
      const box = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
      box.classList.add("ignored");
      listen("pointermove", (event) => {
        const [x, y] = placeOn(svg, event);
        box.setAttribute("d", `M${start}H${x}V${y}H${start[0]}z`);
      });
      listen("pointerup", (event) => {
        const end = placeOn(svg, event);
        amend("ignore", [Math.min, Math.max].flatMap((pick) => start.map((at, axis) => pick(at, end[axis]))));
      });
    } else {
      listen("pointermove", (event) => {
        const scale = svg.getScreenCTM().a;
        const moved = [event.movementX, event.movementY];
        this.#centre = this.#centre.map((at, axis) => at - moved[axis] / scale / size[axis]);
        this.#show();
      });
    }
    listen("lostpointercapture", () => over.abort());
  }
}

customElements.define("screen-diff", ScreenDiff);
