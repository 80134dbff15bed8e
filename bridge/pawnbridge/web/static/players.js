// The two names and clocks. The daemon sends the clocks when they change, and in between they count down here.
import { byId, setText } from "./dom.js";

const TICK_MS = 200;
const LOW_MS = 30000;

/** @type {{ table: import("./state.js").Table, at: number } | null} */
let shown = null;

/** @param {number} ms */
function clockText(ms) {
  const seconds = Math.floor(ms / 1000), minutes = Math.floor(seconds / 60);
  const two = (/** @type {number} */ number) => String(number % 60).padStart(2, "0");
  return `${minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes)}` : minutes}:${two(seconds)}`;
}

function draw() {
  if (!shown) return;
  const { game, seat } = shown.table;
  const mover = game && !game.result && ((game.first_half + game.moves.length) % 2 ? "black" : "white");
  for (const color of /** @type {const} */ (["white", "black"])) {
    const [name, clock] = byId(color === seat ? "near-player" : "far-player").children;
    const clocks = game?.clocks, isRunning = clocks?.running === color;
    const spent = isRunning ? Math.max(0, performance.now() - shown.at - clocks.grace_ms) : 0;
    const left = Math.max(0, (clocks?.[color] ?? 0) - spent);
    setText(name, game?.[color] ?? "");
    name.classList.toggle("to-move", mover === color);
    setText(clock, clocks ? clockText(left) : "");
    clock.classList.toggle("running", isRunning);
    clock.classList.toggle("low", isRunning && left < LOW_MS);
  }
}

/** @param {import("./state.js").Table} table */
export function showPlayers(table) {
  shown = { table, at: performance.now() };
  draw();
}

/** With the daemon out of reach, nobody knows whether they run. */
export function stopClocks() {
  shown = null;
}

setInterval(() => shown?.table.game?.clocks?.running && draw(), TICK_MS);
