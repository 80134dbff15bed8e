import { Board } from "./board.js";
import { call } from "./bridge.js";
import { button, byId, make, moveRows } from "./dom.js";
import { studyButtons } from "./review.js";

const KEY_STEPS = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };
const board = new Board(byId("game-board"), "The stored game's position");
let game = null;
let ply = 0;

async function resume(id) {
  if (await call("play", { id })) location.hash = "play";
}

const title = ({ white, black }) => `${white} – ${black}`;

async function listGames(offset) {
  const page = await call(`games?offset=${offset}`);
  if (!page) return;
  const rows = page.games.map((entry) => make(
    "li",
    {},
    make("a", { href: `#game/${entry.id}` }, make("b", {}, title(entry)), make("small", {}, entry.summary)),
    entry.result ? make("span", { className: "result" }, entry.result) : button("Resume", () => resume(entry.id)),
  ));
  if (offset) byId("game-list").append(...rows); else byId("game-list").replaceChildren(...rows);
  byId("no-games").hidden = offset + rows.length > 0;
  byId("more-games").hidden = !page.more;
}

export const openGames = () => listGames(0);

function goTo(wanted) {
  ply = Math.max(0, Math.min(game.moves.length, wanted));
  board.show({ pieces: game.positions[ply], seat: game.seat, last: game.ucis[ply - 1] ?? "" });
  const list = byId("game-moves");
  list.querySelectorAll("button").forEach((move, index) => {
    move.ariaCurrent = index + 1 === ply ? "step" : null;
    if (move.ariaCurrent) list.scrollTop = move.offsetTop - list.clientHeight / 2;
  });
}

export async function openGame(id) {
  game = await call(`games/${encodeURIComponent(id)}`);
  if (!game) return;
  const download = (label, form) => make("a", { href: `/api/games/${game.id}/${form}`, className: "button" }, label);
  byId("game-title").textContent = title(game);
  byId("game-summary").textContent = game.summary;
  byId("game-links").replaceChildren(...[
    !game.result && button("Resume", () => resume(game.id), "primary"),
    ...studyButtons(game),
    download("Download PGN", "pgn"),
    game.signed && download("Download signed game", "signed"),
  ].filter(Boolean));
  byId("game-moves").replaceChildren(...moveRows(game, (san, index) => button(san, () => goTo(index + 1))));
  goTo(Infinity);
}

byId("more-games").onclick = () => listGames(byId("game-list").children.length);
for (const step of document.querySelectorAll("[data-step]")) {
  step.onclick = () => game && goTo(ply + Number(step.dataset.step));
}
addEventListener("keydown", (event) => {
  if (byId("game-view").hidden || !game || event.altKey || !(event.key in KEY_STEPS)) return;
  event.preventDefault();
  goTo(ply + KEY_STEPS[event.key]);
});
