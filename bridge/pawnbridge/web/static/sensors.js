import { Board } from "./board.js";
import { call } from "./bridge.js";
import { byId, make, redraw, setText } from "./dom.js";

const REFRESH_MS = 250;
const NO_PIECES = ".".repeat(64);
const board = new Board(byId("sensor-board"), "What the sensors see");
board.element.classList.add("sensors");
let watching = false;

function show({ state, seen, levels, findings, on_network: onNetwork }) {
  const lights = Object.fromEntries(findings.flatMap(({ squares }) => squares.map((name) => [name, "error"])));
  board.show({ pieces: NO_PIECES, seat: "white", seen, levels, lights });
  setText(byId("sensor-state"), state);
  redraw(byId("findings"), findings, () => findings.map(({ text, remedy, ok }) => (
    make("li", {}, make("span", {}, ok ? `✓ ${text}` : make("b", {}, text), make("small", {}, remedy)))
  )));
  byId("phone").hidden = !onNetwork;
  if (onNetwork) byId("phone").querySelector("img").src ||= "/qr/page.svg";
}

export async function openSensors() {
  if (watching) return;
  watching = true;
  while (!byId("sensors-view").hidden) {
    const sensors = !document.hidden && byId("offline").hidden && await call("sensors");
    if (sensors) show(sensors);
    await new Promise((resolve) => { setTimeout(resolve, REFRESH_MS); });
  }
  watching = false;
}
