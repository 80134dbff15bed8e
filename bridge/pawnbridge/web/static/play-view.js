// The Play view: the game that is on the board.
import { Board } from "./board.js";
import { command } from "./commands.js";
import { button, byId, make, moveRows, redraw, toast } from "./dom.js";
import { formById, onSubmit, write } from "./forms.js";
import { playOneOf, showControls } from "./play-controls.js";
import { showPlayers } from "./players.js";
import { announce } from "./speech.js";

/**
 * @typedef {import("./state.js").State} State
 * @typedef {import("./state.js").Table} Table
 */

const LATEST_MS = 20000;

const board = new Board(byId("play-board"), "The position", playOneOf);
const inviteText = /** @type {HTMLTextAreaElement} */ (byId("invite-text"));
let latestTimer = 0;
/** @type {Animation | undefined} */
let holding;

/** @param {import("./state.js").LogLine} line */
const lineParts = ({ who, text }) => [who && make("b", {}, `${who}: `), text];

/** @param {Table} table */
function lastMove({ game, study }) {
  if (!game?.moves.length || study) return "";
  const half = game.first_half + game.moves.length - 1;
  return `${half % 2 ? game.black : game.white} played ${Math.floor(half / 2) + 1}${half % 2 ? "…" : "."} ${game.moves.at(-1)}.`;
}

/** @param {State} state */
function showStatus({ table, busy, problem, last_recorded: recorded }) {
  const { game } = table;
  const pending = Object.entries(game?.offers ?? {}).filter(([, whose]) => whose === "yours").map(([what]) => what);
  const isInCheck = table.check && !game?.result && !table.held;
  write("headline", recorded?.verdict ?? (busy || game ? table.headline : "No game under way"));
  write("check", isInCheck ? "Check" : "");
  write("words", table.words || (recorded ? "The next game begins with its first move." : lastMove(table)));
  write("pending", pending.length ? `You have offered a ${pending.join(" and a ")}. No answer yet.` : "");
  write("problem", problem);
  write("troubles", [table.board, table.link].flatMap((each) => (each && !each.up ? [each.text] : [])).join(" "));
}

/** @param {Table} table */
function showHold({ held }) {
  holding?.cancel();
  byId("hold").hidden = !held?.hold_ms;
  if (!held?.hold_ms) return;
  holding = byId("hold").animate({ scale: ["0 1", "1 1"] }, { duration: held.hold_ms, fill: "forwards" });
  holding.currentTime = held.hold_ms - (held.left_ms ?? 0);
}

/** @param {State} state */
function showLinks({ table, on_screen: onScreen }) {
  const lines = [table.link, table.board].flatMap((each) => (each?.up ? [each.text] : []));
  redraw(byId("states"), [lines, onScreen], () => [
    ...lines.map((text) => make("li", {}, text)),
    onScreen && make("li", { className: "choice" }, button("Use my board", () => command("board", { screen: false }, {}))),
  ]);
}

/** @param {Table} table */
function showMoves({ game }) {
  const list = byId("play-moves");
  const rows = () => (game ? moveRows(game, (san, index) => make("span", { ariaCurrent: index === game.moves.length - 1 ? "step" : null }, san)) : []);
  if (redraw(list, game?.moves ?? [], rows)) list.scrollTop = list.scrollHeight;
}

/**
 * The newest line also shows under the headline for a while, as on a phone the list is out of sight.
 * @param {State} state
 */
function showLog({ log, table }) {
  const list = byId("log"), latest = byId("latest");
  byId("talk").hidden = !log.length && !table.game;
  byId("chat-form").hidden = !table.chats;
  if (!redraw(list, log, () => log.map((line) => make("li", { className: line.own ? "own" : "" }, ...lineParts(line))))) return;
  list.scrollTop = list.scrollHeight;
  const newest = log.at(-1);
  latest.replaceChildren(...(newest && !newest.own ? lineParts(newest) : []).filter(Boolean));
  clearTimeout(latestTimer);
  latestTimer = setTimeout(() => latest.replaceChildren(), LATEST_MS);
}

/** @param {Table} table */
function showInvite({ invite, invite_note: note }) {
  write("invite-note", note);
  byId("invite").hidden = !invite;
  if (!invite || inviteText.value === invite) return;
  inviteText.value = invite;
  byId("invite-qr").setAttribute("src", `/qr/invite.svg?at=${Date.now()}`);
}

/** @param {State} state */
export function showPlay(state) {
  const { table } = state, { game } = table;
  const isInPlay = Boolean(state.busy && game && !game.result);
  board.show({ ...table, last: game?.last ?? "", pending: table.held?.uci, legal: state.tappable ? table.legal : [] });
  board.element.classList.toggle("faded", table.aside);
  byId("play-view").classList.toggle("inviting", Boolean(table.invite && !game));
  byId("scoresheet").hidden = !game;
  for (const control of formById("move-form").elements) control.toggleAttribute("disabled", !isInPlay);
  showStatus(state);
  showHold(table);
  showControls(state);
  showLinks(state);
  showInvite(table);
  showMoves(table);
  showLog(state);
  showPlayers(table);
  announce(game);
}

for (const [id, path] of [["move-form", "move"], ["chat-form", "say"]]) {
  onSubmit(formById(id), async (values) => await command(path, values) && formById(id).reset());
}
byId("copy-invite").onclick = () => {
  // The newer clipboard API is missing on a page served over plain HTTP on the LAN.
  inviteText.select();
  toast(document.execCommand("copy") ? "Copied." : "Copy the selected text.");
};
