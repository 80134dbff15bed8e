// What the Play view gains in a study: its title and progress, or the engine's opinion.
import { byId, make, redraw } from "./dom.js";

/**
 * @typedef {object} Study
 * @property {string} mode
 * @property {string} title
 * @property {number | null} [plies] of a game that is replayed or guessed
 * @property {number} [right]
 * @property {number} [missed]
 * @property {string} [score]
 * @property {number} [white_share]
 */

/** @type {Record<string, string>} */
const MODES = { replay: "Replay", guess: "Guess the moves", drill: "Repertoire", puzzles: "Puzzles" };

const scale = make("div", { className: "advantage", role: "img" }, make("span"));
const details = make("div", { className: "study-details" });
byId("study-panel").append(details, scale);

/** @param {{ study: Study | null, game: { moves: string[] } | null }} table */
export function showStudy({ study, game }) {
  byId("study-panel").hidden = !study;
  if (!study) return;
  const played = game?.moves.length ?? 0;
  const isAnalysis = study.mode === "analysis";
  scale.hidden = !isAnalysis;
  // While the engine thinks, the scale stays where it was.
  if (study.white_share !== undefined) {
    scale.style.setProperty("--white", `${study.white_share * 100}%`);
    scale.ariaLabel = `White can expect ${Math.round(study.white_share * 100)}% of the point`;
  }
  const aside = isAnalysis ? study.score ?? "…" : study.plies ? "" : `${study.right} right, ${study.missed} missed`;
  redraw(details, [study.mode, study.title, study.plies, aside, played], () => [
    make("span", {}, !isAnalysis && make("small", { className: "quiet" }, MODES[study.mode]), make("b", {}, study.title)),
    make("span", { className: isAnalysis ? "result" : "quiet" }, aside),
    study.plies ? make("progress", { max: study.plies, value: played, ariaLabel: "How far through the game" }) : null,
  ]);
}
