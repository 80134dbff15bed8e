// Commands to the table. Each names the game and the ply that were on the page when the user chose it.
import { call } from "./bridge.js";

/** @typedef {{ game?: string, ply?: number }} Seen */

/** @type {Seen} */
let shown = {};
/** @type {Set<string>} */
const underWay = new Set();

/** @param {import("./state.js").State} state */
export function remember({ on_table: game, table }) {
  shown = { game, ply: table.game ? table.game.moves.length + 1 : undefined };
}

/** Take this before a dialog opens, as the game may go on behind it. */
export const seenNow = () => shown;

/**
 * Resolves to whether it was done. A second one is dropped while the same is under way.
 * @param {string} path
 * @param {object} [fields]
 * @param {Seen} [seen]
 */
export async function command(path, fields = {}, seen = shown) {
  const key = JSON.stringify([path, fields]);
  if (underWay.has(key)) return false;
  underWay.add(key);
  const answer = await call(path, { ...seen, ...fields });
  underWay.delete(key);
  return answer !== null;
}

/**
 * For a command that puts something on the board.
 * @param {string} path
 * @param {object} fields
 */
export async function commandAndPlay(path, fields) {
  const isDone = await command(path, fields);
  if (isDone) location.hash = "play";
  return isDone;
}
