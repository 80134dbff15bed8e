// The Study view: choose a file, and how to work through it. The study itself runs on the Play view.
import { call } from "./bridge.js";
import { ask, button, byId, make, toast } from "./dom.js";

const MODES = {
  "": "As the file suggests",
  replay: "Replay by the lights",
  guess: "Guess the moves",
  drill: "Drill a repertoire",
  puzzles: "Solve puzzles",
};
const SIDES = { "": "As the file suggests", white: "White", black: "Black" };

/** @param {Record<string, string>} labels by value */
const select = (labels) => make("select", {}, ...Object.entries(labels).map(([value, text]) => new Option(text, value)));

const mode = select(MODES);
const color = select(SIDES);
const rating = make("input", { placeholder: "Any, or 1000-1400", maxLength: 11 });
const theme = make("input", { placeholder: "Any, or fork", maxLength: 40, autocapitalize: "off" });
const puzzleFields = make("div", { className: "study-fields" }, make("label", {}, "Puzzle rating", rating), make("label", {}, "Puzzle theme", theme));
const picker = make("input", { type: "file", accept: ".pgn,.csv,.txt", hidden: true, onchange: addFile });
const files = make("ul", { className: "list" });
const fen = make("input", { ariaLabel: "Position as FEN", placeholder: "A FEN, if you like", maxLength: 200, spellcheck: false });

/** @param {string} name */
const isPuzzleFile = (name) => name.toLowerCase().endsWith(".csv");

/**
 * Puts a study on the board.
 * @param {Record<string, string | number>} options those of the opponent `study`
 */
export async function startStudy(options) {
  if (await call("start", { ...options, kind: "study" })) location.hash = "play";
}

/** @param {string} kept a file's name */
function studyFile(kept) {
  if (isPuzzleFile(kept)) return startStudy({ kept, rating: rating.value, theme: theme.value });
  return startStudy({ kept, mode: mode.value, color: color.value });
}

/**
 * @param {File} file
 * @returns {Promise<string | null>}
 */
function base64Of(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(typeof reader.result === "string" ? reader.result.split(",")[1] ?? "" : null);
    reader.readAsDataURL(file);
  });
}

/** @type {{ studies: string[], max_bytes: number, too_large: string } | null} */
let folder = null;

async function addFile() {
  const file = picker.files?.[0];
  if (!file || !folder) return;
  if (file.size > folder.max_bytes) {
    toast(folder.too_large);
  } else {
    const base64 = await base64Of(file);
    if (base64 === null) toast("That file cannot be read.");
    else await call("studies", { name: file.name, base64 });
  }
  picker.value = "";
  await openStudy();
}

/** @param {string} name */
async function removeFile(name) {
  if (!await ask(`Remove ${name}? Your progress is kept.`, [{ value: "yes", label: "Remove", className: "danger" }])) return;
  await call("studies/remove", { name });
  await openStudy();
}

export async function openStudy() {
  folder = await call("studies");
  if (!folder) return;
  puzzleFields.hidden = !folder.studies.some(isPuzzleFile);
  files.replaceChildren(...folder.studies.map((name) => make(
    "li",
    {},
    make("b", {}, name),
    button("Remove", () => removeFile(name)),
    button("Study", () => studyFile(name), "primary"),
  )));
}

/** @param {SubmitEvent} event */
function analyse(event) {
  event.preventDefault();
  startStudy({ mode: "analysis", fen: fen.value });
}

byId("study-view").append(make(
  "div",
  { className: "cards" },
  make(
    "div",
    { className: "card" },
    make("h2", {}, "Games, repertoires and puzzles"),
    make("p", {}, "Add a PGN file or Lichess's puzzle CSV. Your progress is kept, and what you miss comes back sooner."),
    make("div", { className: "study-fields" }, make("label", {}, "How", mode), make("label", {}, "Your side", color)),
    puzzleFields,
    files,
    picker,
    button("Add a file", () => picker.click()),
  ),
  make(
    "form",
    { className: "card", onsubmit: analyse },
    make("h2", {}, "Free analysis"),
    make("p", {}, "Move the pieces for both sides, back and forth. The page follows with the engine's line."),
    make("div", { className: "inline" }, fen, make("button", { className: "primary" }, "Analyse")),
    make("p", { className: "quiet" }, "To replay, guess or review a game of your own, open it under ", make("a", { href: "#games" }, "Games"), "."),
  ),
));
