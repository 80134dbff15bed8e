// The bridge sends the clocks when they change. In between they count down here.
import { byId, setText } from "./dom.js";

const TICK_MS = 200;
const LOW_MS = 30000;
let shown = { game: null, seat: "white", at: 0 };

function clockText(ms) {
  const seconds = Math.floor(ms / 1000), two = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  return `${minutes >= 60 ? `${Math.floor(minutes / 60)}:${two(minutes % 60)}` : minutes}:${two(seconds % 60)}`;
}

function draw() {
  const { game, seat, at } = shown;
  for (const color of ["white", "black"]) {
    const [name, clock] = byId(color === seat ? "near-player" : "far-player").children;
    const clocks = game?.clocks, running = clocks?.running === color;
    const spent = running ? Math.max(0, performance.now() - at - clocks.grace_ms) : 0;
    const left = Math.max(0, clocks?.[color] - spent);
    setText(name, game?.[color] ?? "");
    setText(clock, clocks ? clockText(left) : "");
    clock.classList.toggle("running", running);
    clock.classList.toggle("low", running && left < LOW_MS);
  }
}

export function showClocks(game, seat) {
  shown = { game, seat, at: performance.now() };
  draw();
}

setInterval(() => shown.game?.clocks?.running && draw(), TICK_MS);
