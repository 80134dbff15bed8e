// The Settings view. Each card saves only the fields that were changed in it.
import { call } from "./bridge.js";
import { ask, button, byId, make, redraw, toast } from "./dom.js";
import { onSubmit, write } from "./forms.js";
import { showAccount } from "./lichess-account.js";

/** @typedef {string | number | boolean | string[] | null} Value */

const view = byId("settings-view");
/** @type {Map<string, Value>} what each field held when it was last filled in or saved */
const saved = new Map();

/** @param {ParentNode} part */
const fieldsIn = (part) => /** @type {HTMLInputElement[]} */ ([...part.querySelectorAll("form[data-settings] [name]")]);

/**
 * @param {HTMLInputElement} input
 * @returns {Value}
 */
function read({ type, checked, value, dataset }) {
  if (type === "checkbox") return checked;
  if (type === "number") return Number(value);
  if (dataset.type === "words") return value.split(/[\s,]+/).filter(Boolean);
  if (dataset.type === "lines") return value.split(/\s+/).filter(Boolean);
  return dataset.type === "json" ? JSON.parse(value) : value.trim();
}

/** @param {HTMLInputElement} input */
const isChanged = (input) => saved.has(input.name) && JSON.stringify(read(input)) !== JSON.stringify(saved.get(input.name));

/**
 * @param {HTMLInputElement} input
 * @param {Value} value
 */
function fill(input, value) {
  if (input.type === "checkbox") input.checked = Boolean(value);
  else input.value = Array.isArray(value) ? value.join(input.dataset.type === "lines" ? "\n" : " ") : String(value);
  saved.set(input.name, read(input));
}

/** @param {HTMLFormElement} form */
async function save(form) {
  const changes = Object.fromEntries(fieldsIn(form).filter(isChanged).map((input) => [input.name, read(input)]));
  if (!await call("settings", changes)) return;
  for (const [name, value] of Object.entries(changes)) saved.set(name, value);
  toast("Saved.");
  await openSettings();
}

/** @param {{ id: string, name: string }} friend */
async function removeFriend({ id, name }) {
  const question = `Remove ${name}? Your games stay, but you will need an invitation to play again.`;
  if (!await ask(question, [{ value: "yes", label: "Remove", className: "danger" }])) return;
  await call("friends/remove", { id });
  await openSettings();
}

export async function openSettings() {
  /** @type {[{ settings: Record<string, Value>, relay_terms: string, can_back_up: boolean } | null, import("./state.js").Options | null]} */
  const [stored, options] = /** @type {any} */ (await Promise.all([call("settings"), call("options")]));
  if (!stored || !options) return;
  for (const input of fieldsIn(view)) if (!isChanged(input)) fill(input, stored.settings[input.name]);
  write("settings-relay-terms", stored.relay_terms);
  byId("backup").hidden = !stored.can_back_up;
  byId("no-backup").hidden = stored.can_back_up;
  showAccount(byId("settings-account"), options, openSettings);
  redraw(byId("friends"), options.friends, () => (options.friends.length
    ? options.friends.map((friend) => make(
      "li",
      {},
      make("span", {}, make("b", {}, friend.name), make("small", {}, `Key ${friend.id}`)),
      button("Remove", () => removeFriend(friend)),
    ))
    : [make("li", {}, "Whoever you invite or join becomes a friend.")]));
  byId("settings-cards").hidden = false;
}

for (const form of view.querySelectorAll("form")) onSubmit(form, () => save(form));
