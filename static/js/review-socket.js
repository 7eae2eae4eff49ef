import { Socket } from "./socket.js";

// Whatever listens for “reviewed” fetches itself again.
const socket = new Socket(`${document.querySelector("[data-review]").dataset.review}/review`);
socket.on("open", () => socket.send("follow"));
socket.on("data", () => document.body.dispatchEvent(new Event("reviewed")));
