// The organiser's view: every game with no delay, the boards that need a look, corrections and the next round.
import { call } from "./bridge.js";
import { drawDiagram, emptyDiagram, resultText } from "./diagram.js";
import { ask, button, byId, make, redraw, setText, toast } from "./dom.js";

/** @typedef {import("./diagram.js").ShownGame} ShownGame */
/** @typedef {{ number: number, name: string, battery: number | null, flag: string, words: string, choices: string[] }} Board */
/**
 * @typedef {object} Night
 * @property {boolean} running
 * @property {boolean} under_daemon
 * @property {boolean} can_stop
 * @property {boolean} needs_login
 * @property {string} title
 * @property {string} spectators
 * @property {number} delay
 * @property {string} broadcast
 * @property {string[]} problems
 * @property {string[]} notes
 * @property {number[]} unfinished
 * @property {ShownGame[]} games
 * @property {Board[]} boards
 */

const RETRY_MS = 1000;
const MAX_PAIRINGS_BYTES = 256 * 1024;

/** @type {number[]} */
let unfinished = [];

const formOf = (/** @type {string} */ id) => /** @type {HTMLFormElement} */ (byId(id).closest("form") ?? byId(id).querySelector("form"));
const field = (/** @type {HTMLFormElement} */ form, /** @type {string} */ name) => (
  /** @type {HTMLInputElement} */ (form.elements.namedItem(name))
);

/**
 * @param {string} id
 * @param {(form: HTMLFormElement) => Promise<unknown>} send Resolves to something true if it went through.
 */
function onSubmit(id, send) {
  const form = formOf(id);
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (await send(form)) form.reset();
  };
}

/** @param {HTMLFormElement} form */
async function roundFields(form) {
  const file = field(form, "pairings").files?.[0];
  if (file && !(file.size > 0 && file.size <= MAX_PAIRINGS_BYTES)) {
    toast(`${file.name} is ${file.size ? "larger than 256 KiB" : "empty"}. Choose one round's pairings.`);
    return null;
  }
  return { pairings: await file?.text(), name: file?.name, broadcast: field(form, "broadcast").value };
}

/** @param {ShownGame} game */
function correct(game) {
  const [dialog, form] = [/** @type {HTMLDialogElement} */ (byId("club-correct")), formOf("club-correct")];
  form.reset();
  setText(byId("club-correct-title"), `Board ${game.board}`);
  field(form, "white").value = game.white.name;
  field(form, "black").value = game.black.name;
  byId("club-correct-close").onclick = () => dialog.close();
  onSubmit("club-correct", async () => {
    if (await call("club/correct", { id: game.id, ...Object.fromEntries(new FormData(form)) })) dialog.close();
  });
  dialog.showModal();
}

/**
 * @param {ShownGame} game
 * @param {Board | undefined} board
 */
function describe(game, board) {
  const battery = typeof board?.battery === "number" ? `, battery ${board.battery}%` : "";
  return [
    make("h2", {}, `Board ${game.board}`, make("span", {}, game.result ? resultText(game.result) : game.move)),
    make("p", {}, make("bdi", {}, game.white.name), " – ", make("bdi", {}, game.black.name)),
    board ? make("p", { className: "club-faint" }, `${board.name}${battery}`) : null,
    !board && !game.result && make("p", { className: "club-faint" }, "No board records this game."),
    board?.flag ? make("p", { className: "club-flag" }, board.flag === "silent" ? "Silent" : "Out of step") : null,
    board?.words ? make("p", { className: "club-faint" }, board.words) : null,
    ...(board?.choices ?? []).map((move) => button(move, () => call("club/move", { board: game.board, move }))),
  ];
}

