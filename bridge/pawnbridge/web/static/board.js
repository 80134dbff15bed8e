// A board that shows pieces, LEDs and sensors, and takes moves by drag, tap or keyboard.
import { make, redraw } from "./dom.js";

export const PIECE_NAMES = { p: "pawn", n: "knight", b: "bishop", r: "rook", q: "queen", k: "king" };
const SEEN_NAMES = { ".": "nothing", x: "a piece", O: "a white piece", o: "a black piece" };
const ARROWS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -8, ArrowDown: 8 };
const DRAG_PIXELS = 6;

const squareName = (index) => "abcdefgh"[index % 8] + (Math.floor(index / 8) + 1);
const pieceName = (letter) => `${letter < "a" ? "white" : "black"} ${PIECE_NAMES[letter.toLowerCase()]}`;
export const pieceImage = (letter) => make("img", { src: `/pieces/${letter}.svg`, alt: "", draggable: false });

// The style draws it, so that it is no part of the square's name for a screen reader.
function coordinate(className, text) {
  const mark = make("small", { className });
  mark.dataset.text = text;
  return mark;
}

function seenMark(symbol) {
  const className = `seen ${{ O: "white", o: "black" }[symbol] ?? ""}`;
  return make("span", { className }, symbol in SEEN_NAMES ? null : pieceImage(symbol));
}

export class Board {
  #cells = [];
  #held = null;
  #drag = null;
  #aimed = null;
  #view = {};
  #onMove;

  constructor(slot, label, onMove) {
    this.#onMove = onMove;
    this.element = make("div", { className: "board", role: "grid", ariaLabel: label });
    for (let row = 0; row < 8; row++) {
      const cells = Array.from({ length: 8 }, () => make("div", { role: "gridcell", tabIndex: -1 }));
      this.#cells.push(...cells);
      this.element.append(make("div", { className: "rank", role: "row" }, ...cells));
    }
    slot.append(this.element);
    if (!onMove) return;
    this.#cells[52].tabIndex = 0;
    this.element.onkeydown = (event) => this.#key(event);
    this.element.onpointerdown = (event) => this.#press(event);
    this.element.onpointermove = (event) => this.#carry(event);
    this.element.onpointerup = (event) => this.#release(event);
    // A tap moves only when it is over, or the rest of it would land on the promotion dialog.
    this.element.onclick = ({ target }) => {
      if (this.#aimed && this.#aimed === target.closest(".square")?.dataset.square) this.#choose(this.#aimed);
      this.#aimed = null;
    };
    this.element.onpointercancel = () => this.#endDrag();
  }

  /** `pieces` runs a1, b1 … h8. `lights`, `seen` and `levels` go by square name; `legal` is UCI. */
  show(view) {
    if (view.pieces !== this.#view.pieces || !view.legal?.length) this.#held = null;
    this.#view = view;
    const { pieces, seat, lights = {}, seen = {}, levels = {}, last = "", check = "", pending = "", legal = [] } = view;
    this.#cells.forEach((cell, place) => {
      const index = seat === "black" ? place ^ 7 : place ^ 56;
      const name = squareName(index), piece = pieces[index];
      const marks = {
        square: true,
        dark: (index + Math.floor(index / 8)) % 2 === 0,
        last: last.includes(name),
        checked: name === check,
        pending: pending.includes(name),
        held: name === this.#held,
        target: this.#movesTo(name).length > 0,
        movable: legal.some((uci) => uci.startsWith(name)),
        missing: seen[name] === ".",
      };
      cell.className = Object.keys(marks).filter((mark) => marks[mark]).join(" ");
      cell.dataset.square = name;
      if (lights[name]) cell.dataset.light = lights[name]; else delete cell.dataset.light;
      cell.ariaSelected = marks.held;
      cell.ariaLabel = [
        name,
        piece !== "." && pieceName(piece),
        marks.checked && "in check",
        lights[name] && `lit: ${lights[name]}`,
        seen[name] && `the sensor sees ${SEEN_NAMES[seen[name]] ?? pieceName(seen[name])}`,
        name in levels && `level ${levels[name]}`,
      ].filter(Boolean).join(", ");
      redraw(cell, [name, piece, seen[name], levels[name]], () => [
        place % 8 === 0 && coordinate("rank-name", name[1]),
        place >= 56 && coordinate("file-name", name[0]),
        piece !== "." && pieceImage(piece),
        seen[name] && seen[name] !== "." && seenMark(seen[name]),
        name in levels && make("span", { className: "level" }, String(levels[name])),
      ]);
    });
  }

  #movesTo(name) {
    const { pieces, legal = [] } = this.#view;
    const pieceOn = (square) => pieces["abcdefgh".indexOf(square[0]) + 8 * (square[1] - 1)];
    const moves = legal.filter((uci) => uci.startsWith(this.#held + name));
    const isKingOnRook = this.#held?.[0] === "e" && ["KR", "kr"].includes(pieceOn(this.#held) + pieceOn(name));
    const castling = isKingOnRook && name[1] === this.#held[1] && `${this.#held}${{ a: "c", h: "g" }[name[0]]}${name[1]}`;
    return moves.length ? moves : legal.filter((uci) => uci === castling && pieceOn(uci.slice(2)) === ".");
  }

  #choose(name) {
    const legal = this.#view.legal ?? [];
    const moves = this.#movesTo(name);
    this.#held = !moves.length && name !== this.#held && legal.some((uci) => uci.startsWith(name)) ? name : null;
    this.show(this.#view);
    if (moves.length) this.#onMove(moves);
  }

  #key(event) {
    const place = this.#cells.indexOf(event.target);
    const next = this.#cells[place + ARROWS[event.key]];
    if (next) {
      event.target.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    } else if (event.key === "Enter" || event.key === " ") {
      this.#choose(event.target.dataset.square);
    } else if (event.key === "Escape") {
      this.#choose(this.#held);
    } else {
      return;
    }
    event.preventDefault();
  }

  #press(event) {
    const cell = event.target.closest(".square");
    if (!cell || event.button) return;
    this.#aimed = cell.classList.contains("target") ? cell.dataset.square : null;
    if (this.#aimed) return;
    const wasHeld = cell.dataset.square === this.#held;
    if (!wasHeld) this.#choose(cell.dataset.square);
    if (cell.dataset.square !== this.#held) return;
    this.#drag = { image: cell.querySelector("img"), x: event.clientX, y: event.clientY, wasHeld, moved: false };
    this.element.setPointerCapture(event.pointerId);
  }

  #carry({ clientX, clientY }) {
    const drag = this.#drag;
    if (!drag) return;
    drag.moved ||= Math.hypot(clientX - drag.x, clientY - drag.y) > DRAG_PIXELS;
    drag.image.classList.add("dragged");
    drag.image.style.translate = `${clientX - drag.x}px ${clientY - drag.y}px`;
  }

  #release({ clientX, clientY }) {
    const drag = this.#endDrag();
    if (!drag || !this.#held) return;
    const name = document.elementFromPoint(clientX, clientY)?.closest(".square.target")?.dataset.square;
    if (name) this.#choose(name);
    else if (drag.moved || drag.wasHeld) this.#choose(this.#held);
  }

  #endDrag() {
    const drag = this.#drag;
    this.#drag = null;
    drag?.image.classList.remove("dragged");
    drag?.image.style.removeProperty("translate");
    return drag;
  }
}
