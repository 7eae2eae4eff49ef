import { LiveScreen } from "./live-screen.js";

class LiveScreenElement extends HTMLElement {
  connectedCallback() {
    this.screen = new LiveScreen(this.getAttribute("session"), this.querySelector("canvas"));
  }

  disconnectedCallback() {
    this.screen.close();
  }
}

customElements.define("live-screen", LiveScreenElement);
