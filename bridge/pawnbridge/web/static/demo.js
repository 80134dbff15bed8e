import { Board } from "./board.js";
import { follow } from "./bridge.js";
import { byId, make, redraw, setText } from "./dom.js";

const seats = [...document.querySelectorAll(".seat")].map((seat) => ({
  board: new Board(seat.querySelector(".slot"), seat.querySelector("h2").textContent),
  words: seat.querySelector(".guidance"),
}));

follow(({ boards, moves, headline }) => {
  boards.forEach((view, index) => {
    seats[index].board.show(view);
    setText(seats[index].words, view.words);
  });
  setText(byId("headline"), headline);
  redraw(byId("bytes"), moves, () => moves.map(({ text, byte }) => make("li", {}, text, make("code", {}, byte))));
});
