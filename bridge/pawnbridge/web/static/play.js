import { Board, PIECE_NAMES, pieceImage } from "./board.js";
import { call } from "./bridge.js";
import { showClocks } from "./clocks.js";
import { ask, button, byId, make, moveRows, redraw, setText, toast } from "./dom.js";
import { reviewLink } from "./review.js";
import { announce } from "./speech.js";

const board = new Board(byId("play-board"), "The position", playOneOf);
let table;

function promotionLabel(uci) {
  const letter = uci[3] === "8" ? uci[4].toUpperCase() : uci[4];
  return [pieceImage(letter), PIECE_NAMES[uci[4]].replace(/^./, (first) => first.toUpperCase())];
}

async function playOneOf(moves) {
  const options = () => [..."qrbn"].map((piece) => moves[0].slice(0, 4) + piece).map((uci) => ({ value: uci, label: promotionLabel(uci) }));
  const ply = table.game.moves.length + 1;
  const game = table.game.id;
  const move = moves.length > 1 ? await ask("Promote to", options()) : moves[0];
  if (move) await call("move", { move, ply, game });
}

async function act({ action, label, ends }) {
  const game = table.game.id;
  if (ends && !await ask("This ends the game.", [{ value: "yes", label, className: "danger" }])) return;
  await call("act", { action, game });
}

function actionButtons({ busy, rematch, next }) {
  const { game, aside, held, board: hardware } = table;
  const nextGame = next && button("Next game", () => call("next", { game: game?.id }));
  if (!busy || game?.result) {
    return [
      make("a", { href: "#new", className: "button primary" }, "New game"),
      game && !table.study && reviewLink(game),
      rematch && button("Rematch", () => call("rematch", { game: game?.id })),
      nextGame,
    ];
  }
  const standing = table.set_up_by_kinds && button("The pieces stand right: continue", () => call("take-up", {}));
  if (!game) return [standing, button("Stop waiting", () => call("leave", {}))];
  const look = ({ action, ends }) => (action.startsWith("accept") ? "primary" : ends ? "danger" : "");
  return [
    held && button(`Send ${held.san} now`, () => call("send", { move: held.uci, game: game.id }), "primary"),
    standing,
    aside && button("Take up again", () => call("take-up", {}), "primary"),
    ...game.actions.map((each) => button(each.label, () => act(each), look(each))),
    hardware && !aside && button("Put aside", () => call("put-aside", {})),
    !game.clocks && nextGame,
  ];
}

/** What is down stands under the headline, where it cannot be missed. */
function showStates({ on_screen: onScreen, can_switch: canSwitch, boards }) {
  const lines = (up) => [table.link, table.board].filter((state) => state?.up === up).map(({ text }) => make("li", {}, text));
  const offer = (label, path, body) => make("li", { className: "choice" }, button(label, () => call(path, body)));
  const data = [table.link, table.board, onScreen, boards];
  redraw(byId("troubles"), data, () => [
    ...lines(false),
    ...boards.map((found) => offer(`Use ${found}`, "choose-board", { board: found })),
    canSwitch && !onScreen && !table.board?.up && offer("Play without a board", "board", { screen: true }),
  ]);
  redraw(byId("states"), data, () => [...lines(true), onScreen && offer("Use my board", "board", { screen: false })]);
}

function showMoves(game) {
  const list = byId("play-moves");
  const cell = (san, index) => make("span", { ariaCurrent: index === game.moves.length - 1 ? "step" : null }, san);
  if (redraw(list, game?.moves, () => (game ? moveRows(game, cell) : []))) list.scrollTop = list.scrollHeight;
}

function showLog(log) {
  const list = byId("log");
  const line = ({ who, text }) => make("li", {}, who && make("b", {}, `${who}: `), text);
  byId("talk").hidden = !log.length && !table.chats;
  byId("chat-form").hidden = !table.chats;
  if (redraw(list, log, () => log.map(line))) list.scrollTop = list.scrollHeight;
}

function showInvite({ invite, invite_note: note }) {
  setText(byId("invite-note"), note);
  byId("invite").hidden = !invite;
  if (!invite || byId("invite-text").value === invite) return;
  byId("invite-text").value = invite;
  byId("invite-qr").src = `/qr/invite.svg?at=${Date.now()}`;
}

export function showPlay(state) {
  table = state.table;
  const { game } = table;
  const inPlay = Boolean(state.busy && game && !game.result);
  board.show({ ...table, last: game?.last ?? "", legal: state.tappable ? table.legal : [] });
  board.element.classList.toggle("faded", table.aside);
  const headline = state.busy || game ? table.headline : "No game under way";
  setText(byId("headline"), headline);
  document.title = inPlay ? `${headline} · pawnbridge` : "pawnbridge";
  setText(byId("words"), table.words);
  setText(byId("problem"), state.problem);
  redraw(byId("choices"), [table.choices, game?.moves.length], () => table.choices.map(({ uci, san }) => (
    make("button", { onclick: () => playOneOf([uci]) }, ...(uci[4] ? promotionLabel(uci) : [`Play ${san}`]))
  )));
  const offered = [state.busy, state.rematch, state.next, game?.id, game?.actions, game?.result, table.aside, table.set_up_by_kinds, table.held?.uci, !table.board];
  redraw(byId("actions"), offered, () => actionButtons(state));
  showStates(state);
  byId("play-view").classList.toggle("gameless", !game);
  byId("scoresheet").hidden = !inPlay && !game?.moves.length;
  byId("move-form").hidden = !inPlay;
  showInvite(table);
  showMoves(game);
  showLog(state.log);
  showClocks(game, table.seat);
  announce(game);
}

function sendForm(form, path, more = () => ({})) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await call(path, { ...Object.fromEntries(new FormData(form)), ...more() })) form.reset();
  };
}

sendForm(byId("move-form"), "move", () => ({ ply: table.game.moves.length + 1, game: table.game.id }));
sendForm(byId("chat-form"), "say", () => ({ game: table.game?.id }));
byId("copy-invite").onclick = () => {
  // The newer clipboard API is missing on a page served over plain HTTP on the LAN.
  byId("invite-text").select();
  toast(document.execCommand("copy") ? "Copied." : "Copy the selected text.");
};
