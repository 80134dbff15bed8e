import { call, follow } from "./bridge.js";
import { button, byId, make, redraw } from "./dom.js";
import { openGame, openGames } from "./games.js";
import "./levels.js";
import { openNewGame } from "./new-game.js";
import { showPlay } from "./play.js";
import { openReview } from "./review.js";
import { openSensors } from "./sensors.js";
import { openStudy } from "./study.js";
import { showStudy } from "./study-panel.js";

const OPENERS = { play() {}, new: openNewGame, games: openGames, game: openGame, sensors: openSensors, study: openStudy, review: openReview };

function route() {
  const [wanted, argument] = location.hash.slice(1).split("/");
  const view = Object.hasOwn(OPENERS, wanted) ? wanted : "play";
  for (const name of Object.keys(OPENERS)) byId(`${name}-view`).hidden = name !== view;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${["game", "review"].includes(view) ? "games" : view}` ? "page" : null;
  }
  OPENERS[view](argument);
}

function showChallenges(challenges) {
  const answer = async (id, accept) => {
    if (await call("challenge", { id, accept }) && accept) location.hash = "play";
  };
  redraw(byId("challenges"), challenges, () => challenges.map(({ id, text }) => make(
    "div",
    { className: "banner" },
    make("span", {}, text),
    button("Accept", () => answer(id, true), "primary"),
    button("Decline", () => answer(id, false)),
  )));
}

function showDeadlines(deadlines) {
  const play = async (id) => {
    if (await call("play", { id })) location.hash = "play";
  };
  redraw(byId("deadlines"), deadlines, () => deadlines.map(({ id, text }) => make(
    "div",
    { className: "banner" },
    make("span", {}, text),
    button("Play", () => play(id), "primary"),
  )));
}

/** Those that are not on the board. */
function showInvitations(invitations) {
  const others = invitations.filter((each) => !each.on_table);
  const show = async (id) => {
    if (await call("play", { id })) location.hash = "play";
  };
  redraw(byId("invitations"), others, () => others.map(({ invitation: id, text }) => make(
    "div",
    { className: "banner" },
    make("span", {}, text),
    button("Show", () => show(id)),
    button("Withdraw", () => call("withdraw", { id })),
  )));
}

addEventListener("hashchange", route);
route();
follow((state) => {
  showPlay(state);
  showStudy(state.table);
  showChallenges(state.challenges);
  showDeadlines(state.deadlines);
  showInvitations(state.invitations);
});
