// The choice of the engine's level, in the New game view. This browser remembers the last one.
import { byId } from "./dom.js";

const LEVELS = [
  "just learnt the rules",
  "beginner",
  "sees most threats",
  "casual player",
  "keen player",
  "club player",
  "good club player",
  "strong club player",
];
const USUAL = "3";

const choice = /** @type {HTMLSelectElement} */ (byId("engine-level"));
choice.append(
  ...LEVELS.map((who, index) => new Option(`Level ${index + 1}: ${who}`, String(index + 1))),
  new Option("Full strength", ""),
);
choice.value = localStorage.getItem("engine-level") ?? USUAL;
choice.onchange = () => localStorage.setItem("engine-level", choice.value);
