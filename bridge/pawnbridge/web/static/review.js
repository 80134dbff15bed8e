// The Review view: a finished game's evaluation graph and its turning points, any of which can go on the board.
import { Board } from "./board.js";
import { call } from "./bridge.js";
import { button, byId, make, redraw, setText } from "./dom.js";
import { startStudy } from "./study.js";

/**
 * @typedef {{ id: string, white: string, black: string, seat: string, first_half: number,
 *   moves: string[], ucis: string[], positions: string[] }} StoredGame
 * @typedef {{ ply: number, move: string, blunder: boolean, text: string }} TurningPoint
 * @typedef {{ done: boolean, evaluations: { score: string, white_share: number }[], turning_points: TurningPoint[] }} Review
 */

const WIDTH = 400, HEIGHT = 130;
/** @type {Review} */
const NOT_BEGUN = { done: false, evaluations: [], turning_points: [] };

/** @type {StoredGame | null} */
let game = null;
let review = NOT_BEGUN;
let ply = 0;
let visit = 0;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function shape(tag, attributes) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

const stage = make("div");
const board = new Board(stage, "The reviewed position");
const title = make("h2");
const status = make("p", { className: "quiet", role: "status" });
const caption = make("p", { className: "graph-caption" });
const graph = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-hidden": "true" });
// It lies unseen over the graph, and so gives it dragging, arrow keys and a voice.
const slider = make("input", { type: "range", min: "0", ariaLabel: "Position in the game", oninput: () => goTo(slider.valueAsNumber) });
const points = make("ul", { className: "list turning-points", ariaLabel: "Turning points" });
const save = make("a", { className: "button" }, "Save annotated PGN");

/** @param {number} at plies into the game */
const putOnBoard = (at) => game && startStudy({ mode: "analysis", game: game.id, ply: at });

/** @param {StoredGame} shown */
function drawGraph({ moves }) {
  const x = (/** @type {number} */ at) => at / Math.max(1, moves.length) * WIDTH;
  const y = (/** @type {number} */ at) => (1 - review.evaluations[at].white_share) * HEIGHT;
  const curve = review.evaluations.map((_, at) => `${x(at)},${y(at)}`).join(" ");
  const end = x(Math.max(0, review.evaluations.length - 1));
  graph.replaceChildren(
    shape("rect", { class: "black", width: end, height: HEIGHT }),
    shape("polygon", { class: "white", points: `0,${HEIGHT} ${curve} ${end},${HEIGHT}` }),
    shape("line", { class: "level", x2: WIDTH, y1: HEIGHT / 2, y2: HEIGHT / 2 }),
    shape("line", { class: "cursor", x1: x(ply), x2: x(ply), y2: HEIGHT }),
    ...review.turning_points.map((point) => (
      shape("circle", { class: point.blunder ? "blunder" : "mistake", cx: x(point.ply), cy: y(point.ply), r: 4.5 })
    )),
  );
}

/** @param {TurningPoint} point */
function pointRow(point) {
  const show = make("button", { onclick: () => goTo(point.ply) }, make("b", {}, point.move), make("small", {}, point.text));
  const retry = button("On the board", () => putOnBoard(point.ply - 1));
  retry.ariaLabel = `Put the position before ${point.move} on the board`;
  return make("li", {}, show, retry);
}

/** @param {number} wanted plies into the game */
function goTo(wanted) {
  if (!game) return;
  ply = wanted;
  const half = game.first_half + ply - 1;
  const move = ply ? `${Math.floor(half / 2) + 1}${half % 2 ? "…" : ". "}${game.moves[ply - 1]}` : "The start";
  const words = [move, review.evaluations[ply]?.score].filter(Boolean).join(": ");
  setText(caption, words);
  Object.assign(slider, { max: game.moves.length, value: ply, ariaValueText: words });
  board.show({ pieces: game.positions[ply], seat: game.seat, last: game.ucis[ply - 1] ?? "" });
  drawGraph(game);
  redraw(points, [game.id, review.turning_points], () => review.turning_points.map(pointRow));
  review.turning_points.forEach((point, index) => { points.children[index].ariaCurrent = point.ply === ply ? "step" : null; });
  save.hidden = !review.done;
}

const content = [
  make("div", { className: "stage" }, stage),
  make("div", { className: "panel" }, make(
    "div",
    { className: "card" },
    title,
    make("div", { className: "graph" }, graph, slider),
    caption,
    make("div", { className: "row" }, button("Put this on the board", () => putOnBoard(ply), "primary"), save),
    status,
    points,
  )),
];

/** @param {string} id */
export async function openReview(id) {
  const thisVisit = ++visit;
  const isLeft = () => thisVisit !== visit || byId("review-view").hidden;
  const path = `games/${encodeURIComponent(id)}`;
  byId("review-view").replaceChildren();
  /** @type {StoredGame | null} */
  const opened = await call(path);
  if (!opened || isLeft()) return;
  [game, review] = [opened, NOT_BEGUN];
  byId("review-view").replaceChildren(...content);
  setText(title, `${game.white} – ${game.black}`);
  save.href = `/api/${path}/annotated`;
  goTo(game.moves.length);
  setText(status, "The engine is looking through the game…");
  while (!review.done) {
    /** @type {Review | null} */
    const further = await call(`${path}/review`, {});
    if (isLeft()) return;
    review = further ?? NOT_BEGUN;
    goTo(ply);
    if (!further) return setText(status, "This game cannot be reviewed just now.");
  }
  setText(status, review.turning_points.length ? "Turning points" : "The engine finds no turning point.");
}

/**
 * The ways into study from a finished game.
 * @param {{ id: string, result: string | null, moves: string[] }} finished
 */
export const reviewLink = ({ id, result, moves }) => (
  Boolean(result && moves.length) && make("a", { href: `#review/${id}`, className: "button" }, "Review")
);

/** @param {{ id: string, result: string | null, moves: string[] }} stored */
export const studyButtons = (stored) => (stored.result && stored.moves.length ? [
  reviewLink(stored),
  button("Replay", () => startStudy({ game: stored.id, mode: "replay" })),
  button("Guess the moves", () => startStudy({ game: stored.id, mode: "guess" })),
] : []);
