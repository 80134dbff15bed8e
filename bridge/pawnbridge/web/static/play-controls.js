// The Play view's buttons: one row for the next step, and a grid in which each action keeps its place.
import { PIECE_NAMES, pieceImage } from "./board.js";
import { command, seenNow } from "./commands.js";
import { ask, button, byId, make, redraw } from "./dom.js";
import { reviewLink } from "./review.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {import("./state.js").GameAction} GameAction
 * @typedef {{ label: string, press?: () => unknown, look?: string }} Control
 */

const ANSWERS = /^(accept|decline|claim)-/;
const REPEATED = ["hint", "back", "forward"];

/** @type {Map<string, HTMLButtonElement>} */
const places = new Map();
let placesFor = "";

/** @param {string} uci */
function promotionLabel(uci) {
  const name = PIECE_NAMES[uci[4]];
  return [pieceImage(uci[3] === "8" ? uci[4].toUpperCase() : uci[4]), name[0].toUpperCase() + name.slice(1)];
}

/** @param {string[]} moves one move, or the four promotions on a square */
export async function playOneOf(moves) {
  const seen = seenNow();
  const options = () => [..."qrbn"].map((piece) => moves[0].slice(0, 4) + piece).map((uci) => ({ value: uci, label: promotionLabel(uci) }));
  const move = moves.length > 1 ? await ask("Promote to", options()) : moves[0];
  if (move) await command("move", { move }, seen);
}

/** @param {GameAction} chosen */
async function act({ action, label, ends, color }) {
  const seen = seenNow();
  if (ends && !await ask("This ends the game.", [{ value: "yes", label, className: "danger" }])) return;
  await command("act", { action, color }, seen);
}

/**
 * @param {State} state
 * @returns {import("./dom.js").Child[]}
 */
function nextSteps({ table, busy, rematch, next, boards, can_switch: canSwitch, on_screen: onScreen, last_recorded: recorded }) {
  const { game, held } = table;
  const lacksBoard = canSwitch && !onScreen && !table.board?.up;
  const aboutBoard = [
    ...boards.map((board) => button(`Use ${board}`, () => command("choose-board", { board }, {}))),
    lacksBoard && button("Play without a board", () => command("board", { screen: true }, {})),
  ];
  if (!busy || game?.result) {
    return [
      make("a", { href: "#new", className: "button primary" }, "New game"),
      rematch && button("Rematch", () => command("rematch")),
      game && !table.study && reviewLink(game),
      next && button("Next game", () => command("next")),
      ...aboutBoard,
    ];
  }
  const answers = game?.actions.filter(({ action }) => ANSWERS.test(action)) ?? [];
  return [
    ...table.choices.map(({ uci, san }) => (
      make("button", { onclick: () => playOneOf([uci]) }, ...(uci[4] ? promotionLabel(uci) : [`Play ${san}`]))
    )),
    held && button(`Send ${held.san} now`, () => command("send", { move: held.uci }), "primary"),
    table.set_up_by_kinds && button("The pieces stand right: continue", () => command("take-up")),
    table.aside && button("Take up again", () => command("take-up"), "primary"),
    ...answers.map((each) => button(each.label, () => act(each), each.action.startsWith("decline") ? "" : "primary")),
    ...aboutBoard,
    recorded && make("a", { href: `#game/${recorded.id}`, className: "button" }, "See that game"),
  ];
}

/**
 * By a key that lasts. The usual ones are there from the start, and have no `press` until they are possible.
 * @param {State} state
 */
function controls({ table, busy, next, recording }) {
  const { game } = table;
  /** @type {Map<string, Control>} */
  const all = new Map();
  if (!busy) return all;
  if (game && !table.study) {
    all.set("offer-takeback", { label: game.offers.takeback === "yours" ? "Takeback asked" : "Take back" });
    all.set("offer-draw", { label: game.offers.draw === "yours" ? "Draw offered" : recording ? "Draw" : "Offer draw" });
    if (recording) all.set("resignwhite", { label: "White resigns" }).set("resignblack", { label: "Black resigns" });
    else all.set("resign", { label: "Resign" });
  }
  for (const each of game?.actions ?? []) {
    const isPending = game?.offers[each.action === "offer-draw" ? "draw" : "takeback"] === "yours" && each.action.startsWith("offer");
    if (ANSWERS.test(each.action) || isPending) continue;
    all.set(each.action + (each.color ?? ""), { label: each.label, press: () => act(each), look: each.ends ? "danger" : "" });
  }
  if (recording) all.set("stop-recording", { label: "Stop recording", press: () => command("stop-recording") });
  else if (!game) all.set("leave", { label: "Stop waiting", press: () => command("leave") });
  if (game && table.board && !table.aside) all.set("aside", { label: "Put aside", press: () => command("put-aside") });
  if (game && !game.clocks && next) all.set("next", { label: "Next game", press: () => command("next") });
  return all;
}

/** @param {State} state */
function showActions(state) {
  const grid = byId("actions"), wanted = controls(state);
  const about = `${state.on_table} ${Boolean(state.table.game)}`;
  if (about !== placesFor) {
    placesFor = about;
    places.clear();
    grid.replaceChildren();
  }
  for (const key of wanted.keys()) {
    if (places.has(key)) continue;
    const place = grid.appendChild(make("button"));
    place.toggleAttribute("data-repeats", REPEATED.includes(key));
    places.set(key, place);
  }
  for (const [key, place] of places) {
    const { label = place.textContent, press = null, look = "" } = wanted.get(key) ?? {};
    if (place.textContent !== label) place.textContent = label;
    Object.assign(place, { onclick: press, disabled: !press, className: look });
  }
}

/** @param {State} state */
export function showControls(state) {
  const steps = nextSteps(state).filter((step) => step instanceof HTMLElement);
  redraw(byId("steps"), [state.on_table, steps.map((step) => step.textContent)], () => steps);
  showActions(state);
}
