// Logging in to Lichess and out. The New game view and the Settings view each have this.
import { call } from "./bridge.js";
import { button, make, redraw } from "./dom.js";
import { onSubmit } from "./forms.js";

const CAME_FROM = "lichess-came-from";

async function logIn() {
  /** @type {{ url: string } | null} */
  const login = await call("lichess/login", {});
  if (!login) return;
  sessionStorage.setItem(CAME_FROM, location.hash);
  location.href = login.url;
}

/**
 * @param {HTMLElement} slot
 * @param {import("./state.js").Options} options
 * @param {() => unknown} refresh
 */
export function showAccount(slot, { lichess, lichess_problem: problem }, refresh) {
  redraw(slot, [lichess, problem], () => {
    if (lichess) {
      const logOut = button("Log out", async () => await call("lichess/logout", {}) && refresh());
      return [make("p", { className: "spread" }, make("span", {}, "Logged in as ", make("b", { className: "lichess-user" }, lichess)), logOut)];
    }
    const token = make("input", { name: "token", type: "password", ariaLabel: "Lichess token", placeholder: "Or paste a token", autocomplete: "off", required: true });
    const form = make("form", { className: "inline" }, token, make("button", {}, "Use token"));
    onSubmit(form, async (values) => await call("lichess/token", values) && refresh());
    return [
      make("p", { className: problem ? "guidance warning" : "", role: problem ? "alert" : null }, problem || "Log in once to play anyone on Lichess."),
      button("Log in to Lichess", logIn, "primary"),
      form,
    ];
  });
}

// Lichess sends the browser back to one address, whichever view it left.
const cameFrom = sessionStorage.getItem(CAME_FROM);
sessionStorage.removeItem(CAME_FROM);
if (cameFrom) history.replaceState(null, "", cameFrom);
