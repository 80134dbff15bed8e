// What must be seen in every view: the tab's title, and the bar that keeps a space for one piece of news.
import { command, commandAndPlay } from "./commands.js";
import { button, byId, make, redraw } from "./dom.js";
import { write } from "./forms.js";
import { stopClocks } from "./players.js";

/** @param {string} id */
export const challengeButtons = (id) => [
  button("Accept", () => commandAndPlay("challenge", { id, accept: true }), "primary"),
  button("Decline", () => command("challenge", { id, accept: false })),
];

/** @param {import("./state.js").State} state */
function title({ challenges, table, busy, next }) {
  if (challenges.length) return `● ${challenges[0].text}`;
  const isOwnTurn = table.legal.length && !table.study && table.link;
  if (isOwnTurn) return `● ${table.headline}`;
  if (next) return "● Your move in another game";
  return busy && table.game ? table.headline : "";
}

/** @param {import("./state.js").State} state */
export function showNews(state) {
  document.title = [title(state), "pawnbridge"].filter(Boolean).join(" · ");
  const [challenge] = state.challenges;
  const deadline = state.deadlines.find(({ id }) => id !== state.on_table);
  const words = (/** @type {string} */ text) => make("a", { href: "#games", title: text }, text);
  const bar = byId("news");
  const isNew = redraw(bar, challenge ?? deadline ?? null, () => {
    if (challenge) return [words(challenge.text), ...challengeButtons(challenge.id)];
    return deadline ? [words(deadline.text), button("Play", () => commandAndPlay("play", { id: deadline.id }), "primary")] : [];
  });
  // Nobody should accept terms that the bar has no room for.
  const [text, accept] = bar.children;
  if (isNew && challenge && text.scrollHeight > text.clientHeight + 4) {
    accept.replaceWith(button("See terms", () => { location.hash = "games"; }, "primary"));
  }
}

/** @param {string} why */
export function showLost(why) {
  write("offline", why);
  stopClocks();
}
