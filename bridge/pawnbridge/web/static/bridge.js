// Talks to the bridge: requests go out by fetch, and the state comes in over a WebSocket.
import { byId, toast } from "./dom.js";

const RETRY_MS = 1000;

/** Resolves to the answer, or to null after showing why there is none. A body makes it a command. */
export async function call(path, body) {
  const command = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(`/api/${path}`, body ? command : {});
    if (response.ok) return await response.json();
    toast(await response.text());
  } catch {
    toast("The bridge does not answer. Is `pawnbridge serve` still running?");
  }
  return null;
}

export function follow(onState) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/live`);
  socket.onmessage = ({ data }) => {
    byId("offline").hidden = true;
    onState(JSON.parse(data));
  };
  socket.onclose = () => {
    byId("offline").hidden = false;
    setTimeout(follow, RETRY_MS, onState);
  };
}
