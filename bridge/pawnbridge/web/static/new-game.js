import { call } from "./bridge.js";
import { button, byId, make, toast } from "./dom.js";

const valuesOf = (form) => Object.fromEntries(new FormData(form));

async function start(kind, fields) {
  const terms = { ...valuesOf(byId("terms")), rated: byId("rated").checked, days: byId("days").value };
  if (await call("start", { ...terms, ...fields, kind })) location.hash = "play";
  else if (kind === "lichess") await showLichessLogin();
}

async function showLichessLogin(options) {
  options ??= await call("options");
  if (!options) return;
  byId("lichess-out").hidden = Boolean(options.lichess);
  byId("lichess-in").hidden = !options.lichess;
  byId("lichess-user").textContent = options.lichess;
  if (options.lichess_problem) toast(options.lichess_problem);
}

export async function openNewGame() {
  const options = await call("options");
  if (!options) return;
  byId("terms").elements.name.value ||= options.name;
  byId("friend-form").hidden = !options.friends.length;
  byId("friend-form").elements.friend.replaceChildren(...options.friends.map(({ id, name }) => new Option(name, id)));
  byId("relay-consent").hidden = !options.relay_terms;
  byId("relay-consent").firstElementChild.checked = options.public_relays;
  byId("relay-terms").textContent = options.relay_terms;
  byId("share-password").hidden = !options.relay_login;
  await showLichessLogin(options);
}

async function listLichess() {
  const found = await call("lichess");
  if (!found) return showLichessLogin();
  const row = ({ id, opponent, summary, obstacle }, mode, label, ...more) => make(
    "li",
    {},
    make("span", {}, make("b", {}, opponent), make("small", {}, obstacle ?? summary)),
    !obstacle && button(label, () => start("lichess", { mode, id })),
    ...more,
  );
  const decline = (id) => button("Decline", async () => { await call("lichess/decline", { id }); await listLichess(); });
  const rows = [
    ...found.games.map((game) => row(game, "attach", "Play here")),
    ...found.challenges.map((each) => row(each, "accept", "Accept", decline(each.id))),
  ];
  byId("lichess-list").replaceChildren(...(rows.length ? rows : [make("li", {}, "No running game and no challenge.")]));
}

for (const form of document.querySelectorAll("form[data-kind]")) {
  form.onsubmit = (event) => {
    event.preventDefault();
    const consent = form.id === "invite-form" && { public_relays: form.elements.public_relays.checked };
    start(form.dataset.kind, { ...valuesOf(form), ...consent, mode: form.dataset.mode });
  };
}
byId("terms").onsubmit = (event) => event.preventDefault();
byId("lichess-look").onclick = listLichess;
byId("lichess-login").onclick = async () => {
  const login = await call("lichess/login", {});
  if (!login) return;
  sessionStorage.setItem("terms", JSON.stringify(valuesOf(byId("terms"))));
  location.href = login.url;
};
for (const [name, value] of Object.entries(JSON.parse(sessionStorage.getItem("terms") ?? "{}"))) {
  byId("terms").elements[name].value = value;
}
sessionStorage.removeItem("terms");
byId("lichess-logout").onclick = async () => {
  await call("lichess/logout", {});
  await showLichessLogin();
};
byId("lichess-token").onsubmit = async (event) => {
  event.preventDefault();
  if (await call("lichess/token", valuesOf(event.target))) event.target.reset();
  await openNewGame();
};
