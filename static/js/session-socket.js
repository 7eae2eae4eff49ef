const RETRY_MS = 1000;

export const WAITING_FOR = { waiting: "Waiting for the device…", cleaning: "Cleaning the device…" };

/** Follows a running session: draws its screen, and passes on each message as an event. */
export class SessionSocket extends EventTarget {
  /** The device's own size in pixels, which the picture may be smaller than. */
  size = null;
  #socket;
  #position = 0;
  #wanted = true;

  constructor(session, canvas) {
    super();
    this.url = `${location.origin.replace("http", "ws")}/ws/sessions/${session}/`;
    this.canvas = canvas;
    this.#connect();
  }

  on(type, listener) {
    this.addEventListener(type, (event) => listener(event.detail));
  }

  /** Whether it was sent. Nothing is queued: a late touch would land on another screen. */
  send(message) {
    const open = this.#socket.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(JSON.stringify(message));
    return open;
  }

  close() {
    this.#wanted = false;
    this.#socket.close();
  }

  #connect() {
    this.#socket = new WebSocket(this.url);
    this.#socket.binaryType = "arraybuffer";
    let drawn = Promise.resolve();
    this.#socket.onopen = () => this.send({ type: "follow", after: this.#position });
    this.#socket.onmessage = ({ data }) => {
      if (typeof data === "string") this.#receive(JSON.parse(data));
      else drawn = drawn.then(() => this.#draw(data)).catch(console.error);
    };
    this.#socket.onclose = () => {
      if (!this.#wanted) return;
      this.#emit("lost");
      setTimeout(() => this.#wanted && this.#connect(), RETRY_MS);
    };
  }

  #receive(message) {
    if (message.type === "progress") this.#position = message.position;
    this.#emit(message.type, message);
  }

  async #draw(data) {
    const picture = await createImageBitmap(new Blob([data.slice(4)]));
    const header = new DataView(data);
    this.size = [header.getUint16(0), header.getUint16(2)];
    Object.assign(this.canvas, { width: picture.width, height: picture.height });
    this.canvas.getContext("2d").drawImage(picture, 0, 0);
    picture.close();
    this.send({ type: "shown" });
    this.#emit("frame");
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}
