import { LiveScreen } from "./live-screen.js";
import { SessionSocket, WAITING_FOR } from "./session-socket.js";

class LiveReplay extends HTMLElement {
  connectedCallback() {
    this.socket = new SessionSocket(this.getAttribute("session"));
    this.screen = new LiveScreen(this.getAttribute("session"), this.querySelector("canvas"));
    this.socket.on("lost", () => this.say("Reconnecting…"));
    this.socket.on("progress", ({ state, live, steps }) => {
      const latest = steps.findLast((step) => step.title);
      if (latest) this.querySelector("progress").value = latest.index;
      if (!live) {
        this.showLast(steps.findLast((step) => step.thumbnail));
        this.say(`The replay is ${state === "failed" ? "over" : state}.`);
        this.querySelector("button").disabled = true;
      } else if (latest || state in WAITING_FOR) {
        this.say(latest ? `${latest.index}. ${latest.title}` : WAITING_FOR[state]);
      }
    });
  }

  disconnectedCallback() {
    this.socket.close();
    this.screen.close();
  }

  /** For a replay that ended before any of its frames arrived. */
  showLast(step) {
    if (!step || this.screen.size) return;
    this.querySelector("canvas").replaceWith(Object.assign(new Image(), { src: step.thumbnail, alt: "" }));
  }

  say(text) {
    this.querySelector("small").textContent = text;
  }
}

customElements.define("live-replay", LiveReplay);
