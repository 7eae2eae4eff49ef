import { LiveScreen } from "./live-screen.js";

// The page polls for the rest: a session's socket would send every one of its steps.
class LiveExploration extends HTMLElement {
  connectedCallback() {
    this.screen = new LiveScreen(this.getAttribute("session"), this.querySelector("canvas"));
  }

  disconnectedCallback() {
    this.screen.close();
  }
}

customElements.define("live-exploration", LiveExploration);
