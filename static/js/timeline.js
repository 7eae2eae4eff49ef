import { amend, placeOn } from "./amend.js";

const KEYS = { ArrowLeft: "prev", ArrowRight: "next" };

const current = () => Number(document.querySelector("#step").dataset.index);

function markCurrent() {
  for (const link of document.querySelectorAll("[data-step][aria-current]")) link.removeAttribute("aria-current");
  const links = document.querySelectorAll(`[data-step="${current()}"]`);
  // The step lies beyond those listed, so fetch the list that has it.
  if (!links.length) location.reload();
  for (const link of links) {
    link.setAttribute("aria-current", "step");
    link.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

document.addEventListener("keydown", (event) => {
  if (!(event.key in KEYS) || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.target.closest("input, textarea")) return;
  event.preventDefault();
  document.querySelector(`#step [rel="${KEYS[event.key]}"]`)?.click();
});
document.addEventListener("click", (event) => {
  const screen = event.target.closest("[data-mend] svg");
  if (screen) amend("mend", placeOn(screen, event));
});
document.addEventListener("htmx:afterSettle", markCurrent);
markCurrent();
