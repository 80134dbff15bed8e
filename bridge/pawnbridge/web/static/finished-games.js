// The Games view's list of finished games, and its search.
import { call } from "./bridge.js";
import { resultText } from "./diagram.js";
import { byId, make, redraw } from "./dom.js";
import { write } from "./forms.js";

/** @typedef {{ id: string, white: string, black: string, result: string, winner: string, summary: string }} Finished */

const search = /** @type {HTMLInputElement} */ (byId("search"));
/** @type {Finished[]} */
let shown = [];
let request = 0;

/** @param {Finished} game */
const row = ({ id, white, black, result, winner, summary }) => make(
  "li",
  {},
  make("a", { href: `#game/${id}` }, make("b", {}, `${white} – ${black}`), make("span", {}, winner), make("small", {}, summary)),
  make("span", { className: "result" }, resultText(result)),
);

/** @param {Finished[]} kept those before the ones to fetch */
export async function listFinished(kept = []) {
  const thisRequest = ++request, name = search.value.trim();
  /** @type {{ games: Finished[], more: boolean, damaged: string[] } | null} */
  const page = await call(`games?${new URLSearchParams({ finished: "true", name, offset: String(kept.length) })}`);
  if (!page || thisRequest !== request) return;
  shown = [...kept, ...page.games.filter(({ id }) => !kept.some((game) => game.id === id))];
  redraw(byId("game-list"), shown, () => shown.map(row));
  const none = name ? "No finished game has a player of that name." : "No game has finished yet.";
  write("finished-note", [shown.length ? "" : none, ...page.damaged].join(" ").trim());
  byId("more-games").hidden = !page.more;
}

search.oninput = () => listFinished();
byId("more-games").onclick = () => listFinished(shown);