/** @param {Night} night */
function showGames({ games, boards }) {
  const list = byId("club-games");
  redraw(list, games.map(({ id }) => id), () => games.map(() => (
    make("li", {}, emptyDiagram(), make("div", {}, make("div"), button("Correct", () => {})))
  )));
  const latest = new Map(games.map((game) => [game.board, game]));
  games.forEach((game, index) => {
    const [item, board] = [list.children[index], boards.find(({ number }) => number === game.board)];
    const shown = latest.get(game.board) === game ? board : undefined;
    const [diagram, side] = /** @type {HTMLElement[]} */ ([...item.children]);
    /** @type {HTMLElement} */ (side.children[1]).onclick = () => correct(game);
    if (redraw(side.children[0], [game, shown], () => describe(game, shown))) drawDiagram(diagram, game);
    item.classList.toggle("flagged", Boolean(shown?.flag));
  });
}

/** @param {Night} night */
function show(night) {
  byId("club-back").hidden = !night.under_daemon;
  byId("club-start").hidden = night.running || !night.under_daemon;
  byId("club-running").hidden = !night.running;
  setText(byId("club-title"), night.running ? night.title : "Club night");
  if (!night.running) return;
  unfinished = night.unfinished;
  const alerts = ["silent", "out of step"].flatMap((flag) => {
    const numbers = night.boards.filter((board) => board.flag === flag).map(({ number }) => number);
    return numbers.length ? [`${numbers.length > 1 ? `Boards ${numbers.join(", ")} are` : `Board ${numbers} is`} ${flag}.`] : [];
  }).concat(night.problems);
  redraw(byId("club-alerts"), alerts, () => alerts.map((text) => make("p", { className: "club-alert" }, text)));
  redraw(byId("club-notes"), night.notes, () => night.notes.map((text) => make("li", {}, text)));
  setText(byId("club-spectators"), night.spectators);
  byId("club-spectators").setAttribute("href", night.spectators);
  setText(byId("club-delay"), night.delay ? `(${night.delay} s behind)` : "");
  setText(byId("club-broadcast-state"), night.broadcast ? `This round goes to ${night.broadcast} on Lichess.` : "This round is not broadcast.");
  byId("club-login").hidden = !(night.needs_login && night.under_daemon);
  byId("club-stop").hidden = !night.can_stop;
  showGames(night);
}

function follow() {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/club/live`);
  socket.onmessage = ({ data }) => {
    byId("offline").hidden = true;
    show(JSON.parse(data));
  };
  socket.onclose = () => {
    byId("offline").hidden = false;
    setTimeout(follow, RETRY_MS);
  };
}

onSubmit("club-start", async (form) => {
  const round = await roundFields(form);
  return round && call("club/start", {
    ...round,
    boards: field(form, "boards").value.split("\n").map((line) => line.trim()).filter(Boolean),
    delay: field(form, "delay").value,
    spectators: field(form, "shared").checked ? "0.0.0.0:8465" : "",
  });
});

onSubmit("club-round", async (form) => {
  const round = await roundFields(form);
  const anyway = unfinished.length > 0;
  const question = `There is no result yet on board ${unfinished.join(", ")}. Those games would end without one.`;
  if (!round || (anyway && !await ask(question, [{ value: "yes", label: "Begin anyway", className: "danger" }]))) return false;
  return call("club/round", { ...round, anyway });
});

onSubmit("club-broadcast", (form) => call("club/broadcast", { broadcast: field(form, "broadcast").value }));

byId("club-find").onclick = async () => {
  setText(byId("club-find"), "Looking…");
  const found = /** @type {{ boards: string[] } | null} */ (await call("club/boards"));
  setText(byId("club-find"), "Find boards");
  if (found?.boards.length) field(formOf("club-start"), "boards").value = found.boards.join("\n");
  else if (found) toast("No board was found. Plug the boards in, and switch them on.");
};

byId("club-login").onclick = async () => {
  const login = /** @type {{ url: string } | null} */ (await call("lichess/login?broadcast", {}));
  if (login) location.href = login.url;
};

byId("club-stop").onclick = async () => {
  if (await ask("Stop recording every board?", [{ value: "yes", label: "End the club night", className: "danger" }])) call("club/stop", {});
};

follow();
