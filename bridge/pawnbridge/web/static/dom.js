// Everything shown goes in as text nodes, never as markup, so names and chat stay text.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child !== null && child !== false && child !== ""));
  return element;
}

export const button = (label, onclick, className = "") => make("button", { onclick, className }, label);

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const drawnFrom = new WeakMap();

/** Rebuilds the children only when the data differs, which keeps focus and spares screen readers. */
export function redraw(element, data, build) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) === key) return false;
  drawnFrom.set(element, key);
  const hadFocus = element.contains(document.activeElement);
  element.replaceChildren(...build().filter(Boolean));
  if (hadFocus) {
    // The keyboard keeps its place, but not on a new button, which the next Enter would press unread.
    if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
    element.focus({ preventScroll: true });
  }
  return true;
}

let toastTimer;

export function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => { byId("toast").hidden = true; }, 3000 + 50 * text.length);
}

/** Resolves to the chosen option's value, or to "" when the dialog is dismissed. */
export function ask(title, options) {
  const dialog = byId("dialog");
  byId("dialog-title").textContent = title;
  dialog.querySelector("form").replaceChildren(
    ...options.map(({ value, label, className = "" }) => make("button", { value, className }, ...[label].flat())),
    make("button", { value: "", autofocus: true }, "Go back"),
  );
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => { dialog.onclose = () => resolve(dialog.returnValue); });
}

/** Rows of a scoresheet. `cell` draws the ply at an index. */
export function moveRows({ moves, first_half: firstHalf }, cell) {
  const rows = [];
  moves.forEach((san, index) => {
    const half = firstHalf + index;
    if (half % 2 === 0 || index === 0) {
      rows.push(make("li", {}, make("span", {}, `${Math.floor(half / 2) + 1}.`), half % 2 ? make("span", {}, "…") : null));
    }
    rows.at(-1).append(cell(san, index));
  });
  return rows;
}
