// Speaks each new move and the result, with the browser's own voice.
import { PIECE_NAMES } from "./board.js";
import { byId } from "./dom.js";

const toggle = byId("speak");
let heard = null;

function spoken(san) {
  return san
    .replace(/[NBRQK]/g, (letter) => ` ${PIECE_NAMES[letter.toLowerCase()].toUpperCase()} `)
    .replace("O-O-O", "LONG CASTLING").replace("O-O", "SHORT CASTLING")
    .replace("x", " TAKES ").replace("=", " PROMOTES TO ").replace("+", ", CHECK").replace("#", ", CHECKMATE")
    .replace(/[A-Z]{2,}|[a-h]/g, (word) => (word.length > 1 ? word.toLowerCase() : ` ${word.toUpperCase()} `))
    .replace(/\s+/g, " ").replace(" ,", ",").trim();
}

function say(text) {
  speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(text), { lang: "en" }));
}

export function announce(game) {
  const before = heard;
  heard = game;
  if (!toggle.checked || !game || before?.id !== game.id) return;
  if (game.moves.length < before.moves.length) say("Taken back");
  game.moves.slice(before.moves.length).map(spoken).forEach(say);
  if (game.result && !before.result) say(game.verdict);
}

toggle.parentElement.hidden = !("speechSynthesis" in window);
toggle.checked = localStorage.speak === "true";
toggle.onchange = () => { localStorage.speak = toggle.checked; };
