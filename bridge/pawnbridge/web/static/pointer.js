// Makes a double tap act once, and puts answers next to the control that was used.
// A control that has only just appeared takes no tap either: that is the `arrive` animation in app.css.
import { byId } from "./dom.js";

const DOUBLE_TAP_MS = 500;
const ROOM_ABOVE_PX = 170;

/** @type {WeakMap<Element, number>} */
const pressedAt = new WeakMap();

/** @param {EventTarget | null} target */
function answerNear(target) {
  const control = target instanceof Element && target.closest("button, input, select, .square");
  if (!control) return;
  byId("toast").hidden = true; // it answered something else
  const { top, bottom, left, width } = control.getBoundingClientRect();
  const isAbove = top > ROOM_ABOVE_PX;
  const style = document.documentElement.style;
  style.setProperty("--answer-x", `${left + width / 2}px`);
  style.setProperty("--answer-y", `${isAbove ? top - 8 : bottom + 8}px`);
  style.setProperty("--answer-shift", isAbove ? "-100%" : "0");
}

addEventListener("click", (event) => {
  const button = event.target instanceof Element && event.target.closest("button");
  if (!button || button.closest("[data-repeats]")) return;
  if (event.timeStamp - (pressedAt.get(button) ?? -Infinity) < DOUBLE_TAP_MS) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  pressedAt.set(button, event.timeStamp);
  button.animate({ pointerEvents: ["none", "none"] }, DOUBLE_TAP_MS);
}, { capture: true });
for (const type of ["pointerdown", "keydown"]) addEventListener(type, (event) => answerNear(event.target), { capture: true });
