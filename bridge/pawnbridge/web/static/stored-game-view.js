// One stored game, to step through, download or put on the board.
import { Board } from "./board.js";
import { call } from "./bridge.js";
import { commandAndPlay } from "./commands.js";
import { button, byId, make, moveRows } from "./dom.js";
import { formById, onSubmit, write } from "./forms.js";
import { studyButtons } from "./review.js";

/**
 * @typedef {import("./review.js").StoredGame & { result: string | null, winner: string, summary: string,
 *   signed: boolean, chat?: { who: string, text: string }[] }} StoredGame
 */

/** @type {Record<string, number>} */
const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
const board = new Board(byId("game-board"), "The stored game's position");
/** @type {StoredGame | null} */
let game = null;
let ply = 0, visit = 0;

/** @param {number} wanted plies into the game */
function goTo(wanted) {
  if (!game) return;
  ply = Math.max(0, Math.min(game.moves.length, wanted));
  board.show({ pieces: game.positions[ply], seat: game.seat, last: game.ucis[ply - 1] ?? "" });
  const list = byId("game-moves");
  list.querySelectorAll("button").forEach((move, index) => {
    move.ariaCurrent = index + 1 === ply ? "step" : null;
    if (move.ariaCurrent) list.scrollTop = move.offsetTop - list.clientHeight / 2;
  });
}

/** @param {StoredGame} shown */
function show(shown) {
  const download = (/** @type {string} */ label, /** @type {string} */ form) => (
    make("a", { href: `/api/games/${shown.id}/${form}`, className: "button" }, label)
  );
  write("game-title", `${shown.white} – ${shown.black}`);
  write("game-winner", shown.winner);
  write("game-summary", shown.summary);
  byId("game-links").replaceChildren(...[
    !shown.result && button("Put on the board", () => commandAndPlay("play", { id: shown.id }), "primary"),
    ...studyButtons(shown),
    download("Download PGN", "pgn"),
    shown.signed && download("Download signed game", "signed"),
  ].filter((link) => link !== false));
  byId("game-moves").replaceChildren(...moveRows(shown, (san, index) => button(san, () => goTo(index + 1))));
  byId("game-chat").replaceChildren(...(shown.chat ?? []).map(({ who, text }) => make("li", {}, make("b", {}, `${who}: `), text)));
  byId("relocate").hidden = !shown.signed || Boolean(shown.result);
}

/** @param {string} id */
export async function openStoredGame(id) {
  const thisVisit = ++visit;
  game = null;
  byId("game-found").hidden = byId("game-missing").hidden = true;
  /** @type {StoredGame | null} */
  const opened = id ? await call(`games/${encodeURIComponent(id)}`) : null;
  if (thisVisit !== visit) return;
  game = opened;
  byId(game ? "game-found" : "game-missing").hidden = false;
  if (game) show(game);
  goTo(Infinity);
}

for (const step of byId("game-steps").querySelectorAll("button")) step.onclick = () => goTo(ply + Number(step.value));
onSubmit(formById("relocate-form"), (values) => commandAndPlay("start", { ...values, kind: "friend", mode: "move", id: game?.id }));
addEventListener("keydown", (event) => {
  if (byId("game-view").hidden || event.altKey || event.target instanceof HTMLInputElement || !(event.key in KEY_STEPS)) return;
  event.preventDefault();
  goTo(ply + KEY_STEPS[event.key]);
});
